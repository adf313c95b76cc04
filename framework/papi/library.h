/* What every part of the drop-in libpapi shares: the lock, the context and error reporting. */
#ifndef QP_PAPI_LIBRARY_H
#define QP_PAPI_LIBRARY_H

#include <papi.h>
#include <quipu.h>

#include <stdbool.h>

/* PAPI 7.0 declares these two without prototypes. */
int PAPI_hl_stop(void);
int PAPI_rate_stop(void);

#define QP_LENGTH(array) (sizeof(array) / sizeof *(array))

/* The default model would call into the dynamic linker, which allocates at a thread's first use. */
#define QP_THREAD_LOCAL _Thread_local __attribute__((tls_model("initial-exec")))

/* Takes the library's lock until the end of the block. It is recursive. Calls that count do
 * without it, so they are safe in an overflow handler. */
#define QP_PAPI_LOCKED                                                                             \
    __attribute__((cleanup(qp_papi_unlock), unused)) const int locked = qp_papi_lock()
int qp_papi_lock(void);
void qp_papi_unlock(const int *locked);

/* The PAPI_*_INITED bits. */
extern _Atomic int qp_papi_level;

/* Opened at the first call, and closed by PAPI_shutdown. NULL when that fails. Needs the lock. */
struct quipu *qp_papi_context(void);

/* Both note a failure for PAPI_perror, and return PAPI's code. The first passes PAPI_OK on. */
int qp_papi_result(int code);
int qp_papi_failure(const struct quipu_error *err);

/* The same, for a reason that takes long to find: `explain` runs only if somebody reads it. */
typedef void qp_papi_explainer(const char *subject, struct quipu_error *err);
int qp_papi_unexplained(int code, const char *subject, qp_papi_explainer *explain);

int qp_papi_code_of(int quipu_code);

/* What the last failure in this thread was: quipu's reason if there is one, or the code's text. */
const char *qp_papi_last_reason(void);

extern PAPI_debug_option_t qp_papi_debug;

/* Cuts `text`, which may be NULL, to fit. */
void qp_papi_copy_text(char *buffer, size_t size, const char *text);
#define QP_SET_TEXT(array, text) qp_papi_copy_text(array, sizeof(array), text)

/* Its presence tells quipu's bridges that this libpapi is not the stock one. */
QUIPU_API int quipu_papi_drop_in(void);

#endif
