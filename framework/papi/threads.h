#ifndef QP_PAPI_THREADS_H
#define QP_PAPI_THREADS_H

#include "framework/papi/library.h"

struct qp_papi_thread;

/* Registers the calling thread if need be; NULL when memory ran out. Needs the lock. */
struct qp_papi_thread *qp_papi_this_thread(void);

/* Never given twice, unlike a thread id, and new after a fork. 0 until the call below. */
extern QP_THREAD_LOCAL uint64_t qp_papi_thread_serial;
uint64_t qp_papi_take_thread_serial(void);

void qp_papi_threads_forked(void);
void qp_papi_forget_threads(void);

#endif
