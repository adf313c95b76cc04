#include "framework/report/compare.h"

#include <quipu/text.h>

#include <math.h>
#include <stdlib.h>
#include <string.h>

#define FAILURES_NAMED 5
#define STANDARD_ERRORS 2

/* What follows `name` at the start of a list, or NULL. A name may have commas of its own. */
static const char *after_name(const char *list, const char *name)
{
    const char *rest = quipu_text_after(list, name);

    return rest && rest > list && strchr(",", rest[strspn(rest, " ")]) ? rest : NULL;
}

static bool is_listed(const char *list, const char *name)
{
    for (; list; list = strchr(list, ','))
        if (after_name(list += strspn(list, ", "), name))
            return true;
    return false;
}

const char *qp_unknown_name(struct qp_comparison *comparison)
{
    const char *list = comparison->events, *rest;

    for (; list && *(list += strspn(list, ", ")); list = rest) {
        rest = NULL;
        for (struct qp_analysis *run = comparison->runs; run < comparison->runs + QP_RUNS; run++) {
            const struct qp_value_row *rows = qp_node_rows(run, QP_WHOLE_PROGRAM);

            for (size_t i = 0; i < run->rows.all.count && !rest; i++)
                rest = after_name(list, rows[i].name);
        }
        if (!rest)
            return list;
    }
    return NULL;
}

static double variance_of_mean(const struct qp_spread *spread)
{
    return spread ? pow(qp_deviation(spread), 2) / (double)spread->runs : 0;
}

static bool is_noise(const struct qp_comparison *comparison, const struct qp_value_row *values,
                     double growth)
{
    const char *const unit = values->unit;

    if (growth < STANDARD_ERRORS * sqrt(variance_of_mean(values[QP_BEFORE].spread) +
                                        variance_of_mean(values[QP_AFTER].spread)))
        return true;
    if (strcmp(unit, "ns") == 0)
        return growth < (double)comparison->noise_ms * 1e6;
    return !*unit && growth < (double)comparison->noise_count;
}

static struct qp_word change_text(const struct qp_value_row *values, bool human)
{
    const double before = values[QP_BEFORE].amount, after = values[QP_AFTER].amount;

    if (!qp_row_has_value(&values[QP_BEFORE]) || !qp_row_has_value(&values[QP_AFTER]))
        return (struct qp_word){""};
    if (before == after)
        return qp_word("%s", human ? "same" : "0");
    if (before == 0)
        return qp_word("%s", human ? "from 0" : "");
    return qp_word(human ? "%+.1f%%" : "%.6g", 100 * (after - before) / fabs(before));
}

/* For a region that both runs have. */
static const char *judge(struct qp_comparison *comparison, const char *path,
                         const struct qp_value_row *like, const struct qp_value_row *values)
{
    const double before = values[QP_BEFORE].amount, growth = values[QP_AFTER].amount - before;
    const uint32_t differences = values[QP_BEFORE].value.quality ^ values[QP_AFTER].value.quality;

    if (differences & (QUIPU_UNAVAILABLE | QP_SCOPE_FLAGS)) {
        comparison->lost += like->kind != QP_VALUE_METRIC;
        return differences & QUIPU_UNAVAILABLE ? "unavailable" : "not-comparable";
    }
    if (!comparison->limit || like->kind == QP_VALUE_METRIC)
        return "";
    if (values[QP_AFTER].value.quality & (QUIPU_UNAVAILABLE | QUIPU_PARTIAL)) {
        comparison->not_whole++;
        return qp_row_has_value(&values[QP_AFTER]) ? "partial" : "unavailable";
    }
    comparison->judged++;
    /* The margin keeps growth of exactly the limit from failing through rounding. */
    if (growth <= fabs(before) * comparison->limit_share * (1 + 1e-12))
        return "ok";
    if (is_noise(comparison, values, growth))
        return "noise";
    if (comparison->failed++ < FAILURES_NAMED)
        qp_add_note(&comparison->failures, "%s in %s: %s", like->name,
                    *path ? path : "the whole program", change_text(values, true).text);
    return "FAIL";
}

/* Of the node whose rows were made last. */
static struct qp_value_row value_in(const struct qp_analysis *run, uint32_t node, uint32_t row)
{
    struct qp_value_row value = {.unit = "", .value.quality = QUIPU_UNAVAILABLE};

    if (node != QP_NO_ID && row != QP_NO_ID)
        value = run->rows.all.items[row];
    /* A job is as slow as its slowest rank. */
    if (node != QP_NO_ID && row == QP_TIME)
        value.amount = (double)(value.value.count = run->merge.nodes.items[node].longest_ns);
    return value;
}

/* Values are the same if their kinds, names, units and instances are; best, their scales too. */
static uint32_t key_of(struct qp_index *keys, const struct qp_value_row *row, bool with_scale)
{
    const uint32_t id = qp_index_add(keys, (uint32_t)row->place.instance,
                                     qp_pool_format(&keys->pool, "%u\t%s\t%s\t%a", row->kind,
                                                    qp_pool_lower_case(&keys->pool, row->name),
                                                    row->unit, with_scale ? row->scale : -1));

    qp_need_memory(id != QP_NO_ID && !keys->pool.failed);
    return id;
}

static struct qp_spread *spread_of(struct qp_comparison *comparison, size_t run, const char *path,
                                   const struct qp_value_row *row)
{
    struct qp_index *const keys = &comparison->spread_keys;
    const uint32_t id = qp_index_add(keys, key_of(keys, row, true) * (uint64_t)QP_RUNS + run, path);

    qp_need_memory(id != QP_NO_ID &&
                   QP_EXTEND(comparison->spreads, keys->keys.count - comparison->spreads.count));
    return &comparison->spreads.items[id];
}

static void add_repeat(struct qp_comparison *comparison, size_t run,
                       const struct qp_run_entry *entry)
{
    struct qp_analysis repeat = {0};
    const bool opened = qp_walk_open(&repeat.walk, entry, NULL, NULL) == 0;

    if (opened)
        qp_analysis_merge(&repeat, NULL, NULL, NULL);
    for (size_t i = 0; opened && i <= repeat.region_count; i++) {
        const uint32_t node = i ? repeat.order[i - 1] : QP_WHOLE_PROGRAM;
        const char *path = (comparison->table.human ? qp_path_text : qp_exact_path)(&repeat, node);

        qp_node_rows(&repeat, node);
        for (uint32_t row = 0; row < repeat.rows.all.count; row++) {
            struct qp_value_row value = value_in(&repeat, node, row);

            qp_row_add_repeat(&value, spread_of(comparison, run, path, &value));
        }
    }
    if (!opened || repeat.merge.incomplete || repeat.unfinished) {
        qp_say("the repeat %s is incomplete", entry->files->heading.id);
        comparison->runs[run].merge.incomplete = true;
    }
    qp_analysis_close(&repeat);
}

/* Whether a gate covers a count that neither run has here. It does if the event was asked for, or
 * was opened and then failed; not if the machine simply lacks it, or no call finished. */
static bool is_missed(const struct qp_comparison *comparison, const struct qp_pair *pair,
                      const uint32_t *nodes, const struct qp_value_row *values)
{
    const uint32_t flags = values[QP_BEFORE].value.quality | values[QP_AFTER].value.quality;

    for (size_t run = 0; run < QP_RUNS; run++)
        if (nodes[run] == QP_NO_ID ||
            comparison->runs[run].merge.nodes.items[nodes[run]].parts == 0)
            return false;
    return comparison->limit && pair->like.kind == QP_VALUE_EVENT &&
           (comparison->events || flags > QUIPU_UNAVAILABLE);
}

/* Returns whether there is a line to show. */
static bool compare_pair(struct qp_comparison *comparison, struct qp_pair *pair, const char *path,
                         const char *label, const uint32_t *nodes)
{
    const bool human = comparison->table.human;
    struct qp_value_row values[QP_RUNS];
    struct qp_spread spreads[QP_RUNS];
    struct qp_word texts[QP_RUNS] = {{""}};

    for (size_t run = 0; run < QP_RUNS; run++) {
        struct qp_value_row exact;

        values[run] = value_in(&comparison->runs[run], nodes[run], pair->rows[run]);
        if (comparison->with_repeats[run] && values[run].name) {
            spreads[run] = *spread_of(comparison, run, path, &values[run]);
            qp_row_add_repeat(&values[run], &spreads[run]);
        }
        exact = qp_row_for_scripts(values[run]);
        if (nodes[run] != QP_NO_ID)
            texts[run] = human ? qp_row_human(&values[run]) : qp_row_exact(&exact);
    }
    if (qp_row_has_value(&values[QP_BEFORE]) || qp_row_has_value(&values[QP_AFTER]))
        pair->counted = true;
    else if (!is_missed(comparison, pair, nodes, values))
        return false;
    qp_table_row(&comparison->table,
                 (const char *[]){
                     label, pair->like.name, texts[QP_BEFORE].text, texts[QP_AFTER].text,
                     change_text(values, human).text, qp_row_for_scripts(pair->like).unit,
                     qp_exact_quality(values[QP_BEFORE].value.quality).text,
                     qp_exact_quality(values[QP_AFTER].value.quality).text,
                     nodes[QP_BEFORE] == QP_NO_ID  ? "new"
                     : nodes[QP_AFTER] == QP_NO_ID ? "gone"
                                                   : judge(comparison, path, &pair->like, values),
                     qp_exact_index(pair->like.place.instance).text,
                     qp_row_spread(&values[QP_BEFORE], human).text,
                     qp_row_spread(&values[QP_AFTER], human).text});
    return true;
}

/* People see a region's name on its first line only. */
static void compare_region(struct qp_comparison *comparison, const char *path,
                           const uint32_t *nodes)
{
    const bool human = comparison->table.human;
    struct qp_word label = *path ? qp_short_name(path, 60) : qp_word("whole program");

    for (size_t run = 0; run < QP_RUNS; run++)
        if (nodes[run] != QP_NO_ID)
            qp_node_rows(&comparison->runs[run], nodes[run]);
    for (size_t i = 0; i < comparison->pairs.count; i++)
        if (compare_pair(comparison, &comparison->pairs.items[i], path, human ? label.text : path,
                         nodes))
            *label.text = '\0';
}

static void add_pair(struct qp_comparison *comparison, const struct qp_value_row *like,
                     uint32_t before, uint32_t after)
{
    if (!comparison->events || is_listed(comparison->events, like->name))
        qp_need_memory(
            QP_APPEND(comparison->pairs, ((struct qp_pair){*like, {before, after}, false})));
}

static int by_kind_then_row(const void *left, const void *right)
{
    const struct qp_pair *a = left, *b = right;
    const size_t run = a->rows[QP_AFTER] != b->rows[QP_AFTER] ? QP_AFTER : QP_BEFORE;

    return a->like.kind != b->like.kind ? QP_COMPARE(a->like.kind, b->like.kind)
                                        : QP_COMPARE(a->rows[run], b->rows[run]);
}

/* All the values of the later run, and the events that only the earlier one has. */
static void pair_values(struct qp_comparison *comparison)
{
    const struct qp_value_row *before =
        qp_node_rows(&comparison->runs[QP_BEFORE], QP_WHOLE_PROGRAM);
    const struct qp_value_row *after = qp_node_rows(&comparison->runs[QP_AFTER], QP_WHOLE_PROGRAM);
    const size_t before_count = comparison->runs[QP_BEFORE].rows.all.count;
    bool *paired = qp_allocate_or_exit(before_count, sizeof *paired);
    QP_ARRAY(uint32_t) of_key = {0};
    struct qp_index keys = {0};

    for (uint32_t i = 0; i < 2 * before_count; i++)
        qp_need_memory(key_of(&keys, &before[i / 2], i % 2) < of_key.count ||
                       QP_APPEND(of_key, i / 2));
    for (uint32_t i = 0; i < comparison->runs[QP_AFTER].rows.all.count; i++) {
        uint32_t key = key_of(&keys, &after[i], true);

        key = key < of_key.count ? key : key_of(&keys, &after[i], false);
        add_pair(comparison, &after[i], key < of_key.count ? of_key.items[key] : QP_NO_ID, i);
        if (key < of_key.count)
            paired[of_key.items[key]] = true;
    }
    for (uint32_t i = 0; i < before_count; i++)
        if (!paired[i] && before[i].kind == QP_VALUE_EVENT)
            add_pair(comparison, &before[i], i, QP_NO_ID);
    QP_SORT(comparison->pairs, by_kind_then_row);
    qp_index_free(&keys);
    free(of_key.items);
    free(paired);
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
                           (comparison->table.human ? qp_path_text : qp_exact_path)(own, id),
                           nodes);
    }
    free(twins);
}

static void introduce_run(struct qp_comparison *comparison, size_t run)
{
    const struct qp_analysis *analysis = &comparison->runs[run];
    const struct qp_run_entry *const entries = analysis->folder.runs.items;
    struct qp_pool pool = {0};
    size_t count = 1;

    for (size_t i = 0; comparison->with_repeats[run] && i < analysis->folder.runs.count; i++)
        if (&entries[i] != analysis->walk.entry &&
            qp_are_repeats(analysis->walk.entry, &entries[i])) {
            add_repeat(comparison, run, &entries[i]);
            count++;
        }
    comparison->with_repeats[run] = count > 1;
    if (comparison->table.human)
        qp_print_paragraph(
            stdout, run == QP_BEFORE ? "A  " : "B  ",
            qp_pool_format(&pool, "%s (%srun %s, %s)",
                           qp_short_name(analysis->heading->command, 120).text,
                           count > 1 ? qp_word("mean of %zu, up to ", count).text : "",
                           analysis->heading->id, qp_run_state(analysis).text));
    qp_need_memory(!pool.failed);
    qp_pool_free(&pool);
}

void qp_print_comparison(struct qp_comparison *comparison, enum qp_format format)
{
    static const struct qp_column columns[] = {QP_TEXT("region"),
                                               QP_TEXT("event"),
                                               QP_NUMBER("a", "A"),
                                               QP_NUMBER("b", "B"),
                                               QP_NUMBER("change_percent", "change"),
                                               QP_TEXT("unit", .for_scripts = true),
                                               QP_TEXT("a_quality", .for_scripts = true),
                                               QP_TEXT("b_quality", .for_scripts = true),
                                               QP_TEXT("verdict"),
                                               QP_NUMBER("instance"),
                                               QP_NUMBER("a_spread_percent", "A's spread"),
                                               QP_NUMBER("b_spread_percent", "B's spread"),
                                               {0}};

    qp_table_begin(&comparison->table, stdout, format, columns);
    introduce_run(comparison, QP_BEFORE);
    introduce_run(comparison, QP_AFTER);
    fputs(comparison->table.human ? "\n" : "", stdout);
    pair_values(comparison);
    compare_region(comparison, "", (const uint32_t[QP_RUNS]){QP_WHOLE_PROGRAM, QP_WHOLE_PROGRAM});
    compare_regions(comparison, QP_AFTER);
    compare_regions(comparison, QP_BEFORE);
    qp_table_end(&comparison->table);
    fflush(stdout);
    for (size_t i = comparison->pairs.count; comparison->events && i-- > 0;)
        if (!comparison->pairs.items[i].counted &&
            comparison->pairs.items[i].like.kind == QP_VALUE_EVENT)
            comparison->uncounted = comparison->pairs.items[i].like;
    free(comparison->pairs.items);
    free(comparison->spreads.items);
    qp_index_free(&comparison->spread_keys);
}
