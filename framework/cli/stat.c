/* quipu stat: counts a command, its regions and its MPI calls. */
#include "framework/cli/stat.h"

#include "framework/cli/rank_places.h"
#include "framework/recorder/events.h"
#include "framework/report/summary.h"
#include "framework/util/files.h"

#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#define REPEATS_MAX 1000000

enum { OPTION_PIN = QP_OPTION_OWN, OPTION_SUMMARY, OPTION_MPI };

struct request {
    uint64_t repeats;
    const char *summary;
    const char *mpi;
};

static const char *file_name(const char *option)
{
    if (!*optarg)
        qp_usage_error("%s needs a name", option);
    return optarg;
}

static void add_names(char **list, const char *option)
{
    if (!optarg[strspn(optarg, " \t,")])
        qp_usage_error("%s needs at least one name", option);
    qp_add_to_list(list, optarg);
}

static void read_options(int argc, char **argv, struct qp_stat *stat, struct request *request)
{
    static const struct option options[] = {{"events", required_argument, NULL, 'e'},
                                            {"group", required_argument, NULL, 'g'},
                                            {"output", required_argument, NULL, 'o'},
                                            {"repeat", required_argument, NULL, 'r'},
                                            {"all-cpus", no_argument, NULL, 'a'},
                                            {"pin", required_argument, NULL, OPTION_PIN},
                                            {"summary", required_argument, NULL, OPTION_SUMMARY},
                                            {"mpi", required_argument, NULL, OPTION_MPI},
                                            QP_FORMAT_OPTION,
                                            QP_SET_OPTION,
                                            QP_HELP_OPTION,
                                            {0}};
    int option;

    while ((option = qp_next_option(argc, argv, "+e:g:o:r:a", options, &stat->common)) != -1)
        if (option == 'e')
            add_names(&stat->events, "-e");
        else if (option == 'g')
            add_names(&stat->groups, "-g");
        else if (option == 'o')
            stat->output = file_name("-o");
        else if (option == 'r')
            request->repeats = qp_parse_number("-r", optarg, 1, REPEATS_MAX);
        else if (option == 'a')
            stat->whole_machine = true;
        else if (option == OPTION_PIN)
            stat->pin = optarg;
        else if (option == OPTION_SUMMARY)
            request->summary = file_name("--summary");
        else
            request->mpi = optarg;
    if (optind == argc)
        qp_usage_error("give a command to measure");
    stat->command = argv + optind;
}

/* The variables of a marked program are the defaults here too. */
static void read_environment(struct qp_stat *stat)
{
    const char *const events = getenv("QUIPU_EVENTS"), *const groups = getenv("QUIPU_GROUPS");
    const char *const output = getenv("QUIPU_OUTPUT");

    if (!stat->events && !stat->groups) {
        if (events)
            qp_add_to_list(&stat->events, events);
        if (groups)
            qp_add_to_list(&stat->groups, groups);
    }
    if (!stat->output && output && *output)
        stat->output = output;
    stat->launch = qp_launch_find();
    if (stat->whole_machine && qp_launch_is_parallel(&stat->launch))
        qp_usage_error("-a under a launcher would count each node once for every rank; "
                       "put 'quipu stat -a' before the launcher");
}

static int prepare(struct qp_stat *stat, const struct request *request)
{
    const struct quipu_set_options options = {
        .size = sizeof options,
        .target = {.kind = stat->whole_machine ? QUIPU_TARGET_CPU : QUIPU_TARGET_SELF,
                   .id = stat->whole_machine ? QUIPU_ALL : 0}};
    struct quipu_error err;
    int status;

    stat->context = qp_open_context(&stat->common);
    if (!stat->context)
        return QP_EXIT_USAGE;
    if (qp_choose_events(stat->context, stat->events, stat->groups, &options, &stat->selection,
                         &err) < 0)
        return qp_say_error(&err);
    status = qp_choose_adapters(request->mpi, stat->command, &stat->launch, &stat->adapters);
    return status == 0 && stat->pin ? qp_choose_places(stat->pin, &stat->launch, &stat->places)
                                    : status;
}

static int repeat(struct qp_stat *stat, uint64_t repeats)
{
    int status;

    qp_stat_take_signals(stat);
    do
        status = qp_stat_run(stat);
    while (status == 0 && stat->runs < repeats && stat->child.status == 0 && !stat->interrupted);
    if (status == 0 && stat->runs < repeats && stat->launch.rank <= 0)
        qp_say("stopped after %" PRIu64 " of %" PRIu64 " runs, since %s", stat->runs, repeats,
               stat->interrupted ? "a signal came" : "the command failed");
    return status;
}

/* Other ranks may still be running, and rank 0 does not wait for them. */
static void print_regions(const struct qp_stat *stat, FILE *out)
{
    const struct qp_source source = {stat->run.folder, stat->run.id, stat->unsaved};
    const char *const folder = stat->output ? stat->output : QP_DEFAULT_OUTPUT;
    const bool parallel = qp_launch_is_parallel(&stat->launch);

    if (stat->has_regions && !parallel && stat->common.format == QP_FORMAT_TEXT &&
        (stat->saved || stat->unsaved)) {
        fputs(stat->runs > 1 ? "\nThe regions are those of the last run.\n" : "", out);
        qp_summarize(out, &source);
    }
    if (stat->saved && !stat->has_regions && stat->common.format == QP_FORMAT_TEXT)
        fprintf(out, "\nThe command marked no region%s\n",
                parallel && !stat->adapters
                    ? ", and links to no MPI that quipu knows. If it loads one later, give --mpi."
                    : ".");
    if (stat->saved && stat->common.format == QP_FORMAT_TEXT)
        fprintf(out, "\n%s: quipu report %s\n", parallel ? "For all ranks" : "Saved", folder);
}

static void print_summary(const struct qp_stat *stat, FILE *out, const char *name)
{
    qp_stat_print(stat, out);
    print_regions(stat, out);
    if ((fflush(out) != 0 || ferror(out)) && out != stderr)
        qp_say("%s: cannot write the summary: %s", name, strerror(errno));
}

static void release(struct qp_stat *stat)
{
    if (stat->unsaved)
        fclose(stat->unsaved);
    qp_places_free(&stat->places);
    qp_selection_free(&stat->selection);
    quipu_close(stat->context);
    free(stat->figures);
    free(stat->events);
    free(stat->groups);
}

static int run(int argc, char **argv)
{
    struct request request = {.repeats = 1};
    struct qp_stat stat = {0};
    struct quipu_error err;
    FILE *out = stderr;
    int status;

    read_options(argc, argv, &stat, &request);
    read_environment(&stat);
    status = prepare(&stat, &request);
    if (status == 0 && request.summary && stat.launch.rank <= 0 &&
        !(out = qp_open_output(request.summary, "the summary", &err))) {
        qp_say_error(&err);
        status = QP_EXIT_FAILED;
    }
    if (status == 0)
        status = repeat(&stat, request.repeats);
    if (status == 0 && stat.launch.rank <= 0)
        print_summary(&stat, out, request.summary);
    if (out && out != stderr)
        fclose(out);
    release(&stat);
    return status ? status : qp_child_exit_likewise(&stat.child);
}

const struct qp_verb qp_verb_stat = {
    .name = "stat",
    .summary = "count a command, its regions and its MPI calls",
    .help =
        "Usage: quipu stat [OPTIONS] -- COMMAND...\n"
        "Counts a command with all its threads and children, and the regions that it marks.\n"
        "Prints to stderr, passes signals on, and exits as the command did.\n\n"
        "  -e, --events LIST    what to count; see 'quipu avail'. The default is task-clock,\n"
        "                       page-faults and context-switches, with cycles and\n"
        "                       instructions where they count\n"
        "  -g, --group LIST     groups of metrics, such as IPC or OS\n"
        "  -o, --output DIR     save the run for 'quipu report'. Without it, a run that has\n"
        "                       regions or MPI ranks goes to ./" QP_DEFAULT_OUTPUT "\n"
        "  -r, --repeat N       run it N times, and give the mean and the spread\n"
        "  -a, --all-cpus       count all that the machine does meanwhile\n"
        "  --pin PLACES         bind its threads, as 'quipu pin' does; ranks share them out\n"
        "  --mpi KIND           openmpi, mpich or none; by default what the command links to\n"
        "  --summary FILE       print there instead\n"
        "  --format FORMAT      text, csv or json; the last two hold the whole program's counts\n"
        "  --set COMPONENT.KEY=VALUE  a setting, for the regions too\n\n"
        "Examples:\n"
        "  quipu stat -e page-faults,cycles -r 5 -- xz -T2 -kf data\n"
        "  mpirun -n 8 quipu stat -o out -- ./app && quipu report out\n",
    .run = run,
};
