/* Formulas as PAPI's event files write them, N0|N1|3|*|+| or N0+N1*3, and their whole results. */
#ifndef QP_PAPI_FORMULA_H
#define QP_PAPI_FORMULA_H

#include "framework/metrics/formula.h"

#include <float.h>
#include <limits.h>

/* The term that # stands for. */
#define QP_PAPI_CLOCK_RATE UINT32_MAX

/* These add to `steps`, and return NULL or what is wrong with the text. */
const char *qp_papi_parse_postfix(const char *text, qp_steps *steps);
const char *qp_papi_parse_infix(const char *text, qp_steps *steps);

/* Cuts the text to fit. */
void qp_papi_postfix_text(const qp_steps *steps, char *buffer, size_t size);

/* False when there is no answer, as after a division by zero. Drops the fraction, unless only
 * rounding keeps the value from being whole, as in 10 * 0.7. */
static inline bool qp_papi_evaluate(const qp_steps *steps, const long double *terms,
                                    long long *result)
{
    unsigned faults = 0;
    const long double value = qp_evaluate(steps, terms, &faults), size = __builtin_fabsl(value);
    long double fraction;

    if (!(value >= (long double)LLONG_MIN && value < -(long double)LLONG_MIN))
        return false;
    *result = (long long)value;
    fraction = __builtin_fabsl(value - (long double)*result);
    if (fraction * 2 > 1 && 1 - fraction <= size * 4 * DBL_EPSILON && size < (long double)LLONG_MAX)
        *result += value < 0 ? -1 : 1;
    return true;
}

#endif
