/* libquipu-pin.so: gives each thread that a program starts the next of its places.
 *
 * The first thread keeps them all until it starts another. So a program that sizes its team by
 * its mask finds every CPU, and so does whatever a shell script or make runs.
 *
 * Regions use the same wrappers to hear of what a marked thread starts. */
#include "hwloc_glue/places.h"

#include <dlfcn.h>
#include <errno.h>
#include <link.h>
#include <pthread.h>
#include <spawn.h>
#include <stdarg.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <threads.h>
#include <unistd.h>

#define EXPORTED __attribute__((visibility("default")))

/* clang-format off */
#define WRAPPED(X) X(pthread_create) X(thrd_create) X(execv) X(execvp) X(execve) X(execvpe) \
    X(fexecve) X(posix_spawn) X(posix_spawnp) X(system) X(popen)
/* clang-format on */
#define DECLARE_NEXT(function) static __typeof__(&(function)) next_##function;
#define LOOK_UP(function) (__extension__(__typeof__(&(function))) dlsym(RTLD_NEXT, #function))
#define KEEP_NEXT(function) next_##function = LOOK_UP(function);

/* These start threads that mostly sleep, which would push two working ones onto one place. */
#define HELPER_LIBRARIES                                                                           \
    "libmpi.,libmpi_,libmpich,libopen-pal,libopen-rte,libpmix,mca_,libucs.,libfabric,libpsm,"      \
    "libcuda.,libhsa-runtime,libze_,libjemalloc,liblttng-ust"

static pthread_once_t once = PTHREAD_ONCE_INIT;
static struct qp_cpuset first_mask;
static struct qp_cpuset *places;
static size_t place_count;
static const char *skipped;
static atomic_size_t offered; /* threads that came without a mask */
static atomic_size_t started; /* threads that were given a place, not counting the first */

WRAPPED(DECLARE_NEXT)

typedef void start_hook(bool in_new_thread);

struct start {
    void *(*routine)(void *);
    thrd_start_t c11_routine;
    void *arg;
    const struct qp_cpuset *place; /* may be NULL, like the hook */
    start_hook *hook;
};

static _Thread_local start_hook *own_hook __attribute__((tls_model("initial-exec")));

/* From now on each thread that the caller starts calls `hook` first, and the caller itself does
 * before it starts a program. NULL ends that. */
EXPORTED void quipu_pin_on_start(start_hook *hook);

void quipu_pin_on_start(start_hook *hook)
{
    own_hook = hook;
}

/* Linked with -z initfirst, because libgomp narrows the mask in its own constructor. */
__attribute__((constructor)) static void note_first_mask(void)
{
    if (qp_cpuset_count(&first_mask) == 0)
        qp_cpuset_get_affinity(0, &first_mask);
}

/* Gives the caller every place again, unless the program itself has bound it elsewhere. */
static bool leave_place(struct qp_cpuset *place)
{
    if (started == 0 || qp_cpuset_get_affinity(0, place) != 0)
        return false;
    for (size_t i = 0; i < place_count; i++)
        if (memcmp(place, &places[i], sizeof *place) == 0)
            return qp_cpuset_bind(&first_mask) == 0;
    return false;
}

static void start_afresh_in_child(void)
{
    struct qp_cpuset place;

    leave_place(&place);
    started = offered = 0;
}

/* Something between quipu and this program, taskset say, may have ruled out some places. */
static void read_places(void)
{
    const char *text = getenv(QP_PLACES_VARIABLE);
    size_t most = 0;

    /* Found once: dlsym waits for a dlopen, whose constructor may be waiting for this thread. */
    WRAPPED(KEEP_NEXT)
    note_first_mask();
    skipped = getenv(QP_SKIP_VARIABLE);
    for (const char *at = text; at && (at = strchr(at, '{')); at++)
        most++;
    places = most > 0 && most <= QP_CPUS_MAX ? calloc(most, sizeof *places) : NULL;
    while (places && (text = strchr(text, '{')) &&
           (text = qp_cpuset_parse(&places[place_count], text + 1))) {
        qp_cpuset_intersect(&places[place_count], &first_mask);
        place_count += qp_cpuset_count(&places[place_count]) > 0;
    }
    pthread_atfork(NULL, NULL, start_afresh_in_child);
}

/* As libgomp's do. Attributes without a mask report every CPU, or none. */
static bool has_own_mask(const pthread_attr_t *attr)
{
    struct qp_cpuset mask = {0};

    return attr && pthread_attr_getaffinity_np(attr, sizeof mask, (cpu_set_t *)&mask) == 0 &&
           qp_cpuset_count(&mask) % QP_CPUS_MAX != 0;
}

/* LLVM's and Intel's OpenMP read the mask late, and then bind the first thread themselves. */
static void place_first_thread(void)
{
    struct qp_cpuset mask;

    if (qp_cpuset_get_affinity(0, &mask) == 0 && memcmp(&mask, &first_mask, sizeof mask) == 0 &&
        !dlsym(RTLD_DEFAULT, "__kmpc_fork_call"))
        qp_cpuset_bind(&places[0]);
}

/* An item is a thread's number, or the start of the name of a library. */
static bool is_listed(const char *list, const char *word, bool whole)
{
    for (size_t length; list && *list; list += length + (list[length] != '\0'))
        if ((length = strcspn(list, ", ")) > 0 && strncmp(list, word, length) == 0 &&
            !(whole && word[length]))
            return true;
    return false;
}

/* Not dladdr, which waits for a dlopen. */
static int holds_helper(struct dl_phdr_info *library, size_t size, void *routine)
{
    const char *const name = library->dlpi_name ? basename(library->dlpi_name) : "";

    (void)size;
    for (size_t i = 0; i < library->dlpi_phnum; i++)
        if (library->dlpi_phdr[i].p_type == PT_LOAD &&
            *(uintptr_t *)routine - library->dlpi_addr - library->dlpi_phdr[i].p_vaddr <
                library->dlpi_phdr[i].p_memsz)
            return is_listed(HELPER_LIBRARIES, name, false) || is_listed(skipped, name, false);
    return 0;
}

static bool is_helper(const struct start *start)
{
    uintptr_t routine = start->routine ? (uintptr_t)start->routine : (uintptr_t)start->c11_routine;
    char number[24];

    snprintf(number, sizeof number, "%zu", (size_t)++offered);
    return is_listed(skipped, number, true) || dl_iterate_phdr(holds_helper, &routine);
}

/* Gives a thread that is about to start the next place, if it is to have one. NULL when memory is
 * short. */
static struct start *deal_place(struct start start, bool is_placed)
{
    struct start *kept = malloc(sizeof *kept);
    size_t number;

    if (!kept)
        return NULL;
    *kept = start;
    kept->hook = own_hook;
    if (!is_placed)
        return kept;
    kept->place = &first_mask;
    if (is_helper(kept))
        return kept;
    if ((number = ++started) == 1)
        place_first_thread();
    kept->place = &places[number % place_count];
    return kept;
}

static struct start take_place(struct start *kept)
{
    const struct start start = *kept;

    if (start.place)
        qp_cpuset_bind(start.place);
    if (start.hook)
        start.hook(true);
    free(kept);
    return start;
}

static void *start_in_place(void *kept)
{
    const struct start start = take_place(kept);

    return start.routine(start.arg);
}

static int start_c11_in_place(void *kept)
{
    const struct start start = take_place(kept);

    return start.c11_routine(start.arg);
}

/* NOLINTBEGIN(readability-inconsistent-declaration-parameter-name,bugprone-macro-parentheses) */
EXPORTED int pthread_create(pthread_t *thread, const pthread_attr_t *attr, void *(*routine)(void *),
                            void *arg)
{
    struct start *start;
    bool is_placed;
    int rc;

    pthread_once(&once, read_places);
    is_placed = place_count > 0 && !has_own_mask(attr);
    if (!is_placed && !own_hook)
        return next_pthread_create(thread, attr, routine, arg);
    if (!(start = deal_place((struct start){.routine = routine, .arg = arg}, is_placed)))
        return EAGAIN;
    if ((rc = next_pthread_create(thread, attr, start_in_place, start)) != 0)
        free(start);
    return rc;
}

/* The C library starts these without passing through the function above. */
EXPORTED int thrd_create(thrd_t *thread, thrd_start_t routine, void *arg)
{
    struct start *start;
    int rc;

    pthread_once(&once, read_places);
    if (place_count == 0 && !own_hook)
        return next_thrd_create(thread, routine, arg);
    if (!(start = deal_place((struct start){.c11_routine = routine, .arg = arg}, place_count > 0)))
        return thrd_nomem;
    if ((rc = next_thrd_create(thread, start_c11_in_place, start)) != thrd_success)
        free(start);
    return rc;
}

/* These start a program without running fork's handlers. It must not be left with one place. */
#define WITH_ALL_PLACES(type, function, parameters, arguments)                                     \
    EXPORTED type function parameters                                                              \
    {                                                                                              \
        struct qp_cpuset place;                                                                    \
        const bool left = leave_place(&place);                                                     \
        type result;                                                                               \
                                                                                                   \
        if (own_hook)                                                                              \
            own_hook(false);                                                                       \
        result = (next_##function ? next_##function : LOOK_UP(function))arguments;                 \
        if (left)                                                                                  \
            qp_cpuset_bind(&place);                                                                \
        return result;                                                                             \
    }
#define SPAWN_PARAMETERS                                                                           \
    (pid_t * pid, const char *file, const posix_spawn_file_actions_t *actions,                     \
     const posix_spawnattr_t *attr, char *const argv[], char *const envp[])

WITH_ALL_PLACES(int, execv, (const char *file, char *const argv[]), (file, argv))
WITH_ALL_PLACES(int, execvp, (const char *file, char *const argv[]), (file, argv))
WITH_ALL_PLACES(int, execve, (const char *file, char *const argv[], char *const envp[]),
                (file, argv, envp))
WITH_ALL_PLACES(int, execvpe, (const char *file, char *const argv[], char *const envp[]),
                (file, argv, envp))
WITH_ALL_PLACES(int, fexecve, (int fd, char *const argv[], char *const envp[]), (fd, argv, envp))
WITH_ALL_PLACES(int, posix_spawn, SPAWN_PARAMETERS, (pid, file, actions, attr, argv, envp))
WITH_ALL_PLACES(int, posix_spawnp, SPAWN_PARAMETERS, (pid, file, actions, attr, argv, envp))
WITH_ALL_PLACES(int, system, (const char *command), (command))
WITH_ALL_PLACES(FILE *, popen, (const char *command, const char *mode), (command, mode))

/* The C library's own do not pass through the functions above. */
#define FROM_LIST(function, call)                                                                  \
    EXPORTED int function(const char *file, const char *first, ...)                                \
    {                                                                                              \
        size_t count = 1;                                                                          \
        va_list rest;                                                                              \
        int rc;                                                                                    \
                                                                                                   \
        va_start(rest, first);                                                                     \
        for (const char *word = first; word; word = va_arg(rest, const char *))                    \
            count++;                                                                               \
        va_end(rest);                                                                              \
        char *argv[count];                                                                         \
                                                                                                   \
        va_start(rest, first);                                                                     \
        for (size_t i = 0; i < count; i++)                                                         \
            argv[i] = i ? va_arg(rest, char *) : (char *)first;                                    \
        rc = call;                                                                                 \
        va_end(rest);                                                                              \
        return rc;                                                                                 \
    }

FROM_LIST(execl, execv(file, argv))
FROM_LIST(execlp, execvp(file, argv))
FROM_LIST(execle, execve(file, argv, va_arg(rest, char *const *)))
/* NOLINTEND(readability-inconsistent-declaration-parameter-name,bugprone-macro-parentheses) */
