/* Formulas: numbers, [event], time, + - * / ( ), min(a, b), max(a, b), estimate(a) and
 * share(part, whole[, rest]). [event]@2 is the second event of that name in the list. */
#ifndef QP_FORMULA_H
#define QP_FORMULA_H

#include <quipu/set.h>

#include <stdbool.h>

#define QP_METRIC_TEXT_MAX 48

struct qp_metric_value {
    double value;
    uint32_t quality;               /* the inputs' flags, ORed */
    uint32_t coverage;              /* the least of the inputs' */
    bool impossible;                /* a share is out of bounds, or does not add up */
    char text[QP_METRIC_TEXT_MAX];  /* for a number cell; "" when unavailable */
    char reason[QUIPU_MESSAGE_MAX]; /* why it is unavailable */
};

struct qp_input {
    const char *name;
    uint32_t occurrence; /* from 1, among the inputs of this name and instance */
    int32_t instance;
    double scale;
    struct quipu_value value;
    const char *reason; /* why it is unavailable; may be NULL */
};

struct qp_inputs {
    const struct qp_input *items;
    size_t count;
    int32_t instance; /* QUIPU_ALL adds the instances up */
    uint64_t wall_ns;
    uint32_t wall_quality;
};

void qp_formula_value(const char *formula, const struct qp_inputs *inputs,
                      struct qp_metric_value *result);

/* NULL when the formula is well formed; else what is wrong, and `*place` is where. */
const char *qp_formula_problem(const char *formula, const char **place);

/* False when the formula has a value without `event`, which it at most checks a share against. */
bool qp_formula_needs(const char *formula, const char *event);

/* Copies the next [event] after `text`, without stray spaces, and returns what follows its closing
 * bracket. NULL when there is none. */
const char *qp_formula_next_event(const char *text, char name[QUIPU_NAME_MAX + 1]);

#endif
