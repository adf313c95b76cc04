/* Scenarios for the MSR driver, which needs root. The thread starts on CPU 0, of two. */
#include "measure.h"

#include <sched.h>
#include <signal.h>
#include <stdlib.h>

static void move_to(size_t cpu)
{
    cpu_set_t one;

    CPU_ZERO(&one);
    CPU_SET(cpu, &one);
    if (sched_setaffinity(0, sizeof one, &one) != 0)
        abort();
}

/* Runs the loop on CPU 1, and reads on `last_cpu`. */
static void stray(struct quipu_set *set, unsigned long last_cpu)
{
    struct quipu_value values[LAB_EVENTS_MAX];

    lab_start(set);
    move_to(1);
    lab_loop(500000);
    move_to(last_cpu);
    quipu_set_read(set, values);
    lab_print(set, values);
    quipu_set_stop(set, values, NULL);
    lab_print(set, values);
    lab_print_number("restarts", quipu_set_start(set, NULL) == 0);
}

/* A move that is over before the start does no harm. */
static void strayed(struct quipu_set *set, unsigned long trips)
{
    lab_start(set);
    move_to(1);
    move_to(0);
    quipu_set_stop(set, NULL, NULL);
    lab_difference(set, trips);
}

static void turns(struct quipu_set *set, unsigned long instructions_a_turn)
{
    struct quipu_value values[LAB_EVENTS_MAX];

    lab_start(set);
    for (int turn = 0; turn < 12; turn++) {
        lab_loop(instructions_a_turn / 2);
        quipu_set_poll(set);
    }
    quipu_set_stop(set, values, NULL);
    lab_print(set, values);
}

static void killed(struct quipu_set *set, unsigned long unused)
{
    (void)unused;
    lab_start(set);
    raise(SIGKILL);
}

int main(int argc, char **argv)
{
    static const struct lab_scenario own[] = {
        {"stray", stray}, {"strayed", strayed}, {"turns", turns}, {"killed", killed}, {0}};

    (void)argc;
    return lab_main((struct quipu_config){.size = sizeof(struct quipu_config)}, own, argv + 1);
}
