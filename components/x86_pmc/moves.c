#include "components/x86_pmc/moves.h"

#include <quipu/text.h>

#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <unistd.h>

/* No thread gets to another CPU and back sooner, so reads this close need no system call. */
#define ROUND_TRIP_NS 4000

static uint64_t count_switches(void)
{
    struct rusage usage = {0};

    getrusage(RUSAGE_THREAD, &usage);
    return (uint64_t)usage.ru_nvcsw + (uint64_t)usage.ru_nivcsw;
}

/* 0 on a kernel that keeps no account. */
static uint64_t count_migrations(const char *path)
{
    const int fd = open(path, O_RDONLY | O_CLOEXEC);
    char text[1024] = "";
    const char *line;
    uint64_t count = 0;

    if (fd < 0)
        return 0;
    if (read(fd, text, sizeof text - 1) > 0 && (line = strstr(text, "\nse.nr_migrations")))
        quipu_text_number(line + strcspn(line, "0123456789"), 10, &count);
    close(fd);
    return count;
}

void qp_x86_moves_begin(struct qp_x86_moves *moves)
{
    *moves = (struct qp_x86_moves){.switches = count_switches()};
    snprintf(moves->path, sizeof moves->path, "/proc/self/task/%ld/sched", syscall(SYS_gettid));
    moves->migrations = count_migrations(moves->path);
}

bool qp_x86_has_moved(struct qp_x86_moves *moves, uint64_t now)
{
    if (!now || now - moves->asked_at >= ROUND_TRIP_NS) {
        const uint64_t switches = count_switches();

        if (switches != moves->switches && count_migrations(moves->path) != moves->migrations)
            moves->moved = true;
        moves->switches = switches;
    }
    moves->asked_at = now;
    return moves->moved;
}
