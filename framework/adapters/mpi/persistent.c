/* Persistent sends, each start of which is a message. */
#include "framework/adapters/mpi/accounts.h"
#include "framework/adapters/mpi/call.h"

#include <pthread.h>
#include <search.h>
#include <stdlib.h>
#include <string.h>

/* A start may give a request a new handle: Open MPI's does, while a buffered message is still on
 * its way. Another thread may then get the old one before that start has returned. */
struct send {
    MPI_Request request; /* first, so that a request can be the key */
    int32_t peer;
    uint64_t bytes;
    const MPI_Request *starting; /* the caller's handle during a start, and otherwise NULL */
    struct send *next;           /* in that start */
};

struct start {
    struct send *first;
    bool succeeded;
};

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static void *sends;

static int compare_requests(const void *a, const void *b)
{
    return memcmp(a, b, sizeof(MPI_Request));
}

static struct send *find(const MPI_Request *request)
{
    struct send *const *const found = (struct send **)tfind(request, &sends, compare_requests);

    return found ? *found : NULL;
}

/* One that is being started is left to that start. */
static void forget(const MPI_Request *request)
{
    struct send *const send = find(request);

    if (!send)
        return;
    tdelete(request, &sends, compare_requests);
    if (!send->starting)
        free(send);
}

static void remember(struct send *send)
{
    forget(&send->request);
    if (!tsearch(send, &sends, compare_requests))
        free(send);
}

void qp_mpi_will_send(MPI_Request request, MPI_Count count, MPI_Datatype type, int to,
                      MPI_Comm comm)
{
    struct send *send;

    if (to == MPI_PROC_NULL)
        return;
    quipu_region_exclude_begin();
    send = malloc(sizeof *send);
    if (send) {
        *send = (struct send){.request = request,
                              .peer = qp_mpi_world_rank(comm, to),
                              .bytes = qp_mpi_bytes(count, type)};
        pthread_mutex_lock(&lock);
        remember(send);
        pthread_mutex_unlock(&lock);
    }
    quipu_region_exclude_end();
}

static struct send *before_start(int count, const MPI_Request *requests)
{
    struct send *first = NULL;

    pthread_mutex_lock(&lock);
    for (int i = 0; requests && i < count; i++) {
        struct send *const send = find(&requests[i]);

        if (send && !send->starting) {
            send->starting = &requests[i];
            send->next = first;
            first = send;
        }
    }
    pthread_mutex_unlock(&lock);
    return first;
}

static void after_start(const struct start *start)
{
    if (!start->first)
        return;
    pthread_mutex_lock(&lock);
    for (struct send *send = start->first, *next; send; send = next) {
        MPI_Request request = *send->starting;
        const bool moved = request != send->request;

        next = send->next;
        if (start->succeeded)
            qp_mpi_note_message(send->peer, send->bytes);
        if (moved && find(&send->request) == send)
            forget(&send->request);
        send->starting = NULL;
        send->request = request;
        if (moved)
            remember(send);
    }
    pthread_mutex_unlock(&lock);
}

static int note_outcome(struct start *start, int rc)
{
    start->succeeded = rc == MPI_SUCCESS;
    return rc;
}

QP_MPI_CALL(Start, (MPI_Request * request), (request))
{
    QP_MPI_FINALLY(after_start) struct start start = {.first = before_start(1, request)};

    return note_outcome(&start, QP_MPI_REAL(Start)(request));
}

QP_MPI_CALL(Startall, (int count, MPI_Request *requests), (count, requests))
{
    QP_MPI_FINALLY(after_start) struct start start = {.first = before_start(count, requests)};

    return note_outcome(&start, QP_MPI_REAL(Startall)(count, requests));
}

/* Beforehand, since another thread may be given the handle at once. */
QP_MPI_WATCHED_CALL(Request_free, (MPI_Request * request), (request))
{
    pthread_mutex_lock(&lock);
    if (request)
        forget(request);
    pthread_mutex_unlock(&lock);
    return QP_MPI_REAL(Request_free)(request);
}
