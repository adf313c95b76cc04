#include "framework/adapters/mpi/accounts.h"

#include <quipu.h>

uint64_t qp_mpi_bytes(MPI_Count count, MPI_Datatype type)
{
    MPI_Count size;

    if (count <= 0 || PMPI_Type_size_x(type, &size) != MPI_SUCCESS || size < 0)
        return 0;
    return (uint64_t)count * (uint64_t)size;
}

void qp_mpi_moved(MPI_Count count, MPI_Datatype type)
{
    quipu_region_add_bytes(qp_mpi_bytes(count, type));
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

void qp_mpi_note_message(int32_t peer, uint64_t bytes)
{
    quipu_region_add_bytes(bytes);
    if (peer >= 0)
        quipu_region_add_message(peer, bytes);
}

void qp_mpi_sent(MPI_Count count, MPI_Datatype type, int to, MPI_Comm comm)
{
    if (to != MPI_PROC_NULL)
        qp_mpi_note_message(qp_mpi_world_rank(comm, to), qp_mpi_bytes(count, type));
}
