/* quipu pcie: its options, and the loop that samples. */
#include "framework/cli/pcie.h"
#include "framework/util/files.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

#define DEFAULT_INTERVAL_NS (1000 * QP_NS_PER_MS)

/* An interval that a signal cuts short is dropped; a command's last one is part of its run. */
static void sample_until_done(struct qp_pcie_run *run)
{
    struct qp_measurement *const measurement = &run->measurement;
    enum qp_wake wake;

    do {
        wake = qp_measurement_next(measurement);
        if (wake == QP_WAKE_SIGNAL && !measurement->command)
            return;
        qp_pcie_make_rows(run);
        run->print(run);
    } while (fflush(run->out) == 0 && wake == QP_WAKE_TICK);

    /* The reports are over, but the command has its work to finish. */
    measurement->ticker.next_tick = UINT64_MAX;
    if (measurement->command && (wake == QP_WAKE_TICK || wake == QP_WAKE_LAST_TICK))
        qp_measurement_next(measurement);
}

/* The file is opened only now, so that a machine that cannot count leaves it as it was. */
static int report(struct qp_pcie_run *run)
{
    struct quipu_error err;
    int status;

    run->out = run->file ? qp_open_output(run->file, "the output", &err) : stdout;
    if (!run->out)
        return qp_say_error(&err);
    if (run->introduce)
        run->introduce(run);
    if ((status = qp_measurement_start(&run->measurement)) == 0)
        sample_until_done(run);
    qp_table_end(&run->stream.table);
    if (run->file && (ferror(run->out) | fclose(run->out))) {
        qp_say("cannot write %s: %s", run->file, strerror(errno));
        return QP_EXIT_FAILED;
    }
    return status;
}

int qp_pcie_measure(struct qp_pcie_run *run)
{
    struct qp_measurement *const measurement = &run->measurement;
    int status = qp_measurement_open(measurement);

    status = status ? status : qp_measurement_hold(measurement, NULL, NULL);
    /* It halves the system calls of a sample. The command has its environment already. */
    setenv("QUIPU_PERF_EVENT_DESCRIPTORS", "trusted", 0);
    status = status ? status : qp_pcie_count(run);
    status = status ? status : report(run);
    free(run->subjects.items);
    free(run->subject_of.items);
    qp_pool_free(&run->pool);
    return qp_measurement_close(measurement, status);
}

static void choose_view(struct qp_pcie_run *run, enum qp_pcie_view view)
{
    if (run->view != QP_PCIE_SOCKETS && run->view != view)
        qp_usage_error("ports have no hits and misses: give --devices or --detail");
    run->view = view;
}

static int run_verb(int argc, char **argv)
{
    enum { OPTION_DEVICES = QP_OPTION_OWN, OPTION_DETAIL };
    static const struct option options[] = {QP_HELP_OPTION,
                                            QP_FORMAT_OPTION,
                                            QP_SET_OPTION,
                                            {"devices", no_argument, NULL, OPTION_DEVICES},
                                            {"detail", no_argument, NULL, OPTION_DETAIL},
                                            QP_INTERVAL_OPTIONS,
                                            {"output", required_argument, NULL, 'o'},
                                            {0}};
    struct qp_pcie_run run = {.print = qp_pcie_print};
    struct qp_measurement *const measurement = &run.measurement;
    int option;

    while ((option = qp_next_option(argc, argv, "+I:n:o:", options, &measurement->common)) != -1)
        if (option == 'o')
            run.file = optarg;
        else if (!qp_measurement_take_option(measurement, option))
            choose_view(&run, option == OPTION_DEVICES ? QP_PCIE_DEVICES : QP_PCIE_DETAIL);
    if (optind < argc && strcmp(argv[optind - 1], "--") != 0)
        qp_usage_error("'%s' is not an option: an interval takes -I, and a command --",
                       argv[optind]);
    measurement->command = optind < argc ? argv + optind : NULL;
    if (measurement->ticker.interval_ns == 0 && (!measurement->command || measurement->limit))
        measurement->ticker.interval_ns = DEFAULT_INTERVAL_NS;
    return qp_pcie_measure(&run);
}

const struct qp_verb qp_verb_pcie = {
    .name = "pcie",
    .summary = "PCIe traffic of an Intel Xeon, by socket or by device",
    .help = "Usage: quipu pcie [OPTIONS] [-- COMMAND...]\n"
            "Shows the bytes a second that devices read from memory and write to it. With a\n"
            "command, shows the node's totals over its run, and exits as it does.\n\n"
            "  --devices            by root port: 'in' is started by the device, 'out' by a CPU\n"
            "  --detail             each kind of request, with its L3 misses and hits\n"
            "  -I, --interval MS    milliseconds between samples; 1000 unless given\n"
            "  -n, --count N        stop after N samples\n"
            "  -o, --output FILE    write there, and leave standard output to the command\n"
            "  --format text|csv|json\n"
            "  --set uncore_pcie.map=SOCKET:STACK=DOMAIN:BUS,...\n"
            "                       the stacks' root buses, where the kernel does not give them\n\n"
            "Example:\n"
            "  quipu pcie --devices -- ./train\n",
    .run = run_verb,
    .alias = "pcm-pcie",
    .run_as_alias = qp_pcie_run_as_pcm,
};
