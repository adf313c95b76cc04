/* quipu papi: runs a program that was built for PAPI on the drop-in library. */
#include "framework/cli/cli.h"
#include "framework/cli/preload.h"

#include <errno.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { EXIT_CANNOT_RUN = 126, EXIT_NOT_FOUND = 127 };

#ifdef HAVE_PAPI
static bool search_first(const char *folder)
{
    const char *old = getenv("LD_LIBRARY_PATH");
    char *joined;
    bool done;

    if (asprintf(&joined, "%s%s%s", folder, old && *old ? ":" : "", old ? old : "") < 0)
        return false;
    done = setenv("LD_LIBRARY_PATH", joined, 1) == 0;
    free(joined);
    return done;
}

/* The search path serves dlopen, and the preload a program whose RPATH names the stock library. */
static bool offer_drop_in(void)
{
    char folder[PATH_MAX], library[PATH_MAX + sizeof "/" QP_PAPI_SONAME];
    struct quipu_error err;

    snprintf(folder, sizeof folder, "%s/papi", quipu_support_folder());
    snprintf(library, sizeof library, "%s/" QP_PAPI_SONAME, folder);
    if (qp_preload(library, false, &err) != 0) {
        qp_say_error(&err);
        return false;
    }
    if (search_first(folder))
        return true;
    qp_say("out of memory");
    return false;
}
#else
static bool offer_drop_in(void)
{
    qp_say("this quipu was built without PAPI; install its headers (Debian: libpapi-dev), or "
           "configure --with-papi=PREFIX, and build again");
    return false;
}
#endif

static int run(int argc, char **argv)
{
    static const struct option options[] = {QP_HELP_OPTION, {0}};
    struct qp_common common = {0};
    int os_error;

    qp_next_option(argc, argv, "+", options, &common);
    if (optind == argc)
        qp_usage_error("the command is missing");
    if (!offer_drop_in())
        return QP_EXIT_FAILED;
    execvp(argv[optind], argv + optind);
    os_error = errno;
    qp_say("cannot run %s: %s", argv[optind], strerror(os_error));
    return os_error == ENOENT ? EXIT_NOT_FOUND : EXIT_CANNOT_RUN;
}

const struct qp_verb qp_verb_papi = {
    .name = "papi",
    .summary = "run a PAPI program on quipu, unchanged",
    .help = "Usage: quipu papi -- COMMAND...\n"
            "Runs a command, and all that it starts, with quipu's libpapi in place of PAPI's.\n"
#ifdef HAVE_PAPI
            "The program must be linked dynamically, against " QP_PAPI_SONAME ".\n"
#endif
            "To link a program against quipu's for good, use `pkg-config quipu-papi`.\n\n"
            "Examples:\n"
            "  quipu papi -- papi_avail\n"
            "  PAPI_EVENTS=perf::PAGE-FAULTS quipu papi -- ./solver\n"
            "  quipu report papi_hl_output\n",
    .run = run,
};
