/* quipu pcie: its options, and the loop that samples. */
#include "framework/cli/pcie.h"
#include "framework/cli/ticker.h"
#include "framework/util/files.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

#define NS_PER_MS UINT64_C(1000000)
#define DEFAULT_INTERVAL_MS 1000
#define INTERVAL_MS_MAX 86400000

/* An interval that a signal cuts short is dropped; a command's last one is part of its run. */
static void sample_until_done(struct qp_pcie_run *run, struct qp_pcie_grid *grid,
                              struct qp_ticker *ticker)
{
    enum qp_wake wake = QP_WAKE_TICK;

    qp_ticker_start(ticker, qp_monotonic_ns());
    while (wake == QP_WAKE_TICK && (run->count == 0 || run->samples < run->count)) {
        wake = qp_ticker_wait(ticker);
        if (wake == QP_WAKE_SIGNAL && !run->command)
            return;
        qp_pcie_grid_sample(grid);
        run->print(run, grid);
        run->samples++;
        if (fflush(run->out) != 0)
            break;
    }

    /* The reports are over, but the command has its work to finish. */
    ticker->interval_ns = 0;
    qp_ticker_start(ticker, 0);
    if (run->command && wake == QP_WAKE_TICK)
        qp_ticker_wait(ticker);
}

static int refuse_file(const char *file)
{
    qp_say("cannot write %s: %s", file, strerror(errno));
    return QP_EXIT_FAILED;
}

/* The file is opened only now, so that a machine that cannot count leaves it as it was. */
static int report(struct qp_pcie_run *run, struct qp_pcie_grid *grid, struct qp_ticker *ticker)
{
    struct quipu_error err;
    int status = 0;

    run->out = run->file ? qp_open_output(run->file, "the output", &err) : stdout;
    if (!run->out) {
        status = qp_say_error(&err);
        if (ticker->child)
            qp_child_cancel(ticker->child);
        return status;
    }
    if (run->introduce)
        run->introduce(run, grid);
    if (!ticker->child || (status = qp_child_release(ticker->child)) == 0)
        sample_until_done(run, grid, ticker);
    if (run->file && (ferror(run->out) | fclose(run->out)))
        status = refuse_file(run->file);
    return status;
}

int qp_pcie_measure(struct qp_pcie_run *run)
{
    struct qp_child child;
    struct qp_ticker ticker = {.interval_ns = run->interval_ns,
                               .child = run->command ? &child : NULL};
    struct qp_pcie_grid grid = {0};
    struct quipu *context;
    int status;

    qp_ticker_take_signals(&ticker);
    if (run->command &&
        (status = qp_child_hold(&child, run->command, &ticker.original_mask, NULL, NULL)) != 0)
        return status;
    /* It halves the system calls of a sample. The command has its environment already. */
    setenv("QUIPU_PERF_EVENT_DESCRIPTORS", "trusted", 0);
    context = qp_open_context(&run->common);
    status = context ? qp_pcie_grid_open(&grid, context, run->view) : QP_EXIT_FAILED;
    if (status == 0)
        status = report(run, &grid, &ticker);
    else if (run->command)
        qp_child_cancel(&child);
    qp_pcie_grid_close(&grid);
    quipu_close(context);
    return status ? status : qp_ticker_finish(&ticker);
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
                                            {"interval", required_argument, NULL, 'I'},
                                            {"count", required_argument, NULL, 'n'},
                                            {"output", required_argument, NULL, 'o'},
                                            {0}};
    struct qp_pcie_run run = {.print = qp_pcie_print};
    int option;

    while ((option = qp_next_option(argc, argv, "+I:n:o:", options, &run.common)) != -1)
        if (option == 'I')
            run.interval_ns = qp_parse_number("-I", optarg, 1, INTERVAL_MS_MAX) * NS_PER_MS;
        else if (option == 'n')
            run.count = qp_parse_number("-n", optarg, 1, UINT32_MAX);
        else if (option == 'o')
            run.file = optarg;
        else
            choose_view(&run, option == OPTION_DEVICES ? QP_PCIE_DEVICES : QP_PCIE_DETAIL);
    if (optind < argc && strcmp(argv[optind - 1], "--") != 0)
        qp_usage_error("'%s' is not an option: an interval takes -I, and a command --",
                       argv[optind]);
    run.command = optind < argc ? argv + optind : NULL;
    if (run.interval_ns == 0 && (!run.command || run.count))
        run.interval_ns = DEFAULT_INTERVAL_MS * NS_PER_MS;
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
