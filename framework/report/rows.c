/* Views that show each process's own rows, as they are read. */
#include "framework/report/views.h"

#include <string.h>

struct rows {
    struct qp_analysis *analysis;
    struct qp_table table;
};

/* The columns that these views have in common. */
#define VALUE_CELLS 8

/* clang-format off */
#define VALUE_COLUMNS                                                                              \
    QP_TEXT("event"), QP_NUMBER("value"),                          \
    QP_TEXT("quality"), QP_TEXT("unit", .only = QP_SCRIPTS),                            \
    QP_NUMBER("coverage", .only = QP_SCRIPTS), QP_TEXT("kind", .only = QP_SCRIPTS),                              \
    QP_NUMBER("instance"), QP_TEXT("reason", .only = QP_SCRIPTS)
/* clang-format on */

static void write_event(struct qp_table *table, const char **row, const char **cells,
                        const struct qp_input *input, const char *unit)
{
    const struct qp_word value = table->human ? qp_human_value(input->value, input->scale, unit)
                                              : qp_exact_value(input->value, input->scale);
    const struct qp_word quality = qp_exact_quality(input->value.quality);
    const struct qp_word coverage = qp_exact_coverage(input->value.coverage);
    const struct qp_word instance = qp_rank_text(input->instance);

    memcpy(cells,
           (const char *[VALUE_CELLS]){input->name, value.text, quality.text, unit, coverage.text,
                                       "event", instance.text, input->reason},
           VALUE_CELLS * sizeof *cells);
    qp_table_row(table, row);
    memset(cells, 0, VALUE_CELLS * sizeof *cells);
}

static void write_metric(struct qp_table *table, const char **row, const char **cells,
                         const struct qp_metric *metric, const struct qp_metric_value *value)
{
    const struct qp_word label = qp_metric_label(metric), human = qp_human_metric(value);
    const struct qp_word quality = qp_exact_quality(value->quality);
    const struct qp_word coverage = qp_exact_coverage(value->coverage);

    memcpy(cells,
           (const char *[VALUE_CELLS]){table->human ? label.text : metric->name,
                                       table->human ? human.text : value->text, quality.text,
                                       metric->unit, coverage.text, "metric", "", value->reason},
           VALUE_CELLS * sizeof *cells);
    qp_table_row(table, row);
    memset(cells, 0, VALUE_CELLS * sizeof *cells);
}

/* A row for each event and metric. `cells` is where VALUE_COLUMNS are in `row`. */
static void write_values(struct qp_table *table, const char **row, const char **cells,
                         const struct qp_block *block, const struct qp_inputs *inputs)
{
    struct qp_metric_value value;

    if (inputs->count == 0)
        qp_table_row(table, row);
    for (size_t i = 0; i < inputs->count; i++)
        if (inputs->items[i].occurrence == 1)
            write_event(table, row, cells, &inputs->items[i], block->events.items[i].record.unit);
    for (size_t i = 0; i < block->metrics.count; i++) {
        qp_formula_value(block->metrics.items[i].compiled, inputs, &value);
        write_metric(table, row, cells, &block->metrics.items[i], &value);
    }
}

static struct qp_inputs values_of_row(struct qp_block *block, const struct qp_block_row *row)
{
    struct qp_inputs inputs = qp_block_values(block, row->tallies, row->region.wall_ns);

    for (size_t i = 0; i < inputs.count && row->region.calls == 0; i++) {
        block->inputs.items[i].value = (struct quipu_value){QUIPU_NO_COUNT, QUIPU_UNAVAILABLE, 0};
        block->inputs.items[i].reason = "no call finished";
    }
    return inputs;
}

static int write_regions(struct qp_block *block, void *arg)
{
    struct rows *rows = arg;
    const struct qp_word rank = qp_rank_text(block->process.rank);
    const struct qp_word pid = qp_word("%d", block->process.pid);

    for (size_t i = 0; i < block->rows.count; i++) {
        const struct qp_block_row *row = &block->rows.items[i];
        const struct qp_inputs inputs = values_of_row(block, row);
        const struct qp_word thread = qp_exact_count(block->threads.items[row->thread].index);
        const struct qp_word calls = qp_exact_count(row->region.calls);
        const struct qp_word seconds = qp_exact_seconds(row->region.wall_ns);
        const struct qp_word bytes = qp_exact_count(row->region.bytes);
        const struct qp_word unclosed = qp_exact_count(row->region.unclosed);
        const char *cells[] = {rank.text,
                               thread.text,
                               qp_exact_path(rows->analysis, row->node),
                               calls.text,
                               [4 + VALUE_CELLS] = row->region.calls ? seconds.text : "",
                               bytes.text,
                               unclosed.text,
                               block->origin->host,
                               pid.text,
                               qp_state_names[block->process.state]};

        write_values(&rows->table, cells, cells + 4, block, &inputs);
    }
    return 0;
}

static void add_thread_row(struct qp_table *table, struct qp_analysis *analysis,
                           struct qp_block *block, const struct qp_block_row *row)
{
    const struct qp_inputs inputs = values_of_row(block, row);
    struct qp_metric_value value;

    qp_table_cell(table, qp_short_name(qp_path_text(analysis, row->node), 60).text);
    qp_table_cell(table, qp_human_count(row->region.calls).text);
    qp_table_cell(table,
                  row->region.calls ? qp_human_time((double)row->region.wall_ns).text : "n/a");
    for (size_t i = 0; i < inputs.count; i++)
        qp_table_cell(table, inputs.items[i].occurrence > 1
                                 ? ""
                                 : qp_human_value(inputs.items[i].value, inputs.items[i].scale,
                                                  block->events.items[i].record.unit)
                                       .text);
    for (size_t i = 0; i < block->metrics.count; i++) {
        qp_formula_value(block->metrics.items[i].compiled, &inputs, &value);
        qp_table_cell(table, qp_human_metric(&value).text);
    }
}

static void begin_thread(struct qp_table *table, const struct qp_analysis *analysis,
                         const struct qp_block *block, const struct qp_thread_record *thread)
{
    const struct qp_process_record *process = &block->process;

    qp_print_title(
        analysis->out,
        analysis->walk.has_ranks && process->rank != QP_NO_RANK
            ? qp_word("Rank %d, process %d, thread %u", process->rank, process->pid, thread->index)
                  .text
            : qp_word("Process %d, thread %u", process->pid, thread->index).text,
        process->state == QP_STATE_FINISHED ? NULL : qp_state_names[process->state]);
    qp_begin_wide_table(table, analysis->out, (struct qp_column)QP_TEXT("region"));
    qp_table_column(table, (struct qp_column)QP_NUMBER("calls"));
    qp_table_column(table, (struct qp_column)QP_NUMBER("time"));
    for (size_t i = 0; i < block->events.count; i++)
        qp_table_column(table, (struct qp_column)QP_NUMBER(
                                   qp_event_label(&block->events.items[i].record).text));
    for (size_t i = 0; i < block->metrics.count; i++)
        qp_table_column(
            table, (struct qp_column)QP_NUMBER(qp_metric_label(&block->metrics.items[i]).text));
}

static int print_threads(struct qp_block *block, void *arg)
{
    struct qp_analysis *analysis = arg;
    struct qp_table table = {0};

    for (size_t i = 0; i < block->rows.count; i++) {
        const struct qp_block_row *row = &block->rows.items[i];

        if (i == 0 || row[-1].thread != row->thread) {
            qp_table_end(&table);
            begin_thread(&table, analysis, block, &block->threads.items[row->thread]);
        }
        add_thread_row(&table, analysis, block, row);
    }
    qp_table_end(&table);
    return 0;
}

static void write_rows(struct qp_analysis *analysis, const struct qp_column *columns,
                       qp_block_visitor *write_block)
{
    struct rows rows = {.analysis = analysis};

    qp_table_begin(&rows.table, analysis->out, analysis->format, columns);
    qp_analysis_merge(analysis, write_block, NULL, &rows);
    qp_table_end(&rows.table);
    qp_print_findings(analysis,
                      QP_ABOUT_FILES | QP_ABOUT_RUN |
                          (rows.table.human && rows.table.row_count > 0 ? QP_ABOUT_VALUES : 0));
}

void qp_view_threads(struct qp_analysis *analysis)
{
    static const struct qp_column columns[] = {QP_NUMBER("rank", .only = QP_SCRIPTS),
                                               QP_NUMBER("thread", .only = QP_SCRIPTS),
                                               QP_TEXT("region", .only = QP_SCRIPTS),
                                               QP_NUMBER("calls", .only = QP_SCRIPTS),
                                               VALUE_COLUMNS,
                                               QP_NUMBER("seconds", .only = QP_SCRIPTS),
                                               QP_NUMBER("bytes", .only = QP_SCRIPTS),
                                               QP_NUMBER("unclosed", .only = QP_SCRIPTS),
                                               QP_TEXT("host", .only = QP_SCRIPTS),
                                               QP_NUMBER("pid", .only = QP_SCRIPTS),
                                               QP_TEXT("state", .only = QP_SCRIPTS),
                                               {0}};

    if (analysis->format == QP_FORMAT_TEXT) {
        qp_analysis_merge(analysis, print_threads, NULL, analysis);
        qp_print_findings(analysis, QP_ABOUT_FILES | QP_ABOUT_RUN | QP_ABOUT_VALUES);
    } else {
        write_rows(analysis, columns, write_regions);
    }
    if (analysis->region_count == 0 && analysis->merge.has_totals)
        qp_say("the run has no regions; its counts are in --view %s",
               analysis->merge.sample_count ? "series" : "totals");
}

static int write_totals(struct qp_block *block, void *arg)
{
    struct qp_table *table = &((struct rows *)arg)->table;
    const struct qp_word rank = qp_rank_text(block->process.rank);
    const struct qp_word seconds = qp_exact_seconds(block->process.wall_ns);
    const struct qp_word pid = qp_word("%d", block->process.pid);
    const char *cells[] = {rank.text, [1 + VALUE_CELLS] = seconds.text, block->origin->host,
                           pid.text, qp_state_names[block->process.state]};

    if (block->has_totals) {
        const struct qp_inputs inputs =
            qp_block_values(block, block->totals, block->process.wall_ns);

        write_values(table, cells, cells + 1, block, &inputs);
    }
    return 0;
}

void qp_view_totals(struct qp_analysis *analysis)
{
    static const struct qp_column columns[] = {QP_NUMBER("rank"),
                                               VALUE_COLUMNS,
                                               QP_NUMBER("seconds", .only = QP_SCRIPTS),
                                               QP_TEXT("host", .only = QP_SCRIPTS),
                                               QP_NUMBER("pid", .only = QP_SCRIPTS),
                                               QP_TEXT("state", .only = QP_SCRIPTS),
                                               {0}};

    write_rows(analysis, columns, write_totals);
    if (!analysis->merge.has_totals)
        qp_say("the run has no whole-program counts; 'quipu stat' takes those");
}

static int write_samples(struct qp_block *block, void *arg)
{
    struct qp_table *table = &((struct rows *)arg)->table;

    for (size_t i = 0; i < block->samples.count; i++) {
        const struct qp_block_sample *sample = &block->samples.items[i];
        const struct qp_inputs inputs =
            qp_block_values(block, sample->tallies, sample->interval_ns);
        const struct qp_word time = table->human ? qp_word("%.3f", (double)sample->time_ns / 1e9)
                                                 : qp_exact_seconds(sample->time_ns);
        const struct qp_word seconds = qp_exact_seconds(sample->interval_ns);
        const char *cells[] = {time.text, [1 + VALUE_CELLS] = seconds.text, block->origin->host};

        write_values(table, cells, cells + 1, block, &inputs);
    }
    return 0;
}

void qp_view_series(struct qp_analysis *analysis)
{
    static const struct qp_column columns[] = {QP_NUMBER("time"),
                                               VALUE_COLUMNS,
                                               QP_NUMBER("seconds", .only = QP_SCRIPTS),
                                               QP_TEXT("host", .only = QP_SCRIPTS),
                                               {0}};

    write_rows(analysis, columns, write_samples);
    if (analysis->merge.sample_count == 0)
        qp_say("the run has no series; 'quipu watch -o DIR' records one");
}
