/* What report and diff take for a run with ten times the regions, depth, threads or events. CPU
 * time is compared, and each row shows the command that grew the most. */
#include "framework/results/writer.h"
#include "tests/bench/bench.h"
#include "tests/bench/command.h"

#include <limits.h>
#include <stdlib.h>

#define GROWTH 10
#define TARGET 12
#define ROUNDS 3
#define EVENTS_MAX 80

enum dimension { REGIONS, DEPTH, THREADS, EVENTS, DIMENSIONS };

/* There are as many metrics as events, and each tenth region is an MPI call. */
static const uint32_t usual[DIMENSIONS] = {200, 10, 4, EVENTS_MAX / GROWTH};

static void write_regions(struct qp_writer *writer, const uint32_t *size)
{
    struct quipu_tally tallies[EVENTS_MAX];
    char name[32];

    for (uint32_t i = 0; i < size[REGIONS]; i++) {
        const uint32_t level = i % size[DEPTH];
        const uint64_t ns = UINT64_C(1000000) * (size[DEPTH] - level) + i % 7;

        for (uint32_t k = 0; k < size[EVENTS]; k++)
            tallies[k] = (struct quipu_tally){ns + k, ns, ns, 0, 0};
        snprintf(name, sizeof name, "region-%u", i);
        qp_write_region(writer,
                        &(struct qp_region_record){i + 1, level ? i : 0, name,
                                                   i % 10 == 9 ? QP_REGION_MPI : QP_REGION_USER, 1,
                                                   ns, .tallies = tallies});
    }
}

static void write_run(const char *folder, const uint32_t *size)
{
    struct qp_writer writer;
    char name[32], formula[64];

    if (qp_writer_create(&writer, folder, NULL, &(struct qp_run_record){.id = "made-up"}, NULL) < 0)
        exit(EXIT_FAILURE);
    qp_write_process(&writer, &(struct qp_process_record){.rank = QP_NO_RANK});
    for (uint32_t i = 0; i < size[EVENTS]; i++) {
        snprintf(name, sizeof name, "event-%u", i);
        qp_write_event(&writer, &(struct qp_event_record){.name = name, .instance = QUIPU_ALL});
        snprintf(name, sizeof name, "metric-%u", i);
        snprintf(formula, sizeof formula, "[event-%u] / [event-%u]", i, i / 2);
        qp_write_metric(&writer, &(struct qp_metric){.name = name, .formula = formula});
    }
    for (uint32_t i = 0; i < size[THREADS]; i++) {
        qp_write_thread(&writer, &(struct qp_thread_record){.index = i});
        write_regions(&writer, size);
    }
    if (qp_writer_finish(&writer, NULL) < 0)
        exit(EXIT_FAILURE);
}

static struct bench_usage least_usage(const char *verb, const char *format, const char *folder)
{
    struct bench_usage least = {0};
    char quipu[PATH_MAX];

    snprintf(quipu, sizeof quipu, "%s/bin/quipu", getenv("STAGE"));
    for (int round = 0; round < ROUNDS; round++) {
        const struct bench_usage usage = bench_run_command((const char *[]){
            quipu, verb, "--format", format, folder, *verb == 'd' ? folder : NULL, NULL});

        least = round == 0 || usage.cpu_ns < least.cpu_ns ? usage : least;
    }
    return least;
}

int main(void)
{
    static const char *const names[DIMENSIONS] = {"regions", "depth", "threads", "events"};
    static const char *const commands[][2] = {
        {"report", "text"}, {"report", "csv"}, {"report", "html"}, {"diff", "text"}};
    char small[] = "/tmp/quipu-bench-XXXXXX", large[64], measure[64], note[64] = "";
    double most_memory = 0;

    if (!getenv("STAGE") || !mkdtemp(small)) {
        fputs("run this through make bench\n", stderr);
        return EXIT_FAILURE;
    }
    snprintf(large, sizeof large, "%s/large", small);
    write_run(small, usual);
    for (size_t grown = 0; grown < DIMENSIONS; grown++) {
        uint32_t size[DIMENSIONS];
        double most_time = 0;

        for (size_t i = 0; i < DIMENSIONS; i++)
            size[i] = usual[i] * (i == grown ? GROWTH : 1);
        write_run(large, size);
        for (size_t i = 0; i < sizeof commands / sizeof *commands; i++) {
            const struct bench_usage before = least_usage(commands[i][0], commands[i][1], small);
            const struct bench_usage after = least_usage(commands[i][0], commands[i][1], large);

            if (after.peak_kb / before.peak_kb > most_memory)
                most_memory = after.peak_kb / before.peak_kb;
            if (after.cpu_ns / before.cpu_ns > most_time) {
                most_time = after.cpu_ns / before.cpu_ns;
                snprintf(note, sizeof note, "%s as %s", commands[i][0], commands[i][1]);
            }
        }
        snprintf(measure, sizeof measure, "report and diff of 10 x the %s", names[grown]);
        bench_report(measure, most_time, TARGET, "x the time", note);
    }
    bench_report("  their peak memory, at worst", most_memory, TARGET, "x the memory", "");
    bench_run_command((const char *[]){"rm", "-r", small, NULL});
    return bench_status();
}
