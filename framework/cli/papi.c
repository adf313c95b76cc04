/* quipu papi: runs a program that was built for PAPI on the drop-in library. */
#include "framework/cli/cli.h"

#include <errno.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { EXIT_CANNOT_RUN = 126, EXIT_NOT_FOUND = 127 };

#ifdef HAVE_PAPI
static bool extend(const char *variable, const char *item, bool in_front)
{
    const char *old = getenv(variable);
    char *joined;
    bool done;

    if (!old || !*old)
        return setenv(variable, item, 1) == 0;
    if (asprintf(&joined, "%s:%s", in_front ? item : old, in_front ? old : item) < 0)
        return false;
    done = setenv(variable, joined, 1) == 0;
    free(joined);
    return done;
}

/* The search path serves dlopen, and the preload a program whose RPATH names the stock library. */
static bool offer_drop_in(void)
{
    char folder[PATH_MAX], library[PATH_MAX + sizeof "/" QP_PAPI_SONAME];

    snprintf(folder, sizeof folder, "%s/papi", quipu_support_folder());
    snprintf(library, sizeof library, "%s/" QP_PAPI_SONAME, folder);
    if (access(library, R_OK) != 0) {
        qp_say("%s: %s; run 'make install', from a build with shared libraries", library,
               strerror(errno));
        return false;
    }
    if (strpbrk(library, " :")) {
        qp_say("%s: LD_PRELOAD cannot hold a space or a colon; install quipu elsewhere", library);
        return false;
    }
    if (extend("LD_LIBRARY_PATH", folder, true) && extend("LD_PRELOAD", library, false) &&
        extend("ASAN_OPTIONS", "verify_asan_link_order=0", false))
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
