/* quipu pin: binds a command and its threads. */
#include "framework/cli/cli.h"
#include "framework/cli/rank_places.h"

#include <errno.h>
#include <fnmatch.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { EXIT_CANNOT_RUN = 126, EXIT_NOT_FOUND = 127 };

enum { OPTION_PRINT = QP_OPTION_OWN, OPTION_SKIP };

/* Options may come before PLACES and after it, so this is called twice. */
static void read_options(int *argc, char ***argv, bool *print)
{
    static const struct option options[] = {QP_HELP_OPTION,
                                            {"print", no_argument, NULL, OPTION_PRINT},
                                            {"skip", required_argument, NULL, OPTION_SKIP},
                                            {0}};
    struct qp_common common = {0};
    int option;

    optind = 0;
    while ((option = qp_next_option(*argc, *argv, "+", options, &common)) != -1)
        if (option == OPTION_PRINT)
            *print = true;
        else if (!optarg[strspn(optarg, ", ")] || strchr(optarg, '/') ||
                 !fnmatch("?(*[, ])@(0*|+([0-9])-*)", optarg, FNM_EXTMATCH) ||
                 setenv(QP_SKIP_VARIABLE, optarg, 1) != 0)
            qp_usage_error("--skip takes threads' numbers from 1, or libraries' names, as in "
                           "1,2,libhelper; not '%s'",
                           optarg);
    *argc -= optind;
    *argv += optind;
}

static int print_cpus(const struct qp_places *places)
{
    for (size_t at = 0; at < places->starts[places->count]; at++)
        printf("%s%d", at ? "," : "", (int)places->cpus[at]);
    putchar('\n');
    return QP_EXIT_OK;
}

static int become(const struct qp_places *places, char **command)
{
    const int status = qp_enter_places(places);
    int os_error;

    if (status != 0)
        return status;
    execvp(command[0], command);
    os_error = errno;
    qp_say("cannot run %s: %s", command[0], strerror(os_error));
    return os_error == ENOENT ? EXIT_NOT_FOUND : EXIT_CANNOT_RUN;
}

static int run(int argc, char **argv)
{
    const struct qp_launch launch = qp_launch_find();
    struct qp_places places;
    const char *text;
    bool print = false;
    int status;

    read_options(&argc, &argv, &print);
    if (argc == 0)
        qp_usage_error("the places are missing");
    text = argv[0];
    read_options(&argc, &argv, &print);
    if (argc == 0 && !print)
        qp_usage_error("give a command, or --print");
    if ((status = qp_choose_places(text, &launch, &places)) != 0)
        return status;
    status = print ? print_cpus(&places) : become(&places, argv);
    qp_places_free(&places);
    return status;
}

const struct qp_verb qp_verb_pin = {
    .name = "pin",
    .summary = "bind a command, and each of its threads to a place",
    .help = "Usage: quipu pin PLACES [--print] [--skip LIST] -- COMMAND...\n"
            "Runs a command with its threads, OpenMP's or plain ones, one to a place.\n"
            "Under mpirun or srun, each rank of a node gets its own share of the places.\n\n"
            "PLACES lie inside the CPUs that this process is allowed:\n"
            "  0-3,8               these CPUs, by the kernel's numbers\n"
            "  package:1.core:0-3  an hwloc location; each core of it is a place\n"
            "  os=eth0             the cores near a device\n"
            "  compact             every CPU, neighbours first\n"
            "  scatter             every CPU, each as far as can be from those before\n\n"
            "  --print             print the CPUs in the order of their places; run nothing\n"
            "  --skip LIST         threads that take no place, by their numbers from 1 or the\n"
            "                      library that holds their code, as in 1,libhelper\n\n"
            "Example:\n"
            "  quipu pin numa:all.core:0-1 -- ./solver\n",
    .run = run,
};
