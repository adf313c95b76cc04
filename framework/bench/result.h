/* What stands behind a struct quipu_bench_result. */
#ifndef QP_BENCH_RESULT_H
#define QP_BENCH_RESULT_H

#include <quipu/bench.h>

#include <stdbool.h>

enum { QP_BENCH_TIME, QP_BENCH_TICKS, QP_BENCH_CYCLES, QP_BENCH_FIRST_EVENT };

struct qp_bench_row {
    struct quipu_bench_figure figure;
    bool done;
    char *name, *unit;
    char reason[QUIPU_MESSAGE_MAX];
};

struct qp_bench_result {
    struct quipu_bench_result result; /* first, so that a caller's pointer finds the rest */
    const struct quipu_bench_figure **figures;
    char *text;
    size_t row_count;
    struct qp_bench_row rows[];
};

/* NULL when out of memory. Every figure starts as unavailable. */
struct qp_bench_result *qp_bench_result_new(size_t row_count);

/* These two return false when out of memory. */
bool qp_bench_row_name(struct qp_bench_row *row, const char *name, const char *unit);
bool qp_bench_result_finish(struct qp_bench_result *result);

#endif
