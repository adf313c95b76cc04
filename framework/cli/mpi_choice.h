/* Picks the build of libquipu-mpi that suits a command. */
#ifndef QP_MPI_CHOICE_H
#define QP_MPI_CHOICE_H

#include "framework/recorder/launcher.h"

/* `asked` is the argument of --mpi, or NULL. Gives the path to preload, for the caller to free, or
 * NULL. Returns 0, or an exit status after a message. */
int qp_choose_mpi_library(const char *asked, char *const *command, const struct qp_launch *launch,
                          char **path);

#endif
