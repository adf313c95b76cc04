/* Scales a count to its unit. It is here because the core has no floating point. */
#include <quipu/context.h>

#include <locale.h>
#include <stdlib.h>

double quipu_event_amount(const struct quipu_event_info *event, uint64_t count)
{
    locale_t plain;
    double scale;

    if (count == QUIPU_NO_COUNT)
        return __builtin_nan("");
    if (!event || !event->scale)
        return (double)count;
    /* The program's own locale may want a decimal comma. */
    plain = newlocale(LC_ALL_MASK, "C", (locale_t)0);
    if (!plain)
        return __builtin_nan("");
    scale = strtod_l(event->scale, NULL, plain);
    freelocale(plain);
    return (double)count * scale;
}
