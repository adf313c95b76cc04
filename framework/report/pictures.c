#include "framework/report/pictures.h"

#include <math.h>
#include <stdlib.h>

#define HEAT_BINS_MAX 400
#define HEAT_NODES_MAX 8192
#define HEAT_ROWS_MAX 30
#define MATRIX_BINS_MAX 200
#define PLOTS_MAX 96
#define POINTS_MAX 600

/* The slowest rank of a bin of neighbouring ranks. */
struct heat_cell {
    uint64_t ns;
    int32_t rank;
    bool filled;
};

struct traffic_cell {
    uint64_t messages;
    uint64_t bytes;
};

struct pictures {
    struct qp_json *json;
    struct qp_analysis *analysis;
    int32_t heat_step; /* ranks in a bin */
    int32_t heat_bins;
    struct heat_cell **heat; /* by node */
    int32_t matrix_step;
    int32_t matrix_bins;
    struct traffic_cell *matrix;
    size_t plot_count;
};

static void add_rank(const struct qp_merge *merge, const struct qp_rank *rank, void *arg)
{
    struct pictures *pictures = arg;

    if (rank->rank == QP_NO_RANK)
        return;
    for (size_t i = 0; i < merge->touched.count; i++) {
        const uint32_t node = merge->touched.items[i];
        const struct qp_figure *own = &qp_figures_of(merge, node, QP_TIME)->sides[QP_EXCLUSIVE];
        struct heat_cell *cell;

        if (node >= HEAT_NODES_MAX || !qp_is_gathered(merge, own))
            continue;
        if (!pictures->heat[node])
            pictures->heat[node] = qp_allocate_or_exit((size_t)pictures->heat_bins, sizeof *cell);
        cell = &pictures->heat[node][rank->rank / pictures->heat_step];
        if (!cell->filled || own->gathering.total > cell->ns)
            *cell = (struct heat_cell){own->gathering.total, rank->rank, true};
    }
    for (size_t i = 0; i < merge->peers.count; i++) {
        const struct qp_peer_record *peer = &merge->peers.items[i];
        struct traffic_cell *cell;

        if (peer->to >= pictures->analysis->walk.job_size)
            continue;
        cell = &pictures->matrix[rank->rank / pictures->matrix_step * pictures->matrix_bins +
                                 peer->to / pictures->matrix_step];
        cell->messages = qp_add_counts(cell->messages, peer->messages);
        cell->bytes = qp_add_counts(cell->bytes, peer->bytes);
    }
}

/* Joins each `step` samples into one, in place. A gauge keeps its peak. */
static void thin_samples(struct qp_block *block, size_t step)
{
    for (size_t i = 0; i < block->samples.count; i++) {
        const struct qp_block_sample sample = block->samples.items[i];
        struct qp_block_sample *joined = &block->samples.items[i / step];

        if (i % step == 0) {
            *joined = sample;
            continue;
        }
        joined->time_ns = sample.time_ns;
        joined->interval_ns += sample.interval_ns;
        for (size_t k = 0; k < block->events.count; k++) {
            struct quipu_tally *sum = &block->tallies.items[joined->tallies + k];
            const struct quipu_tally *part = &block->tallies.items[sample.tallies + k];

            if (block->events.items[k].record.kind == QUIPU_COUNTER)
                sum->count = qp_add_counts(sum->count, part->count);
            else if ((int64_t)part->count > (int64_t)sum->count)
                sum->count = part->count;
            sum->enabled += part->enabled;
            sum->running += part->running;
            sum->quality |= part->quality;
        }
    }
    block->samples.count = (block->samples.count + step - 1) / step;
}

/* A counter is shown as a rate. */
struct plot {
    bool is_rate;
    uint32_t quality;
    double points[POINTS_MAX]; /* NAN where there is no value */
};

static void add_point(struct plot *plot, const struct qp_block *block, size_t sample,
                      const struct qp_value_row *row)
{
    const double seconds = (double)block->samples.items[sample].interval_ns / 1e9;
    const bool is_event = row->kind == QP_VALUE_EVENT;
    const uint32_t quality = is_event && seconds == 0 ? QUIPU_UNAVAILABLE : row->value.quality;

    plot->is_rate = is_event && block->events.items[row->index].record.kind == QUIPU_COUNTER;
    plot->quality = qp_join_flags(sample ? plot->quality : QUIPU_UNAVAILABLE, quality);
    plot->points[sample] =
        quality & QUIPU_UNAVAILABLE ? NAN : row->amount / (plot->is_rate ? seconds : 1);
}

static void write_plot(struct qp_json *json, const struct qp_block *block,
                       const struct qp_value_row *row, const struct plot *plot)
{
    const struct qp_value_row without_unit = {.name = row->name, .place = row->place};

    qp_json_object(json, NULL);
    qp_json_text(json, "name", qp_row_label(&without_unit).text);
    qp_json_text(json, "unit", row->unit);
    qp_json_count(json, "rate", plot->is_rate);
    qp_json_array(json, "points");
    for (size_t i = 0; i < block->samples.count; i++) {
        qp_json_array(json, NULL);
        qp_json_literal(json, NULL,
                        qp_word("%.6f", (double)block->samples.items[i].time_ns / 1e9).text);
        qp_json_literal(json, NULL,
                        isfinite(plot->points[i]) ? qp_word("%.6g", plot->points[i]).text : "");
        qp_json_close(json);
    }
    qp_json_close(json);
    qp_json_text(json, "quality", qp_exact_quality(plot->quality).text);
    qp_json_close(json);
}

/* The metrics come first, since there may be no room for all. */
static int write_plots(struct qp_block *block, void *arg)
{
    struct pictures *pictures = arg;
    struct qp_value_rows rows = {0};
    struct plot *plots = NULL;

    if (block->samples.count > 0)
        thin_samples(block, (block->samples.count + POINTS_MAX - 1) / POINTS_MAX);
    for (size_t i = 0; i < block->samples.count; i++) {
        const struct qp_block_sample *sample = &block->samples.items[i];

        qp_make_rows(&rows,
                     &(struct qp_row_source){.block = block, sample->tallies, sample->interval_ns});
        plots = plots ? plots : qp_allocate_or_exit(rows.all.count, sizeof *plots);
        for (size_t k = 0; k < rows.all.count; k++)
            add_point(&plots[k], block, i, &rows.all.items[k]);
    }
    for (enum qp_value_kind kind = QP_VALUE_METRIC; plots && kind >= QP_VALUE_EVENT; kind--)
        for (size_t k = 0; k < rows.all.count; k++)
            if (rows.all.items[k].kind == kind && pictures->plot_count++ < PLOTS_MAX)
                write_plot(pictures->json, block, &rows.all.items[k], &plots[k]);
    qp_rows_free(&rows);
    free(plots);
    return 0;
}

static int by_own_time(const void *left, const void *right, void *merge)
{
    const uint32_t a = *(const uint32_t *)left, b = *(const uint32_t *)right;
    const uint64_t a_ns = qp_figures_of(merge, a, QP_TIME)->sides[QP_EXCLUSIVE].ranks.most;
    const uint64_t b_ns = qp_figures_of(merge, b, QP_TIME)->sides[QP_EXCLUSIVE].ranks.most;

    return a_ns != b_ns ? QP_COMPARE(b_ns, a_ns) : QP_COMPARE(a, b);
}

static void write_counts(struct qp_json *json, const uint64_t *counts, size_t count)
{
    qp_json_array(json, NULL);
    for (size_t i = 0; i < count; i++)
        qp_json_count(json, NULL, counts[i]);
    qp_json_close(json);
}

static void write_heat_row(const struct pictures *pictures, uint32_t node)
{
    const struct heat_cell *cells = pictures->heat[node];
    struct qp_json *json = pictures->json;

    qp_json_object(json, NULL);
    qp_json_text(json, "name",
                 node == QP_WHOLE_PROGRAM ? "(all outside MPI)"
                                          : qp_path_text(pictures->analysis, node));
    qp_json_array(json, "cells");
    for (int32_t bin = 0; cells && bin < pictures->heat_bins; bin++)
        if (cells[bin].filled)
            write_counts(json, (uint64_t[]){cells[bin].ns, (uint64_t)cells[bin].rank}, 2);
        else
            qp_json_literal(json, NULL, "");
    qp_json_close(json);
    qp_json_close(json);
}

static void write_heat(const struct pictures *pictures)
{
    struct qp_analysis *analysis = pictures->analysis;
    uint32_t *nodes = qp_allocate_or_exit(analysis->region_count + 1, sizeof *nodes);
    size_t count = 0, first;

    if (pictures->heat[QP_WHOLE_PROGRAM])
        nodes[count++] = QP_WHOLE_PROGRAM;
    first = count;
    for (size_t i = 0; i < analysis->region_count; i++)
        if (analysis->order[i] < HEAT_NODES_MAX && pictures->heat[analysis->order[i]])
            nodes[count++] = analysis->order[i];
    qsort_r(nodes + first, count - first, sizeof *nodes, by_own_time, &analysis->merge);
    qp_json_object(pictures->json, "heat");
    qp_json_count(pictures->json, "step", (uint64_t)pictures->heat_step);
    qp_json_array(pictures->json, "rows");
    for (size_t i = 0; i < count && i < HEAT_ROWS_MAX; i++)
        write_heat_row(pictures, nodes[i]);
    qp_json_close(pictures->json);
    qp_json_close(pictures->json);
    free(nodes);
}

static void write_matrix(const struct pictures *pictures)
{
    const struct traffic_cell *cells = pictures->matrix;
    struct qp_json *json = pictures->json;

    qp_json_object(json, "matrix");
    qp_json_count(json, "step", (uint64_t)pictures->matrix_step);
    qp_json_count(json, "bins", (uint64_t)pictures->matrix_bins);
    qp_json_array(json, "cells");
    for (int32_t i = 0; i < pictures->matrix_bins * pictures->matrix_bins; i++)
        if (cells[i].messages || cells[i].bytes)
            write_counts(json, (uint64_t[]){(uint64_t)i, cells[i].messages, cells[i].bytes}, 3);
    qp_json_close(json);
    qp_json_close(json);
}

static int32_t divide_up(int32_t whole, int32_t parts)
{
    return (whole + parts - 1) / parts;
}

void qp_write_pictures(struct qp_json *json, struct qp_analysis *analysis)
{
    const int32_t ranks = analysis->walk.job_size;
    struct pictures pictures = {.json = json,
                                .analysis = analysis,
                                .heat_step = divide_up(ranks, HEAT_BINS_MAX),
                                .matrix_step = divide_up(ranks, MATRIX_BINS_MAX)};

    pictures.heat_bins = divide_up(ranks, pictures.heat_step);
    pictures.matrix_bins = divide_up(ranks, pictures.matrix_step);
    pictures.heat = qp_allocate_or_exit(HEAT_NODES_MAX, sizeof *pictures.heat);
    pictures.matrix = qp_allocate_or_exit(
        (size_t)pictures.matrix_bins * (size_t)pictures.matrix_bins, sizeof *pictures.matrix);
    qp_json_array(json, "plots");
    qp_analysis_merge(analysis, write_plots, add_rank, &pictures);
    qp_json_close(json);
    qp_json_count(json, "plotCount", pictures.plot_count);
    write_heat(&pictures);
    write_matrix(&pictures);
    for (size_t i = 0; i < HEAT_NODES_MAX; i++)
        free(pictures.heat[i]);
    free(pictures.heat);
    free(pictures.matrix);
}
