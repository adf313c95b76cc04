/* What the command says on stderr, and how it ends. Not for code that runs inside a program. */
#ifndef QP_MESSAGE_H
#define QP_MESSAGE_H

#include <quipu/types.h>

#include <stdbool.h>

enum qp_exit { QP_EXIT_OK = 0, QP_EXIT_FAILED = 1, QP_EXIT_USAGE = 2 };

/* One line that starts "quipu: ". */
__attribute__((format(printf, 1, 2))) void qp_say(const char *format, ...);

/* Says it, and returns the exit status that suits it. */
int qp_say_error(const struct quipu_error *err);

/* The command cannot go on without memory, so these say so and exit. The second zeroes. */
void qp_need_memory(bool enough);
void *qp_allocate_or_exit(size_t count, size_t size);
char *qp_copy_text(const char *text);

#endif
