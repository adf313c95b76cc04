/* Scales a count to its unit. It is here because the core has no floating point. */
#include "framework/util/c_locale.h"

#include <quipu/context.h>

#include <math.h>

double quipu_event_amount(const struct quipu_event_info *event, uint64_t count)
{
    double scale = 1;

    if (count == QUIPU_NO_COUNT ||
        (event && event->scale && !qp_read_decimal(event->scale, &scale)))
        return NAN;
    return (event && event->kind == QUIPU_GAUGE ? (double)(int64_t)count : (double)count) * scale;
}
