#include "components/ia64_generic/system_wide.h"

#include <errno.h>
#include <sched.h>
#include <signal.h>
#include <sys/syscall.h>
#include <unistd.h>

#define CPUS_MAX 4096 /* the most that an IA-64 kernel can be built for */

struct cpus {
    cpu_set_t sets[CPUS_MAX / CPU_SETSIZE];
};

static int move_to(int32_t cpu)
{
    struct cpus only;

    CPU_ZERO_S(sizeof only, only.sets);
    CPU_SET_S((size_t)cpu, sizeof only, only.sets);
    return sched_setaffinity(0, sizeof only, only.sets) == 0 ? 0 : errno;
}

static void await(sem_t *semaphore)
{
    while (sem_wait(semaphore) != 0)
        continue;
}

static int order(struct qp_ia64_keeper *keeper, enum qp_perfmon_command command)
{
    keeper->command = command;
    keeper->os_error = command == QP_PERFMON_LOAD_CONTEXT
                           ? qp_ia64_context_load(keeper->context, (pid_t)syscall(SYS_gettid))
                           : qp_ia64_context_command(keeper->context, command);
    return keeper->os_error == 0;
}

static void *keep(void *arg)
{
    struct qp_ia64_keeper *keeper = arg;
    int loaded, counting;

    keeper->os_error = move_to(keeper->cpu);
    loaded = keeper->os_error == 0 && order(keeper, QP_PERFMON_LOAD_CONTEXT);
    counting = loaded && order(keeper, QP_PERFMON_START);
    sem_post(&keeper->started);
    await(&keeper->dismissed);
    if (counting && order(keeper, QP_PERFMON_STOP))
        order(keeper, QP_PERFMON_UNLOAD_CONTEXT);
    else if (loaded)
        qp_ia64_context_command(keeper->context, QP_PERFMON_UNLOAD_CONTEXT);
    return NULL;
}

static int spawn(struct qp_ia64_keeper *keeper)
{
    sigset_t all, saved;
    int os_error;

    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &saved);
    os_error = pthread_create(&keeper->thread, NULL, keep, keeper);
    pthread_sigmask(SIG_SETMASK, &saved, NULL);
    return os_error;
}

int qp_ia64_keeper_start(struct qp_ia64_keeper *keeper, struct quipu_error *err)
{
    int os_error;

    keeper->command = 0;
    sem_init(&keeper->started, 0, 0);
    sem_init(&keeper->dismissed, 0, 0);
    os_error = spawn(keeper);
    if (os_error != 0) {
        quipu_fail(err, QUIPU_ESYSTEM, NULL, "no thread could be started to count the CPU",
                   "raise the limit on processes");
        err->os_error = os_error;
        return QUIPU_ESYSTEM;
    }
    await(&keeper->started);
    return keeper->os_error == 0 ? 0 : qp_ia64_keeper_stop(keeper, err);
}

int qp_ia64_keeper_stop(struct qp_ia64_keeper *keeper, struct quipu_error *err)
{
    sem_post(&keeper->dismissed);
    pthread_join(keeper->thread, NULL);
    sem_destroy(&keeper->started);
    sem_destroy(&keeper->dismissed);
    if (keeper->command == 0)
        return quipu_fail(err, QUIPU_EUNAVAILABLE, NULL,
                          "this process may not run on the CPU that it is to count",
                          "choose a CPU that is online and in its cpuset");
    return qp_ia64_explain(keeper->command, keeper->os_error, err);
}

int qp_ia64_keeper_read(const struct qp_ia64_keeper *keeper, const uint8_t *numbers,
                        uint64_t *values, uint32_t count)
{
    const int saved = errno;
    struct cpus allowed;
    int os_error = sched_getaffinity(0, sizeof allowed, allowed.sets) == 0 ? 0 : errno;

    if (os_error == 0)
        os_error = move_to(keeper->cpu);
    if (os_error == 0) {
        os_error = qp_ia64_context_transfer(keeper->context, QP_PERFMON_READ_PMDS, numbers, values,
                                            count, NULL);
        sched_setaffinity(0, sizeof allowed, allowed.sets);
    }
    errno = saved;
    return os_error;
}
