#include "tests/unit/scarce_memory.h"

#include <errno.h>
#include <stddef.h>

static long allowed = -1;
static bool failed;

void fail_allocation_after(long count)
{
    allowed = count;
    failed = false;
}

bool allocation_failed(void)
{
    allowed = -1;
    return failed;
}

static bool fails_now(void)
{
    if (allowed < 0 || allowed-- > 0)
        return false;
    errno = ENOMEM;
    return failed = true;
}

/* Visible, because the linker also renames what the sanitizer's library refers to. */
#define WRAP(name, parameters, arguments)                                                          \
    void *__real_##name parameters;                                                                \
    __attribute__((visibility("default"))) void *__wrap_##name parameters;                         \
    void *__wrap_##name parameters                                                                 \
    {                                                                                              \
        return fails_now() ? NULL : __real_##name arguments;                                       \
    }

WRAP(malloc, (size_t size), (size))
WRAP(calloc, (size_t count, size_t size), (count, size))
WRAP(realloc, (void *old, size_t size), (old, size))
WRAP(reallocarray, (void *old, size_t count, size_t size), (old, count, size))
WRAP(strndup, (const char *text, size_t most), (text, most))
