/* The start-up of `quipu stat` with a vendor's table to read, against `perf stat true`. */
#include "tests/bench/bench.h"

#include <fcntl.h>
#include <limits.h>
#include <spawn.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

/* As many entries and bytes as Granite Rapids has for its cores. */
#define ENTRIES 330
#define DESCRIPTION_BYTES 300

static int run_quietly(char *const *command)
{
    posix_spawn_file_actions_t actions;
    int status = -1;
    pid_t child;

    posix_spawn_file_actions_init(&actions);
    posix_spawn_file_actions_addopen(&actions, STDERR_FILENO, "/dev/null", O_WRONLY, 0);
    if (posix_spawnp(&child, command[0], &actions, NULL, command, environ) == 0)
        waitpid(child, &status, 0);
    posix_spawn_file_actions_destroy(&actions);
    return status;
}

static void run_often(void *command, size_t count)
{
    while (count--)
        if (run_quietly(command) != 0)
            abort();
}

static FILE *create(const char *path)
{
    FILE *file = fopen(path, "w");

    if (!file)
        abort();
    return file;
}

/* This machine's row comes after as many others as Linux lists. */
static void write_tables(void)
{
    FILE *file = create("mapfile.csv");

    for (int row = 0; row < 42; row++)
        fprintf(file, "GenuineIntel-7-(%X|9[A-F]),v1,other,core\n", (unsigned)row);
    fputs("[[:alnum:]-]+,v1,.,core\n", file);
    fclose(file);
    file = create("core.json");
    for (int i = 0; i < ENTRIES; i++)
        fprintf(file,
                "%c\n    {\n        \"BriefDescription\": \"%060d\",\n"
                "        \"Counter\": \"0,1,2,3\",\n        \"EventCode\": \"0x%x\",\n"
                "        \"EventName\": \"EVENT.NUMBER_%d\",\n"
                "        \"PublicDescription\": \"%0*d\",\n"
                "        \"SampleAfterValue\": \"100003\",\n        \"UMask\": \"0x1\"\n    }",
                i ? ',' : '[', i, 1U + (unsigned)i % 255, i, DESCRIPTION_BYTES, i);
    fputs("]\n", file);
    fclose(file);
}

int main(void)
{
    char folder[] = "tables.XXXXXX", program[PATH_MAX];
    char *quipu[] = {program, "stat", "-e", "task-clock,EVENT.NUMBER_7", "true", NULL};
    char *perf[] = {"perf", "stat", "true", NULL};

    if (!getenv("STAGE") || !mkdtemp(folder) || chdir(folder) != 0)
        return EXIT_FAILURE;
    snprintf(program, sizeof program, "%s/bin/quipu", getenv("STAGE"));
    setenv("QUIPU_EVENT_PATH", ".", 1);
    write_tables();
    if (run_quietly(perf) == 0)
        bench_report_ratio("start-up with a vendor's table",
                           bench_compare((struct bench_side){run_often, quipu},
                                         (struct bench_side){run_often, perf}, 2, 25),
                           1, "perf stat true");
    else
        puts("start-up with a vendor's table: skipped, because `perf stat true` does not run");
    if (unlink("mapfile.csv") || unlink("core.json") || chdir("..") || rmdir(folder))
        return EXIT_FAILURE;
    return bench_status();
}
