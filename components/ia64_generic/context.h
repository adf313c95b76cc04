/* A perfmon context: a descriptor with a copy of the registers, which counts while it is loaded.
 * Functions that return int give 0 or an errno. */
#ifndef QP_IA64_CONTEXT_H
#define QP_IA64_CONTEXT_H

#include "components/ia64_generic/port.h"

#include <quipu/text.h>

#include <sys/types.h>

struct qp_ia64_context {
    int fd;
    dev_t device; /* with the inode: the program may close the descriptor, and reuse its number */
    ino_t inode;
};

int qp_ia64_context_create(struct qp_ia64_context *context, int system_wide);
void qp_ia64_context_close(const struct qp_ia64_context *context);

/* For the commands that take no argument. */
int qp_ia64_context_command(const struct qp_ia64_context *context, enum qp_perfmon_command command);
int qp_ia64_context_load(const struct qp_ia64_context *context, pid_t thread);

/* Writes `values` to the registers, or reads them, as `command` says. `refused` may be NULL; it
 * gets the index of a register that the kernel turned down. Safe in a signal handler. */
int qp_ia64_context_transfer(const struct qp_ia64_context *context, enum qp_perfmon_command command,
                             const uint8_t *numbers, uint64_t *values, uint32_t count,
                             uint32_t *refused);

/* Says what an errno from `command` means, and returns the QUIPU_E* code. 0 gives 0. */
int qp_ia64_explain(enum qp_perfmon_command command, int os_error, struct quipu_error *err);

#endif
