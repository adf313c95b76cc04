/* What the paths that run inside a measurement share, in the core and above it. */
#ifndef QP_CORE_HOT_H
#define QP_CORE_HOT_H

#include <quipu/set.h>

#include <stdbool.h>

#ifdef __OPTIMIZE_SIZE__
#define HOT static __attribute__((unused))
#else
#define HOT static inline __attribute__((always_inline))
#endif

/* The default model would call into the dynamic linker, which allocates at a thread's first use. */
#define QP_THREAD_LOCAL _Thread_local __attribute__((tls_model("initial-exec")))

/* Names are short, and strcmp takes some time to begin. */
HOT bool qp_same_text(const char *a, const char *b)
{
#ifndef __OPTIMIZE_SIZE__
#pragma GCC unroll 8
    for (size_t i = 0; i < 8; i++) {
        if (a[i] != b[i])
            return false;
        if (!a[i])
            return true;
    }
    a += 8;
    b += 8;
#endif
    for (; *a == *b; a++, b++)
        if (!*a)
            return true;
    return false;
}

/* For callers that have no place for flags. Partial at full coverage means that counts were lost,
 * and not that the target was elsewhere. */
static inline bool qp_has_count(const struct quipu_value *value)
{
    return !(value->quality & (QUIPU_UNAVAILABLE | QUIPU_UNCERTAIN | QUIPU_CLOSED)) &&
           !((value->quality & QUIPU_PARTIAL) && value->coverage == QUIPU_FULL_COVERAGE);
}

#endif
