#include "framework/report/pictures.h"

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
            else if (part->count > sum->count)
                sum->count = part->count;
            sum->enabled += part->enabled;
            sum->running += part->running;
            sum->quality |= part->quality;
        }
    }
    block->samples.count = (block->samples.count + step - 1) / step;
}

/* Plots are numbered through the block's events, and then its metrics. */
static void plot_point(struct qp_block *block, const struct qp_block_sample *sample, size_t plot,
                       struct qp_metric_value *point)
{
    const struct qp_block_event *event;
    struct quipu_value value;

    if (plot >= block->events.count) {
        const struct qp_inputs inputs =
            qp_block_values(block, sample->tallies, sample->interval_ns);

        qp_formula_value(block->metrics.items[plot - block->events.count].compiled, &inputs, point);
        return;
    }
    event = &block->events.items[plot];
    value = quipu_tally_value(&block->tallies.items[sample->tallies + plot]);
    point->quality = sample->interval_ns ? value.quality : QUIPU_UNAVAILABLE;
    point->value = (double)value.count * event->scale;
    if (event->record.kind == QUIPU_COUNTER && sample->interval_ns)
        point->value /= (double)sample->interval_ns / 1e9;
}

static void write_plot(struct qp_json *json, struct qp_block *block, size_t plot)
{
    const bool is_event = plot < block->events.count;
    const struct qp_event_record *event = is_event ? &block->events.items[plot].record : NULL;
    const struct qp_metric *metric =
        is_event ? NULL : &block->metrics.items[plot - block->events.count];
    uint32_t quality = QUIPU_UNAVAILABLE;
    struct qp_metric_value point;

    qp_json_object(json, NULL);
    qp_json_text(json, "name", is_event ? qp_event_label(event).text : metric->name);
    qp_json_text(json, "unit", is_event ? event->unit : metric->unit);
    qp_json_count(json, "rate", is_event && event->kind == QUIPU_COUNTER);
    qp_json_array(json, "points");
    for (size_t i = 0; i < block->samples.count; i++) {
        plot_point(block, &block->samples.items[i], plot, &point);
        quality = qp_join_flags(quality, point.quality);
        qp_json_array(json, NULL);
        qp_json_literal(json, NULL,
                        qp_word("%.6f", (double)block->samples.items[i].time_ns / 1e9).text);
        qp_json_literal(json, NULL,
                        point.quality & QUIPU_UNAVAILABLE ? "" : qp_word("%.6g", point.value).text);
        qp_json_close(json);
    }
    qp_json_close(json);
    qp_json_text(json, "quality", qp_exact_quality(quality).text);
    qp_json_close(json);
}

static int write_plots(struct qp_block *block, void *arg)
{
    struct pictures *pictures = arg;
    const size_t metrics = block->metrics.count, all = metrics + block->events.count;

    if (block->samples.count == 0)
        return 0;
    thin_samples(block, (block->samples.count + POINTS_MAX - 1) / POINTS_MAX);
    for (size_t i = 0; i < all; i++) {
        const size_t plot = i < metrics ? block->events.count + i : i - metrics;

        if ((i < metrics || block->events.items[plot].occurrence == 1) &&
            pictures->plot_count++ < PLOTS_MAX)
            write_plot(pictures->json, block, plot);
    }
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
