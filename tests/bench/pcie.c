/* pcie SMALL_SYSFS LARGE_SYSFS: how a PCIe sample, and setting it up, grow from 2 sockets to 16.
 * The kernel is a model, so only the ratios mean anything. */
#include "tests/bench/bench.h"

#include <quipu.h>

#include <stdio.h>
#include <stdlib.h>

#define EVENTS "pcie-read-bytes,pcie-write-bytes,pcie-cpu-accesses"
#define SOCKET_RATIO 8
#define SLACK 1.25
#define VALUES_MAX 64

struct machine {
    struct quipu *context;
    struct quipu_set *set;
    size_t repeats; /* to make up 16 sockets: load would stretch a longer turn more often */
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
    struct machine *machine = arg;
    struct quipu_error err;

    for (count *= machine->repeats; count > 0; count--) {
        quipu_set_destroy(machine->set);
        check(quipu_set_create(machine->context, EVENTS, &options, &machine->set, &err), &err);
        check(quipu_set_start(machine->set, &err), &err);
    }
}

static void sample(void *arg, size_t count)
{
    const struct machine *machine = arg;
    struct quipu_value values[VALUES_MAX];

    for (count *= machine->repeats; count > 0; count--)
        if (quipu_set_lap(machine->set, values) != 0 || values->quality & QUIPU_UNAVAILABLE)
            abort();
}

static struct machine open_machine(const char *sysfs_root, size_t repeats)
{
    struct machine machine = {.repeats = repeats};
    struct quipu_error err;

    setenv("QUIPU_SYSFS_ROOT", sysfs_root, 1);
    check(quipu_open(NULL, &machine.context, &err), &err);
    set_up(&machine, 1);
    return machine;
}

int main(int argc, char **argv)
{
    if (argc != 3)
        return EXIT_FAILURE;
    struct machine small = open_machine(argv[1], SOCKET_RATIO);
    struct machine large = open_machine(argv[2], 1);

    bench_report_ratio("PCIe sample, a socket of 16",
                       bench_compare((struct bench_side){sample, &large},
                                     (struct bench_side){sample, &small}, 2, 101),
                       SLACK, "a socket of 2");
    bench_report_ratio("PCIe set-up, a socket of 16",
                       bench_compare((struct bench_side){set_up, &large},
                                     (struct bench_side){set_up, &small}, 1, 11),
                       SLACK, "a socket of 2");
    quipu_close(small.context);
    quipu_close(large.context);
    return bench_status();
}
