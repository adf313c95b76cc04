/* The region tree as text: a table of times, one of counts, and one of metrics. */
#include "framework/report/views.h"

#include <math.h>
#include <stdlib.h>

#define BAR "####################"

/* Which columns of the time table would say something. */
struct shape {
    bool nested;
    bool over_ranks;
    bool some_ranks; /* not every rank has every region */
    bool threaded;
};

static const struct qp_tree_node *node_at(const struct qp_analysis *analysis, size_t row)
{
    return &analysis->merge.nodes.items[analysis->order[row]];
}

static const struct qp_range *time_range(const struct qp_analysis *analysis, size_t node)
{
    return &qp_figures_of(&analysis->merge, node, QP_TIME)->sides[QP_INCLUSIVE].ranks;
}

static struct shape shape_of(const struct qp_analysis *analysis)
{
    struct shape shape = {.over_ranks = analysis->rank_count > 1};

    for (size_t i = 0; i < analysis->region_count; i++) {
        const uint32_t ranks = time_range(analysis, analysis->order[i])->count;

        shape.nested |= node_at(analysis, i)->has_children;
        shape.some_ranks |= shape.over_ranks && ranks != analysis->rank_count;
        shape.threaded |= node_at(analysis, i)->thread_count > ranks;
    }
    return shape;
}

static void add_label(struct qp_table *table, const struct qp_tree_node *node)
{
    qp_table_cell(table, qp_tree_label(node->name, node->depth - 1).text);
}

static void add_value(struct qp_table *table, const struct qp_analysis *analysis, size_t row,
                      size_t measure, enum qp_side side)
{
    const struct qp_block_event *event = &analysis->merge.measures.items[measure].event;

    qp_table_cell(
        table, qp_human_value(qp_merge_value(&analysis->merge, analysis->order[row], measure, side),
                              event->scale, event->record.unit)
                   .text);
}

static void add_range(struct qp_table *table, const struct qp_range *range, bool over_ranks)
{
    const bool several = range->count > 1;
    const double other = over_ranks ? (double)range->most : qp_range_mean(range);

    qp_table_cell(table, several ? qp_human_time((double)range->least).text : "");
    qp_table_cell(table, several ? qp_human_time(other).text : "");
    qp_table_cell(table, several ? qp_word("%.0f%%", 100 * qp_range_imbalance(range)).text : "");
    qp_table_cell(table, range->most > range->least ? qp_rank_text(range->most_at).text : "");
}

static void add_time_row(struct qp_table *table, const struct qp_analysis *analysis,
                         const struct shape *shape, size_t row)
{
    const struct qp_tree_node *node = node_at(analysis, row);
    const struct qp_range *ranks = time_range(analysis, analysis->order[row]);
    const uint64_t whole_ns = time_range(analysis, QP_WHOLE_PROGRAM)->sum;
    const bool has_share = whole_ns > 0 && node->parts > 0;
    const double share = has_share ? (double)ranks->sum / (double)whole_ns : 0;
    const int bar = (int)lround(fmin(share, 1) * (sizeof BAR - 1));

    add_label(table, node);
    qp_table_cell(table, qp_human_count(node->calls).text);
    qp_table_cell(table, shape->some_ranks ? qp_human_count(ranks->count).text : "");
    qp_table_cell(table, shape->threaded ? qp_human_count(node->thread_count).text : "");
    add_value(table, analysis, row, QP_TIME, QP_INCLUSIVE);
    if (shape->nested)
        add_value(table, analysis, row, QP_TIME, QP_EXCLUSIVE);
    qp_table_cell(table, has_share ? qp_human_share(share).text : "");
    add_range(table, shape->over_ranks ? ranks : &node->threads, shape->over_ranks);
    qp_table_cell(table, node->bytes ? qp_human_bytes((double)node->bytes).text : "");
    qp_table_cell(table,
                  shape->over_ranks || shape->threaded ? "" : qp_word("%.*s", bar, BAR).text);
}

static void print_times(const struct qp_analysis *analysis, const struct shape *shape)
{
    struct qp_table table = {0};

    qp_print_title(analysis->out, "Time by region",
                   shape->over_ranks ? "time is the mean over ranks"
                   : shape->threaded ? "the times of threads that overlap count once"
                                     : NULL);
    qp_begin_wide_table(&table, analysis->out, (struct qp_column)QP_TEXT("region"));
    qp_table_column(&table, (struct qp_column)QP_NUMBER("calls"));
    qp_table_column(&table, (struct qp_column)QP_NUMBER("ranks", .attached = true));
    qp_table_column(&table, (struct qp_column)QP_NUMBER("threads", .attached = true));
    qp_table_column(&table, (struct qp_column)QP_NUMBER("time", .attached = true));
    if (shape->nested)
        qp_table_column(&table, (struct qp_column)QP_NUMBER("self", .attached = true));
    qp_table_column(&table, (struct qp_column)QP_NUMBER("share", .attached = true));
    qp_table_column(&table, (struct qp_column)QP_NUMBER("min"));
    qp_table_column(
        &table, (struct qp_column)QP_NUMBER(shape->over_ranks ? "max" : "mean", .attached = true));
    qp_table_column(&table, (struct qp_column)QP_NUMBER("imbalance", .attached = true));
    qp_table_column(&table, (struct qp_column)QP_NUMBER("slowest", .attached = true));
    qp_table_column(&table, (struct qp_column)QP_NUMBER("bytes", .attached = true));
    qp_table_column(&table, (struct qp_column)QP_TEXT(""));
    for (size_t row = 0; row < analysis->region_count; row++)
        add_time_row(&table, analysis, shape, row);
    qp_table_end(&table);
}

static bool has_self(const struct qp_analysis *analysis, const struct shape *shape, size_t measure)
{
    return shape->nested &&
           analysis->merge.measures.items[measure].event.record.kind == QUIPU_COUNTER;
}

static void add_heading(struct qp_table *table, struct qp_word label, uint32_t flags)
{
    qp_table_column(table,
                    (struct qp_column)QP_NUMBER(
                        qp_word("%s%s", label.text, flags & QP_SCOPE_FLAGS ? "*" : "").text));
}

static void print_counts(const struct qp_analysis *analysis, const struct shape *shape)
{
    const struct qp_merge *merge = &analysis->merge;
    size_t *shown = qp_allocate_or_exit(merge->measures.count, sizeof *shown), count = 0;
    struct qp_table table = {0};

    qp_begin_wide_table(&table, analysis->out, (struct qp_column)QP_TEXT("region"));
    for (size_t i = QP_TIME + 1; i < merge->measures.count; i++) {
        const uint32_t flags = qp_flags_in_regions(analysis, i);

        if (flags & QUIPU_UNAVAILABLE || merge->measures.items[i].event.occurrence > 1)
            continue;
        shown[count++] = i;
        add_heading(&table, qp_event_label(&merge->measures.items[i].event.record), flags);
        if (has_self(analysis, shape, i))
            qp_table_column(&table, (struct qp_column)QP_NUMBER("self", .attached = true));
    }
    for (size_t row = 0; row < analysis->region_count && count > 0; row++) {
        add_label(&table, node_at(analysis, row));
        for (size_t i = 0; i < count; i++) {
            add_value(&table, analysis, row, shown[i], QP_INCLUSIVE);
            if (has_self(analysis, shape, shown[i]))
                add_value(&table, analysis, row, shown[i], QP_EXCLUSIVE);
        }
    }
    if (count > 0)
        qp_print_title(analysis->out, "Counts by region",
                       shape->over_ranks ? "summed over ranks"
                       : shape->threaded ? "summed over threads"
                                         : NULL);
    qp_table_end(&table);
    free(shown);
}

static void print_metrics(const struct qp_analysis *analysis)
{
    const struct qp_merge *merge = &analysis->merge;
    size_t *shown = qp_allocate_or_exit(merge->metrics.count + 1, sizeof *shown), count = 0;
    struct qp_metric_value value;
    struct qp_table table = {0};

    qp_begin_wide_table(&table, analysis->out, (struct qp_column)QP_TEXT("region"));
    for (size_t i = 0; i < merge->metrics.count; i++) {
        const uint32_t flags = qp_metric_flags_in_regions(analysis, i);

        if (!(flags & QUIPU_UNAVAILABLE)) {
            shown[count++] = i;
            add_heading(&table, qp_metric_label(&merge->metrics.items[i]), flags);
        }
    }
    for (size_t row = 0; row < analysis->region_count && count > 0; row++) {
        add_label(&table, node_at(analysis, row));
        for (size_t i = 0; i < count; i++) {
            qp_merge_metric(merge, analysis->order[row], shown[i], &value);
            qp_table_cell(&table, qp_human_metric(&value).text);
        }
    }
    if (count > 0)
        qp_print_title(analysis->out, "Metrics by region", NULL);
    qp_table_end(&table);
    free(shown);
}

void qp_print_region_tree(struct qp_analysis *analysis)
{
    const size_t left_out = qp_keep_longest(analysis, analysis->top);
    const struct shape shape = shape_of(analysis);

    if (analysis->region_count == 0)
        return;
    print_times(analysis, &shape);
    if (left_out > 0)
        fprintf(analysis->out, "and %s%s\n",
                qp_counted(left_out, "shorter call path", "shorter call paths").text,
                analysis->inside_stat ? ", which 'quipu report' shows" : "");
    print_counts(analysis, &shape);
    print_metrics(analysis);
}
