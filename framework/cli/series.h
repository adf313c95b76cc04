/* Prints a set's values, sample after sample, in constant memory. */
#ifndef QP_SERIES_H
#define QP_SERIES_H

#include "framework/cli/cli.h"
#include "framework/cli/instances.h"
#include "framework/metrics/groups.h"

struct qp_series {
    /* The caller fills these in. */
    const struct quipu_set *set;
    const struct qp_selection *selection;
    enum qp_format format;
    bool hpm_format;
    uint32_t by; /* as for qp_instances_find */

    struct qp_instances instances;
    struct quipu_value *one_instance; /* the values as a metric of one instance sees them */
    struct qp_table table;
    uint64_t samples, lines;
    char time[QP_NUMBER_TEXT_MAX], timestamp[QP_NUMBER_TEXT_MAX];
    uint32_t line_quality;
};

/* Returns 0, or an exit status after a message. */
int qp_series_begin(struct qp_series *series);

/* `values` cover `length_ns`, and end `time_ns` after the start. False once a write has failed. */
bool qp_series_print(struct qp_series *series, const struct quipu_value *values, uint64_t time_ns,
                     uint64_t length_ns);
void qp_series_end(struct qp_series *series);

#endif
