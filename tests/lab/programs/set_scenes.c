/* Sets that meet rivals, in an x86 guest. Each scene prints lines as measure.c does. */
#include "measure.h"
#include "x86_loop.h"

#include <pthread.h>
#include <sched.h>
#include <setjmp.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/timex.h>
#include <time.h>

static struct quipu_value values[LAB_EVENTS_MAX];

static struct quipu_set *twin_of(const struct quipu_set *set, struct quipu_set_options options)
{
    char events[LAB_EVENTS_MAX * 32] = "";
    struct quipu_set *twin;

    for (size_t i = 0; i < quipu_set_size(set); i++)
        snprintf(events + strlen(events), sizeof events - strlen(events), "%s,",
                 quipu_set_describe(set, i)->name);
    options.size = sizeof options;
    if (quipu_set_create(lab_context, events, &options, &twin, NULL) != 0)
        abort();
    return twin;
}

static void count(struct quipu_set *set, unsigned long instructions)
{
    lab_start(set);
    run_instructions(instructions);
    quipu_set_stop(set, values, NULL);
}

/* Two sets that do not fit together take the counters from each other as they start. */
static void alternate(struct quipu_set *set, unsigned long instructions)
{
    struct quipu_set *twin = twin_of(set, (struct quipu_set_options){0});

    for (int round = 0; round < 6; round++) {
        count(round / 2 == 1 ? twin : set, instructions);
        lab_print(set, values);
        run_instructions(instructions);
    }
}

/* The second is still waiting for its first turn when the first stops. */
static void overlap(struct quipu_set *set, unsigned long instructions)
{
    struct quipu_set *twin = twin_of(set, (struct quipu_set_options){0});

    lab_start(set);
    lab_start(twin);
    quipu_set_stop(set, NULL, NULL);
    usleep(1);
    quipu_set_reset(twin);
    run_instructions(instructions);
    quipu_set_stop(twin, values, NULL);
    lab_print(twin, values);
}

static void *start_there(void *set)
{
    lab_start(set);
    return NULL;
}

/* Another thread wants the counters of this one, which has stopped its own set. */
static void attach(struct quipu_set *set, unsigned long instructions)
{
    struct quipu_set *twin =
        twin_of(set, (struct quipu_set_options){
                         .flags = QUIPU_SET_NO_ROTATION,
                         .target = {.kind = QUIPU_TARGET_THREAD, .id = (int32_t)gettid()}});
    pthread_t thread;

    count(set, 1000);
    if (pthread_create(&thread, NULL, start_there, twin) || pthread_join(thread, NULL))
        abort();
    run_instructions(instructions);
    quipu_set_stop(twin, values, NULL);
    lab_print(twin, values);
}

/* A pinned set beside a flexible one, read a thousand times; a rival may come and go meanwhile. */
static void pinned(struct quipu_set *set, unsigned long instructions)
{
    struct quipu_set *twin = twin_of(set, (struct quipu_set_options){.flags = QUIPU_SET_PINNED});
    uint64_t failures = 0;

    lab_start(set);
    lab_start(twin);
    for (int i = 0; i < 1000; i++) {
        run_instructions(instructions / 1000);
        quipu_set_read(twin, values);
        failures += (values[0].quality & QUIPU_UNAVAILABLE) != 0;
    }
    lab_print(twin, values);
    lab_print_number("coverage", values[0].coverage);
    lab_print_number("failures", failures);
}

/* Both have taken turns, though not since the second's last lap. */
static void lap_and_stop(struct quipu_set *set, unsigned long instructions)
{
    struct quipu_set *twin = twin_of(set, (struct quipu_set_options){0});

    lab_start(set);
    lab_start(twin);
    do {
        quipu_set_reset(twin);
        run_instructions(1000);
        quipu_set_lap(twin, values);
    } while (values[0].quality);
    quipu_set_stop(twin, NULL, NULL);
    usleep(1);
    quipu_set_reset(set);
    run_instructions(instructions);
    quipu_set_stop(set, values, NULL);
    lab_print(set, values);
}

/* The program stops every perf event that it can, and then closes every descriptor. */
static void disturb(struct quipu_set *set, unsigned long instructions)
{
    lab_start(set);
    prctl(PR_TASK_PERF_EVENTS_DISABLE, 0, 0, 0, 0);
    run_instructions(instructions);
    quipu_set_lap(set, values);
    lab_print(set, values);
    closefrom(STDERR_FILENO + 1);
    usleep(1000);
    quipu_set_lap(set, values);
    lab_print(set, values);
    run_instructions(instructions);
    quipu_set_stop(set, values, NULL);
    lab_print(set, values);
}

static sigjmp_buf budget_spent;

static void jump_out(const struct quipu_overflow *overflow, void *arg)
{
    (void)overflow, (void)arg;
    siglongjmp(budget_spent, 1);
}

static void jump(struct quipu_set *set, unsigned long restores_mask)
{
    if (quipu_set_on_overflow(set, 0, 1000000, jump_out, NULL, NULL) != 0)
        abort();
    lab_start(set);
    if (sigsetjmp(budget_spent, (int)restores_mask) == 0)
        run_in_steps(2000000, 10000);
    run_instructions(100000);
    quipu_set_stop(set, values, NULL);
    lab_print(set, values);
}

static void ignore(const struct quipu_overflow *overflow, void *arg)
{
    (void)overflow, (void)arg;
}

/* The signal is blocked most of the time, but never for a whole period. */
static void block_briefly(struct quipu_set *set, unsigned long period)
{
    sigset_t all;

    sigfillset(&all);
    if (quipu_set_on_overflow(set, 0, period, ignore, NULL, NULL) != 0)
        abort();
    lab_start(set);
    for (int round = 0; round < 400; round++) {
        sigprocmask(SIG_BLOCK, &all, NULL);
        run_in_steps(period / 10 * 9, period / 10);
        sigprocmask(SIG_UNBLOCK, &all, NULL);
    }
    quipu_set_stop(set, values, NULL);
    lab_print(set, values);
}

/* The timer of its second event is refused. The next set's handler must not meet this one. */
static void fail_to_start(struct quipu_set *set, unsigned long period)
{
    struct quipu_set *twin = twin_of(set, (struct quipu_set_options){0});
    struct rlimit queue;

    quipu_set_on_overflow(twin, 0, period, ignore, NULL, NULL);
    quipu_set_on_overflow(twin, 1, period, ignore, NULL, NULL);
    getrlimit(RLIMIT_SIGPENDING, &queue);
    setrlimit(RLIMIT_SIGPENDING, &(struct rlimit){0, queue.rlim_max});
    lab_print_number("refused", quipu_set_start(twin, NULL) != 0);
    setrlimit(RLIMIT_SIGPENDING, &queue);
    quipu_set_destroy(twin);
    quipu_set_on_overflow(set, 0, period, ignore, NULL, NULL);
    lab_start(set);
    run_in_steps(10 * period, period / 10);
    quipu_set_stop(set, values, NULL);
    lab_print(set, values);
}

/* As root: the clock is slowed by a hundredth, as chrony may do. */
static void slew(struct quipu_set *set, unsigned long snapshots)
{
    struct timex slower = {.modes = ADJ_TICK, .tick = 9900},
                 usual = {.modes = ADJ_TICK, .tick = 10000};
    uint64_t snapshot[2 * LAB_EVENTS_MAX], last = 0, backwards = 0;

    if (adjtimex(&slower) < 0)
        abort();
    usleep(1100000);
    lab_start(set);
    while (snapshots-- > 0) {
        quipu_set_snapshot(set, snapshot);
        backwards += snapshot[0] < last;
        last = snapshot[0];
    }
    adjtimex(&usual);
    lab_print_number("backwards", backwards);
}

/* Half of the work on CPU 0 and half on CPU 1, in ten visits to each, with reads between. */
static void moved(struct quipu_set *set, unsigned long instructions)
{
    lab_start(set);
    for (int visit = 0; visit < 20; visit++) {
        cpu_set_t cpus;

        CPU_ZERO(&cpus);
        CPU_SET(visit % 2, &cpus);
        if (sched_setaffinity(0, sizeof cpus, &cpus) != 0)
            abort();
        for (int i = 0; i < 10; i++) {
            run_instructions(instructions / 200);
            quipu_set_read(set, values);
        }
    }
    lab_print(set, values);
}

/* The kernel's clock judges the one that snapshots carry forward, also across sleeps. */
static void keep_time(struct quipu_set *set, unsigned long rounds)
{
    uint64_t snapshot[2 * LAB_EVENTS_MAX], last = 0, worst = 0, backwards = 0;

    lab_start(set);
    for (unsigned long round = 0; round < rounds; round++) {
        struct timespec time;
        uint64_t now;

        run_instructions(2 + round % 97 * 1000);
        if (round % 50 == 0)
            usleep(300);
        quipu_set_snapshot(set, snapshot);
        quipu_set_snapshot(set, snapshot);
        clock_gettime(CLOCK_MONOTONIC, &time);
        now = (uint64_t)time.tv_sec * 1000000000 + (uint64_t)time.tv_nsec;
        backwards += snapshot[0] < last;
        last = snapshot[0];
        worst += (now > last ? now - last : last - now) > 1000;
    }
    lab_print_number("backwards", backwards);
    lab_print_number("off-by-a-microsecond", worst);
}

int main(int argc, char **argv)
{
    static const struct lab_scenario own[] = {{"alternate", alternate},
                                              {"overlap", overlap},
                                              {"attach", attach},
                                              {"pinned", pinned},
                                              {"time", keep_time},
                                              {"moved", moved},
                                              {"lap-and-stop", lap_and_stop},
                                              {"disturb", disturb},
                                              {"jump", jump},
                                              {"block", block_briefly},
                                              {"fail", fail_to_start},
                                              {"slew", slew},
                                              {0}};

    if (argc == 2) {
        run_instructions(strtoul(argv[1], NULL, 10));
        return 0;
    }
    return lab_main((struct quipu_config){.size = sizeof(struct quipu_config)}, own, argv + 1);
}
