#include "tests/unit/workloads.h"

#include <stdlib.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <time.h>
#include <unistd.h>

struct pages pages_map(size_t count)
{
    const size_t page_size = (size_t)sysconf(_SC_PAGESIZE);
    char *start =
        mmap(NULL, count * page_size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

    if (start == MAP_FAILED)
        abort();
    madvise(start, count * page_size, MADV_NOHUGEPAGE);
    return (struct pages){start, count, 0, page_size};
}

__attribute__((no_sanitize("address", "thread"))) void pages_touch(struct pages *pages,
                                                                   size_t count)
{
    if (count > pages->count - pages->touched)
        abort();
    while (count--)
        *(volatile char *)(pages->start + pages->touched++ * pages->page_size) = 1;
}

void pages_unmap(struct pages *pages)
{
    munmap(pages->start, pages->count * pages->page_size);
}

static long waits_so_far(void)
{
    struct rusage usage;

    getrusage(RUSAGE_THREAD, &usage);
    return usage.ru_nvcsw;
}

/* A short sleep may be over before the thread has left its CPU. */
void sleep_often(int times)
{
    for (const long end = waits_so_far() + times; waits_so_far() < end;)
        usleep(20);
}

uint64_t switches_of(int who)
{
    struct rusage usage;

    getrusage(who, &usage);
    return (uint64_t)(usage.ru_nvcsw + usage.ru_nivcsw);
}

static uint64_t cpu_time(void)
{
    struct timespec time;

    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &time);
    return (uint64_t)time.tv_sec * 1000000000 + (uint64_t)time.tv_nsec;
}

void burn_cpu(uint64_t nanoseconds)
{
    for (const uint64_t end = cpu_time() + nanoseconds; cpu_time() < end;)
        for (volatile int i = 0; i < 10000; i++)
            ;
}
