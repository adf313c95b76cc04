/* make-job FOLDER RANKS: writes the results of a made-up job, with 100 regions in each rank and 128
 * ranks on each node. Rank RANKS / 3 takes twice as long in phase-0/kernel-0. */
#include "framework/results/writer.h"

#include <stdlib.h>

#define RANKS_A_NODE 128
#define PHASES 10
#define KERNELS 9
#define EVENTS 3
#define MS UINT64_C(1000000)

static void write_region(struct qp_writer *writer, struct qp_region_record region)
{
    const uint64_t ns = region.wall_ns;
    const struct quipu_tally tallies[EVENTS] = {
        {ns, ns, ns, 0, 0}, {ns / 100000, ns, ns, 0, 0}, {ns / 10000000, ns, ns, 0, 0}};

    region.calls = 1000;
    region.tallies = tallies;
    qp_write_region(writer, &region);
}

static void write_phase(struct qp_writer *writer, int32_t rank, int32_t ranks, uint32_t phase)
{
    const uint32_t id = 1 + phase * (KERNELS + 1);
    uint64_t left = 1000 * MS;
    char name[32];

    snprintf(name, sizeof name, "phase-%u", phase);
    write_region(writer, (struct qp_region_record){id, 0, name, .wall_ns = left + MS});
    for (uint32_t kernel = 0; kernel + 1 < KERNELS; kernel++) {
        const uint64_t jitter = (uint64_t)(rank + 1) * (kernel + 7) * 7919 % (4 * MS);
        const uint64_t usual = kernel == 0 ? 300 * MS : 30 * MS;
        const uint64_t ns = (rank == ranks / 3 && phase + kernel == 0 ? 2 : 1) * usual + jitter;

        snprintf(name, sizeof name, "kernel-%u", kernel);
        write_region(writer, (struct qp_region_record){id + 1 + kernel, id, name, .wall_ns = ns});
        left -= ns;
    }
    write_region(writer, (struct qp_region_record){id + KERNELS, id, "MPI_Allreduce", QP_REGION_MPI,
                                                   .wall_ns = left, .bytes = 8000});
}

static void write_rank(struct qp_writer *writer, int32_t rank, int32_t ranks)
{
    static const char *const names[EVENTS] = {"task-clock", "page-faults", "context-switches"};
    const int32_t strides[] = {1, ranks - 1, ranks / 10, ranks - ranks / 10};
    char cpu[16];

    snprintf(cpu, sizeof cpu, "%d", rank % RANKS_A_NODE);
    qp_write_process(writer, &(struct qp_process_record){.pid = 1000 + rank,
                                                         .rank = rank,
                                                         .job_size = ranks,
                                                         .wall_ns = 10100 * MS,
                                                         .parallel_ns = 10010 * MS});
    qp_write_placement(writer, &(struct qp_placement_record){cpu, cpu, "0", "0", "0-127", NULL});
    for (size_t i = 0; i < EVENTS; i++)
        qp_write_event(writer, &(struct qp_event_record){
                                   .name = names[i], .unit = i ? "" : "ns", .instance = QUIPU_ALL});
    qp_write_thread(writer, &(struct qp_thread_record){0});
    for (uint32_t phase = 0; phase < PHASES; phase++)
        write_phase(writer, rank, ranks, phase);
    for (size_t i = 0; i < sizeof strides / sizeof *strides; i++)
        qp_write_peer(writer, &(struct qp_peer_record){(rank + strides[i]) % ranks, 1000,
                                                       i < 2 ? 64000000 : 4000000});
}

int main(int argc, char **argv)
{
    const int32_t ranks = argc == 3 ? (int32_t)strtol(argv[2], NULL, 10) : 0;

    for (int32_t first = 0; first < ranks; first += RANKS_A_NODE) {
        struct qp_writer writer;
        char host[32];
        const struct qp_run_record run = {.id = "made-up", .host = host, .command = "./app"};

        snprintf(host, sizeof host, "node%d", first / RANKS_A_NODE);
        if (qp_writer_create(&writer, argv[1], NULL, &run, NULL) < 0)
            return EXIT_FAILURE;
        for (int32_t rank = first; rank < ranks && rank < first + RANKS_A_NODE; rank++)
            write_rank(&writer, rank, ranks);
        if (qp_writer_finish(&writer, NULL) < 0)
            return EXIT_FAILURE;
    }
    return ranks > 0 ? EXIT_SUCCESS : EXIT_FAILURE;
}
