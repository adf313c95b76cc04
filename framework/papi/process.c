/* Where the program and its libraries lie in memory, and how much of it they use. */
#include "framework/papi/library.h"
#include "framework/util/sysfs.h"

#include <link.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static void widen(vptr_t *start, vptr_t *end, uintptr_t from, uintptr_t to)
{
    if (from == to)
        return;
    if (!*start || from < (uintptr_t)*start)
        *start = (vptr_t)from;
    if (to > (uintptr_t)*end)
        *end = (vptr_t)to;
}

static void map_object(const struct dl_phdr_info *object, PAPI_address_map_t *map)
{
    for (size_t i = 0; i < object->dlpi_phnum; i++) {
        const ElfW(Phdr) *segment = &object->dlpi_phdr[i];
        const uintptr_t start = object->dlpi_addr + segment->p_vaddr;
        const uintptr_t file_end = start + segment->p_filesz;

        if (segment->p_type == PT_LOAD && segment->p_flags & PF_X) {
            widen(&map->text_start, &map->text_end, start, file_end);
        } else if (segment->p_type == PT_LOAD && segment->p_flags & PF_W) {
            widen(&map->data_start, &map->data_end, start, file_end);
            widen(&map->bss_start, &map->bss_end, file_end, start + segment->p_memsz);
        }
    }
}

/* The program comes first. */
static int map_program(struct dl_phdr_info *object, size_t size, void *map)
{
    (void)size;
    map_object(object, map);
    return 1;
}

const PAPI_exe_info_t *PAPI_get_executable_info(void)
{
    QP_PAPI_LOCKED;
    static PAPI_exe_info_t info;

    if (!qp_papi_level)
        return NULL;
    if (!info.address_info.text_start) {
        if (readlink("/proc/self/exe", info.fullname, sizeof info.fullname - 1) < 0)
            info.fullname[0] = '\0';
        QP_SET_TEXT(info.address_info.name, basename(info.fullname));
        dl_iterate_phdr(map_program, &info.address_info);
    }
    return &info;
}

static int map_library(struct dl_phdr_info *object, size_t size, void *arg)
{
    PAPI_shlib_info_t *libraries = arg;
    PAPI_address_map_t *maps;

    (void)size;
    if (!strchr(object->dlpi_name, '/'))
        return 0; /* the program, or the vDSO */
    maps = reallocarray(libraries->map, (size_t)libraries->count + 1, sizeof *maps);
    if (!maps)
        return PAPI_ENOMEM;
    libraries->map = maps;
    maps += libraries->count++;
    memset(maps, 0, sizeof *maps);
    QP_SET_TEXT(maps->name, object->dlpi_name);
    map_object(object, maps);
    return 0;
}

const PAPI_shlib_info_t *PAPI_get_shared_lib_info(void)
{
    QP_PAPI_LOCKED;
    static PAPI_shlib_info_t libraries;

    if (!qp_papi_level)
        return NULL;
    libraries.count = 0;
    return dl_iterate_phdr(map_library, &libraries) == 0 ? &libraries : NULL;
}

static long long kilobytes(const char *key)
{
    return (long long)qp_proc_number("/proc/self/status", key);
}

int PAPI_get_dmem_info(PAPI_dmem_info_t *dest)
{
    if (!dest)
        return qp_papi_result(PAPI_EINVAL);
    *dest = (PAPI_dmem_info_t){
        .size = kilobytes("VmSize"),
        .resident = kilobytes("VmRSS"),
        .shared = kilobytes("RssFile") + kilobytes("RssShmem"),
        .text = kilobytes("VmExe"),
        .library = kilobytes("VmLib"),
        .heap = kilobytes("VmData"),
        .locked = kilobytes("VmLck"),
        .stack = kilobytes("VmStk"),
        .pagesize = getpagesize(),
        .pte = kilobytes("VmPTE"),
    };
    dest->peak = kilobytes("VmPeak");
    dest->high_water_mark = kilobytes("VmHWM");
    return qp_papi_result(dest->size ? PAPI_OK : PAPI_ESYS);
}
