#include "framework/adapters/mpi/call.h"

QP_MPI_THREAD_LOCAL const struct quipu_region *qp_mpi_open_call;

/* Threads that do this at once find the same. */
qp_mpi_function *qp_mpi_prepare(struct qp_mpi_call *call, enum qp_mpi_name name)
{
    const char *const usual_name = call->profiling_name + 1;
    qp_mpi_function *const next =
        qp_mpi_find(name == QP_MPI_USUAL_NAME ? usual_name : call->profiling_name);

    quipu_region_exclude_begin();
    if (qp_mpi_library_suits())
        call->region = quipu_region_handle_of_kind(usual_name, QUIPU_REGION_MPI);
    call->is_behind_a_tool = qp_mpi_is_behind_a_tool(usual_name);
    quipu_region_exclude_end();
    call->next[name] = next;
    return next;
}

void qp_mpi_leave(void *unused)
{
    (void)unused;
    quipu_region_leave(qp_mpi_open_call);
    qp_mpi_open_call = NULL;
}
