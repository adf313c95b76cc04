/* The whole program's counts and metrics: their mean and spread over the runs, and the table. */
#include "framework/cli/stat.h"

#include "framework/util/escape.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>

#define NS_PER_MS 1e6
#define WALL_TIME "wall-time"

struct line {
    const char *name, *unit, *group;
    const struct qp_spread *figure;
};

/* Welford's method: sums of squares would cancel for large counts that hardly vary. */
static void add_figure(struct qp_spread *figure, uint64_t runs, double value, const char *text,
                       struct quipu_value flags, const char *reason)
{
    const double distance = value - figure->mean;

    if (runs == 1) {
        snprintf(figure->first, sizeof figure->first, "%s", text);
        figure->least = figure->most = value;
        figure->coverage = flags.coverage;
    }
    figure->mean += distance / (double)runs;
    figure->squares += distance * (value - figure->mean);
    figure->least = fmin(figure->least, value);
    figure->most = fmax(figure->most, value);
    figure->quality |= flags.quality;
    if (flags.coverage < figure->coverage)
        figure->coverage = flags.coverage;
    if (*reason)
        snprintf(figure->reason, sizeof figure->reason, "%s", reason);
}

bool qp_stat_add_run(struct qp_stat *stat, uint64_t wall_ns, const struct quipu_tally *tallies)
{
    const size_t count = quipu_set_size(stat->set);
    struct quipu_value *const values = calloc(count, sizeof *values);
    char text[QP_NUMBER_TEXT_MAX], reason[QUIPU_MESSAGE_MAX];

    if (!stat->figures)
        stat->figures = calloc(count + stat->selection.metric_count, sizeof *stat->figures);
    if (!stat->figures || !values) {
        free(values);
        return false;
    }
    snprintf(text, sizeof text, "%" PRIu64, wall_ns);
    add_figure(&stat->wall, ++stat->runs, (double)wall_ns, text,
               (struct quipu_value){.coverage = QUIPU_FULL_COVERAGE}, "");
    for (size_t i = 0; i < count; i++) {
        const struct quipu_event_info *const event = quipu_set_describe(stat->set, i);

        values[i] = quipu_tally_value(&tallies[i]);
        add_figure(&stat->figures[i], stat->runs, quipu_event_amount(event, values[i].count),
                   qp_value_text(event, &values[i], text), values[i],
                   quipu_value_reason(event, values[i].quality, reason, sizeof reason));
    }
    for (size_t i = 0; i < stat->selection.metric_count; i++) {
        struct qp_metric_value metric;

        qp_metric_of_set(&stat->selection.metrics[i], stat->set, values, wall_ns, QUIPU_ALL,
                         &metric);
        add_figure(&stat->figures[count + i], stat->runs, metric.value, metric.text,
                   (struct quipu_value){0, metric.quality, metric.coverage}, metric.reason);
    }
    free(values);
    return true;
}

static bool has_number(const struct qp_spread *figure)
{
    return !(figure->quality & QUIPU_UNAVAILABLE);
}

static double deviation(const struct qp_spread *figure, uint64_t runs)
{
    return sqrt(figure->squares / (double)(runs - 1));
}

static void print_data_line(const struct qp_stat *stat, struct qp_table *table,
                            const struct line *line)
{
    const struct qp_spread *const figure = line->figure;
    const bool varies = stat->runs > 1 && has_number(figure);
    char mean[QP_NUMBER_TEXT_MAX] = "", spread[3][QP_NUMBER_TEXT_MAX] = {""};
    char quality[QUIPU_QUALITY_TEXT_MAX], coverage[QP_NUMBER_TEXT_MAX], runs[QP_NUMBER_TEXT_MAX];
    char wall[QP_NUMBER_TEXT_MAX];

    if (varies) {
        snprintf(mean, sizeof mean, "%.15g", figure->mean);
        snprintf(spread[0], sizeof *spread, "%.6g", deviation(figure, stat->runs));
        snprintf(spread[1], sizeof *spread, "%.15g", figure->least);
        snprintf(spread[2], sizeof *spread, "%.15g", figure->most);
    }
    snprintf(coverage, sizeof coverage, "%g", (double)figure->coverage / QUIPU_FULL_COVERAGE);
    snprintf(runs, sizeof runs, "%" PRIu64, stat->runs);
    snprintf(wall, sizeof wall, "%.0f", stat->wall.mean);
    qp_table_row(
        table, (const char *const[]){line->name, stat->runs > 1 ? mean : figure->first, line->unit,
                                     quipu_quality_text(figure->quality, quality, sizeof quality),
                                     coverage, figure->reason, line->group, runs, spread[0],
                                     spread[1], spread[2], wall});
}

static void print_text_line(const struct qp_stat *stat, struct qp_table *table,
                            const struct line *line)
{
    const struct qp_spread *const figure = line->figure;
    const bool in_ms = strcmp(line->unit, "ns") == 0 && !line->group;
    char value[QP_NUMBER_TEXT_MAX] = "", spread[QP_NUMBER_TEXT_MAX] = "";
    char quality[QUIPU_QUALITY_TEXT_MAX], counted[QP_NUMBER_TEXT_MAX] = "";

    if (has_number(figure) && in_ms)
        snprintf(value, sizeof value, "%.3f", figure->mean / NS_PER_MS);
    else if (has_number(figure) && stat->runs == 1 && !strpbrk(figure->first, ".e"))
        snprintf(value, sizeof value, "%s", figure->first);
    else if (has_number(figure))
        snprintf(value, sizeof value, fabs(figure->mean) < 1e5 ? "%.5g" : "%.0f", figure->mean);
    if (has_number(figure) && stat->runs > 1)
        snprintf(spread, sizeof spread, "+- %.1f %%",
                 figure->squares > 0 ? 100 * deviation(figure, stat->runs) / fabs(figure->mean)
                                     : 0);
    if (has_number(figure) && figure->coverage < QUIPU_FULL_COVERAGE)
        snprintf(counted, sizeof counted, "%.1f %%",
                 floor(1000.0 * figure->coverage / QUIPU_FULL_COVERAGE) / 10);
    qp_table_row(table, (const char *const[]){
                            line->group, line->name, value, in_ms ? "ms" : line->unit, spread,
                            quipu_quality_text(figure->quality, quality, sizeof quality), counted,
                            figure->reason});
}

static void print_heading(const struct qp_stat *stat, FILE *out)
{
    char *const command = qp_command_text((const char *const *)stat->command);
    const int status = stat->child.status;

    fputs(stat->whole_machine ? "\nThe whole machine, during " : "\nCounts for ", out);
    qp_write_plain_text(out, command ? command : stat->command[0]);
    if (qp_launch_is_parallel(&stat->launch))
        fputs(" (rank 0)", out);
    if (stat->runs > 1)
        fprintf(out, " (mean and standard deviation of %" PRIu64 " runs)", stat->runs);
    if (WIFSIGNALED(status))
        fprintf(out, " (killed by signal %d)", WTERMSIG(status));
    else if (WEXITSTATUS(status))
        fprintf(out, " (exit status %d)", WEXITSTATUS(status));
    fputs("\n\n", out);
    free(command);
}

void qp_stat_print(const struct qp_stat *stat, FILE *out)
{
    static const struct qp_column text_columns[] = {
        QP_TEXT("group"),     QP_TEXT("event"),    QP_NUMBER("value"),
        QP_TEXT("unit"),      QP_NUMBER("spread"), QP_TEXT("quality"),
        QP_NUMBER("counted"), QP_TEXT("reason"),   {0}};
    static const struct qp_column data_columns[] = {QP_TEXT("event"),
                                                    QP_NUMBER("value"),
                                                    QP_TEXT("unit"),
                                                    QP_TEXT("quality"),
                                                    QP_NUMBER("coverage"),
                                                    QP_TEXT("reason"),
                                                    QP_TEXT("group"),
                                                    QP_NUMBER("runs"),
                                                    QP_NUMBER("stddev"),
                                                    QP_NUMBER("min"),
                                                    QP_NUMBER("max"),
                                                    QP_NUMBER("wall_ns"),
                                                    {0}};
    const bool text = stat->common.format == QP_FORMAT_TEXT;
    void (*const print_line)(const struct qp_stat *, struct qp_table *, const struct line *) =
        text ? print_text_line : print_data_line;
    const size_t count = quipu_set_size(stat->set);
    struct qp_table table;

    if (text)
        print_heading(stat, out);
    qp_table_begin(&table, out, stat->common.format, text ? text_columns : data_columns);
    if (text)
        print_line(stat, &table, &(struct line){WALL_TIME, "ns", NULL, &stat->wall});
    for (size_t i = 0; i < count; i++) {
        const struct quipu_event_info *const event = quipu_set_describe(stat->set, i);

        if (!stat->groups || !qp_event_repeats(stat->set, i))
            print_line(stat, &table,
                       &(struct line){event->name, event->unit, NULL, &stat->figures[i]});
    }
    for (size_t i = 0; i < stat->selection.metric_count; i++) {
        const struct qp_metric *const metric = &stat->selection.metrics[i];

        print_line(
            stat, &table,
            &(struct line){metric->name, metric->unit, metric->group, &stat->figures[count + i]});
    }
    qp_table_end(&table);
}
