/* Who a communicator's ranks are. Each one's translations hang on it as an attribute, so that MPI
 * says when it goes and its handle may mean another. */
#include "framework/adapters/mpi/accounts.h"
#include "framework/adapters/mpi/call.h"

#include <pthread.h>
#include <stdlib.h>

#define RECENT_COMMUNICATORS 4
#define NOT_IN_WORLD (-1)

/* Filled in as peers are met: a large communicator's other pages are never touched. */
struct translation {
    MPI_Count size;
    int32_t world_rank_plus_2[]; /* 0 until it is known */
};

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static int attribute_key = MPI_KEYVAL_INVALID;
static uint64_t epoch = 1; /* passes when any translation goes */

/* Asking MPI for an attribute takes a lock, and longer than the rest of a wrapper. */
static QP_MPI_THREAD_LOCAL struct recent {
    MPI_Comm comm;
    uint64_t epoch;
    struct translation *translation;
} recent[RECENT_COMMUNICATORS];
static QP_MPI_THREAD_LOCAL unsigned recent_count;

static int drop_translation(MPI_Comm comm, int key, void *translation, void *unused)
{
    (void)comm;
    (void)key;
    (void)unused;
    __atomic_fetch_add(&epoch, 1, __ATOMIC_RELEASE);
    free(translation);
    return MPI_SUCCESS;
}

static int do_not_copy(MPI_Comm comm, int key, void *unused, void *translation, void *copy,
                       int *copied)
{
    (void)comm;
    (void)key;
    (void)unused;
    (void)translation;
    (void)copy;
    *copied = 0;
    return MPI_SUCCESS;
}

void qp_mpi_peers_open(void)
{
    QP_MPI(Comm_create_keyval)(do_not_copy, drop_translation, &attribute_key, NULL);
}

static bool is_inter(MPI_Comm comm)
{
    int inter = 0;

    QP_MPI(Comm_test_inter)(comm, &inter);
    return inter;
}

int qp_mpi_own_rank(MPI_Comm comm)
{
    int rank = 0;

    QP_MPI(Comm_rank)(comm, &rank);
    return rank;
}

MPI_Count qp_mpi_group_size(MPI_Comm comm)
{
    int size = 0;

    QP_MPI(Comm_size)(comm, &size);
    return size;
}

MPI_Count qp_mpi_partners(MPI_Comm comm)
{
    int size = 0;

    if (!is_inter(comm))
        return qp_mpi_group_size(comm);
    QP_MPI(Comm_remote_size)(comm, &size);
    return size;
}

MPI_Count qp_mpi_neighbours(MPI_Comm comm)
{
    int topology = MPI_UNDEFINED, count = 0, sources, weighted;

    QP_MPI(Topo_test)(comm, &topology);
    if (topology == MPI_CART)
        QP_MPI(Cartdim_get)(comm, &count);
    else if (topology == MPI_GRAPH)
        QP_MPI(Graph_neighbors_count)(comm, qp_mpi_own_rank(comm), &count);
    else if (topology == MPI_DIST_GRAPH)
        QP_MPI(Dist_graph_neighbors_count)(comm, &sources, &count, &weighted);
    return topology == MPI_CART ? 2 * (MPI_Count)count : count;
}

static struct translation *attach_translation(MPI_Comm comm)
{
    const MPI_Count size = qp_mpi_partners(comm);
    struct translation *translation;

    quipu_region_exclude_begin();
    translation = calloc(1, sizeof *translation + (size_t)size * sizeof(int32_t));
    if (translation)
        translation->size = size;
    if (translation && QP_MPI(Comm_set_attr)(comm, attribute_key, translation) != MPI_SUCCESS) {
        free(translation);
        translation = NULL;
    }
    quipu_region_exclude_end();
    return translation;
}

__attribute__((cold, noinline)) static struct translation *look_up(MPI_Comm comm, uint64_t now)
{
    struct translation *translation = NULL;
    int found = 0;

    pthread_mutex_lock(&lock);
    if (QP_MPI(Comm_get_attr)(comm, attribute_key, (void *)&translation, &found) != MPI_SUCCESS ||
        !found)
        translation = attach_translation(comm);
    pthread_mutex_unlock(&lock);
    if (translation)
        recent[recent_count++ % RECENT_COMMUNICATORS] = (struct recent){comm, now, translation};
    return translation;
}

static struct translation *translation_of(MPI_Comm comm)
{
    const uint64_t now = __atomic_load_n(&epoch, __ATOMIC_ACQUIRE);

    for (size_t i = 0; i < RECENT_COMMUNICATORS; i++)
        if (recent[i].comm == comm && recent[i].epoch == now)
            return recent[i].translation;
    return look_up(comm, now);
}

__attribute__((cold, noinline)) static int32_t translate(MPI_Comm comm, int rank)
{
    MPI_Group group, world;
    int world_rank = MPI_UNDEFINED;

    if ((is_inter(comm) ? QP_MPI(Comm_remote_group) : QP_MPI(Comm_group))(comm, &group) !=
        MPI_SUCCESS)
        return NOT_IN_WORLD;
    if (qp_mpi_world_group(&world)) {
        QP_MPI(Group_translate_ranks)(group, 1, &rank, world, &world_rank);
        QP_MPI(Group_free)(&world);
    }
    QP_MPI(Group_free)(&group);
    return world_rank == MPI_UNDEFINED ? NOT_IN_WORLD : world_rank;
}

int32_t qp_mpi_world_rank(MPI_Comm comm, int rank)
{
    struct translation *translation;
    int32_t known;

    if (comm == qp_mpi_handles.world)
        return rank;
    translation = attribute_key == MPI_KEYVAL_INVALID ? NULL : translation_of(comm);
    if (!translation || rank < 0 || rank >= translation->size)
        return NOT_IN_WORLD;
    known = __atomic_load_n(&translation->world_rank_plus_2[rank], __ATOMIC_RELAXED);
    if (!known) {
        quipu_region_exclude_begin();
        known = translate(comm, rank) + 2;
        __atomic_store_n(&translation->world_rank_plus_2[rank], known, __ATOMIC_RELAXED);
        quipu_region_exclude_end();
    }
    return known - 2;
}
