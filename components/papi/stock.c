#include "components/papi/stock.h"

#include <dlfcn.h>
#include <pthread.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#define DROP_IN_MARK "quipu_papi_drop_in"
#define LIBRARY_REMEDY "set papi.library to the full path of a " QP_PAPI_SONAME

/* Not NULL if the drop-in was there when this library was loaded. */
__attribute__((weak)) int quipu_papi_drop_in(void);

static bool drop_in_is_loaded(void)
{
    void *library = dlopen(QP_PAPI_SONAME, RTLD_LAZY | RTLD_NOLOAD);
    const bool found =
        dlsym(RTLD_DEFAULT, DROP_IN_MARK) || (library && dlsym(library, DROP_IN_MARK));

    if (library)
        dlclose(library);
    dlerror();
    return found;
}

static int refuse_drop_in(struct quipu_error *err)
{
    return quipu_fail(err, QUIPU_EUNAVAILABLE, NULL,
                      "quipu's drop-in libpapi is loaded in place of stock PAPI",
                      "run without `quipu papi` to use PAPI's own components");
}

/* A program's first region may come by here while a constructor waits for it, inside a dlopen. So
 * this must not call the dynamic linker. */
int qp_papi_check(const struct qp_papi *papi, struct quipu_error *err)
{
    char cause[QUIPU_ERROR_TEXT_MAX];

    if (quipu_text_equal(papi->path, "none"))
        return quipu_fail(err, QUIPU_EUNAVAILABLE, NULL, "papi.library is none", LIBRARY_REMEDY);
    if (quipu_papi_drop_in)
        return refuse_drop_in(err);
    if (papi->path[0] == '/' && access(papi->path, R_OK) == 0)
        return papi->host->check_library(papi->host, papi->path, err);
    snprintf(cause, sizeof cause,
             papi->path[0] == '/' ? "%s cannot be read" : "%s is not a full path", papi->path);
    return quipu_fail(err, QUIPU_EUNAVAILABLE, NULL, cause, LIBRARY_REMEDY);
}

/* Deep binding keeps PAPI's calls to itself from going to another libpapi. But it would also take
 * PAPI past a replaced malloc, a sanitizer's say, and then what one allocates the other frees. */
static int binding(void)
{
#ifdef RTLD_DEEPBIND
    void *libc = dlopen("libc.so.6", RTLD_LAZY | RTLD_NOLOAD);
    const bool plain = libc && dlsym(libc, "malloc") == dlsym(RTLD_DEFAULT, "malloc");

    if (libc)
        dlclose(libc);
    if (plain)
        return RTLD_DEEPBIND;
#endif
    return 0;
}

static bool find_call(void *library, const char *name, void *call)
{
    void *address = dlsym(library, name);

    memcpy(call, (const void *)&address, sizeof address);
    return address;
}

static int find_calls(struct qp_papi *papi, void *library, bool deep, struct quipu_error *err)
{
    const void *global = dlsym(RTLD_DEFAULT, "PAPI_library_init");
    bool complete = true;

    if (dlsym(library, DROP_IN_MARK))
        return refuse_drop_in(err);
#define FIND(name) complete &= find_call(library, "PAPI_" #name, (void *)&papi->name);
    QP_PAPI_CALLS(FIND)
    if (!complete)
        return quipu_fail(err, QUIPU_EUNAVAILABLE, NULL, "papi.library is not a libpapi",
                          LIBRARY_REMEDY);
    if (!deep && global && global != dlsym(library, "PAPI_library_init"))
        return quipu_fail(err, QUIPU_EUNAVAILABLE, NULL, "the program has another libpapi",
                          "set papi.library to that one");
    return 0;
}

static unsigned long thread_id(void)
{
    return (unsigned long)pthread_self();
}

/* The program may be using the same library, so it is never shut down or unloaded. */
static void load(void *arg)
{
    struct qp_papi *papi = arg;
    struct quipu_error *err = &papi->problem;
    const int deep = binding();
    const int rc = drop_in_is_loaded() ? refuse_drop_in(err) : qp_papi_check(papi, err);
    void *library;

    if (rc)
        return;
    library = dlopen(papi->path, RTLD_NOW | RTLD_LOCAL | deep);
    if (library)
        find_calls(papi, library, deep, err);
    else
        quipu_fail(err, QUIPU_EUNAVAILABLE, NULL, dlerror(), LIBRARY_REMEDY);
}

static int start(struct qp_papi *papi, struct quipu_error *err)
{
    int rc = PAPI_OK;

    if (papi->library_init(PAPI_VER_CURRENT) != PAPI_VER_CURRENT)
        return quipu_fail(err, QUIPU_EUNAVAILABLE, NULL,
                          "PAPI does not start, or is not the version that quipu was built for",
                          LIBRARY_REMEDY ", or configure quipu --with-papi");
    if (!(papi->is_initialized() & PAPI_THREAD_LEVEL_INITED))
        rc = papi->thread_init(thread_id);
    return rc == PAPI_OK ? 0 : qp_papi_fail(papi, rc, err);
}

int qp_papi_load(struct qp_papi *papi, struct quipu_error *err)
{
    /* PAPI cannot be started by two threads at once, and each may have a context. */
    static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
    struct qp_papi loaded = *papi;

    if (!papi->tried)
        papi->host->run_unlocked(papi->host, load, &loaded);
    if (!papi->tried) {
        *papi = loaded;
        pthread_mutex_lock(&lock);
        if (!papi->problem.code)
            start(papi, &papi->problem);
        pthread_mutex_unlock(&lock);
        papi->tried = true;
    }
    if (papi->problem.code)
        *err = papi->problem;
    return papi->problem.code;
}

int qp_papi_fail(const struct qp_papi *papi, int papi_error, struct quipu_error *err)
{
    const char *text = papi->strerror(papi_error);
    char cause[QUIPU_ERROR_TEXT_MAX];

    if (papi_error == PAPI_EISRUN)
        return quipu_fail(err, QUIPU_EBUSY, NULL,
                          "PAPI runs one set at a time for each of its components in a thread",
                          "stop the other set first");
    snprintf(cause, sizeof cause, "PAPI says: %s", text ? text : "an unknown error");
    return quipu_fail(err, papi_error == PAPI_EPERM ? QUIPU_EPERM : QUIPU_EUNAVAILABLE, NULL, cause,
                      "see what papi_component_avail says");
}
