/* The arithmetic of derived events, as PAPI's event files write it: N0|N1|3|*|+| or N0+N1*3. */
#ifndef QP_PAPI_FORMULA_H
#define QP_PAPI_FORMULA_H

#include <stdbool.h>
#include <stddef.h>

#define QP_PAPI_STEPS_MAX 128

struct qp_papi_step {
    char action; /* an operator, 'N' for a term, 'C' for a constant, or '#' for the clock rate */
    double operand;
};

/* In postfix order. */
struct qp_papi_formula {
    size_t length;
    struct qp_papi_step steps[QP_PAPI_STEPS_MAX];
};

/* These return NULL, or what is wrong with the text. Terms run from N0 to below `terms`. */
const char *qp_papi_parse_postfix(const char *text, size_t terms, struct qp_papi_formula *formula);
const char *qp_papi_parse_infix(const char *text, size_t terms, struct qp_papi_formula *formula);

/* False when the formula is full. */
bool qp_papi_add_step(struct qp_papi_formula *formula, char action, double operand);

/* False when there is no answer, as after a division by zero. The fraction is dropped. */
bool qp_papi_evaluate(const struct qp_papi_formula *formula, const long long *terms,
                      long long *result);

/* Cuts the text to fit. */
void qp_papi_postfix_text(const struct qp_papi_formula *formula, char *buffer, size_t size);

#endif
