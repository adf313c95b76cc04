#include "framework/adapters/mpi/call.h"

QP_MPI_THREAD_LOCAL const struct quipu_region *qp_mpi_open_call;

/* Threads that do this at once find the same. */
void qp_mpi_prepare(struct qp_mpi_call *call)
{
    const char *const name = call->profiling_name + 1;
    qp_mpi_function *const usual = qp_mpi_find(name);

    quipu_region_exclude_begin();
    if (qp_mpi_library_suits())
        call->region = quipu_region_handle_of_kind(name, QUIPU_REGION_MPI);
    call->is_behind_a_tool = qp_mpi_is_behind_a_tool(name);
    quipu_region_exclude_end();
    __atomic_store_n(&call->next[QP_MPI_PROFILING_NAME], qp_mpi_find(call->profiling_name),
                     __ATOMIC_RELEASE);
    __atomic_store_n(&call->next[QP_MPI_USUAL_NAME], usual, __ATOMIC_RELEASE);
}

void qp_mpi_leave(void *unused)
{
    (void)unused;
    quipu_region_leave(qp_mpi_open_call);
    qp_mpi_open_call = NULL;
}
