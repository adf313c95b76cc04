/* The merged tree as data, and what its columns mean. */
#include "framework/report/views.h"

static struct qp_word raw(const struct qp_range *range, uint64_t count, double scale)
{
    return qp_exact_value((struct quipu_value){count, range->count ? 0 : QUIPU_UNAVAILABLE, 0},
                          scale);
}

static void write_measure(struct qp_table *table, const struct qp_analysis *analysis,
                          const char *path, uint32_t id, size_t measure)
{
    const struct qp_merge *merge = &analysis->merge;
    const struct qp_tree_node *node = &merge->nodes.items[id];
    const struct qp_block_event *event = &merge->measures.items[measure].event;
    const struct qp_range *ranks = &qp_figures_of(merge, id, measure)->sides->ranks;
    const struct quipu_value value = qp_merge_value(merge, id, measure, QP_INCLUSIVE);
    const struct quipu_value own = qp_merge_value(merge, id, measure, QP_EXCLUSIVE);
    const double scale = measure == QP_TIME ? 1e-9 : event->scale;
    const bool any = ranks->count > 0 && ranks->sum != QUIPU_NO_COUNT;

    qp_table_row(table,
                 (const char *[]){
                     path, qp_exact_count(node->depth - 1).text, qp_exact_count(node->calls).text,
                     event->record.name, measure == QP_TIME ? "time" : "event",
                     qp_rank_text(event->record.instance).text, qp_exact_value(value, scale).text,
                     qp_exact_value(own, scale).text, measure == QP_TIME ? "s" : event->record.unit,
                     qp_exact_quality(value.quality).text, qp_exact_quality(own.quality).text,
                     qp_exact_count(ranks->count).text, raw(ranks, ranks->least, scale).text,
                     any ? qp_word("%.15g", qp_range_mean(ranks) * scale).text : "",
                     raw(ranks, ranks->most, scale).text,
                     any ? qp_share_cell(table, qp_range_imbalance(ranks)).text : "",
                     any ? qp_rank_text(ranks->most_at).text : "", qp_exact_count(node->bytes).text,
                     qp_merge_reason(merge, id, measure)});
}

static void write_metric(struct qp_table *table, const struct qp_analysis *analysis,
                         const char *path, uint32_t id, size_t index)
{
    const struct qp_tree_node *node = &analysis->merge.nodes.items[id];
    const struct qp_metric *metric = &analysis->merge.metrics.items[index];
    struct qp_metric_value value;

    qp_merge_metric(&analysis->merge, id, index, &value);
    qp_table_row(table, (const char *[]){path, qp_exact_count(node->depth - 1).text,
                                         qp_exact_count(node->calls).text, metric->name, "metric",
                                         "", value.text, "", metric->unit,
                                         qp_exact_quality(value.quality).text, "", "", "", "", "",
                                         "", "", qp_exact_count(node->bytes).text, value.reason});
}

static void write_tree(struct qp_analysis *analysis)
{
    static const struct qp_column columns[] = {QP_TEXT("region"),
                                               QP_NUMBER("depth"),
                                               QP_NUMBER("calls"),
                                               QP_TEXT("event"),
                                               QP_TEXT("kind"),
                                               QP_NUMBER("instance"),
                                               QP_NUMBER("value"),
                                               QP_NUMBER("exclusive"),
                                               QP_TEXT("unit"),
                                               QP_TEXT("quality"),
                                               QP_TEXT("exclusive_quality"),
                                               QP_NUMBER("ranks"),
                                               QP_NUMBER("min"),
                                               QP_NUMBER("mean"),
                                               QP_NUMBER("max"),
                                               QP_NUMBER("imbalance"),
                                               QP_NUMBER("max_rank"),
                                               QP_NUMBER("bytes"),
                                               QP_TEXT("reason"),
                                               {0}};
    struct qp_table table;

    qp_keep_longest(analysis, analysis->top);
    qp_table_begin(&table, analysis->out, analysis->format, columns);
    for (size_t row = 0; row < analysis->region_count; row++) {
        const char *path = qp_exact_path(analysis, analysis->order[row]);

        for (size_t i = 0; i < analysis->merge.measures.count; i++)
            if (analysis->merge.measures.items[i].event.occurrence <= 1)
                write_measure(&table, analysis, path, analysis->order[row], i);
        for (size_t i = 0; i < analysis->merge.metrics.count; i++)
            write_metric(&table, analysis, path, analysis->order[row], i);
    }
    qp_table_end(&table);
}

void qp_view_tree(struct qp_analysis *analysis)
{
    qp_analysis_merge(analysis, NULL, NULL, NULL);
    if (analysis->format == QP_FORMAT_TEXT)
        qp_print_region_tree(analysis);
    else
        write_tree(analysis);
    qp_print_findings(analysis, analysis->format == QP_FORMAT_TEXT ? QP_ABOUT_ALL
                                                                   : QP_ABOUT_FILES | QP_ABOUT_RUN);
}

void qp_view_events(struct qp_analysis *analysis)
{
    static const struct qp_column columns[] = {QP_TEXT("event"),
                                               QP_TEXT("kind"),
                                               QP_TEXT("source"),
                                               QP_TEXT("unit"),
                                               QP_TEXT("scope"),
                                               QP_NUMBER("instance"),
                                               QP_TEXT("definition"),
                                               QP_TEXT("reason", .only = QP_SCRIPTS),
                                               QP_TEXT("help", .only = QP_SCRIPTS),
                                               {0}};
    const struct qp_merge *merge = &analysis->merge;
    struct qp_table table;

    qp_analysis_merge(analysis, NULL, NULL, NULL);
    qp_table_begin(&table, analysis->out, analysis->format, columns);
    for (size_t i = QP_TIME + 1; i < merge->measures.count; i++) {
        const struct qp_block_event *event = &merge->measures.items[i].event;

        qp_table_row(&table,
                     (const char *[]){event->record.name,
                                      event->record.kind == QUIPU_GAUGE ? "gauge" : "counter",
                                      event->record.component, event->record.unit,
                                      quipu_scope_name(event->record.scope),
                                      qp_rank_text(event->record.instance).text, event->encodings,
                                      event->record.reason, ""});
    }
    for (size_t i = 0; i < merge->metrics.count; i++) {
        const struct qp_metric *metric = &merge->metrics.items[i];

        qp_table_row(&table, (const char *[]){metric->name, "metric", metric->group, metric->unit,
                                              "", "", metric->formula, "", metric->help});
    }
    qp_table_end(&table);
    qp_print_findings(analysis, QP_ABOUT_FILES | (table.human ? QP_ABOUT_VALUES : 0));
}
