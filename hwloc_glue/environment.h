/* The environment of a command that is about to be run. */
#ifndef QP_ENVIRONMENT_H
#define QP_ENVIRONMENT_H

#include <quipu/types.h>

/* Adds a library to LD_PRELOAD, after the user's own, which may have to be first. It
 * refuses one that anyone could have replaced. */
int qp_preload(const char *path, struct quipu_error *err);

/* The same for libquipu-pin. */
int qp_preload_thread_wrappers(const char *support_folder, struct quipu_error *err);

#endif
