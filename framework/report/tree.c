/* The merged tree as data, and what its columns mean. */
#include "framework/report/views.h"

#include "framework/cli/cli.h"

static struct qp_word raw(const struct qp_range *range, uint64_t count, double scale)
{
    return qp_exact_value((struct quipu_value){count, range->count ? 0 : QUIPU_UNAVAILABLE, 0},
                          scale);
}

static void write_measure(struct qp_sheet *sheet, const struct qp_analysis *analysis,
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

    qp_sheet_row(sheet,
                 (const char *[]){
                     path, qp_exact_count(node->depth - 1).text, qp_exact_count(node->calls).text,
                     event->record.name, measure == QP_TIME ? "time" : "event",
                     qp_rank_text(event->record.instance).text, qp_exact_value(value, scale).text,
                     qp_exact_value(own, scale).text, measure == QP_TIME ? "s" : event->record.unit,
                     qp_exact_quality(value.quality).text, qp_exact_quality(own.quality).text,
                     qp_exact_count(ranks->count).text, raw(ranks, ranks->least, scale).text,
                     any ? qp_word("%.15g", qp_range_mean(ranks) * scale).text : "",
                     raw(ranks, ranks->most, scale).text,
                     any ? qp_sheet_share(sheet, qp_range_imbalance(ranks)).text : "",
                     any ? qp_rank_text(ranks->most_at).text : "", qp_exact_count(node->bytes).text,
                     qp_merge_reason(merge, id, measure)});
}

static void write_metric(struct qp_sheet *sheet, const struct qp_analysis *analysis,
                         const char *path, uint32_t id, size_t index)
{
    const struct qp_tree_node *node = &analysis->merge.nodes.items[id];
    const struct qp_metric *metric = &analysis->merge.metrics.items[index];
    struct qp_metric_value value;

    qp_merge_metric(&analysis->merge, id, index, &value);
    qp_sheet_row(sheet, (const char *[]){path, qp_exact_count(node->depth - 1).text,
                                         qp_exact_count(node->calls).text, metric->name, "metric",
                                         "", value.text, "", metric->unit,
                                         qp_exact_quality(value.quality).text, "", "", "", "", "",
                                         "", "", qp_exact_count(node->bytes).text, value.reason});
}

static void write_tree(struct qp_analysis *analysis)
{
    static const struct qp_sheet_column columns[] = {{"region", NULL, QP_CELL_TEXT},
                                                     {"depth", NULL, QP_CELL_NUMBER},
                                                     {"calls", NULL, QP_CELL_NUMBER},
                                                     {"event", NULL, QP_CELL_TEXT},
                                                     {"kind", NULL, QP_CELL_TEXT},
                                                     {"instance", NULL, QP_CELL_NUMBER},
                                                     {"value", NULL, QP_CELL_NUMBER},
                                                     {"exclusive", NULL, QP_CELL_NUMBER},
                                                     {"unit", NULL, QP_CELL_TEXT},
                                                     {"quality", NULL, QP_CELL_TEXT},
                                                     {"exclusive_quality", NULL, QP_CELL_TEXT},
                                                     {"ranks", NULL, QP_CELL_NUMBER},
                                                     {"min", NULL, QP_CELL_NUMBER},
                                                     {"mean", NULL, QP_CELL_NUMBER},
                                                     {"max", NULL, QP_CELL_NUMBER},
                                                     {"imbalance", NULL, QP_CELL_NUMBER},
                                                     {"max_rank", NULL, QP_CELL_NUMBER},
                                                     {"bytes", NULL, QP_CELL_NUMBER},
                                                     {"reason", NULL, QP_CELL_TEXT},
                                                     {NULL, NULL, QP_CELL_TEXT}};
    struct qp_sheet sheet;

    qp_keep_longest(analysis, analysis->top);
    qp_sheet_begin(&sheet, analysis->out, analysis->format, columns);
    for (size_t row = 0; row < analysis->region_count; row++) {
        const char *path = qp_exact_path(analysis, analysis->order[row]);

        for (size_t i = 0; i < analysis->merge.measures.count; i++)
            if (analysis->merge.measures.items[i].event.occurrence <= 1)
                write_measure(&sheet, analysis, path, analysis->order[row], i);
        for (size_t i = 0; i < analysis->merge.metrics.count; i++)
            write_metric(&sheet, analysis, path, analysis->order[row], i);
    }
    qp_sheet_end(&sheet);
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
    static const struct qp_sheet_column columns[] = {{"event", "event", QP_CELL_TEXT},
                                                     {"kind", "kind", QP_CELL_TEXT},
                                                     {"source", "source", QP_CELL_TEXT},
                                                     {"unit", "unit", QP_CELL_TEXT},
                                                     {"scope", "scope", QP_CELL_TEXT},
                                                     {"instance", "instance", QP_CELL_NUMBER},
                                                     {"definition", "definition", QP_CELL_TEXT},
                                                     {"reason", NULL, QP_CELL_TEXT},
                                                     {"help", NULL, QP_CELL_TEXT},
                                                     {NULL, NULL, QP_CELL_TEXT}};
    const struct qp_merge *merge = &analysis->merge;
    struct qp_sheet sheet;

    qp_analysis_merge(analysis, NULL, NULL, NULL);
    qp_sheet_begin(&sheet, analysis->out, analysis->format, columns);
    for (size_t i = QP_TIME + 1; i < merge->measures.count; i++) {
        const struct qp_block_event *event = &merge->measures.items[i].event;

        qp_sheet_row(&sheet,
                     (const char *[]){event->record.name,
                                      event->record.kind == QUIPU_GAUGE ? "gauge" : "counter",
                                      event->record.component, event->record.unit,
                                      quipu_scope_name(event->record.scope),
                                      qp_rank_text(event->record.instance).text, event->encodings,
                                      event->record.reason, ""});
    }
    for (size_t i = 0; i < merge->metrics.count; i++) {
        const struct qp_metric *metric = &merge->metrics.items[i];

        qp_sheet_row(&sheet, (const char *[]){metric->name, "metric", metric->group, metric->unit,
                                              "", "", metric->formula, "", metric->help});
    }
    qp_sheet_end(&sheet);
    qp_print_findings(analysis, QP_ABOUT_FILES | (sheet.human ? QP_ABOUT_VALUES : 0));
}
