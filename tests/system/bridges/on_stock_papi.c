/* A PAPI program that knows nothing of quipu. Prints what it counts, as KEY=VALUE. */
#include "tests/unit/workloads.h"

#include <papi.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#define THREADS 4

static pthread_barrier_t started;

static void must(int rc)
{
    if (rc != PAPI_OK) {
        fprintf(stderr, "%s\n", PAPI_strerror(rc));
        exit(EXIT_FAILURE);
    }
}

static int make_set(void)
{
    int set = PAPI_NULL;

    must(PAPI_create_eventset(&set));
    must(PAPI_add_named_event(set, "sde:::quipu::page-faults"));
    must(PAPI_add_named_event(set, "sde:::quipu::context-switches"));
    return set;
}

/* The first round leaves each thread with a different total, and warms PAPI's own code. */
static void *count(void *arg)
{
    const size_t wanted = 1000 * (1 + *(const size_t *)arg);
    const int set = make_set();
    long long values[2];
    uint64_t before = 0;

    for (int round = 0; round < 2; round++) {
        struct pages pages = pages_map(wanted);

        before = switches_of(RUSAGE_THREAD);
        must(PAPI_start(set));
        pthread_barrier_wait(&started);
        pages_touch(&pages, wanted);
        sleep_often(20);
        must(PAPI_stop(set, values));
        pages_unmap(&pages);
    }
    printf("all_switches%zu=%lld\n", wanted, (long long)(switches_of(RUSAGE_THREAD) - before));
    printf("faults%zu=%lld\nswitches%zu=%lld\n", wanted, values[0], wanted, values[1]);
    return NULL;
}

static void count_in_a_child(void)
{
    const int set = make_set();
    long long values[2];
    pid_t child;

    must(PAPI_start(set));
    must(PAPI_stop(set, values));
    fflush(stdout);
    child = fork();
    if (child == 0) {
        struct pages pages = pages_map(500);

        must(PAPI_start(set));
        pages_touch(&pages, pages.count);
        must(PAPI_stop(set, values));
        printf("child=%lld\n", values[0]);
        fflush(stdout);
        _exit(0);
    }
    waitpid(child, NULL, 0);
}

static void try_name(const char *key, const char *name)
{
    int set = PAPI_NULL;

    must(PAPI_create_eventset(&set));
    printf("%s=%s\n", key, PAPI_add_named_event(set, name) == PAPI_OK ? "added" : "refused");
}

static unsigned long thread_id(void)
{
    return (unsigned long)pthread_self();
}

int main(void)
{
    pthread_t threads[THREADS];
    size_t numbers[THREADS];

    if (PAPI_library_init(PAPI_VER_CURRENT) != PAPI_VER_CURRENT)
        return EXIT_FAILURE;
    must(PAPI_thread_init(thread_id));
    count_in_a_child();
    try_name("mistyped", "sde:::quipu::page-faultsx");
    try_name("unlisted", "sde:::quipu::faults:u");
    try_name("loop", "sde:::quipu::papi:::perf::TASK-CLOCK");
    pthread_barrier_init(&started, NULL, THREADS);
    for (size_t i = 0; i < THREADS; i++) {
        numbers[i] = i;
        pthread_create(&threads[i], NULL, count, &numbers[i]);
    }
    for (size_t i = 0; i < THREADS; i++)
        pthread_join(threads[i], NULL);
    return 0;
}
