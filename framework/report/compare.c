#include "framework/report/compare.h"

#include <quipu/text.h>

#include <math.h>
#include <stdlib.h>
#include <string.h>

#define FAILURES_NAMED 5

/* One measure or metric of one region, in each run. */
struct line {
    const char *path;
    const struct qp_pair *pair;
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

    if (strcmp(line->pair->unit, "ns") == 0)
        return growth < (double)comparison->noise_ms * 1e6;
    return !*line->pair->unit && growth < (double)comparison->noise_count;
}

static const char *judge(struct qp_comparison *comparison, const struct line *line,
                         const char *change)
{
    const double before = line->amounts[QP_BEFORE], growth = line->amounts[QP_AFTER] - before;
    const uint32_t differences = line->qualities[QP_BEFORE] ^ line->qualities[QP_AFTER];

    if (!line->present[QP_BEFORE] || !line->present[QP_AFTER])
        return line->present[QP_AFTER] ? "new" : "gone";
    if (differences & (QUIPU_UNAVAILABLE | QP_SCOPE_FLAGS)) {
        comparison->lost += !line->pair->is_metric;
        return differences & QUIPU_UNAVAILABLE ? "unavailable" : "not-comparable";
    }
    if (!comparison->limit || line->pair->is_metric)
        return "";
    comparison->judged++;
    /* The margin keeps growth of exactly the limit from failing through rounding. */
    if (growth <= before * comparison->limit_share * (1 + 1e-12))
        return "ok";
    if (is_noise(comparison, line))
        return "noise";
    if (comparison->failed++ < FAILURES_NAMED)
        qp_add_finding(&comparison->failures, "%s in %s: %s", line->pair->name,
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
    const bool human = comparison->table.human;
    const bool is_time = !line->pair->is_metric && line->pair->ids[QP_AFTER] == QP_TIME;
    const char *verdict;

    if (line->qualities[QP_BEFORE] & line->qualities[QP_AFTER] & QUIPU_UNAVAILABLE)
        return;
    verdict = judge(comparison, line, change_text(line, true).text);
    qp_table_row(&comparison->table,
                 (const char *[]){human ? comparison->label : line->path, line->pair->name,
                                  line->present[QP_BEFORE] ? line->texts[QP_BEFORE].text : "",
                                  line->present[QP_AFTER] ? line->texts[QP_AFTER].text : "",
                                  change_text(line, human).text, is_time ? "s" : line->pair->unit,
                                  qp_exact_quality(line->qualities[QP_BEFORE]).text,
                                  qp_exact_quality(line->qualities[QP_AFTER]).text, verdict,
                                  qp_rank_text(line->pair->instance).text});
    comparison->label = "";
}

static void read_measure(const struct qp_comparison *comparison, struct line *line, size_t run,
                         uint32_t node)
{
    const struct qp_merge *merge = &comparison->runs[run].merge;
    const uint32_t measure = line->pair->ids[run];
    struct quipu_value value = {QUIPU_NO_COUNT, QUIPU_UNAVAILABLE, 0};
    double scale = 1;

    if (node != QP_NO_ID && measure != QP_NO_ID) {
        value = qp_merge_value(merge, node, measure, QP_INCLUSIVE);
        scale = merge->measures.items[measure].event.scale;
        /* A job is as slow as its slowest rank. */
        if (measure == QP_TIME)
            value.count = merge->nodes.items[node].longest_ns;
    }
    line->amounts[run] = (double)value.count * scale;
    line->qualities[run] = value.quality;
    line->texts[run] = comparison->table.human
                           ? qp_human_value(value, scale, line->pair->unit)
                           : qp_exact_value(value, measure == QP_TIME ? 1e-9 : scale);
}

static void read_metric(const struct qp_comparison *comparison, struct line *line, size_t run,
                        uint32_t node)
{
    const struct qp_merge *merge = &comparison->runs[run].merge;
    const uint32_t metric = line->pair->ids[run];
    struct qp_metric_value value = {.quality = QUIPU_UNAVAILABLE};

    if (node != QP_NO_ID && metric != QP_NO_ID)
        qp_merge_metric(merge, node, metric, &value);

    line->amounts[run] = value.value;
    line->qualities[run] = value.quality;
    line->texts[run] =
        comparison->table.human ? qp_human_metric(&value) : qp_word("%s", value.text);
}

static bool is_wanted(const struct qp_comparison *comparison, const char *name)
{
    return !comparison->events || is_listed(comparison->events, name);
}

static bool has_counted(const struct qp_merge *merge, const char *name)
{
    for (size_t i = 0; i < merge->measures.count; i++)
        if (quipu_text_equal(merge->measures.items[i].event.record.name, name))
            for (size_t node = 0; node < merge->nodes.count; node++)
                if (qp_figures_of(merge, node, i)->sides[QP_INCLUSIVE].parts > 0)
                    return true;
    return false;
}

const struct qp_event_record *qp_asked_but_uncounted(const struct qp_comparison *comparison)
{
    for (size_t run = 0; run < QP_RUNS; run++) {
        const struct qp_merge *merge = &comparison->runs[run].merge;

        for (size_t i = 0; i < merge->measures.count; i++) {
            const struct qp_event_record *event = &merge->measures.items[i].event.record;

            if (is_listed(comparison->events, event->name) &&
                !has_counted(&comparison->runs[QP_BEFORE].merge, event->name) &&
                !has_counted(&comparison->runs[QP_AFTER].merge, event->name))
                return event;
        }
    }
    return NULL;
}

/* The same event in another run, if it has the same unit there. Of several, one of the same scale.
 */
static uint32_t find_measure(const struct qp_merge *merge, const struct qp_block_event *event)
{
    uint32_t found = QP_NO_ID;

    for (uint32_t i = qp_merge_find_event(merge, event->record.name); i != QP_NO_ID;
         i = merge->measures.items[i].next_same_name) {
        const struct qp_block_event *own = &merge->measures.items[i].event;

        if (own->record.instance == event->record.instance &&
            own->occurrence == event->occurrence &&
            strcmp(own->record.unit, event->record.unit) == 0 &&
            (found == QP_NO_ID || strcmp(own->record.scale, event->record.scale) == 0))
            found = i;
    }
    return found;
}

static void add_pair(struct qp_comparison *comparison, struct qp_pair pair)
{
    qp_need_memory(!is_wanted(comparison, pair.name) || QP_APPEND(comparison->pairs, pair));
}

/* All the events of the later run, or those that only the earlier one has. */
static void pair_events(struct qp_comparison *comparison, size_t run)
{
    const struct qp_merge *own = &comparison->runs[run].merge;
    const size_t other = QP_RUNS - 1 - run;

    for (uint32_t i = QP_TIME + 1; i < own->measures.count; i++) {
        const struct qp_block_event *event = &own->measures.items[i].event;
        struct qp_pair pair = {event->record.name, event->record.unit, event->record.instance,
                               .is_metric = false};

        pair.ids[run] = i;
        pair.ids[other] = find_measure(&comparison->runs[other].merge, event);
        if (event->occurrence == 1 && (run == QP_AFTER || pair.ids[other] == QP_NO_ID))
            add_pair(comparison, pair);
    }
}

/* Metrics are the same if their names and units are. */
static uint32_t metric_key(struct qp_index *keys, const struct qp_metric *metric)
{
    const uint32_t id =
        qp_index_add(keys, 0,
                     qp_pool_format(&keys->pool, "%s\t%s",
                                    qp_pool_lower_case(&keys->pool, metric->name), metric->unit));

    qp_need_memory(id != QP_NO_ID && !keys->pool.failed);
    return id;
}

static void pair_metrics(struct qp_comparison *comparison)
{
    const struct qp_merge *before = &comparison->runs[QP_BEFORE].merge;
    const struct qp_merge *after = &comparison->runs[QP_AFTER].merge;
    QP_ARRAY(uint32_t) of_key = {0};
    struct qp_index keys = {0};

    for (uint32_t i = 0; i < before->metrics.count; i++)
        qp_need_memory(metric_key(&keys, &before->metrics.items[i]) < of_key.count ||
                       QP_APPEND(of_key, i));
    for (uint32_t i = 0; i < after->metrics.count; i++) {
        const struct qp_metric *metric = &after->metrics.items[i];
        const uint32_t key = metric_key(&keys, metric);

        add_pair(comparison,
                 (struct qp_pair){metric->name,
                                  metric->unit,
                                  QUIPU_ALL,
                                  true,
                                  {key < of_key.count ? of_key.items[key] : QP_NO_ID, i}});
    }
    qp_index_free(&keys);
    free(of_key.items);
}

static void compare_region(struct qp_comparison *comparison, const char *path,
                           const uint32_t *nodes)
{
    const struct qp_word label = *path ? qp_short_name(path, 60) : qp_word("whole program");

    comparison->label = label.text;
    for (size_t i = 0; i < comparison->pairs.count; i++) {
        struct line line = {.path = path, .pair = &comparison->pairs.items[i]};

        for (size_t run = 0; run < QP_RUNS; run++) {
            line.present[run] = nodes[run] != QP_NO_ID;
            (line.pair->is_metric ? read_metric : read_measure)(comparison, &line, run, nodes[run]);
        }
        write_line(comparison, &line);
    }
    comparison->label = "";
}

/* All the regions of the later run, or those that only the earlier one has. */
static void compare_regions(struct qp_comparison *comparison, size_t run)
{
    struct qp_analysis *own = &comparison->runs[run];
    const struct qp_merge *other = &comparison->runs[QP_RUNS - 1 - run].merge;
    uint32_t *twins = qp_allocate_or_exit(own->merge.nodes.count, sizeof *twins);

    for (size_t i = 0; i < own->region_count; i++) {
        const uint32_t id = own->order[i];
        const struct qp_tree_node *node = &own->merge.nodes.items[id];
        uint32_t nodes[QP_RUNS];

        twins[id] = twins[node->parent] == QP_NO_ID
                        ? QP_NO_ID
                        : qp_merge_child(other, twins[node->parent], node->name);
        nodes[run] = id;
        nodes[QP_RUNS - 1 - run] = twins[id];
        if (run == QP_AFTER || twins[id] == QP_NO_ID)
            compare_region(comparison,
                           comparison->table.human ? qp_path_text(own, id) : qp_exact_path(own, id),
                           nodes);
    }
    free(twins);
}

void qp_print_comparison(struct qp_comparison *comparison, enum qp_format format)
{
    static const struct qp_column columns[] = {QP_TEXT("region"),
                                               QP_TEXT("event"),
                                               QP_NUMBER("a", "A"),
                                               QP_NUMBER("b", "B"),
                                               QP_NUMBER("change_percent", "change"),
                                               QP_TEXT("unit", .only = QP_SCRIPTS),
                                               QP_TEXT("a_quality", .only = QP_SCRIPTS),
                                               QP_TEXT("b_quality", .only = QP_SCRIPTS),
                                               QP_TEXT("verdict"),
                                               QP_NUMBER("instance"),
                                               {0}};
    struct qp_pool pool = {0};

    for (size_t run = 0; run < QP_RUNS && format == QP_FORMAT_TEXT; run++) {
        const struct qp_analysis *analysis = &comparison->runs[run];
        const char *const heading = qp_pool_format(
            &pool, "%s (run %s, %s)", qp_short_name(analysis->heading->command, 120).text,
            analysis->heading->id, qp_run_state(analysis).text);

        qp_need_memory(!pool.failed);
        qp_print_paragraph(stdout, run == QP_BEFORE ? "A  " : "B  ", heading);
        fputs(run == QP_AFTER ? "\n" : "", stdout);
    }
    qp_pool_free(&pool);
    add_pair(comparison, (struct qp_pair){"time", "ns", QUIPU_ALL, false, {QP_TIME, QP_TIME}});
    pair_events(comparison, QP_AFTER);
    pair_events(comparison, QP_BEFORE);
    pair_metrics(comparison);
    qp_table_begin(&comparison->table, stdout, format, columns);
    compare_region(comparison, "", (const uint32_t[QP_RUNS]){QP_WHOLE_PROGRAM, QP_WHOLE_PROGRAM});
    compare_regions(comparison, QP_AFTER);
    compare_regions(comparison, QP_BEFORE);
    qp_table_end(&comparison->table);
    fflush(stdout);
    free(comparison->pairs.items);
}
