/* quipu avail: what can be counted here, and why the rest cannot. */
#include "framework/cli/cli.h"
#include "framework/metrics/groups.h"

#include <quipu/text.h>

#include <fnmatch.h>
#include <inttypes.h>
#include <search.h>
#include <stdlib.h>
#include <string.h>

enum { OPTION_ALL = QP_OPTION_OWN, OPTION_PRESETS, OPTION_GROUPS };

/* One name. Where several components know it, the one that a set would use. */
struct row {
    struct row *next;
    char *name, *component, *unit, *summary, *reason;
    uint32_t scope, flags, quality;
    bool available;
};

struct listing {
    struct qp_common common;
    struct quipu *context;
    const char *pattern;
    bool all;
    struct row *rows, **end;
    void *by_name;
    struct qp_table table;
};

static bool matches(const struct listing *listing, const char *name)
{
    if (!listing->pattern)
        return true;
    if (strpbrk(listing->pattern, "*?["))
        return fnmatch(listing->pattern, name, FNM_CASEFOLD) == 0;
    return strcasestr(name, listing->pattern) != NULL;
}

static int compare_names(const void *a, const void *b)
{
    return strcasecmp(((const struct row *)a)->name, ((const struct row *)b)->name);
}

static void free_texts(struct row *row)
{
    free(row->name);
    free(row->component);
    free(row->unit);
    free(row->summary);
    free(row->reason);
}

static void free_row(void *row)
{
    free_texts(row);
    free(row);
}

static void fill_row(struct row *row, const struct quipu_event_info *event)
{
    const bool is_form = event->flags & QUIPU_EVENT_PATTERN;
    char reason[QUIPU_MESSAGE_MAX];

    quipu_value_reason(event, event->problem ? QUIPU_UNAVAILABLE : 0, reason, sizeof reason);
    row->name = qp_copy_text(event->name);
    row->component = qp_copy_text(event->component);
    row->unit = qp_copy_text(event->unit);
    row->summary = qp_copy_text(event->summary);
    row->reason = qp_copy_text(is_form && !reason[0] ? "a form to fill in, not a name" : reason);
    row->scope = event->scope;
    row->flags = event->flags;
    row->quality = event->quality;
    row->available = !event->problem && !is_form;
}

static int collect(const struct quipu_event_info *event, void *arg)
{
    struct listing *listing = arg;
    const struct row key = {.name = (char *)event->name};
    struct row **known = tfind(&key, &listing->by_name, compare_names);
    struct row *row = known ? *known : NULL;

    if (!matches(listing, event->name) ||
        (row && (row->available || (row->flags & QUIPU_EVENT_FINAL) || event->problem)))
        return 0;
    if (row) {
        free_texts(row);
        fill_row(row, event);
        return 0;
    }
    row = qp_allocate_or_exit(1, sizeof *row);
    fill_row(row, event);
    if (!tsearch(row, &listing->by_name, compare_names)) {
        free_row(row);
        return QUIPU_ENOMEM;
    }
    *listing->end = row;
    listing->end = &row->next;
    return 0;
}

/* What a user should know before trusting an available event. */
static const char *remarks(const struct row *row, char text[QUIPU_MESSAGE_MAX])
{
    text[0] = '\0';
    if (row->available && row->quality)
        quipu_quality_text(row->quality, text, QUIPU_MESSAGE_MAX);
    if (row->flags & QUIPU_EVENT_UNVERIFIED) {
        quipu_text_append(text, QUIPU_MESSAGE_MAX, text[0] ? ", " : "");
        quipu_text_append(text, QUIPU_MESSAGE_MAX, "unverified");
    }
    return text;
}

/* Keeps the order within each kind. */
static void put_available_first(struct listing *listing)
{
    struct row *rest = NULL, **rest_end = &rest, **end = &listing->rows;

    for (struct row *row = listing->rows; row; row = row->next) {
        struct row ***const tail = row->available ? &end : &rest_end;

        **tail = row;
        *tail = &row->next;
    }
    *rest_end = NULL;
    *end = rest;
}

/* With nothing else to show, the reason matters most: that of the name as typed, if it is one. */
static void say_why_none(const struct listing *listing, size_t matching)
{
    const struct row key = {.name = (char *)listing->pattern};
    struct row **named = listing->pattern ? tfind(&key, &listing->by_name, compare_names) : NULL;
    const struct row *row = named ? *named : listing->rows;

    qp_say("%s: %s", row->name, row->reason);
    if (matching > 1)
        qp_say("nor can %zu more be counted here; --all lists them and says why", matching - 1);
}

static void print_events(struct listing *listing)
{
    static const struct qp_column columns[] = {
        QP_TEXT("event"),  QP_TEXT("component"), QP_YES_NO("available"),
        QP_TEXT("unit"),   QP_TEXT("scope"),     QP_TEXT("description"),
        QP_TEXT("reason"), QP_TEXT("remarks"),   {0}};
    const bool for_people = listing->common.format == QP_FORMAT_TEXT;
    const bool brief = for_people && !listing->all;
    size_t left_out = 0;

    put_available_first(listing);
    qp_table_begin(&listing->table, stdout, listing->common.format, columns);
    for (const struct row *row = listing->rows; row; row = row->next) {
        const char *available = row->available ? "yes" : "no";
        char text[QUIPU_MESSAGE_MAX];

        if (brief && !listing->pattern && (row->flags & QUIPU_EVENT_ALIAS))
            continue;
        left_out += !row->available && !listing->all;
        if (row->available || listing->all)
            qp_table_row(&listing->table,
                         (const char *[]){row->name, row->component, brief ? NULL : available,
                                          row->unit, quipu_scope_name(row->scope), row->summary,
                                          row->reason, remarks(row, text)});
    }
    qp_table_end(&listing->table);
    fflush(stdout);
    if (left_out && for_people && !listing->table.row_count)
        say_why_none(listing, left_out);
    else if (left_out && for_people)
        qp_say("%zu more cannot be counted here; --all lists them and says why", left_out);
}

/* Writes a sum such as "a + 2*b - c". A term that repeats on each CPU or box stands once. */
static int add_term(const struct quipu_encoding *encoding, void *arg)
{
    char *sum = arg;
    const size_t length = strlen(sum);
    const long long size = llabs(encoding->weight);
    const char *seen = strstr(sum, encoding->event);
    const char *sign = encoding->weight < 0 ? " - " : length ? " + " : "";

    if (seen && strchr(" ", seen[strlen(encoding->event)]))
        return 0;
    if (size == 1)
        snprintf(sum + length, QUIPU_MESSAGE_MAX - length, "%s%s", sign, encoding->event);
    else
        snprintf(sum + length, QUIPU_MESSAGE_MAX - length, "%s%lld*%s", sign, size,
                 encoding->event);
    return 0;
}

static int add_code(const struct quipu_encoding *encoding, void *arg)
{
    struct quipu_encoding named = *encoding;
    char code[QUIPU_ERROR_TEXT_MAX];

    snprintf(code, sizeof code, "%s/config=0x%" PRIx64 "/",
             encoding->pmu[0] ? encoding->pmu : encoding->component, encoding->config[0]);
    named.event = code;
    return add_term(&named, arg);
}

/* Fills in the native events behind a preset, and returns whether it is derived from them. */
static bool find_native(struct quipu *context, const struct row *row, char sum[QUIPU_MESSAGE_MAX])
{
    const struct quipu_set_options options = {.size = sizeof options,
                                              .flags = row->available ? 0 : QUIPU_SET_PLAN_ONLY};
    struct quipu_set *set;
    bool derived;

    sum[0] = '\0';
    if (quipu_set_create(context, row->name, &options, &set, NULL))
        return false;
    quipu_set_encodings(set, 0, add_term, sum);
    derived = quipu_set_describe(set, 0)->flags & QUIPU_EVENT_DERIVED;
    /* A component that has the preset in its own table gives a code, and no other name. */
    if (strcasestr(sum, row->name)) {
        sum[0] = '\0';
        quipu_set_encodings(set, 0, add_code, sum);
    }
    quipu_set_destroy(set);
    return derived;
}

static void print_presets(struct listing *listing)
{
    static const struct qp_column columns[] = {
        QP_TEXT("name"),        QP_YES_NO("available"), QP_YES_NO("derived"), QP_TEXT("native"),
        QP_TEXT("description"), QP_TEXT("reason"),      QP_TEXT("remarks"),   {0}};
    const bool brief = listing->common.format == QP_FORMAT_TEXT && !listing->all;

    qp_table_begin(&listing->table, stdout, listing->common.format, columns);
    for (const struct row *row = listing->rows; row; row = row->next) {
        char native[QUIPU_MESSAGE_MAX], text[QUIPU_MESSAGE_MAX];
        bool derived;

        if (!quipu_text_after(row->name, "PAPI_"))
            continue;
        derived = find_native(listing->context, row, native);
        qp_table_row(&listing->table,
                     (const char *[]){row->name, row->available ? "yes" : "no",
                                      derived ? "yes" : "no", native, row->summary,
                                      brief ? NULL : row->reason, remarks(row, text)});
    }
    qp_table_end(&listing->table);
}

static int print_group(const struct qp_group_info *group, void *arg)
{
    struct listing *listing = arg;
    const bool brief = listing->common.format == QP_FORMAT_TEXT && !listing->all;
    char reason[QUIPU_MESSAGE_MAX];

    quipu_error_text(group->problem, reason, sizeof reason);
    if (matches(listing, group->name))
        qp_table_row(&listing->table,
                     (const char *[]){group->name, group->problem ? "no" : "yes", group->summary,
                                      brief ? NULL : group->events, brief ? NULL : reason});
    return 0;
}

static int print_groups(struct listing *listing)
{
    static const struct qp_column columns[] = {QP_TEXT("group"),       QP_YES_NO("available"),
                                               QP_TEXT("description"), QP_TEXT("events"),
                                               QP_TEXT("reason"),      {0}};
    int rc;

    qp_table_begin(&listing->table, stdout, listing->common.format, columns);
    rc = qp_list_groups(listing->context, NULL, print_group, listing);
    qp_table_end(&listing->table);
    return rc;
}

/* The library's filter is a plain part of the name. It spares the trial of the other events. */
static char *literal_part(const char *pattern)
{
    char *part = qp_copy_text(pattern ? pattern + strspn(pattern, "*?") : "");

    part[strcspn(part, "*?[\\")] = '\0';
    return part;
}

static int list(struct listing *listing, int view)
{
    char *part = literal_part(view == OPTION_PRESETS ? "PAPI_" : listing->pattern);
    int rc = view == OPTION_GROUPS ? print_groups(listing)
                                   : quipu_event_list(listing->context, part, 0, collect, listing);

    free(part);
    if (rc == 0 && view == OPTION_PRESETS)
        print_presets(listing);
    if (rc == 0 && view == 0)
        print_events(listing);
    if (rc) {
        qp_say("cannot list the events: %s", quipu_strerror(rc));
        return QP_EXIT_FAILED;
    }
    if (listing->pattern && !listing->rows && !listing->table.row_count) {
        qp_say("no name matches '%s'", listing->pattern);
        return QP_EXIT_FAILED;
    }
    return QP_EXIT_OK;
}

static int run(int argc, char **argv)
{
    static const struct option options[] = {{"all", no_argument, NULL, OPTION_ALL},
                                            {"presets", no_argument, NULL, OPTION_PRESETS},
                                            {"groups", no_argument, NULL, OPTION_GROUPS},
                                            QP_CPU_OPTION,
                                            QP_SET_OPTION,
                                            QP_FORMAT_OPTION,
                                            QP_HELP_OPTION,
                                            {0}};
    struct listing listing = {.end = &listing.rows};
    int option, status, view = 0;

    while ((option = qp_next_option(argc, argv, "", options, &listing.common)) != -1)
        if (option == OPTION_ALL)
            listing.all = true;
        else if (view && view != option)
            qp_usage_error("give --presets or --groups, not both");
        else
            view = option;
    if (argc - optind > 1)
        qp_usage_error("give one pattern at most, in quotes if it has a *");
    listing.pattern = argv[optind];
    listing.context = qp_open_context(&listing.common);
    if (!listing.context)
        return QP_EXIT_USAGE;
    status = list(&listing, view);
    tdestroy(listing.by_name, free_row);
    quipu_close(listing.context);
    return status;
}

const struct qp_verb qp_verb_avail = {
    .name = "avail",
    .summary = "list what can be counted here",
    .help = "Usage: quipu avail [PATTERN] [--all] [--presets | --groups] [--cpu NAME]\n"
            "Lists the events that count on this machine, for this user. Each is tried first.\n"
            "PATTERN is a part of the name, or a wildcard such as 'L1*misses'.\n\n"
            "  --all            also what cannot be counted, and why\n"
            "  --presets        PAPI's presets, and the native events behind them\n"
            "  --groups         the metric groups, for -g\n"
            "  --cpu NAME       what another CPU has; see 'quipu plan --help'\n"
            "  --set KEY=VALUE  a component's setting\n"
            "  --format FORMAT  text, csv or json\n\n"
            "Example:\n"
            "  quipu avail faults\n",
    .run = run,
};
