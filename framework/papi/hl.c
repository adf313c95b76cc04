#include "framework/papi/hl.h"

#include "framework/util/escape.h"

#include <stdarg.h>
#include <stdlib.h>

struct qp_hl_run qp_hl;

void qp_hl_chat(const char *level, const char *format, ...)
{
    va_list arguments;

    if (!getenv("PAPI_HL_VERBOSE"))
        return;
    printf("PAPI-HL %s: ", level);
    va_start(arguments, format);
    vprintf(format, arguments);
    va_end(arguments);
    putchar('\n');
}

void qp_hl_warn(const char *subject, const char *problem)
{
    fputs("PAPI-HL Warning: ", stderr);
    if (subject) {
        qp_write_plain_text(stderr, subject);
        fputs(": ", stderr);
    }
    qp_write_plain_text(stderr, problem);
    fputc('\n', stderr);
}
