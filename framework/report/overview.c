/* The text report, and the part of it that stat prints. */
#include "framework/report/views.h"

#include <string.h>

#define SUMMARY_REGIONS_MAX 40
#define COMMAND_WIDTH 400

static const char *describe_job(const struct qp_analysis *analysis, struct qp_pool *pool)
{
    const struct qp_merge *merge = &analysis->merge;
    uint64_t processes = 0, threads = 0;
    const char *text =
        qp_pool_format(pool, "%s; %s", qp_run_state(analysis).text,
                       qp_human_time((double)merge->nodes.items[QP_WHOLE_PROGRAM].longest_ns).text);

    for (size_t i = 0; i < merge->ranks.count; i++) {
        processes += merge->ranks.items[i].process_count;
        threads += merge->ranks.items[i].thread_count;
    }
    if (analysis->walk.has_ranks)
        text = qp_pool_format(pool, "%s, %s on %s", text,
                              qp_counted(analysis->rank_count, "rank", "ranks").text,
                              qp_counted(merge->hosts.keys.count, "node", "nodes").text);
    if (processes > analysis->rank_count)
        text = qp_pool_format(pool, "%s, %s processes", text, qp_human_count(processes).text);
    if (threads > processes)
        text = qp_pool_format(pool, "%s, %s threads", text, qp_human_count(threads).text);
    return text;
}

size_t qp_describe_run(const struct qp_analysis *analysis, struct qp_pool *pool,
                       struct qp_fact facts[QP_FACTS_MAX])
{
    const struct qp_merge *merge = &analysis->merge;
    const struct qp_rank *first = merge->ranks.items;
    const struct qp_run_record *node = merge->ranks.count > 0 ? first->origin : analysis->heading;
    const size_t hosts = merge->hosts.keys.count;
    size_t count = 0;

    facts[count++] = (struct qp_fact){
        "Command", qp_pool_format(pool, "%.*s%s", COMMAND_WIDTH, node->command,
                                  strlen(node->command) > COMMAND_WIDTH ? " ..." : "")};
    facts[count++] = (struct qp_fact){
        "Run", qp_pool_format(pool, "%s, started %s", node->id,
                              qp_human_date(analysis->walk.entry->started_ns).text)};
    facts[count++] = (struct qp_fact){
        "Machine", qp_pool_format(pool, "%s%s: %s, %s", node->host,
                                  hosts > 1 ? qp_word(" (and %zu more)", hosts - 1).text : "",
                                  node->cpu, node->kernel)};
    facts[count++] = (struct qp_fact){"State", describe_job(analysis, pool)};
    if (merge->ranks.count > 0 && !analysis->walk.has_ranks && *first->placement.cpus)
        facts[count++] =
            (struct qp_fact){"CPUs", qp_pool_format(pool, "%s%s%s", first->placement.cpus,
                                                    *first->placement.pin ? ", pinned with " : "",
                                                    first->placement.pin)};
    if (merge->overhead_ns > 0 && analysis->region_count > 0)
        facts[count++] = (struct qp_fact){
            "Overhead", qp_pool_format(pool, "%s for each region call",
                                       qp_human_time((double)merge->overhead_ns).text)};
    qp_need_memory(!pool->failed);
    return count;
}

static void print_facts(const struct qp_analysis *analysis)
{
    struct qp_fact facts[QP_FACTS_MAX];
    struct qp_pool pool = {0};
    const size_t count = qp_describe_run(analysis, &pool, facts);

    for (size_t i = 0; i < count; i++)
        qp_print_paragraph(analysis->out, qp_word("%-10s", facts[i].name).text, facts[i].text);
    qp_pool_free(&pool);
}

static void add_total(struct qp_table *table, const struct qp_analysis *analysis, size_t measure)
{
    const struct qp_merge *merge = &analysis->merge;
    const struct qp_block_event *event = &merge->measures.items[measure].event;
    const struct qp_figure *figure = qp_figures_of(merge, QP_WHOLE_PROGRAM, measure)->sides;
    const struct quipu_value value = qp_merge_value(merge, QP_WHOLE_PROGRAM, measure, QP_INCLUSIVE);
    const struct quipu_value in_mpi = qp_merge_value(merge, QP_ALL_MPI, measure, QP_INCLUSIVE);
    const char *unit = event->record.unit;
    const bool spread = figure->ranks.count > 1;

    if (event->occurrence > 1 || (figure->parts == 0 && !figure->quality))
        return;
    qp_table_cell(table, qp_event_label(&event->record).text);
    qp_table_cell(table, qp_human_value(value, event->scale, unit).text);
    qp_table_cell(table, in_mpi.quality & QUIPU_UNAVAILABLE || event->record.kind == QUIPU_GAUGE
                             ? ""
                             : qp_human_value(in_mpi, event->scale, unit).text);
    qp_table_cell(table, spread ? qp_human_value((struct quipu_value){figure->ranks.least, 0, 0},
                                                 event->scale, unit)
                                      .text
                                : "");
    qp_table_cell(table,
                  spread ? qp_human_amount(qp_range_mean(&figure->ranks) * event->scale, unit).text
                         : "");
    qp_table_cell(table, spread ? qp_human_value((struct quipu_value){figure->ranks.most, 0, 0},
                                                 event->scale, unit)
                                      .text
                                : "");
    qp_table_cell(table, spread ? qp_rank_text(figure->ranks.most_at).text : "");
    qp_table_cell(table, value.quality ? qp_exact_quality(value.quality).text : "");
}

static void print_totals(const struct qp_analysis *analysis)
{
    static const char *const numbers[] = {"total", "in MPI", "min", "mean", "max", "max at rank"};
    struct qp_table table = {0};

    qp_print_title(analysis->out, "Whole program", NULL);
    qp_begin_wide_table(&table, analysis->out, (struct qp_column)QP_TEXT("event"));
    for (size_t i = 0; i < sizeof numbers / sizeof *numbers; i++)
        qp_table_column(&table, (struct qp_column)QP_NUMBER(numbers[i]));
    qp_table_column(&table, (struct qp_column)QP_TEXT("quality"));
    for (size_t i = QP_TIME + 1; i < analysis->merge.measures.count; i++)
        add_total(&table, analysis, i);
    qp_table_end(&table);
}

static void print_total_metrics(const struct qp_analysis *analysis)
{
    static const struct qp_column columns[] = {
        QP_TEXT("metric"), QP_NUMBER("value"), QP_TEXT("quality"), QP_TEXT("how to read it"), {0}};
    struct qp_metric_value value;
    struct qp_table table;

    if (analysis->merge.metrics.count == 0)
        return;
    fputc('\n', analysis->out);
    qp_table_begin(&table, analysis->out, QP_FORMAT_TEXT, columns);
    for (size_t i = 0; i < analysis->merge.metrics.count; i++) {
        const struct qp_metric *metric = &analysis->merge.metrics.items[i];

        qp_merge_metric(&analysis->merge, QP_WHOLE_PROGRAM, i, &value);
        qp_table_row(&table,
                     (const char *[]){qp_metric_label(metric).text, qp_human_metric(&value).text,
                                      value.quality ? qp_exact_quality(value.quality).text : "",
                                      *value.reason ? qp_metric_lack(&value).text : metric->help});
    }
    qp_table_end(&table);
}

void qp_view_overview(struct qp_analysis *analysis)
{
    const struct qp_merge *merge = &analysis->merge;

    if (analysis->format != QP_FORMAT_TEXT) {
        qp_view_threads(analysis);
        return;
    }
    qp_analysis_merge(analysis, NULL, NULL, NULL);
    print_facts(analysis);
    if (merge->has_totals) {
        print_totals(analysis);
        print_total_metrics(analysis);
    }
    if (merge->sample_count > 0)
        fprintf(analysis->out, "\nThe series has %s: see --view series, or --format html.\n",
                qp_counted(merge->sample_count, "sample", "samples").text);
    else if (analysis->region_count == 0)
        fputs("\nThere are no regions. Mark some with quipu_region_begin and quipu_region_end.\n",
              analysis->out);
    if (analysis->walk.has_ranks && analysis->region_count == 0)
        fputs("There are no MPI calls either: " QP_MPI_ADVICE ".\n", analysis->out);
    qp_print_efficiency(analysis);
    qp_print_region_tree(analysis);
    qp_print_findings(analysis, QP_ABOUT_ALL);
}

int qp_summarize(FILE *out, const struct qp_source *source)
{
    struct qp_analysis analysis = {.out = out, .top = SUMMARY_REGIONS_MAX, .inside_stat = true};
    const int status = qp_analysis_open(&analysis, source);

    if (status == QP_EXIT_OK) {
        qp_analysis_merge(&analysis, NULL, NULL, NULL);
        qp_print_efficiency(&analysis);
        qp_print_region_tree(&analysis);
        if (analysis.region_count > 0 || analysis.merge.unmatched.counts.count > 0 ||
            analysis.merge.notes.counts.count > 0)
            qp_print_findings(&analysis, QP_ABOUT_ALL);
    }
    qp_analysis_close(&analysis);
    return status;
}
