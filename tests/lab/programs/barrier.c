/* An MPI program that marks nothing, and works before its first call and between two. */
#include <mpi.h>

static void work(void)
{
    for (volatile long i = 0; i < 30000000; i++)
        continue;
}

int main(int argc, char **argv)
{
    work();
    MPI_Init(&argc, &argv);
    work();
    MPI_Barrier(MPI_COMM_WORLD);
    return MPI_Finalize();
}
