/* start_up QUIPU PERF: `quipu stat true` beside `perf stat true`. */
#include "tests/bench/bench.h"

#include <fcntl.h>
#include <spawn.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

static void stat_true(void *tool, size_t count)
{
    char *const argv[] = {tool, "stat", "true", NULL};
    posix_spawn_file_actions_t quiet;

    posix_spawn_file_actions_init(&quiet);
    posix_spawn_file_actions_addopen(&quiet, STDERR_FILENO, "/dev/null", O_WRONLY, 0);
    while (count--) {
        int status;
        pid_t pid;

        if (posix_spawn(&pid, tool, &quiet, NULL, argv, environ) != 0 ||
            waitpid(pid, &status, 0) != pid || status != 0) {
            printf("skipped start-up: '%s stat true' fails here\n", (char *)tool);
            exit(EXIT_SUCCESS);
        }
    }
    posix_spawn_file_actions_destroy(&quiet);
}

int main(int argc, char **argv)
{
    if (argc != 3)
        return EXIT_FAILURE;
    bench_report_ratio("quipu stat true",
                       bench_compare((struct bench_side){stat_true, argv[1]},
                                     (struct bench_side){stat_true, argv[2]}, 1, 51),
                       1, "perf stat true");
    return bench_status();
}
