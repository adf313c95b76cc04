/* What every wrapper does around its call.
 *
 * A C program calls MPI_Send. The Fortran libraries, for mpif.h, `use mpi` and `use mpi_f08` alike,
 * convert their arguments and then call either MPI_Send or PMPI_Send. So both names are defined
 * here, and the second is measured only when a Fortran library is the caller. The real function is
 * the next PMPI_Send that the dynamic linker knows. */
#ifndef QP_MPI_CALL_H
#define QP_MPI_CALL_H

#include <quipu.h>

#include <mpi.h>
#include <stdbool.h>

/* Open MPI 5 has the functions of MPI 4 in part, and says 3.1. */
#define QP_MPI_LARGE_COUNTS (MPI_VERSION >= 4)

#define QP_MPI_EXPORT __attribute__((visibility("default")))
#define QP_MPI_THREAD_LOCAL _Thread_local __attribute__((tls_model("initial-exec")))

typedef void qp_mpi_function(void);

struct qp_mpi_call {
    const char *real_name; /* less its first letter, the region's name */
    qp_mpi_function *real;
    const struct quipu_region *region;
};

/* What MPI does inside a call, as its file layer does with messages, is part of that call. */
extern QP_MPI_THREAD_LOCAL bool qp_mpi_inside;

qp_mpi_function *qp_mpi_find_real(struct qp_mpi_call *call);
const struct quipu_region *qp_mpi_find_region(struct qp_mpi_call *call);

/* Notes where the Fortran libraries are. Only one thread may be in MPI. */
void qp_mpi_find_fortran(void);
bool qp_mpi_is_fortran(const void *caller);

static inline qp_mpi_function *qp_mpi_real(struct qp_mpi_call *call)
{
    qp_mpi_function *const real = __atomic_load_n(&call->real, __ATOMIC_RELAXED);

    return real ? real : qp_mpi_find_real(call);
}

static inline const struct quipu_region *qp_mpi_enter(struct qp_mpi_call *call)
{
    const struct quipu_region *region = __atomic_load_n(&call->region, __ATOMIC_ACQUIRE);

    if (!region)
        region = qp_mpi_find_region(call);
    qp_mpi_inside = true;
    quipu_region_enter(region);
    return region;
}

static inline void qp_mpi_leave(const struct quipu_region *const *region)
{
    quipu_region_leave(*region);
    qp_mpi_inside = false;
}

/* Runs when the variable's block is left, also by an exception from an error handler. */
#define QP_MPI_FINALLY(function) __attribute__((cleanup(function), unused))

#define QP_MPI_REAL(name) ((__typeof__(&PMPI_##name))qp_mpi_real(&call_##name))

/* Is followed by the body, which calls QP_MPI_REAL(name). `unmeasured` is what a call that gets no
 * region runs instead. */
/* NOLINTBEGIN(bugprone-macro-parentheses) */
#define QP_MPI_DEFINE(name, parameters, arguments, unmeasured)                                     \
    static struct qp_mpi_call call_##name = {"PMPI_" #name, NULL, NULL};                           \
    static int body_##name parameters;                                                             \
    static int measure_##name parameters                                                           \
    {                                                                                              \
        QP_MPI_FINALLY(qp_mpi_leave)                                                               \
        const struct quipu_region *const region = qp_mpi_enter(&call_##name);                      \
                                                                                                   \
        return body_##name arguments;                                                              \
    }                                                                                              \
    QP_MPI_EXPORT int MPI_##name parameters                                                        \
    {                                                                                              \
        return qp_mpi_inside ? unmeasured arguments : measure_##name arguments;                    \
    }                                                                                              \
    QP_MPI_EXPORT int PMPI_##name parameters                                                       \
    {                                                                                              \
        return qp_mpi_inside || !qp_mpi_is_fortran(__builtin_return_address(0))                    \
                   ? unmeasured arguments                                                          \
                   : measure_##name arguments;                                                     \
    }                                                                                              \
    static int body_##name parameters
/* NOLINTEND(bugprone-macro-parentheses) */

/* The body runs only for a call that is measured. */
#define QP_MPI_CALL(name, parameters, arguments)                                                   \
    QP_MPI_DEFINE(name, parameters, arguments, QP_MPI_REAL(name))

/* The body runs however it is called. */
#define QP_MPI_WATCHED_CALL(name, parameters, arguments)                                           \
    QP_MPI_DEFINE(name, parameters, arguments, body_##name)

#endif
