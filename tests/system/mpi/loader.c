/* loader LIBRARY [WORD...]: loads a library privately, as Python does, and runs its main with the
 * words. With none, it starts and ends the MPI that the library is, through its handle. */
#include <dlfcn.h>
#include <stddef.h>

int main(int argc, char **argv)
{
    void *const library = dlopen(argv[1], RTLD_NOW | RTLD_LOCAL);
    int (*run)(int, char **), (*init)(void *, void *), (*finalize)(void);

    if (!library)
        return 1;
    *(void **)&run = dlsym(library, "main");
    *(void **)&init = dlsym(library, "MPI_Init");
    *(void **)&finalize = dlsym(library, "MPI_Finalize");
    return argc > 2 ? run(argc - 1, argv + 1) : init(NULL, NULL) || finalize();
}
