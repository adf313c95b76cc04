/* Names from the JSON tables that vendors publish for Linux perf. */
#include "components/event_tables/table.h"

#include <linux/perf_event.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

struct tables {
    struct qp_tables_reader reader;
    size_t count;
    const struct quipu_core_kind *kinds;
    struct qp_tables_table *of_core[QUIPU_CORE_KINDS_MAX]; /* NULL where there is none */
    struct quipu_error absence;                            /* why a core has none */
};

/* A name as typed: [KIND::]EVENT[:MODIFIERS]. */
struct typed {
    const char *kind;
    const char *event;
    size_t length;
    const char *modifiers;
};

static int out_of_memory(struct tables *tables, struct quipu_error *err)
{
    tables->reader.out_of_memory = false;
    return quipu_fail(err, QUIPU_ENOMEM, NULL, "out of memory", NULL);
}

static bool locate_tables(struct tables *tables, const char *search_path)
{
    const struct quipu_host *host = tables->reader.host;
    static const struct quipu_core_kind only = {"cpu", NULL, PERF_TYPE_RAW};
    struct quipu_processor core = {.size = sizeof core};
    bool any = false;

    /* Only Arm has a table for each kind of core: an x86 hybrid has one for all. */
    host->identify(host, NULL, 0, &core);
    if (core.architecture != QUIPU_ARCH_ARM ||
        (tables->count = host->core_kinds(host, &tables->kinds)) < 2) {
        tables->kinds = &only;
        tables->count = core.id[0] != '\0';
    }
    quipu_fail(&tables->absence, 0, NULL, tables->count ? NULL : "this CPU does not say what it is",
               NULL);
    for (size_t i = 0; i < tables->count; i++) {
        struct qp_tables_table *table = qp_tables_allocate(&tables->reader, sizeof *table);
        const char *cpus = tables->kinds[i].cpus;
        struct quipu_error why;
        uint32_t first, last;

        if (!table)
            break;
        if (tables->count > 1 && quipu_text_range(&cpus, &first, &last))
            host->identify(host, NULL, first, &core);
        table->reader = &tables->reader;
        if (qp_tables_locate(&tables->reader, search_path, &core, &table->place, &why)) {
            tables->of_core[i] = table;
            any = true;
        } else {
            tables->absence = why;
            host->release(host, table);
        }
    }
    return any;
}

static int tables_probe(const struct quipu_host *host, void **state, struct quipu_error *err)
{
    const char *search_path = secure_getenv("QUIPU_EVENT_PATH");
    struct tables *tables;
    bool any;

    if (!search_path || !*search_path)
        return quipu_fail(err, QUIPU_EUNAVAILABLE, NULL, "QUIPU_EVENT_PATH is not set",
                          "point it at a copy of Linux's tools/perf/pmu-events/arch");
    tables = host->allocate(host, sizeof *tables);
    if (!tables)
        return quipu_fail(err, QUIPU_ENOMEM, NULL, "out of memory", NULL);
    *state = tables;
    tables->reader.host = host;
    any = locate_tables(tables, search_path);
    if (tables->reader.out_of_memory)
        return out_of_memory(tables, err);
    *err = tables->absence;
    return any ? 0 : QUIPU_EUNAVAILABLE;
}

/* Of the modifiers that x86_pmc takes after a raw code, those that are meant for users. */
static bool is_modifier(const char *text, const char *end)
{
    return text < end && strchr("cietuk", quipu_text_lower(*text)) &&
           (text + 1 == end || text[1] == '=');
}

static struct typed take_apart(const char *name)
{
    struct typed typed = {.event = name, .length = strlen(name)};
    const char *colon;

    for (size_t i = 0; i < QP_TABLES_KINDS; i++) {
        const char *rest = quipu_text_after(name, qp_tables_kinds[i]);

        if (rest && rest[0] == ':' && rest[1] == ':')
            typed = (struct typed){qp_tables_kinds[i], rest + 2, strlen(rest + 2), NULL};
    }
    while ((colon = memrchr(typed.event, ':', typed.length)) &&
           is_modifier(colon + 1, typed.event + typed.length))
        typed.length = (size_t)(colon - typed.event);
    typed.modifiers = typed.event + typed.length;
    return typed;
}

/* Other components' names pass by here, and must not have a table read. */
static bool is_someone_elses(const char *name)
{
    static const char *const words[] = {"cycles", "instructions", "branches", "faults",
                                        "cs",     "migrations",   "dummy"};

    for (size_t i = 0; i < sizeof words / sizeof *words; i++)
        if (quipu_text_equal(name, words[i]))
            return true;
    return strpbrk(name, "-/") || strstr(name, "::") || quipu_text_after(name, "PAPI_");
}

static const struct qp_tables_event *look_up(struct qp_tables_table *table,
                                             const struct typed *typed)
{
    qp_tables_read_for(table, typed->event, typed->length);
    return qp_tables_find(table, typed->event, typed->length, typed->kind);
}

static int add_uncore(const struct qp_tables_event *event, struct quipu_query *query,
                      struct quipu_error *err)
{
    char text[sizeof "perf_event:::" + QP_TABLES_TEXT_MAX];
    int rc;

    snprintf(text, sizeof text, "perf_event:::%s", event->uncore);
    rc = query->add_event(query, text, 1, err);
    if (rc != QUIPU_ENOEVENT && rc != QUIPU_EINVAL)
        return rc;
    snprintf(text, sizeof text, "this machine's kernel has no PMU that takes %s", event->uncore);
    return quipu_fail(err, QUIPU_EUNAVAILABLE, NULL, text, NULL);
}

/* x86_pmc knows the counters, the kinds of core, and which driver the user wants. */
static int add_x86(const struct qp_tables_event *event, const char *modifiers, bool alternate,
                   struct quipu_query *query, struct quipu_error *err)
{
    char config1[32] = "", counters[32] = "", text[QUIPU_ERROR_TEXT_MAX];

    if (event->config1)
        snprintf(config1, sizeof config1, ":config1=0x%llx", (unsigned long long)event->config1);
    if (event->counters)
        snprintf(counters, sizeof counters, ":counters=0x%x", event->counters);
    if (snprintf(text, sizeof text, "x86_pmc:::%s%sr%llx%s%s%s%s", event->kind ? event->kind : "",
                 event->kind ? "::" : "", (unsigned long long)event->config, config1, counters,
                 alternate ? ":alternate" : "", modifiers) >= (int)sizeof text)
        return quipu_fail(err, QUIPU_EINVAL, NULL, "it has too many modifiers", NULL);
    return query->add_event(query, text, 1, err);
}

static int add_for_each_kind(const struct qp_tables_table *table, const struct typed *typed,
                             struct quipu_query *query, struct quipu_error *err)
{
    int result = QUIPU_ENOEVENT;

    for (size_t i = 0; i < QP_TABLES_KINDS; i++) {
        const char *kind = qp_tables_kinds[i];
        const struct qp_tables_event *event =
            qp_tables_find(table, typed->event, typed->length, kind);
        int rc;

        if (!event || (typed->kind && typed->kind != kind))
            continue;
        rc = add_x86(event, typed->modifiers, result == 0, query, err);
        if (rc == QUIPU_EINVAL || rc == QUIPU_ENOMEM)
            return rc;
        result = result == 0 ? 0 : rc;
    }
    return result;
}

static int add_raw(const struct tables *tables, size_t core, const struct qp_tables_event *event,
                   bool alternate, struct quipu_query *query, struct quipu_error *err)
{
    const struct quipu_counter counter = {
        .size = sizeof counter,
        .flags = (tables->count > 1 ? QUIPU_COUNTER_SOME_CPUS : 0U) |
                 (alternate ? QUIPU_COUNTER_ALTERNATE : 0U),
        .counted_by = "perf_event",
        .pmu_name = tables->kinds[core].name,
        .pmu = tables->kinds[core].type,
        .config = {event->config},
    };

    return query->add_counter(query, &counter, 1, err);
}

static int explain_miss(const struct tables *tables, struct quipu_error *err)
{
    *err = tables->absence;
    if (tables->of_core[0] && !err->cause[0])
        snprintf(err->cause, sizeof err->cause, "no such event, not even in the table %.200s",
                 tables->of_core[0]->place.folder);
    return QUIPU_ENOEVENT;
}

static int tables_resolve(void *state, struct quipu_query *query, struct quipu_event *answer,
                          struct quipu_error *err)
{
    struct tables *tables = state;
    const struct typed typed = take_apart(query->name);
    const bool may_read = (query->flags & QUIPU_QUERY_QUALIFIED) || !is_someone_elses(typed.event);
    int rc = QUIPU_ENOEVENT;

    for (size_t i = 0; i < tables->count && (rc == 0 || rc == QUIPU_ENOEVENT); i++) {
        struct qp_tables_table *table = tables->of_core[i];
        const struct qp_tables_event *event = table && may_read ? look_up(table, &typed) : NULL;

        if (tables->reader.out_of_memory)
            return out_of_memory(tables, err);
        if (!event)
            continue;
        answer->summary = event->summary;
        if (*typed.modifiers && (*event->uncore || table->place.arch != QUIPU_ARCH_X86))
            return quipu_fail(err, QUIPU_EINVAL, NULL, "only x86 core events take this modifier",
                              NULL);
        if (*event->uncore)
            return add_uncore(event, query, err);
        if (table->place.arch == QUIPU_ARCH_X86)
            return event->kind ? add_for_each_kind(table, &typed, query, err)
                               : add_x86(event, typed.modifiers, false, query, err);
        rc = add_raw(tables, i, event, rc == 0, query, err);
    }
    return rc == QUIPU_ENOEVENT && may_read ? explain_miss(tables, err) : rc;
}

/* A name that several kinds of core have is listed once. */
static bool is_first(const struct tables *tables, size_t core, const struct qp_tables_event *event)
{
    for (size_t i = 0; i <= core; i++) {
        const struct qp_tables_event *found =
            tables->of_core[i]
                ? qp_tables_find(tables->of_core[i], event->name, strlen(event->name), NULL)
                : NULL;

        if (found)
            return found == event;
    }
    return false;
}

static int tables_list(void *state, quipu_name_visitor *visit, void *arg)
{
    struct tables *tables = state;
    int rc = 0;

    for (size_t i = 0; i < tables->count && rc == 0; i++) {
        struct qp_tables_table *table = tables->of_core[i];

        if (table)
            qp_tables_read_all(table);
        if (tables->reader.out_of_memory)
            return out_of_memory(tables, NULL);
        for (const struct qp_tables_event *event = table ? table->first : NULL; event && rc == 0;
             event = event->next)
            if (is_first(tables, i, event))
                rc = visit(arg, event->name, event->summary, 0);
    }
    return rc;
}

static void tables_shutdown(void *state)
{
    struct tables *tables = state;
    const struct quipu_host *host = tables->reader.host;

    for (size_t i = 0; i < tables->count; i++) {
        if (tables->of_core[i])
            qp_tables_clear(tables->of_core[i]);
        host->release(host, tables->of_core[i]);
    }
    host->release(host, tables);
}

static const struct quipu_component event_tables = {
    .size = sizeof event_tables,
    .abi = QUIPU_COMPONENT_ABI,
    .name = "event_tables",
    .summary = "Events from the vendors' JSON tables on QUIPU_EVENT_PATH",
    .version = PACKAGE_VERSION,
    .priority = 45,
    .probe = tables_probe,
    .list = tables_list,
    .resolve = tables_resolve,
    .shutdown = tables_shutdown,
};
QUIPU_COMPONENT_EXPORT(event_tables);
