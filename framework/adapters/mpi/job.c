/* The calls that start, steer and end a job. quipu must hear of them even through PMPI_. */
#include "framework/adapters/mpi/accounts.h"
#include "framework/adapters/mpi/call.h"
#include "framework/adapters/mpi/requests.h"

#include <stdarg.h>
#include <stdlib.h>

enum pcontrol_level { PAUSE, RESUME, FLUSH };

/* MPI_Init is one way in, and each session another. The process is in the job while any is open. */
struct way_in {
    struct way_in *next;
    bool is_session;
    MPI_Session session;
};

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct way_in *ways_in;

static struct way_in **link_to(const MPI_Session *session)
{
    struct way_in **link = &ways_in;

    while (*link &&
           ((*link)->is_session != (session != NULL) || (session && (*link)->session != *session)))
        link = &(*link)->next;
    return link;
}

static bool world_group(MPI_Group *group)
{
    return ways_in && (ways_in->is_session
                           ? QP_MPI(Group_from_session_pset)(ways_in->session, "mpi://WORLD", group)
                           : QP_MPI(Comm_group)(qp_mpi_handles.world, group)) == MPI_SUCCESS;
}

bool qp_mpi_world_group(MPI_Group *group)
{
    bool found;

    pthread_mutex_lock(&lock);
    found = world_group(group);
    pthread_mutex_unlock(&lock);
    return found;
}

static void join_job(void)
{
    MPI_Group world;
    int rank = -1, size = 0;

    qp_mpi_find_fortran();
    qp_mpi_peers_open();
    if (!world_group(&world))
        return;
    QP_MPI(Group_rank)(world, &rank);
    QP_MPI(Group_size)(world, &size);
    QP_MPI(Group_free)(&world);
    quipu_regions_join_job(rank, size);
}

/* One call may come here twice: MPI_Init may itself call PMPI_Init_thread, or a tool PMPI_Init. */
static int come_in(int rc, const MPI_Session *session)
{
    int threads = MPI_THREAD_MULTIPLE;
    struct way_in **link;

    if (rc != MPI_SUCCESS)
        return rc;
    pthread_mutex_lock(&lock);
    if (!*(link = link_to(session)) && (*link = malloc(sizeof **link))) {
        **link = (struct way_in){NULL, session != NULL, session ? *session : 0};
        if (!session && link == &ways_in)
            QP_MPI(Query_thread)(&threads);
        qp_mpi_requests_open(threads == MPI_THREAD_MULTIPLE);
        if (link == &ways_in)
            join_job();
    }
    pthread_mutex_unlock(&lock);
    return rc;
}

static void go_out(const MPI_Session *session)
{
    struct way_in **link, *way;

    pthread_mutex_lock(&lock);
    if ((way = *(link = link_to(session))))
        *link = way->next;
    if (!ways_in)
        quipu_regions_leave_job();
    pthread_mutex_unlock(&lock);
    free(way);
}

QP_MPI_WATCHED_CALL(Init, (int *argc, char ***argv), (argc, argv))
{
    return come_in(real(argc, argv), NULL);
}

QP_MPI_WATCHED_CALL(Init_thread, (int *argc, char ***argv, int required, int *provided),
                    (argc, argv, required, provided))
{
    return come_in(real(argc, argv, required, provided), NULL);
}

/* The macro needs a parameter. It is passed on, and never looked at. */
QP_MPI_WATCHED_CALL(Finalize, (int nothing), (nothing))
{
    go_out(NULL);
    return real(nothing);
}

#pragma GCC diagnostic push
#pragma GCC diagnostic ignored "-Wconversion"
QP_MPI_CALL(Session_init, (MPI_Info info, MPI_Errhandler handler, MPI_Session *session),
            (QP_MPI_WIDE(MPI_Info) info, QP_MPI_WIDE(MPI_Errhandler) handler, MPI_Session *session),
            (info, handler, session), true)
{
    return come_in(real(info, handler, session), session);
}
#pragma GCC diagnostic pop

QP_MPI_WATCHED_CALL(Session_finalize, (MPI_Session * session), (session))
{
    if (session)
        go_out(session);
    return real(session);
}

/* Neither of these is a region. Behind another tool, one call may pass through both names. */
#define BOTH_NAMES(name, define)                                                                   \
    static struct qp_mpi_call call_##name = {.profiling_name = "PMPI_" #name};                     \
    define(MPI_##name, QP_MPI_USUAL_NAME) define(PMPI_##name, QP_MPI_PROFILING_NAME)

/* The launcher may kill the whole job without warning. */
#define ABORT(symbol, which)                                                                       \
    QP_MPI_EXPORT int entry_##symbol(QP_MPI_WIDE(MPI_Comm) comm, int code) __asm__(#symbol);       \
    int entry_##symbol(QP_MPI_WIDE(MPI_Comm) comm, int code)                                       \
    {                                                                                              \
        quipu_regions_flush(NULL);                                                                 \
        return ((__typeof__(&entry_##symbol))qp_mpi_next(&call_Abort, which))(comm, code);         \
    }

BOTH_NAMES(Abort, ABORT)

static void control(int level)
{
    if (level == PAUSE)
        quipu_regions_pause();
    else if (level == RESUME)
        quipu_regions_resume();
    else if (level == FLUSH)
        quipu_regions_flush(NULL);
}

/* Other tools take a name after the level. */
#define PCONTROL(symbol, which)                                                                    \
    QP_MPI_EXPORT int symbol(const int level, ...)                                                 \
    {                                                                                              \
        va_list more;                                                                              \
        void *name;                                                                                \
                                                                                                   \
        va_start(more, level);                                                                     \
        name = va_arg(more, void *);                                                               \
        va_end(more);                                                                              \
        control(level);                                                                            \
        return ((__typeof__(&(symbol)))qp_mpi_next(&call_Pcontrol, which))(level, name);           \
    }

BOTH_NAMES(Pcontrol, PCONTROL)
