/* Takes the input as a program's file, as what the dynamic linker says about one, and as the paths
 * of its libraries, one on each line. */
#include "framework/cli/libraries.h"
#include "tests/fuzz/fuzz.h"

#include <link.h>
#include <spawn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

/* NOLINTBEGIN(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp) */
__typeof__(posix_spawn) __real_posix_spawn, __wrap_posix_spawn;

/* In place of the dynamic linker, cat gives the file itself as the list of its libraries. */
int __wrap_posix_spawn(pid_t *pid, const char *path, const posix_spawn_file_actions_t *actions,
                       const posix_spawnattr_t *attributes, char *const argv[], char *const envp[])
{
    char *const cat[] = {"cat", argv[argv[2] ? 2 : 1], NULL};

    (void)path, (void)envp;
    return __real_posix_spawn(pid, "/bin/cat", actions, attributes, cat, (char *[]){NULL});
}
/* NOLINTEND(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp) */

static bool names_an_interpreter(const uint8_t *data, size_t size)
{
    ElfW(Ehdr) file;
    ElfW(Phdr) segment;

    if (size < sizeof file || memcmp(memcpy(&file, data, sizeof file), ELFMAG, SELFMAG) != 0 ||
        file.e_phentsize != sizeof segment || file.e_phoff > size)
        return false;
    for (size_t i = 0; i < file.e_phnum && file.e_phoff + (i + 1) * sizeof segment <= size; i++) {
        memcpy(&segment, data + file.e_phoff + i * sizeof segment, sizeof segment);
        if (segment.p_type == PT_INTERP)
            return true;
    }
    return false;
}

static void note(const char *soname, void *names)
{
    FUZZ_CHECK(!strpbrk(soname, "/\n"));
    fprintf(names, "%s\n", soname);
}

static char *names_in(const char *path)
{
    char *names;
    size_t size;
    FILE *out = open_memstream(&names, &size);

    FUZZ_CHECK(out);
    qp_list_libraries(path, note, out);
    fclose(out);
    return names;
}

/* As glibc lists a library that it searched for, one that it did not find, and a whole path. */
static void check_paths(char *paths)
{
    char *listing, *wanted, *got;
    size_t size, wanted_size;
    FILE *out = open_memstream(&listing, &size), *names = open_memstream(&wanted, &wanted_size);

    FUZZ_CHECK(out && names);
    fputs("./program: a warning about libmpi.so.12\n", out);
    for (char *path; (path = strsep(&paths, "\n"));) {
        const char *name = basename(path);

        if (strstr(path, " =>"))
            continue;
        fprintf(out, "\t%s => %s (0x00007f01)\n\t%s => not found\n\t%s (0x00007f02)\n", name, path,
                name, path);
        fprintf(names, "%s\n%s\n%s\n", name, name, name);
    }
    fclose(out);
    fclose(names);
    got = names_in(fuzz_file("listing", listing, size));
    FUZZ_CHECK(strcmp(got, wanted) == 0);
    free(got);
    free(wanted);
    free(listing);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    const char *const file = fuzz_file("program", data, size);
    char *const text = fuzz_text(data, size), path[PATH_MAX];

    FUZZ_CHECK(chmod(file, 0700) == 0);
    FUZZ_CHECK(qp_find_program(file, path) == names_an_interpreter(data, size));
    free(names_in(file));
    check_paths(text);
    free(text);
    return 0;
}
