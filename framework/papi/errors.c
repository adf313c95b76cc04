#include "framework/papi/errors.h"

#include <quipu/text.h>

#include <errno.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>

PAPI_debug_option_t qp_papi_debug;

static QP_THREAD_LOCAL int last_code;
static QP_THREAD_LOCAL bool has_reason;

/* On the heap: a library that is opened with dlopen gets little room for thread-local data. */
static QP_THREAD_LOCAL char *reason;
static QP_THREAD_LOCAL qp_papi_explainer *explainer; /* if set, `reason` is only its subject */
static pthread_key_t reason_key;
static bool has_key;

static const char *const texts[PAPI_NUM_ERRORS] = {
    [-PAPI_OK] = "No error",
    [-PAPI_EINVAL] = "An argument is not valid",
    [-PAPI_ENOMEM] = "Out of memory",
    [-PAPI_ESYS] = "A system call failed",
    [-PAPI_ECMP] = "The component cannot do this",
    [-PAPI_ECLOST] = "The counters gave no value",
    [-PAPI_EBUG] = "A fault inside the library",
    [-PAPI_ENOEVNT] = "No such event can be counted here",
    [-PAPI_ECNFLCT] = "The event does not fit in with the others",
    [-PAPI_ENOTRUN] = "The event set is stopped",
    [-PAPI_EISRUN] = "The event set is running",
    [-PAPI_ENOEVST] = "There is no such event set",
    [-PAPI_ENOTPRESET] = "The code is not that of a preset",
    [-PAPI_ENOCNTR] = "This hardware has no counters",
    [-PAPI_EMISC] = "An error of another kind",
    [-PAPI_EPERM] = "This user may not do that",
    [-PAPI_ENOINIT] = "The library is not initialised",
    [-PAPI_ENOCMP] = "No component, or an unknown one",
    [-PAPI_ENOSUPP] = "Not supported",
    [-PAPI_ENOIMPL] = "Not implemented",
    [-PAPI_EBUF] = "The buffer is too small",
    [-PAPI_EINVAL_DOM] = "That cannot be done in this domain",
    [-PAPI_EATTR] = "An attribute of the event is wrong or missing",
    [-PAPI_ECOUNT] = "There are too many events or attributes",
    [-PAPI_ECOMBO] = "These features do not go together",
    [-PAPI_ECMP_DISABLED] = "The event's component is disabled",
    [-PAPI_EDELAY_INIT] = "The component starts at its first use",
    [-PAPI_EMULPASS] = "The event takes more than one pass to count",
#ifdef PAPI_PARTIAL
    [-PAPI_PARTIAL] = "Part of the component is disabled",
#endif
};

char *PAPI_strerror(int code)
{
    return code <= 0 && code > -PAPI_NUM_ERRORS ? (char *)texts[-code] : NULL;
}

int qp_papi_code_of(int quipu_code)
{
    static const int codes[][2] = {{QUIPU_OK, PAPI_OK},         {QUIPU_EINVAL, PAPI_EINVAL},
                                   {QUIPU_ENOMEM, PAPI_ENOMEM}, {QUIPU_ENOEVENT, PAPI_ENOEVNT},
                                   {QUIPU_EPERM, PAPI_EPERM},   {QUIPU_EUNAVAILABLE, PAPI_ENOEVNT},
                                   {QUIPU_EFULL, PAPI_ECNFLCT}, {QUIPU_EBUSY, PAPI_ECNFLCT},
                                   {QUIPU_ESTATE, PAPI_ECLOST}, {QUIPU_ELIMIT, PAPI_ECOUNT}};

    for (size_t i = 0; i < sizeof codes / sizeof *codes; i++)
        if (codes[i][0] == quipu_code)
            return codes[i][1];
    return PAPI_ESYS;
}

const char *qp_papi_last_reason(void)
{
    if (has_reason && explainer) {
        qp_papi_explainer *const explain = explainer;
        struct quipu_error err;

        quipu_fail(&err, QUIPU_ENOEVENT, reason, "no such event", NULL);
        explain(reason, &err);
        explainer = NULL;
        has_reason = true;
        quipu_error_text(&err, reason, QUIPU_MESSAGE_MAX);
    }
    const char *text = has_reason ? reason : PAPI_strerror(last_code);

    return text ? text : texts[-PAPI_EMISC];
}

/* Tools set PAPI_VERB_ECONT and then try every event, so at that level a refusal is no news. */
static bool is_worth_printing(int code)
{
    if (!has_reason)
        return false;
    return getenv("PAPI_VERBOSE") ||
           (qp_papi_debug.level != PAPI_QUIET && (code == PAPI_ESYS || code == PAPI_ENOMEM));
}

static int report(int code)
{
    last_code = code;
    if (is_worth_printing(code))
        fprintf(stderr, "PAPI Error: %s\n", qp_papi_last_reason());
    return qp_papi_debug.handler ? qp_papi_debug.handler(code) : code;
}

int qp_papi_result(int code)
{
    if (code >= PAPI_OK)
        return code;
    has_reason = false;
    return report(code);
}

static void free_reason(void *text)
{
    has_reason = false;
    reason = NULL;
    free(text);
}

__attribute__((constructor)) static void make_key(void)
{
    has_key = pthread_key_create(&reason_key, free_reason) == 0;
}

static bool make_reason(qp_papi_explainer *explain)
{
    if (!reason && has_key && (reason = malloc(QUIPU_MESSAGE_MAX)))
        pthread_setspecific(reason_key, reason);
    explainer = explain;
    return has_reason = reason != NULL;
}

int qp_papi_unexplained(int code, const char *subject, qp_papi_explainer *explain)
{
    if (make_reason(explain))
        qp_papi_copy_text(reason, QUIPU_MESSAGE_MAX, subject);
    return report(code);
}

int qp_papi_failure(const struct quipu_error *err)
{
    int code;

    if (make_reason(NULL))
        quipu_error_text(err, reason, QUIPU_MESSAGE_MAX);
    code = report(qp_papi_code_of(err->code));
    if (err->os_error)
        errno = err->os_error;
    return code;
}

void PAPI_perror(const char *msg)
{
    const bool labelled = msg && *msg;

    fprintf(stderr, "%s%s%s\n", labelled ? msg : "", labelled ? ": " : "", qp_papi_last_reason());
}

int PAPI_set_debug(int level)
{
    if (level < PAPI_QUIET || level > PAPI_VERB_ESTOP)
        return qp_papi_result(PAPI_EINVAL);
    qp_papi_debug.level = level;
    return PAPI_OK;
}

void qp_papi_copy_text(char *buffer, size_t size, const char *text)
{
    buffer[0] = '\0';
    quipu_text_append(buffer, size, text);
}
