#include "components/event_tables/table.h"

#include "components/event_tables/json_list.h"

#include <stdio.h>
#include <string.h>

#define SPACES " \t"

static int fold(char c)
{
    return c == ':' ? '.' : quipu_text_lower(c);
}

static size_t bucket_of(const char *name, size_t length)
{
    uint32_t hash = 0;

    for (size_t i = 0; i < length; i++)
        hash = hash * 31 + (uint32_t)fold(name[i]);
    return hash % QP_TABLES_BUCKETS;
}

static bool is_called(const struct qp_tables_event *event, const char *name, size_t length)
{
    for (size_t i = 0; i < length; i++)
        if (fold(event->name[i]) != fold(name[i]))
            return false;
    return !event->name[length];
}

const struct qp_tables_event *qp_tables_find(const struct qp_tables_table *table, const char *name,
                                             size_t length, const char *kind)
{
    const struct qp_tables_event *event = table->buckets[bucket_of(name, length)];

    while (event && !(is_called(event, name, length) && (!kind || event->kind == kind)))
        event = event->next_in_bucket;
    return event;
}

static void keep(struct qp_tables_walk *walk, const struct qp_tables_entry *entry)
{
    struct qp_tables_table *table = walk->arg;
    const char *name = entry->name + strspn(entry->name, SPACES);
    const size_t length = strcspn(name, SPACES);
    const char *summary = entry->summary ? entry->summary : "";
    const struct qp_tables_event *earlier = qp_tables_find(table, name, length, entry->kind);
    struct qp_tables_event **bucket = &table->buckets[bucket_of(name, length)];
    struct qp_tables_event *event;
    char *text;

    if (earlier) {
        if (!*entry->uncore &&
            (earlier->config != entry->config || earlier->config1 != entry->config1))
            qp_tables_skip(walk, entry->name, "an earlier entry gives that name another code");
        return;
    }
    event = qp_tables_allocate(table->reader, sizeof *event + length + strlen(summary) +
                                                  strlen(entry->uncore) + 3);
    if (!event)
        return;
    *event = (struct qp_tables_event){.next_in_bucket = *bucket,
                                      .kind = entry->kind,
                                      .config = entry->config,
                                      .config1 = entry->config1,
                                      .counters = entry->counters};
    text = (char *)mempcpy(event->name, name, length) + 1;
    event->summary = text;
    event->uncore = text = stpcpy(text, summary) + 1;
    stpcpy(text, entry->uncore);
    *(table->last ? &table->last->next : &table->first) = event;
    *bucket = table->last = event;
}

static const char *as_key(const char *name, char key[QP_TABLES_TEXT_MAX])
{
    size_t length = 0;

    for (; *name && length + 1 < QP_TABLES_TEXT_MAX; name++)
        if (!strchr(SPACES, *name))
            key[length++] = (char)quipu_text_lower(*name);
    key[length] = '\0';
    return key;
}

static void visit_standard(struct qp_tables_walk *walk, json_t *object)
{
    const struct qp_tables_table *table = walk->arg;
    const char *name = qp_tables_text_of(object, "EventName");
    char key[QP_TABLES_TEXT_MAX];

    name = name ? name : qp_tables_text_of(object, "MetricName");
    if (!name)
        qp_tables_skip(walk, NULL, "its EventName is missing");
    else if (json_object_set_nocheck(table->standard_events, as_key(name, key), object) != 0)
        table->reader->out_of_memory = true;
}

static json_t *find_standard(struct qp_tables_table *table, const char *name)
{
    char key[QP_TABLES_TEXT_MAX];

    if (!table->standard_events) {
        struct qp_tables_walk walk = {
            .reader = table->reader, .visit = visit_standard, .arg = table};

        table->standard_events = json_object();
        table->reader->out_of_memory |= !table->standard_events;
        qp_tables_walk_folder(&walk, table->place.arch_folder);
    }
    return json_object_get(table->standard_events, as_key(name, key));
}

static void visit_entry(struct qp_tables_walk *walk, json_t *object)
{
    struct qp_tables_table *table = walk->arg;
    const char *reference = qp_tables_text_of(object, "ArchStdEvent");
    json_t *standard = reference ? find_standard(table, reference) : NULL;
    struct qp_tables_entry entry;

    if (reference && !standard)
        qp_tables_skip(walk, reference, "no file beside mapfile.csv has this ArchStdEvent");
    else if (!qp_tables_decode(table->place.arch, object, standard, &entry))
        qp_tables_skip(walk, entry.name, entry.fault);
    else if (entry.name)
        keep(walk, &entry);
}

/* These are most of a server's bytes, and seldom have the name that is wanted. */
static bool is_remote(const char *file_name)
{
    return quipu_text_after(file_name, "uncore") || strstr(file_name, "metrics");
}

static bool is_core(const char *file_name)
{
    return !is_remote(file_name);
}

bool qp_tables_read_more(struct qp_tables_table *table)
{
    struct qp_tables_walk walk = {.reader = table->reader,
                                  .wants =
                                      table->progress == QP_TABLES_UNREAD ? is_core : is_remote,
                                  .visit = visit_entry,
                                  .arg = table};

    if (table->progress == QP_TABLES_ALL_READ)
        return false;
    qp_tables_walk_folder(&walk, table->place.folder);
    /* Reading the same part again adds only what is missing. */
    if (table->reader->out_of_memory) {
        json_decref(table->standard_events);
        table->standard_events = NULL;
        return false;
    }
    table->progress++;
    return true;
}

void qp_tables_clear(struct qp_tables_table *table)
{
    const struct quipu_host *host = table->reader->host;

    while (table->first) {
        struct qp_tables_event *event = table->first;

        table->first = event->next;
        host->release(host, event);
    }
    json_decref(table->standard_events);
}
