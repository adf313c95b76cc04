#ifndef QP_PAPI_THREADS_H
#define QP_PAPI_THREADS_H

#include "framework/papi/library.h"

struct qp_papi_thread;

/* Registers the calling thread if need be; NULL when memory ran out. Needs the lock. */
struct qp_papi_thread *qp_papi_this_thread(void);

/* False when it was not registered. Needs the lock. */
bool qp_papi_unlist_this_thread(void);

void qp_papi_forget_threads(void);

#endif
