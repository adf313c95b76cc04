/* Picks the libraries of framework/adapters that suit a command. */
#ifndef QP_ADAPTERS_H
#define QP_ADAPTERS_H

#include "framework/recorder/launcher.h"

#include <quipu/types.h>

typedef uint32_t qp_adapter_set; /* a bit for each row of the table */

/* `mpi` is the argument of --mpi, or NULL. Sets launch->has_mpi_wrappers.
 * Returns 0, or an exit status after a message. */
int qp_choose_adapters(const char *mpi, char *const *command, struct qp_launch *launch,
                       qp_adapter_set *chosen);
int qp_preload_adapters(qp_adapter_set chosen, struct quipu_error *err);

#endif
