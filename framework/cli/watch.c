/* quipu watch: a time series of a command, a process or the machine. */
#include "framework/cli/lost_counters.h"
#include "framework/cli/series.h"
#include "framework/cli/ticker.h"
#include "framework/recorder/events.h"
#include "framework/results/writer.h"

#include <quipu/text.h>

#include <errno.h>
#include <sched.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define NS_PER_MS UINT64_C(1000000)
#define DEFAULT_INTERVAL_MS 100
#define INTERVAL_MS_MAX (UINT64_C(24) * 3600 * 1000)
#define HPM_EVENTS "cycle,instret,time,hpmcounter3,hpmcounter4,hpmcounter5,hpmcounter6,hpmcounter7"

enum { OPTION_BY = QP_OPTION_OWN, OPTION_TOTALS, OPTION_CUMULATIVE, OPTION_FORMAT };

struct watch {
    struct qp_common common;
    struct quipu_set_options options;
    char *events, *groups;
    const char *output;
    char **command, **words;
    bool totals, cumulative, expects_missing_events;
    uint64_t limit; /* on the number of samples; 0: none */

    struct quipu_set *set;
    struct qp_selection selection;
    struct qp_child child;
    struct qp_ticker ticker;
    struct qp_loss_check loss_check;
    struct qp_series series;
    struct qp_writer writer;
    uint64_t *first, *previous, *latest; /* snapshots, in one block */
    struct quipu_tally *tallies;
    struct quipu_value *values;
};

/* Says once what cannot be counted. Fails when that is everything. */
static int check_events(const struct watch *watch)
{
    const struct quipu_event_info *event;
    const char *last_cause = "";
    bool any = false;

    for (size_t i = 0; (event = quipu_set_describe(watch->set, i)); i++)
        any |= !event->problem;
    for (size_t i = 0; (event = quipu_set_describe(watch->set, i)); i++) {
        if (!event->problem || (any && watch->expects_missing_events))
            continue;
        if (strcmp(event->problem->cause, last_cause) == 0)
            qp_say("%s: likewise", event->name);
        else
            qp_say_error(event->problem);
        last_cause = event->problem->cause;
    }
    return any ? QP_EXIT_OK : QP_EXIT_FAILED;
}

static int begin_file(struct watch *watch)
{
    char id[QP_RUN_ID_MAX];
    char *command =
        qp_command_text((const char *const *)(watch->command ? watch->command : watch->words));
    const struct qp_run_record run = {.id = id, .command = command ? command : ""};
    const struct qp_process_record process = {.role = QP_ROLE_WATCH,
                                              .pid = getpid(),
                                              .rank = QP_NO_RANK,
                                              .started_ns = qp_calendar_ns(),
                                              .program = watch->command ? watch->command[0] : ""};
    struct quipu_error err;
    int rc;

    qp_new_run_id(id);
    rc = qp_writer_create(&watch->writer, watch->output, NULL, &run, &err);
    free(command);
    if (rc) {
        watch->output = NULL;
        return qp_say_error(&err);
    }
    qp_write_process(&watch->writer, &process);
    qp_write_events_of(&watch->writer, watch->set);
    for (size_t i = 0; i < watch->selection.metric_count; i++)
        qp_write_metric(&watch->writer, &watch->selection.metrics[i]);
    return QP_EXIT_OK;
}

static int prepare(struct watch *watch, struct quipu *context)
{
    struct quipu_error err;
    size_t words;
    int status;

    if (qp_choose_events(context, watch->events, watch->groups, &watch->options, &watch->selection,
                         &err) ||
        quipu_set_create(context, watch->selection.events, &watch->options, &watch->set, &err))
        return qp_say_error(&err);
    if ((status = check_events(watch)))
        return status;
    words = quipu_set_snapshot_words(watch->set);
    watch->first = qp_allocate_or_exit(3 * words, sizeof *watch->first);
    watch->previous = watch->first + words;
    watch->latest = watch->previous + words;
    watch->tallies = qp_allocate_or_exit(quipu_set_size(watch->set), sizeof *watch->tallies);
    watch->values = qp_allocate_or_exit(quipu_set_size(watch->set), sizeof *watch->values);
    watch->ticker.set = watch->set;
    watch->series.set = watch->set;
    watch->series.selection = &watch->selection;
    watch->series.format = watch->common.format;
    if (watch->output && (status = begin_file(watch)))
        return status;
    return qp_series_begin(&watch->series);
}

/* Leaves the counts from `from` to the latest snapshot in `tallies`. */
static void tally_since(struct watch *watch, const uint64_t *from)
{
    quipu_delta(watch->set, from, watch->latest, watch->tallies);
    qp_loss_check_flag(&watch->loss_check, watch->set, watch->tallies);
}

/* False once the output has gone. */
static bool take_sample(struct watch *watch, bool is_last)
{
    const uint64_t *from = watch->cumulative || watch->totals ? watch->first : watch->previous;
    const uint64_t cpu_ns = qp_loss_check_read(&watch->loss_check);
    uint64_t *now = watch->latest;
    bool printed = true;

    quipu_set_snapshot(watch->set, now);
    tally_since(watch, watch->first);
    qp_loss_check_judge(&watch->loss_check, watch->set, watch->tallies, cpu_ns);
    if (watch->output) {
        tally_since(watch, watch->previous);
        qp_write_sample(&watch->writer,
                        &(struct qp_sample_record){now[0] - watch->first[0],
                                                   now[0] - watch->previous[0], watch->tallies});
    }
    if (is_last || !watch->totals) {
        tally_since(watch, from);
        for (size_t i = 0; i < quipu_set_size(watch->set); i++)
            watch->values[i] = quipu_tally_value(&watch->tallies[i]);
        printed = qp_series_print(&watch->series, watch->values, now[0] - watch->first[0],
                                  now[0] - from[0]);
    }
    watch->latest = watch->previous;
    watch->previous = now;
    return printed;
}

static int start(struct watch *watch, struct quipu *context)
{
    struct quipu_error err;

    if (quipu_set_start(watch->set, &err))
        return qp_say_error(&err);
    quipu_set_snapshot(watch->set, watch->first);
    memcpy(watch->previous, watch->first, quipu_set_snapshot_words(watch->set) * sizeof(uint64_t));
    qp_ticker_start(&watch->ticker, watch->first[0]);
    qp_loss_check_begin(&watch->loss_check, context, watch->set, &watch->options);
    return QP_EXIT_OK;
}

static int sample_until_the_end(struct watch *watch)
{
    for (uint64_t taken = 1;; taken++) {
        const bool is_last =
            qp_ticker_wait(&watch->ticker) != QP_WAKE_TICK || taken == watch->limit;

        if (!take_sample(watch, is_last))
            return qp_check_output();
        if (is_last)
            return QP_EXIT_OK;
    }
}

static int measure(struct watch *watch, struct quipu *context)
{
    int status;

    qp_ticker_take_signals(&watch->ticker);
    if (watch->command) {
        status =
            qp_child_hold(&watch->child, watch->command, &watch->ticker.original_mask, NULL, NULL);
        if (status)
            return status;
        watch->ticker.child = &watch->child;
        if (watch->options.target.kind != QUIPU_TARGET_CPU)
            watch->options.target =
                (struct quipu_target){.kind = QUIPU_TARGET_PROCESS,
                                      .flags = QUIPU_TARGET_CHILDREN | QUIPU_TARGET_FROM_EXEC,
                                      .id = watch->child.pid};
    }
    status = prepare(watch, context);
    status = status ? status : start(watch, context);
    if (watch->command && status)
        qp_child_cancel(&watch->child);
    else if (watch->command && !(status = qp_child_release(&watch->child)))
        qp_loss_check_note_launch(&watch->loss_check);
    return status ? status : sample_until_the_end(watch);
}

static int watch_and_clean_up(struct watch *watch)
{
    struct quipu *context = qp_open_context(&watch->common);
    int status = context ? measure(watch, context) : QP_EXIT_USAGE;
    struct quipu_error err;

    if (watch->writer.out && !watch->series.samples)
        qp_writer_abandon(&watch->writer);
    else if (watch->writer.out && qp_writer_finish(&watch->writer, &err))
        status = qp_say_error(&err);
    qp_series_end(&watch->series);
    qp_loss_check_end(&watch->loss_check);
    qp_selection_free(&watch->selection);
    quipu_close(context);
    free(watch->first);
    free(watch->tallies);
    free(watch->values);
    free(watch->events);
    free(watch->groups);
    if (status && (!watch->command || watch->child.reaped))
        return status;
    return qp_ticker_finish(&watch->ticker) | status;
}

static uint32_t parse_scope(const char *name)
{
    static const uint32_t scopes[] = {QUIPU_SCOPE_CPU, QUIPU_SCOPE_CORE, QUIPU_SCOPE_PACKAGE};

    for (size_t i = 0; i < sizeof scopes / sizeof *scopes; i++)
        if (quipu_text_equal(name, quipu_scope_name(scopes[i])))
            return scopes[i];
    qp_usage_error("--by takes cpu, core or package, not '%s'", name);
}

static void take_option(struct watch *watch, int option)
{
    switch (option) {
    case 'e':
    case 'g':
        qp_add_to_list(option == 'e' ? &watch->events : &watch->groups, optarg);
        break;
    case 'I':
        watch->ticker.interval_ns = qp_parse_number("-I", optarg, 1, INTERVAL_MS_MAX) * NS_PER_MS;
        break;
    case 'n':
        watch->limit = qp_parse_number("-n", optarg, 1, UINT32_MAX);
        break;
    case 'p':
        watch->ticker.watched = (pid_t)qp_parse_number("-p", optarg, 1, INT32_MAX);
        break;
    case 'o':
        watch->output = optarg;
        break;
    case OPTION_BY:
        watch->series.by = parse_scope(optarg);
        watch->options.flags |= QUIPU_SET_BY_INSTANCE;
        /* fall through */
    case 'a':
        watch->options.target = (struct quipu_target){.kind = QUIPU_TARGET_CPU, .id = QUIPU_ALL};
        break;
    case OPTION_FORMAT:
        watch->series.hpm_format = quipu_text_equal(optarg, "hpm");
        watch->common.format = watch->series.hpm_format ? QP_FORMAT_TEXT : qp_parse_format(optarg);
        break;
    default:
        *(option == OPTION_TOTALS ? &watch->totals : &watch->cumulative) = true;
    }
}

static struct watch default_watch(char **argv)
{
    return (struct watch){.options.size = sizeof(struct quipu_set_options),
                          .words = argv,
                          .ticker.interval_ns = DEFAULT_INTERVAL_MS * NS_PER_MS,
                          .series.by = QUIPU_SCOPE_CPU};
}

static int run(int argc, char **argv)
{
    static const struct option options[] = {{"events", required_argument, NULL, 'e'},
                                            {"group", required_argument, NULL, 'g'},
                                            {"interval", required_argument, NULL, 'I'},
                                            {"count", required_argument, NULL, 'n'},
                                            {"pid", required_argument, NULL, 'p'},
                                            {"all-cpus", no_argument, NULL, 'a'},
                                            {"output", required_argument, NULL, 'o'},
                                            {"by", required_argument, NULL, OPTION_BY},
                                            {"totals", no_argument, NULL, OPTION_TOTALS},
                                            {"cumulative", no_argument, NULL, OPTION_CUMULATIVE},
                                            {"format", required_argument, NULL, OPTION_FORMAT},
                                            QP_SET_OPTION,
                                            QP_HELP_OPTION,
                                            {0}};
    struct watch watch = default_watch(argv);
    const struct quipu_target *target = &watch.options.target;
    int option;

    while ((option = qp_next_option(argc, argv, "+e:g:I:n:p:ao:", options, &watch.common)) != -1)
        take_option(&watch, option);
    watch.command = optind < argc ? argv + optind : NULL;
    watch.cumulative |= watch.series.hpm_format;
    if (watch.ticker.watched && (watch.command || target->kind == QUIPU_TARGET_CPU))
        qp_usage_error("-p goes with neither a command, -a nor --by");
    if (!watch.ticker.watched && !watch.command && target->kind != QUIPU_TARGET_CPU)
        qp_usage_error("say what to watch: -- COMMAND, -p PID, or -a for the machine");
    if (watch.ticker.watched && kill(watch.ticker.watched, 0) != 0 && errno == ESRCH)
        qp_usage_error("there is no process %d", (int)watch.ticker.watched);
    if (watch.ticker.watched)
        watch.options.target = (struct quipu_target){.kind = QUIPU_TARGET_PROCESS,
                                                     .flags = QUIPU_TARGET_CHILDREN,
                                                     .id = watch.ticker.watched};
    return watch_and_clean_up(&watch);
}

/* That tool reads the counters of whichever hart it is on. Staying on one keeps them comparable. */
static int run_as_hpm_counters(int argc, char **argv)
{
    const char *events = getenv("QUIPU_EVENTS");
    struct watch watch = default_watch(argv);
    const int cpu = sched_getcpu();
    cpu_set_t here;

    CPU_ZERO(&here);
    CPU_SET((size_t)(cpu < 0 ? 0 : cpu), &here);
    sched_setaffinity(0, sizeof here, &here);
    watch.options.target = (struct quipu_target){.kind = QUIPU_TARGET_CPU, .id = cpu < 0 ? 0 : cpu};
    watch.expects_missing_events = !events || !*events;
    qp_add_to_list(&watch.events, watch.expects_missing_events ? HPM_EVENTS : events);
    watch.series.hpm_format = watch.cumulative = true;
    watch.totals = argc > 1;
    return watch_and_clean_up(&watch);
}

const struct qp_verb qp_verb_watch = {
    .name = "watch",
    .summary = "print counts at intervals, of a command, a process or the machine",
    .help = "Usage: quipu watch [OPTIONS] (-- COMMAND | -p PID | -a [-- COMMAND])\n"
            "Prints a time series until the command or process ends, or until SIGINT or SIGTERM,\n"
            "which take a last sample. A command that is still running then gets SIGTERM.\n\n"
            "  -e, --events LIST  default: task-clock, page-faults, context-switches, and cycles\n"
            "                     and instructions where they count\n"
            "  -g, --group LIST   metric groups; 'quipu avail --groups' lists them\n"
            "  -I, --interval MS  milliseconds between samples (100)\n"
            "  -n, --count N      stop after N samples\n"
            "  -p, --pid PID      a running process, with its threads and new children\n"
            "  -a, --all-cpus     the whole machine\n"
            "  --by SCOPE         the machine by cpu, core or package\n"
            "  --cumulative       count from the start, and not from the last sample\n"
            "  --totals           print only the end\n"
            "  -o, --output DIR   also keep the series, for 'quipu report'\n"
            "  --set KEY=VALUE    a component's setting\n"
            "  --format FORMAT    text, csv, json (a line a value), or hpm (as hpm_counters)\n\n"
            "Example:\n"
            "  quipu watch -I 500 -e task-clock,page-faults -- xz -k big.tar\n",
    .run = run,
    .alias = "hpm_counters",
    .run_as_alias = run_as_hpm_counters,
};
