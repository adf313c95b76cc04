#include "framework/mpi/accounts.h"

#include <quipu.h>

#include <pthread.h>
#include <search.h>
#include <stdlib.h>
#include <string.h>

struct persistent_send {
    MPI_Request request; /* first, so that a request can be the key */
    int32_t peer;
    uint64_t bytes;
};

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static void *persistent_sends;

static uint64_t bytes_of(MPI_Count count, MPI_Datatype type)
{
    MPI_Count size;

    if (count <= 0 || PMPI_Type_size_x(type, &size) != MPI_SUCCESS || size < 0)
        return 0;
    return (uint64_t)count * (uint64_t)size;
}

void qp_mpi_moved(MPI_Count count, MPI_Datatype type)
{
    quipu_region_add_bytes(bytes_of(count, type));
}

static MPI_Count count_at(struct qp_mpi_counts counts, MPI_Count index)
{
    return counts.item_size == sizeof(int) ? ((const int *)counts.items)[index]
                                           : ((const MPI_Count *)counts.items)[index];
}

MPI_Count qp_mpi_sum(struct qp_mpi_counts counts, MPI_Count length)
{
    MPI_Count sum = 0;

    for (MPI_Count i = 0; i < length; i++)
        sum += count_at(counts, i);
    return sum;
}

void qp_mpi_moved_each(struct qp_mpi_counts counts, const MPI_Datatype *types, MPI_Count length)
{
    for (MPI_Count i = 0; i < length; i++)
        qp_mpi_moved(count_at(counts, i), types[i]);
}

void qp_mpi_arrived(const MPI_Status *status)
{
    MPI_Count bytes;

    if (PMPI_Get_elements_x(status, MPI_BYTE, &bytes) == MPI_SUCCESS && bytes > 0)
        quipu_region_add_bytes((uint64_t)bytes);
}

static void note_message(int32_t peer, uint64_t bytes)
{
    quipu_region_add_bytes(bytes);
    if (peer >= 0)
        quipu_region_add_message(peer, bytes);
}

void qp_mpi_sent(MPI_Count count, MPI_Datatype type, int to, MPI_Comm comm)
{
    if (to != MPI_PROC_NULL)
        note_message(qp_mpi_world_rank(comm, to), bytes_of(count, type));
}

static int compare_requests(const void *a, const void *b)
{
    return memcmp(a, b, sizeof(MPI_Request));
}

static struct persistent_send *find(const MPI_Request *request)
{
    struct persistent_send *const *const found =
        (struct persistent_send **)tfind(request, &persistent_sends, compare_requests);

    return found ? *found : NULL;
}

void qp_mpi_will_send(MPI_Request request, MPI_Count count, MPI_Datatype type, int to,
                      MPI_Comm comm)
{
    struct persistent_send *send;

    if (to == MPI_PROC_NULL)
        return;
    quipu_region_exclude_begin();
    send = malloc(sizeof *send);
    if (send) {
        *send =
            (struct persistent_send){request, qp_mpi_world_rank(comm, to), bytes_of(count, type)};
        pthread_mutex_lock(&lock);
        if (find(&request) || !tsearch(send, &persistent_sends, compare_requests))
            free(send);
        pthread_mutex_unlock(&lock);
    }
    quipu_region_exclude_end();
}

void qp_mpi_started(int count, const MPI_Request *requests)
{
    pthread_mutex_lock(&lock);
    for (int i = 0; i < count; i++) {
        const struct persistent_send *const send = find(&requests[i]);

        if (send)
            note_message(send->peer, send->bytes);
    }
    pthread_mutex_unlock(&lock);
}

void qp_mpi_forget(MPI_Request request)
{
    struct persistent_send *send;

    pthread_mutex_lock(&lock);
    send = find(&request);
    if (send)
        tdelete(&request, &persistent_sends, compare_requests);
    pthread_mutex_unlock(&lock);
    free(send);
}
