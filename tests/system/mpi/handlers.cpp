// handlers throws|jumps: one rank, whose error handler does not return.
#define OMPI_SKIP_MPICXX
#define MPICH_SKIP_MPICXX
#include <mpi.h>

#include <csetjmp>
#include <cstring>

static bool jumps;
static std::jmp_buf resume;

static void on_error(MPI_Comm *, int *code, ...)
{
    if (jumps)
        std::longjmp(resume, 1);
    throw *code;
}

static void send_to_nobody()
{
    if (setjmp(resume) == 0)
        MPI_Send(nullptr, 0, MPI_INT, 99, 0, MPI_COMM_WORLD);
}

static void start(int count, MPI_Request *requests)
{
    try {
        if (setjmp(resume) == 0)
            MPI_Startall(count, requests);
    } catch (int) {
    }
}

// The first start fails for its null request, and the second sends.
static void start_a_send_twice()
{
    MPI_Request requests[] = {MPI_REQUEST_NULL, MPI_REQUEST_NULL};
    int out = 0, in;

    MPI_Send_init(&out, 1, MPI_INT, 0, 0, MPI_COMM_WORLD, &requests[1]);
    start(2, requests);
    start(1, &requests[1]);
    MPI_Recv(&in, 1, MPI_INT, 0, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    MPI_Wait(&requests[1], MPI_STATUS_IGNORE);
    MPI_Request_free(&requests[1]);
}

int main(int argc, char **argv)
{
    MPI_Errhandler handler;

    jumps = argc > 1 && std::strcmp(argv[1], "jumps") == 0;
    MPI_Init(&argc, &argv);
    MPI_Comm_create_errhandler(on_error, &handler);
    MPI_Comm_set_errhandler(MPI_COMM_WORLD, handler);
    MPI_Comm_set_errhandler(MPI_COMM_SELF, handler);
    try {
        send_to_nobody();
    } catch (int) {
    }
    start_a_send_twice();
    MPI_Barrier(MPI_COMM_WORLD);
    return MPI_Finalize();
}
