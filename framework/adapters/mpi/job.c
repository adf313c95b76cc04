/* The calls that start, steer and end a job. quipu must hear of them even through PMPI_. */
#include "framework/adapters/mpi/accounts.h"
#include "framework/adapters/mpi/call.h"

enum pcontrol_level { PAUSE, RESUME, FLUSH };

static int join(int rc)
{
    static bool joined;

    /* MPI_Init may itself call PMPI_Init_thread. */
    if (rc != MPI_SUCCESS || joined)
        return rc;
    joined = true;
    qp_mpi_find_fortran();
    qp_mpi_peers_open();
    quipu_regions_join_job(qp_mpi_own_rank(MPI_COMM_WORLD),
                           (int32_t)qp_mpi_group_size(MPI_COMM_WORLD));
    return rc;
}

QP_MPI_WATCHED_CALL(Init, (int *argc, char ***argv), (argc, argv))
{
    return join(QP_MPI_REAL(Init)(argc, argv));
}

QP_MPI_WATCHED_CALL(Init_thread, (int *argc, char ***argv, int required, int *provided),
                    (argc, argv, required, provided))
{
    return join(QP_MPI_REAL(Init_thread)(argc, argv, required, provided));
}

QP_MPI_WATCHED_CALL(Finalize, (void), ())
{
    quipu_regions_leave_job();
    return QP_MPI_REAL(Finalize)();
}

/* It never returns, so it is no region. The launcher may kill the whole job without warning. */
QP_MPI_EXPORT int PMPI_Abort(MPI_Comm comm, int errorcode)
{
    static struct qp_mpi_call call_Abort = {"PMPI_Abort", NULL, NULL};

    quipu_regions_flush(NULL);
    return QP_MPI_REAL(Abort)(comm, errorcode);
}

QP_MPI_EXPORT int MPI_Abort(MPI_Comm comm, int errorcode)
{
    return PMPI_Abort(comm, errorcode);
}

/* MPI itself does nothing with it. */
static int control(int level)
{
    if (level == PAUSE)
        quipu_regions_pause();
    else if (level == RESUME)
        quipu_regions_resume();
    else if (level == FLUSH)
        quipu_regions_flush(NULL);
    return MPI_SUCCESS;
}

QP_MPI_EXPORT int MPI_Pcontrol(const int level, ...)
{
    return control(level);
}

/* Not through MPI_Pcontrol, which may be another tool's, and the caller. */
QP_MPI_EXPORT int PMPI_Pcontrol(const int level, ...)
{
    return control(level);
}
