/* threads STEP...: takes each step in turn, and prints the masks that it finds.
 *
 *   main      the first thread's mask
 *   thread    a new thread's
 *   c11       a new thread's, from thrd_create
 *   bind      a new thread's, after quipu_bind("compact", its number), in a build with BIND
 *   bind-main the first thread's, after the same
 *   team      each OpenMP thread's, in a build with OpenMP
 *   fork      a forked child's
 *   exec      that of this program, once it has replaced itself
 *   execle    the same, through that function
 *   spawn     that of this program, started again with posix_spawn */
#ifndef _GNU_SOURCE
#define _GNU_SOURCE
#endif
#include <pthread.h>
#include <sched.h>
#include <spawn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <threads.h>
#include <unistd.h>

#ifdef BIND
#include <quipu/topology.h>
#endif

static void *print_mask(void *unused)
{
    const char *separator = "";
    cpu_set_t mask;

    if (sched_getaffinity(0, sizeof mask, &mask) != 0)
        abort();
    for (size_t cpu = 0; cpu < CPU_SETSIZE; cpu++)
        if (CPU_ISSET(cpu, &mask)) {
            printf("%s%zu", separator, cpu);
            separator = "+";
        }
    putchar(' ');
    fflush(stdout);
    return unused;
}

static void *bind_and_print(void *unused)
{
#ifdef BIND
    static int32_t number;
    struct quipu_error err;

    if (quipu_bind("core:9999", 0, &err) != QUIPU_EINVAL || quipu_bind("compact", number++, &err))
        abort();
#endif
    return print_mask(unused);
}

static void in_new_thread(void *(*routine)(void *))
{
    pthread_t thread;

    if (pthread_create(&thread, NULL, routine, NULL) != 0 || pthread_join(thread, NULL) != 0)
        abort();
}

static int print_c11_mask(void *unused)
{
    return print_mask(unused) ? 0 : 7;
}

static void in_c11_thread(void)
{
    thrd_t thread;
    int result = 0;

    if (thrd_create(&thread, print_c11_mask, NULL) != thrd_success ||
        thrd_join(thread, &result) != thrd_success || result != 7)
        abort();
}

static void in_team(void)
{
#ifdef _OPENMP
    int omp_get_num_threads(void);

#pragma omp parallel
#pragma omp for ordered schedule(static, 1)
    for (int i = 0; i < omp_get_num_threads(); i++) {
#pragma omp ordered
        print_mask(NULL);
    }
#endif
}

int main(int argc, char **argv)
{
    char *const again[] = {argv[0], "main", NULL};
    pid_t child;

    for (int i = 1; i < argc; i++) {
        if (strcmp(argv[i], "main") == 0)
            print_mask(NULL);
        else if (strcmp(argv[i], "bind-main") == 0)
            bind_and_print(NULL);
        else if (strcmp(argv[i], "thread") == 0)
            in_new_thread(print_mask);
        else if (strcmp(argv[i], "c11") == 0)
            in_c11_thread();
        else if (strcmp(argv[i], "exec") == 0)
            execvpe(argv[0], again, environ);
        else if (strcmp(argv[i], "execle") == 0)
            execle(argv[0], argv[0], "main", "thread", (char *)NULL, environ);
        else if (strcmp(argv[i], "bind") == 0)
            in_new_thread(bind_and_print);
        else if (strcmp(argv[i], "team") == 0)
            in_team();
        else if (strcmp(argv[i], "spawn") == 0)
            posix_spawn(&child, argv[0], NULL, NULL, again, environ);
        else if (fork() == 0)
            _exit(print_mask(NULL) != NULL);
        wait(NULL);
    }
    return 0;
}
