/* The CPU time of a run whose workers each mark a region, and of one with ten times as many.
 * `publishing COUNT exit|_exit` is that run. */
#include "tests/bench/bench.h"
#include "tests/bench/command.h"

#include <quipu.h>

#include <stdbool.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

#define TARGET 12
#define ROUNDS 3

static int run_workers(unsigned long count, void (*leave)(int))
{
    for (int status; count--;) {
        if (fork() == 0)
            leave(quipu_region_begin("job") || quipu_region_end("job"));
        if (wait(&status) < 0 || status)
            return EXIT_FAILURE;
    }
    return EXIT_SUCCESS;
}

static double cpu_ns(const char *self, bool under_stat, const char *count, const char *leave)
{
    const char *const words[] = {"quipu", "stat", "--summary", "/dev/null",
                                 self,    count,  leave,       NULL};
    const double taken = bench_run_command(under_stat ? words : words + 4).cpu_ns;

    bench_run_command((const char *[]){"rm", "-r", "quipu-out", NULL});
    return taken;
}

static double growth(const char *self, bool under_stat, const char *leave)
{
    double few = 0, many = 0;

    for (int round = 0; round < ROUNDS; round++) {
        few += cpu_ns(self, under_stat, "200", leave);
        many += cpu_ns(self, under_stat, "2000", leave);
    }
    return many / few;
}

int main(int argc, char **argv)
{
    if (argc == 3)
        return run_workers(strtoul(argv[1], NULL, 10), *argv[2] == '_' ? _exit : exit);
    bench_report("a run of 10 x the marked processes", growth(argv[0], false, "exit"), TARGET,
                 "x the time", "2,000 against 200");
    bench_report("  under stat, each ending by _exit", growth(argv[0], true, "_exit"), TARGET,
                 "x the time", "");
    return bench_status();
}
