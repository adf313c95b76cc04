#include "framework/adapters/mpi/call.h"

#include <quipu/text.h>

#include <dlfcn.h>
#include <link.h>
#include <string.h>

#define FORTRAN_SEGMENTS_MAX 8

QP_MPI_THREAD_LOCAL bool qp_mpi_inside;

static struct {
    uintptr_t start, size;
} fortran[FORTRAN_SEGMENTS_MAX];
static size_t fortran_count;

/* For a function that mpi.h declares and the library lacks, as when it has no file layer. */
static int lacking(void)
{
    return MPI_ERR_UNSUPPORTED_OPERATION;
}

qp_mpi_function *qp_mpi_find_real(struct qp_mpi_call *call)
{
    qp_mpi_function *real = (qp_mpi_function *)lacking;
    void *found;

    quipu_region_exclude_begin();
    found = dlsym(RTLD_NEXT, call->real_name);
    quipu_region_exclude_end();
    if (found)
        memcpy((void *)&real, (const void *)&found, sizeof real);
    __atomic_store_n(&call->real, real, __ATOMIC_RELAXED);
    return real;
}

const struct quipu_region *qp_mpi_find_region(struct qp_mpi_call *call)
{
    const struct quipu_region *const region =
        quipu_region_handle_of_kind(call->real_name + 1, QUIPU_REGION_MPI);

    __atomic_store_n(&call->region, region, __ATOMIC_RELEASE);
    return region;
}

static bool is_fortran_library(const char *path)
{
    static const char *const names[] = {"libmpi_mpifh", "libmpi_usempi", "libmpichfort",
                                        "libmpifort"};

    for (size_t i = 0; i < sizeof names / sizeof *names; i++)
        if (quipu_text_after(basename(path), names[i]))
            return true;
    return false;
}

static int note_library(struct dl_phdr_info *library, size_t size, void *unused)
{
    (void)size;
    (void)unused;
    if (!library->dlpi_name || !is_fortran_library(library->dlpi_name))
        return 0;
    for (size_t i = 0; i < library->dlpi_phnum && fortran_count < FORTRAN_SEGMENTS_MAX; i++) {
        const ElfW(Phdr) *const segment = &library->dlpi_phdr[i];

        if (segment->p_type == PT_LOAD && segment->p_flags & PF_X) {
            fortran[fortran_count].start = library->dlpi_addr + segment->p_vaddr;
            fortran[fortran_count++].size = segment->p_memsz;
        }
    }
    return 0;
}

__attribute__((constructor)) void qp_mpi_find_fortran(void)
{
    fortran_count = 0;
    dl_iterate_phdr(note_library, NULL);
}

bool qp_mpi_is_fortran(const void *caller)
{
    for (size_t i = 0; i < fortran_count; i++)
        if ((uintptr_t)caller - fortran[i].start < fortran[i].size)
            return true;
    return false;
}
