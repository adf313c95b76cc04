/* known SCENE...: an MPI program, for four ranks, whose calls and bytes are known. */
#include "tests/system/regions/scenes.h"

#include <quipu.h>

#include <mpi.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

#define WORLD MPI_COMM_WORLD
#define RANKS 4
#define THREADS 3

static int rank, next, previous;
static double out[64], in[64];

/* Sends to the previous rank of the world, as the next one of a reversed communicator. */
static void send_backwards(void)
{
    MPI_Comm reversed;
    MPI_Request request;
    const int own = RANKS - 1 - rank;

    MPI_Comm_split(WORLD, 0, -rank, &reversed);
    MPI_Isend(out, 2, MPI_DOUBLE, (own + 1) % RANKS, 0, reversed, &request);
    MPI_Recv(in, 64, MPI_DOUBLE, MPI_ANY_SOURCE, 0, reversed, MPI_STATUS_IGNORE);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    MPI_Comm_free(&reversed);
}

/* Ranks 0 and 1 face ranks 2 and 3. The handle is likely that of the communicator just freed. */
static void send_across(void)
{
    MPI_Comm half, across;

    MPI_Comm_split(WORLD, rank / 2, rank, &half);
    MPI_Sendrecv(out, 1, MPI_CHAR, rank % 2, 0, in, 1, MPI_CHAR, rank % 2, 0, half,
                 MPI_STATUS_IGNORE);
    MPI_Intercomm_create(half, 0, WORLD, rank < 2 ? 2 : 0, 7, &across);
    MPI_Sendrecv(out, 5, MPI_CHAR, rank % 2, 0, in, 5, MPI_CHAR, rank % 2, 0, across,
                 MPI_STATUS_IGNORE);
    MPI_Gather(out, 3, rank < 2 ? MPI_DATATYPE_NULL : MPI_CHAR, in, 3, MPI_CHAR,
               rank == 0   ? MPI_ROOT
               : rank == 1 ? MPI_PROC_NULL
                           : 0,
               across);
    MPI_Comm_free(&across);
    MPI_Comm_free(&half);
}

/* The second round's receive may be given the handle of the first round's send. */
static void send_persistently(void)
{
    for (int round = 0; round < 2; round++) {
        MPI_Request requests[2];
        MPI_Status statuses[2];

        MPI_Recv_init(in, 10, MPI_INT, previous, 1, WORLD, &requests[0]);
        MPI_Send_init(out, 10, MPI_INT, next, 1, WORLD, &requests[1]);
        for (int i = 0; i < 5; i++) {
            MPI_Startall(2, requests);
            MPI_Waitall(2, requests, statuses);
        }
        MPI_Request_free(&requests[0]);
        MPI_Request_free(&requests[1]);
    }
}

/* Open MPI gives the request a new handle when it starts while the last message is still on its
 * way. */
static void buffered_starts(void)
{
    enum { ROUNDS = 3, BYTES = 1 << 18 };
    static char message[BYTES], buffer[ROUNDS * (BYTES + MPI_BSEND_OVERHEAD + 4096)];
    MPI_Request request;
    void *detached;
    int size;

    MPI_Buffer_attach(buffer, sizeof buffer);
    MPI_Bsend_init(message, BYTES, MPI_CHAR, next, 2, WORLD, &request);
    for (int i = 0; i < ROUNDS; i++) {
        MPI_Start(&request);
        MPI_Wait(&request, MPI_STATUS_IGNORE);
    }
    MPI_Request_free(&request);
    for (int i = 0; i < ROUNDS; i++)
        MPI_Recv(message, BYTES, MPI_CHAR, previous, 2, WORLD, MPI_STATUS_IGNORE);
    MPI_Buffer_detach((void *)&detached, &size);
}

static void traffic(void)
{
    MPI_Datatype triple;

    MPI_Type_vector(3, 1, 2, MPI_DOUBLE, &triple);
    MPI_Type_commit(&triple);
    quipu_region_begin("ring");
    for (int i = 0; i < 10; i++) {
        MPI_Request request;

        MPI_Irecv(in, 2, triple, previous, 0, WORLD, &request);
        MPI_Send(out, 2, triple, next, 0, WORLD);
        MPI_Wait(&request, MPI_STATUS_IGNORE);
    }
    MPI_Send(out, 8, MPI_DOUBLE, MPI_PROC_NULL, 0, WORLD);
    quipu_region_end("ring");
    MPI_Type_free(&triple);
    send_backwards();
    send_across();
    send_persistently();
}

static void collectives(void)
{
    const int counts[RANKS] = {1, 2, 3, 4}, offsets[RANKS] = {0, 8, 16, 24};
    const int own[RANKS] = {rank + 1, rank + 1, rank + 1, rank + 1};
    MPI_Request request;

    MPI_Bcast(out, 5, MPI_DOUBLE, 1, WORLD);
    MPI_Iallreduce(out, in, 3, MPI_DOUBLE, MPI_SUM, WORLD, &request);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    MPI_Allgatherv(MPI_IN_PLACE, 99, MPI_DATATYPE_NULL, in, counts, offsets, MPI_INT, WORLD);
    MPI_Alltoall(out, 2, MPI_INT, in, 2, MPI_INT, WORLD);
    MPI_Alltoallv(out, counts, offsets, MPI_INT, in, own, offsets, MPI_INT, WORLD);
    MPI_Scatterv(out, rank ? NULL : counts, rank ? NULL : offsets,
                 rank ? MPI_DATATYPE_NULL : MPI_INT, in, rank + 1, MPI_INT, 0, WORLD);
    PMPI_Barrier(WORLD);
    MPI_Pcontrol(0);
    MPI_Sendrecv(out, 1, MPI_INT, next, 0, in, 1, MPI_INT, previous, 0, WORLD, MPI_STATUS_IGNORE);
    MPI_Barrier(WORLD);
    MPI_Pcontrol(1);
    MPI_Barrier(WORLD);
}

static void windows_and_files(void)
{
    MPI_Win window;
    MPI_File file;
    void *base;

    MPI_Win_allocate(sizeof in, 1, MPI_INFO_NULL, WORLD, (void *)&base, &window);
    MPI_Win_fence(0, window);
    MPI_Put(out, 6, MPI_INT, next, 0, 6, MPI_INT, window);
    MPI_Win_fence(0, window);
    MPI_Win_free(&window);
    MPI_File_open(WORLD, "data", MPI_MODE_CREATE | MPI_MODE_RDWR, MPI_INFO_NULL, &file);
    MPI_File_write_at_all(file, (MPI_Offset)rank * 56, out, 7, MPI_DOUBLE, MPI_STATUS_IGNORE);
    MPI_File_sync(file);
    PMPI_Barrier(WORLD);
    MPI_File_read_at(file, (MPI_Offset)rank * 56, in, 2, MPI_DOUBLE, MPI_STATUS_IGNORE);
    MPI_File_read_at_all_begin(file, (MPI_Offset)rank * 56, in, 3, MPI_DOUBLE);
    MPI_File_read_at_all_end(file, in, MPI_STATUS_IGNORE);
    MPI_File_close(&file);
}

static void *exchange(void *tag)
{
    int word = 0;

    for (int i = 0; i < 5; i++)
        MPI_Sendrecv_replace(&word, 1, MPI_INT, rank, (int)(intptr_t)tag, rank, (int)(intptr_t)tag,
                             WORLD, MPI_STATUS_IGNORE);
    return NULL;
}

static void threads(void)
{
    pthread_t all[THREADS];

    for (intptr_t i = 0; i < THREADS; i++)
        pthread_create(&all[i], NULL, exchange, (void *)i);
    for (int i = 0; i < THREADS; i++)
        pthread_join(all[i], NULL);
}

static void imbalance(void)
{
    const struct timespec nap = {0, rank == 2 ? 600000000 : 1000000};

    quipu_region_begin("work");
    nanosleep(&nap, NULL);
    quipu_region_end("work");
    MPI_Barrier(WORLD);
}

#ifdef WITH_OWN_PCONTROL
int MPI_Pcontrol(const int level, ...)
{
    return PMPI_Pcontrol(level);
}
#endif

static void pauses(void)
{
    const struct timespec nap = {0, 200000000};

    MPI_Pcontrol(0);
    nanosleep(&nap, NULL);
    MPI_Pcontrol(1);
    PMPI_Barrier(WORLD);
    MPI_Pcontrol(0);
    nanosleep(&nap, NULL);
}

/* Rank 1 knows from the second barrier that every rank has finished the first. */
static void meet_and_leave_rank_1(void)
{
    MPI_Barrier(WORLD);
    PMPI_Barrier(WORLD);
    while (rank != 1)
        pause();
}

static void aborts(void)
{
    meet_and_leave_rank_1();
    MPI_Abort(WORLD, 9);
}

static void is_killed(void)
{
    meet_and_leave_rank_1();
    raise(SIGKILL);
}

static void hangs(void)
{
    meet_and_leave_rank_1();
    puts("met");
    fflush(stdout);
    pause();
}

static void never_finalizes(void)
{
    meet_and_leave_rank_1();
    exit(0);
}

static void finalizes_directly(void)
{
    MPI_Barrier(WORLD);
    PMPI_Finalize();
    exit(0);
}

int main(int argc, char **argv)
{
    static const struct scene scenes[] = {SCENE(traffic),
                                          SCENE(collectives),
                                          SCENE(windows_and_files),
                                          SCENE(threads),
                                          SCENE(imbalance),
                                          SCENE(aborts),
                                          SCENE(is_killed),
                                          SCENE(never_finalizes),
                                          SCENE(finalizes_directly),
                                          SCENE(pauses),
                                          SCENE(buffered_starts),
                                          SCENE(hangs),
                                          {0}};
    const int threaded = argc > 1 && strcmp(argv[1], "threads") == 0;
    int provided;

    MPI_Init_thread(&argc, &argv, threaded ? MPI_THREAD_MULTIPLE : MPI_THREAD_SINGLE, &provided);
    MPI_Comm_rank(WORLD, &rank);
    next = (rank + 1) % RANKS;
    previous = (rank + RANKS - 1) % RANKS;
    for (int word = 1; word < argc; word++)
        play_scene(scenes, argv[word]);
    return MPI_Finalize();
}
