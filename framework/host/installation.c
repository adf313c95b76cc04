/* Where this copy of quipu keeps its support files. */
#include <quipu/context.h>

#include <dlfcn.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static char folder[PATH_MAX + sizeof "/quipu"] = QP_LIBDIR;

/* At load, while a relative path to the library still means what it meant to the loader. A
 * program that is linked statically keeps the folder that was configured. */
__attribute__((constructor(101))) static void find_folder(void)
{
    char library[PATH_MAX];
    Dl_info info;
    char *slash;

    if (!dladdr(folder, &info) || !info.dli_fname || !realpath(info.dli_fname, library))
        return;
    slash = strrchr(library, '/');
    if (!slash || strncmp(slash + 1, "libquipu.so", strlen("libquipu.so")) != 0)
        return;
    *slash = '\0';
    snprintf(folder, sizeof folder, "%s/quipu", library);
}

const char *quipu_support_folder(void)
{
    return folder;
}
