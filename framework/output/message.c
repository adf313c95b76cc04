#include "framework/output/message.h"

#include "framework/util/escape.h"

#include <quipu.h>

#include <stdarg.h>
#include <stdlib.h>
#include <string.h>

void qp_say(const char *format, ...)
{
    char text[4 * QUIPU_MESSAGE_MAX];
    va_list args;

    va_start(args, format);
    vsnprintf(text, sizeof text, format, args);
    va_end(args);
    fputs("quipu: ", stderr);
    qp_write_plain_text(stderr, text);
    fputc('\n', stderr);
}

int qp_say_error(const struct quipu_error *err)
{
    char text[QUIPU_MESSAGE_MAX];

    qp_say("%s", quipu_error_text(err, text, sizeof text));
    return err->code == QUIPU_EINVAL || err->code == QUIPU_ENOEVENT ? QP_EXIT_USAGE
                                                                    : QP_EXIT_FAILED;
}

void qp_need_memory(bool enough)
{
    if (!enough) {
        qp_say("out of memory");
        exit(QP_EXIT_FAILED);
    }
}

void *qp_allocate_or_exit(size_t count, size_t size)
{
    void *memory = calloc(count ? count : 1, size);

    qp_need_memory(memory);
    return memory;
}

char *qp_copy_text(const char *text)
{
    char *copy = strdup(text);

    qp_need_memory(copy);
    return copy;
}
