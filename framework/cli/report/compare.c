#include "framework/cli/report/compare.h"

#include "framework/cli/cli.h"

#include <quipu/text.h>

#include <math.h>
#include <stdlib.h>
#include <string.h>

#define FAILURES_NAMED 5

/* One measure or metric of one region, in each run. */
struct line {
    const char *path;
    const char *event;
    const char *unit;
    bool is_metric;
    bool present[QP_RUNS]; /* the run has this region */
    double amounts[QP_RUNS];
    uint32_t qualities[QP_RUNS];
    struct qp_word texts[QP_RUNS];
};

static bool is_listed(const char *list, const char *name)
{
    for (const char *rest; list; list = strchr(list, ',')) {
        list += strspn(list, ", ");
        if ((rest = quipu_text_after(list, name)) && strchr(",", rest[strspn(rest, " ")]))
            return true;
    }
    return false;
}

static bool is_noise(const struct qp_comparison *comparison, const struct line *line)
{
    const double growth = line->amounts[QP_AFTER] - line->amounts[QP_BEFORE];

    if (strcmp(line->unit, "ns") == 0)
        return growth < (double)comparison->noise_ms * 1e6;
    return !*line->unit && growth < (double)comparison->noise_count;
}

static const char *judge(struct qp_comparison *comparison, const struct line *line,
                         const char *change)
{
    const double before = line->amounts[QP_BEFORE], growth = line->amounts[QP_AFTER] - before;
    const uint32_t differences = line->qualities[QP_BEFORE] ^ line->qualities[QP_AFTER];

    if (!line->present[QP_BEFORE] || !line->present[QP_AFTER])
        return line->present[QP_AFTER] ? "new" : "gone";
    if (differences & (QUIPU_UNAVAILABLE | QP_SCOPE_FLAGS)) {
        comparison->lost += !line->is_metric;
        return differences & QUIPU_UNAVAILABLE ? "unavailable" : "not-comparable";
    }
    if (!comparison->limit || line->is_metric)
        return "";
    comparison->judged++;
    /* The margin keeps growth of exactly the limit from failing through rounding. */
    if (growth <= before * comparison->limit_share * (1 + 1e-12))
        return "ok";
    if (is_noise(comparison, line))
        return "noise";
    if (comparison->failed++ < FAILURES_NAMED)
        qp_add_finding(&comparison->failures, "%s in %s: %s", line->event,
                       *line->path ? line->path : "the whole program", change);
    return "FAIL";
}

static struct qp_word change_text(const struct line *line, bool human)
{
    const double before = line->amounts[QP_BEFORE], after = line->amounts[QP_AFTER];

    if ((line->qualities[QP_BEFORE] | line->qualities[QP_AFTER]) & QUIPU_UNAVAILABLE)
        return (struct qp_word){""};
    if (before == after)
        return qp_word("%s", human ? "same" : "0");
    if (before == 0)
        return qp_word("%s", human ? "from 0" : "");
    return human ? qp_word("%+.1f%%", 100 * (after - before) / fabs(before))
                 : qp_word("%.6g", 100 * (after - before) / fabs(before));
}

static void write_line(struct qp_comparison *comparison, const struct line *line)
{
    const bool human = comparison->sheet.human;
    const char *verdict;

    if (line->qualities[QP_BEFORE] & line->qualities[QP_AFTER] & QUIPU_UNAVAILABLE)
        return;
    verdict = judge(comparison, line, change_text(line, true).text);
    qp_sheet_row(&comparison->sheet,
                 (const char *[]){human ? comparison->label : line->path, line->event,
                                  line->present[QP_BEFORE] ? line->texts[QP_BEFORE].text : "",
                                  line->present[QP_AFTER] ? line->texts[QP_AFTER].text : "",
                                  change_text(line, human).text,
                                  strcmp(line->event, "time") == 0 ? "s" : line->unit,
                                  qp_exact_quality(line->qualities[QP_BEFORE]).text,
                                  qp_exact_quality(line->qualities[QP_AFTER]).text, verdict});
    comparison->label = "";
}

static size_t find_measure(const struct qp_profile *profile, const struct qp_block_event *event)
{
    size_t found = SIZE_MAX;

    for (size_t i = 0; i < profile->measures.count; i++) {
        const struct qp_block_event *own = &profile->measures.items[i].event;

        if (own->occurrence == event->occurrence &&
            own->record.instance == event->record.instance &&
            quipu_text_equal(own->record.name, event->record.name) &&
            (found == SIZE_MAX || strcmp(own->record.unit, event->record.unit) == 0))
            found = i;
    }
    return found;
}

static void read_measure(const struct qp_comparison *comparison, struct line *line, size_t run,
                         uint32_t node, const struct qp_block_event *event)
{
    const struct qp_profile *profile = &comparison->runs[run].profile;
    const size_t measure = node == QP_NO_ID ? SIZE_MAX : find_measure(profile, event);
    struct quipu_value value = {QUIPU_NO_COUNT, QUIPU_UNAVAILABLE, 0};
    double scale = 1;

    if (measure != SIZE_MAX &&
        strcmp(profile->measures.items[measure].event.record.unit, line->unit) == 0) {
        value = qp_profile_value(profile, node, measure, QP_INCLUSIVE);
        scale = profile->measures.items[measure].event.scale;
        /* A job is as slow as its slowest rank. */
        if (measure == QP_TIME)
            value.count = profile->nodes.items[node].longest_ns;
    }
    line->present[run] = node != QP_NO_ID;
    line->amounts[run] = (double)value.count * scale;
    line->qualities[run] = value.quality;
    line->texts[run] = comparison->sheet.human
                           ? qp_human_value(value, scale, line->unit)
                           : qp_exact_value(value, measure == QP_TIME ? 1e-9 : scale);
}

static size_t find_metric(const struct qp_profile *profile, const char *name)
{
    for (size_t i = 0; i < profile->metrics.count; i++)
        if (quipu_text_equal(profile->metrics.items[i].name, name))
            return i;
    return SIZE_MAX;
}

static void read_metric(const struct qp_comparison *comparison, struct line *line, size_t run,
                        uint32_t node)
{
    const struct qp_profile *profile = &comparison->runs[run].profile;
    const size_t metric = find_metric(profile, line->event);
    struct qp_metric_value value = {.quality = QUIPU_UNAVAILABLE};

    if (node != QP_NO_ID && metric != SIZE_MAX)
        qp_profile_metric(profile, node, metric, &value);
    line->present[run] = node != QP_NO_ID;
    line->amounts[run] = value.value;
    line->qualities[run] = value.quality;
    line->texts[run] =
        comparison->sheet.human ? qp_human_metric(&value) : qp_word("%s", value.text);
}

static bool is_wanted(const struct qp_comparison *comparison, const char *name)
{
    return !comparison->events || is_listed(comparison->events, name);
}

static bool has_counted(const struct qp_profile *profile, const char *name)
{
    for (size_t i = 0; i < profile->measures.count; i++)
        if (quipu_text_equal(profile->measures.items[i].event.record.name, name))
            for (size_t node = 0; node < profile->nodes.count; node++)
                if (qp_figures_of(profile, node, i)->sides[QP_INCLUSIVE].parts > 0)
                    return true;
    return false;
}

const struct qp_event_record *qp_asked_but_uncounted(const struct qp_comparison *comparison)
{
    for (size_t run = 0; run < QP_RUNS; run++) {
        const struct qp_profile *profile = &comparison->runs[run].profile;

        for (size_t i = 0; i < profile->measures.count; i++) {
            const struct qp_event_record *event = &profile->measures.items[i].event.record;

            if (is_listed(comparison->events, event->name) &&
                !has_counted(&comparison->runs[QP_BEFORE].profile, event->name) &&
                !has_counted(&comparison->runs[QP_AFTER].profile, event->name))
                return event;
        }
    }
    return NULL;
}

/* What the later run has, and then what only the earlier one has. */
static void compare_region(struct qp_comparison *comparison, const char *path,
                           const uint32_t *nodes)
{
    const struct qp_profile *after = &comparison->runs[QP_AFTER].profile;
    const struct qp_word label = *path ? qp_short_name(path, 60) : qp_word("whole program");

    comparison->label = label.text;
    for (size_t run = QP_RUNS; run-- > 0;) {
        const struct qp_profile *profile = &comparison->runs[run].profile;

        for (size_t i = 0; i < profile->measures.count; i++) {
            const struct qp_block_event *event = &profile->measures.items[i].event;
            struct line line = {
                .path = path, .event = event->record.name, .unit = event->record.unit};

            if (event->occurrence > 1 || !is_wanted(comparison, line.event) ||
                (run == QP_BEFORE && find_measure(after, event) != SIZE_MAX &&
                 strcmp(after->measures.items[find_measure(after, event)].event.record.unit,
                        line.unit) == 0))
                continue;
            read_measure(comparison, &line, QP_BEFORE, nodes[QP_BEFORE], event);
            read_measure(comparison, &line, QP_AFTER, nodes[QP_AFTER], event);
            write_line(comparison, &line);
        }
    }
    for (size_t i = 0; i < after->metrics.count; i++) {
        struct line line = {.path = path,
                            .event = after->metrics.items[i].name,
                            .unit = after->metrics.items[i].unit,
                            .is_metric = true};

        read_metric(comparison, &line, QP_BEFORE, nodes[QP_BEFORE]);
        read_metric(comparison, &line, QP_AFTER, nodes[QP_AFTER]);
        if (is_wanted(comparison, line.event))
            write_line(comparison, &line);
    }
    comparison->label = "";
}

/* All the regions of the later run, or those that only the earlier one has. */
static void compare_regions(struct qp_comparison *comparison, size_t run)
{
    struct qp_analysis *own = &comparison->runs[run];
    const struct qp_profile *other = &comparison->runs[QP_RUNS - 1 - run].profile;
    uint32_t *twins = qp_allocate_or_exit(own->profile.nodes.count, sizeof *twins);

    for (size_t i = 0; i < own->region_count; i++) {
        const uint32_t id = own->order[i];
        const struct qp_tree_node *node = &own->profile.nodes.items[id];
        uint32_t nodes[QP_RUNS];

        twins[id] = twins[node->parent] == QP_NO_ID
                        ? QP_NO_ID
                        : qp_profile_child(other, twins[node->parent], node->name);
        nodes[run] = id;
        nodes[QP_RUNS - 1 - run] = twins[id];
        if (run == QP_AFTER || twins[id] == QP_NO_ID)
            compare_region(comparison, qp_path_text(own, id), nodes);
    }
    free(twins);
}

void qp_print_comparison(struct qp_comparison *comparison, enum qp_format format)
{
    static const struct qp_sheet_column columns[] = {{"region", "region", QP_CELL_TEXT},
                                                     {"event", "event", QP_CELL_TEXT},
                                                     {"a", "A", QP_CELL_NUMBER},
                                                     {"b", "B", QP_CELL_NUMBER},
                                                     {"change_percent", "change", QP_CELL_NUMBER},
                                                     {"unit", NULL, QP_CELL_TEXT},
                                                     {"a_quality", NULL, QP_CELL_TEXT},
                                                     {"b_quality", NULL, QP_CELL_TEXT},
                                                     {"verdict", "verdict", QP_CELL_TEXT},
                                                     {NULL, NULL, QP_CELL_TEXT}};
    struct qp_pool pool = {0};

    for (size_t run = 0; run < QP_RUNS && format == QP_FORMAT_TEXT; run++) {
        const struct qp_analysis *analysis = &comparison->runs[run];

        qp_print_paragraph(stdout, run == QP_BEFORE ? "A  " : "B  ",
                           qp_pool_format(&pool, "%s (run %s, %s)",
                                          qp_short_name(analysis->heading->command, 120).text,
                                          analysis->heading->id, qp_run_state(analysis).text));
        fputs(run == QP_AFTER ? "\n" : "", stdout);
    }
    qp_sheet_begin(&comparison->sheet, stdout, format, columns);
    compare_region(comparison, "", (const uint32_t[QP_RUNS]){QP_WHOLE_PROGRAM, QP_WHOLE_PROGRAM});
    compare_regions(comparison, QP_AFTER);
    compare_regions(comparison, QP_BEFORE);
    qp_sheet_end(&comparison->sheet);
    fflush(stdout);
    qp_pool_free(&pool);
}
