/* The libraries that are put into a command that is about to be run. */
#ifndef QP_PRELOAD_H
#define QP_PRELOAD_H

#include <quipu/types.h>

/* Refuses a library that cannot be preloaded, or that anyone could have replaced. */
int qp_check_preload(const char *path, struct quipu_error *err);

/* Adds one that passes to LD_PRELOAD, after the user's own, which may have to be first. */
int qp_preload(const char *path, struct quipu_error *err);

/* The same for libquipu-pin. */
int qp_preload_thread_wrappers(struct quipu_error *err);

#endif
