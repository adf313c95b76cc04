/* Another profiling library, which sends a message of its own at the end. */
#include <mpi.h>
#include <stdio.h>

static int broadcasts, controls;

int MPI_Bcast(void *buffer, int count, MPI_Datatype type, int root, MPI_Comm comm)
{
    broadcasts++;
    return PMPI_Bcast(buffer, count, type, root, comm);
}

int MPI_Pcontrol(const int level, ...)
{
    controls++;
    return PMPI_Pcontrol(level);
}

int MPI_Finalize(void)
{
    printf("the tool saw %d and %d\n", broadcasts, controls);
    PMPI_Bcast(&controls, 1, MPI_INT, 0, MPI_COMM_WORLD);
    return PMPI_Finalize();
}
