/* pcie LARGE_SYSFS SMALL_SYSFS...: a PCIe sample, and setting it up, on one machine of 16 sockets
 * against machines of 2. The target is against eight of them: both sides then touch as much memory,
 * so only a cost that grows faster than the sockets shows. The plain ratio, against one, also has
 * the effect of this host's caches. The kernel is a model, so only the ratios mean anything. */
#include "tests/bench/bench.h"

#include <quipu.h>

#include <stdio.h>
#include <stdlib.h>

#define EVENTS "pcie-read-bytes,pcie-write-bytes,pcie-cpu-accesses"
#define SMALL_MACHINES 8
#define SLACK 1.25
#define VALUES_MAX 64

struct machine {
    struct quipu *context;
    struct quipu_set *set;
    struct machine *next;
};

static void check(int rc, const struct quipu_error *err)
{
    char text[QUIPU_MESSAGE_MAX];

    if (rc != 0) {
        fprintf(stderr, "%s\n", quipu_error_text(err, text, sizeof text));
        exit(EXIT_FAILURE);
    }
}

static void set_up(void *arg, size_t count)
{
    const struct quipu_set_options options = {.size = sizeof options,
                                              .flags = QUIPU_SET_STRICT | QUIPU_SET_BY_INSTANCE};
    struct quipu_error err;

    while (count--)
        for (struct machine *machine = arg; machine; machine = machine->next) {
            quipu_set_destroy(machine->set);
            check(quipu_set_create(machine->context, EVENTS, &options, &machine->set, &err), &err);
            check(quipu_set_start(machine->set, &err), &err);
        }
}

static void sample(void *arg, size_t count)
{
    struct quipu_value values[VALUES_MAX];

    while (count--)
        for (const struct machine *machine = arg; machine; machine = machine->next)
            if (quipu_set_lap(machine->set, values) != 0 || values->quality & QUIPU_UNAVAILABLE)
                abort();
}

/* So that both sides run for about as long, and load interrupts them alike. */
static void repeat(void *side, size_t count)
{
    const struct bench_side *once = side;

    once->body(once->arg, SMALL_MACHINES * count);
}

static void compare(const char *measure, bench_body *body, struct machine *machines, size_t rounds)
{
    const struct bench_side large = {body, machines};
    const struct bench_side all_small = {body, machines + 1};
    struct bench_side one_small = {body, machines + SMALL_MACHINES};
    const struct bench_result plain =
        bench_compare(large, (struct bench_side){repeat, &one_small}, 1, rounds);

    bench_report_ratio(measure, bench_compare(large, all_small, 1, rounds), SLACK, "8 x 2 sockets");
    printf(
        "  against one machine of 2: %.2f x, where %d x is in proportion (%.0f ns against %.0f)\n",
        plain.ratio * SMALL_MACHINES, SMALL_MACHINES, plain.subject_ns,
        plain.floor_ns / SMALL_MACHINES);
}

int main(int argc, char **argv)
{
    struct machine machines[1 + SMALL_MACHINES] = {0};
    struct quipu_error err;

    if (argc != 2 + SMALL_MACHINES)
        return EXIT_FAILURE;
    for (size_t i = 0; i <= SMALL_MACHINES; i++) {
        setenv("QUIPU_SYSFS_ROOT", argv[1 + i], 1);
        check(quipu_open(NULL, &machines[i].context, &err), &err);
        machines[i].next = i > 0 && i < SMALL_MACHINES ? &machines[i + 1] : NULL;
    }
    compare("PCIe set-up, 16 sockets", set_up, machines, 11);
    compare("PCIe sample, 16 sockets", sample, machines, 101);
    for (size_t i = 0; i <= SMALL_MACHINES; i++)
        quipu_close(machines[i].context);
    return bench_status();
}
