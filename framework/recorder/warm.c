/* A region must count the program's page faults and none of quipu's, also in its first call. */
#include "framework/recorder/live.h"
#include "framework/recorder/process.h"

#include <link.h>
#include <stdlib.h>

#define STACK_BYTES 8192 /* a region call, with the dynamic linker under it */
#define STACK_MARGIN 1024
#define CODE_BYTES_MAX ((size_t)8 << 20) /* linked statically, this is the whole program */
#define TIMED_BATCHES 5
#define CALLS_IN_BATCH 8

__attribute__((noinline)) void qp_warm_stack(void)
{
    const size_t room = qp_stack_room();
    const size_t spare = room > STACK_MARGIN ? room - STACK_MARGIN : 1;
    const size_t size = spare < STACK_BYTES ? spare : STACK_BYTES;
    volatile char *const stack = __builtin_alloca(size);

    for (size_t at = 0; at < size; at += QP_SMALLEST_PAGE / 4)
        stack[at] = 0;
}

__attribute__((no_sanitize("address", "thread"))) static void touch_pages(uintptr_t start,
                                                                          size_t size)
{
    for (uintptr_t at = start; at < start + size; at = (at | (QP_SMALLEST_PAGE - 1)) + 1)
        (void)*(const volatile char *)at;
}

/* Not by dl_iterate_phdr: a forked child may find its lock taken for good. */
static void touch_own_code(void)
{
    extern const ElfW(Ehdr) own_header __asm__("__ehdr_start")
        __attribute__((visibility("hidden")));
    const uintptr_t here = (uintptr_t)touch_own_code;
    uintptr_t base = (uintptr_t)&own_header;
    const ElfW(Phdr) *segment = (const void *)(base + own_header.e_phoff);

    for (size_t i = 0; i < own_header.e_phnum; i++, segment++) {
        if (segment->p_type != PT_LOAD)
            continue;
        if (segment->p_offset == 0)
            base = (uintptr_t)&own_header - segment->p_vaddr;
        if (here - base - segment->p_vaddr < segment->p_memsz && segment->p_flags & PF_R &&
            segment->p_memsz <= CODE_BYTES_MAX)
            touch_pages(base + segment->p_vaddr, segment->p_memsz);
    }
}

/* Makes real calls into a profile that is thrown away. Returns the time of the quickest batch. */
static uint64_t rehearse(struct quipu_set *set)
{
    static const char name[] = "rehearsal";
    const size_t size = qp_profile_size(set, 1, sizeof name);
    void *const memory = malloc(size);
    uint64_t quickest = 0;

    if (memory && quipu_profile_create(set, memory, size, &qp_thread_profile, NULL) == 0)
        for (size_t batch = 0; batch < TIMED_BATCHES; batch++) {
            const uint64_t start = qp_monotonic_ns();
            uint64_t taken;

            for (size_t call = 0; call < CALLS_IN_BATCH; call++) {
                quipu_region_begin(name);
                quipu_region_end(name);
            }
            taken = qp_monotonic_ns() - start;
            quickest = batch == 0 || taken < quickest ? taken : quickest;
        }
    qp_thread_profile = NULL;
    free(memory);
    return quickest;
}

uint64_t qp_warm_process(struct quipu_set *set)
{
    touch_own_code();
    return rehearse(set) / CALLS_IN_BATCH;
}
