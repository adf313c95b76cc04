/* late SCENE...: for two ranks. Requests whose bytes are known only later, and ways into MPI.
 * With no scene, it says by its status whether it has MPI 4. */
#include "tests/system/regions/scenes.h"

#include <quipu.h>

#include <mpi.h>
#include <pthread.h>
#include <stdlib.h>

#define WORLD MPI_COMM_WORLD
#define MANY 40
#define ROOM 1000
#define THREADS 3
#define ROUNDS 200

#if MPI_VERSION >= 4 || OMPI_MAJOR_VERSION >= 5
#define HAS_MPI_4 1
#else
#define HAS_MPI_4 0
#endif

enum ending { WAIT, TEST, WAITALL, TESTALL, WAITANY, TESTANY, WAITSOME, TESTSOME, ENDINGS };

static char out[ROOM], in[MANY][ROOM], *program;
static int rank;

/* Returns how many more are complete. */
static int complete(enum ending ending, int count, MPI_Request *requests, int done, bool ignores)
{
    MPI_Status room[MANY], *const statuses = ignores ? MPI_STATUSES_IGNORE : room;
    int indices[MANY], more = 1;

    if (ending == WAIT)
        MPI_Wait(&requests[done], statuses);
    else if (ending == TEST)
        MPI_Test(&requests[done], &more, statuses);
    else if (ending == WAITALL)
        MPI_Waitall(count, requests, statuses);
    else if (ending == TESTALL)
        MPI_Testall(count, requests, &more, statuses);
    else if (ending == WAITANY)
        MPI_Waitany(count, requests, indices, statuses);
    else if (ending == TESTANY)
        MPI_Testany(count, requests, indices, &more, statuses);
    else if (ending == WAITSOME)
        MPI_Waitsome(count, requests, &more, indices, statuses);
    else
        MPI_Testsome(count, requests, &more, indices, statuses);
    return ending == WAITALL || ending == TESTALL ? more * count : more;
}

/* Sends and receives take turns in the array. Message n has n bytes, for n from 1 to count / 2. */
static void exchange(enum ending ending, int count, bool ignores)
{
    MPI_Request requests[MANY];

    for (int i = 0; i < count; i += 2) {
        MPI_Isend(out, i / 2 + 1, MPI_CHAR, 1 - rank, 0, WORLD, &requests[i]);
        MPI_Irecv(in[i], ROOM, MPI_CHAR, 1 - rank, 0, WORLD, &requests[i + 1]);
    }
    for (int done = 0; done < count;)
        done += complete(ending, count, requests, done, ignores);
}

static void endings(void)
{
    for (enum ending ending = WAIT; ending < ENDINGS; ending++) {
        exchange(ending, 4, true);
        exchange(ending, 4, false);
        exchange(ending, MANY, true);
    }
}

/* NOLINTBEGIN(clang-analyzer-optin.mpi.MPI-Checker) */
static void *wait_for(void *request)
{
    MPI_Wait(request, MPI_STATUS_IGNORE);
    return NULL;
}

static MPI_Request receive_in(const char *region, int bytes)
{
    MPI_Request request;

    quipu_region_begin(region);
    MPI_Irecv(in, ROOM, MPI_CHAR, rank, 0, WORLD, &request);
    quipu_region_end(region);
    if (bytes)
        MPI_Send(out, bytes, MPI_CHAR, rank, 0, WORLD);
    return request;
}

static void odd_endings(void)
{
    MPI_Request request = receive_in("unseen-wait", 3);
    pthread_t thread;

    PMPI_Wait(&request, MPI_STATUS_IGNORE);
    request = receive_in("cancelled", 0);
    MPI_Cancel(&request);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    request = receive_in("freed", 5);
    for (int done = 0; !done;)
        MPI_Request_get_status(request, &done, MPI_STATUS_IGNORE);
    MPI_Request_free(&request);
    request = receive_in("handed-over", 7);
    pthread_create(&thread, NULL, wait_for, &request);
    pthread_join(thread, NULL);
    MPI_Pcontrol(0);
    request = receive_in("paused", 11);
    MPI_Pcontrol(1);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
}

/* The second message is too long. */
static void one_fails(void)
{
    MPI_Request requests[2] = {receive_in("beside-a-failure", 19)};

    MPI_Comm_set_errhandler(WORLD, MPI_ERRORS_RETURN);
    MPI_Irecv(in[1], 1, MPI_CHAR, 1 - rank, 1, WORLD, &requests[1]);
    MPI_Send(out, 2, MPI_CHAR, 1 - rank, 1, WORLD);
    EXPECT(MPI_Waitall(2, requests, MPI_STATUSES_IGNORE) != MPI_SUCCESS);
}

static void other_receives(void)
{
    MPI_Request request, send;
    MPI_Message message;
    MPI_File file;

    MPI_Isend(out, 13, MPI_CHAR, 1 - rank, 0, WORLD, &send);
    MPI_Mprobe(1 - rank, 0, WORLD, &message, MPI_STATUS_IGNORE);
    MPI_Imrecv(in, ROOM, MPI_CHAR, &message, &request);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    MPI_Wait(&send, MPI_STATUS_IGNORE);
    MPI_File_open(MPI_COMM_SELF, rank ? "one" : "zero", MPI_MODE_CREATE | MPI_MODE_RDWR,
                  MPI_INFO_NULL, &file);
    MPI_File_write_at(file, 0, out, 17, MPI_CHAR, MPI_STATUS_IGNORE);
    MPI_File_iread_at(file, 0, in, 17, MPI_CHAR, &request);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    MPI_File_close(&file);
}

static void *talk_to_itself(void *number)
{
    const int tag = (int)(intptr_t)number;

    for (int i = 0; i < ROUNDS; i++) {
        MPI_Request requests[2];
        MPI_Status statuses[2];

        MPI_Irecv(in[tag], ROOM, MPI_CHAR, rank, tag, WORLD, &requests[0]);
        MPI_Issend(out, tag, MPI_CHAR, rank, tag, WORLD, &requests[1]);
        MPI_Waitall(2, requests, statuses);
    }
    return NULL;
}

static void threads(void)
{
    pthread_t all[THREADS];

    for (intptr_t i = 0; i < THREADS; i++)
        pthread_create(&all[i], NULL, talk_to_itself, (void *)(i + 1));
    for (int i = 0; i < THREADS; i++)
        pthread_join(all[i], NULL);
}

/* Each family passes a word from its rank 0 to its rank 1. */
static void spawns(void)
{
    char *words[] = {"spawns", NULL};
    MPI_Comm other;

    MPI_Comm_get_parent(&other);
    if (other == MPI_COMM_NULL)
        MPI_Comm_spawn(program, words, 2, MPI_INFO_NULL, 0, WORLD, &other, MPI_ERRCODES_IGNORE);
    MPI_Sendrecv(out, 1, MPI_CHAR, rank, 0, in, 1, MPI_CHAR, rank, 0, other, MPI_STATUS_IGNORE);
    if (rank == 0)
        MPI_Send(out, 4, MPI_CHAR, 1, 0, WORLD);
    else
        MPI_Recv(in, 4, MPI_CHAR, 0, 0, WORLD, MPI_STATUS_IGNORE);
    MPI_Comm_disconnect(&other);
}

#if HAS_MPI_4
static void persistent_collective(void)
{
    MPI_Request request;

    MPI_Allreduce_init(out, in, 3, MPI_INT, MPI_SUM, WORLD, MPI_INFO_NULL, &request);
    for (int i = 0; i < 5; i++) {
        MPI_Start(&request);
        MPI_Wait(&request, MPI_STATUS_IGNORE);
    }
    MPI_Request_free(&request);
}

static void partitions(void)
{
    MPI_Request request;

    if (rank == 0)
        MPI_Psend_init(out, 4, 5, MPI_INT, 1, 0, WORLD, MPI_INFO_NULL, &request);
    else
        MPI_Precv_init(in, 4, 5, MPI_INT, 0, 0, WORLD, MPI_INFO_NULL, &request);
    MPI_Startall(1, &request);
    for (int i = 0; rank == 0 && i < 4; i++)
        MPI_Pready(i, request);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    MPI_Request_free(&request);
}

/* With no MPI_Init, on a communicator in which the ranks have changed places. */
static int session(void)
{
    MPI_Session own;
    MPI_Group world, swapped;
    MPI_Comm comm;

    MPI_Session_init(MPI_INFO_NULL, MPI_ERRORS_ARE_FATAL, &own);
    MPI_Group_from_session_pset(own, "mpi://WORLD", &world);
    MPI_Group_incl(world, 2, (int[]){1, 0}, &swapped);
    MPI_Comm_create_from_group(swapped, "late", MPI_INFO_NULL, MPI_ERRORS_ARE_FATAL, &comm);
    MPI_Comm_rank(comm, &rank);
    if (rank == 0)
        MPI_Send(out, 6, MPI_CHAR, 1, 0, comm);
    else
        MPI_Recv(in, 6, MPI_CHAR, 0, 0, comm, MPI_STATUS_IGNORE);
    MPI_Comm_free(&comm);
    MPI_Group_free(&swapped);
    MPI_Group_free(&world);
    return MPI_Session_finalize(&own);
}
#endif
/* NOLINTEND(clang-analyzer-optin.mpi.MPI-Checker) */

int main(int argc, char **argv)
{
    static const struct scene scenes[] = {
#if HAS_MPI_4
        SCENE(persistent_collective),
        SCENE(partitions),
#endif
        SCENE(endings),
        SCENE(odd_endings),
        SCENE(one_fails),
        SCENE(other_receives),
        SCENE(threads),
        SCENE(spawns),
        {0}
    };
    int provided;

    program = argv[0];
    if (argc == 1)
        return !HAS_MPI_4;
#if HAS_MPI_4
    if (strcmp(argv[1], "session") == 0)
        return session();
#endif
    /* With threads, Open MPI 4.1 by itself hangs in a wait for a request that has failed. */
    MPI_Init_thread(&argc, &argv,
                    strcmp(argv[1], "one_fails") == 0 ? MPI_THREAD_SINGLE : MPI_THREAD_MULTIPLE,
                    &provided);
    MPI_Comm_rank(WORLD, &rank);
    for (int word = 1; word < argc; word++)
        EXPECT(play_scene(scenes, argv[word]));
    return MPI_Finalize();
}
