#include "framework/cli/guardian.h"

#include "framework/recorder/node_file.h"
#include "framework/util/clock.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

/* For the node's other processes to die too. */
#define SETTLING_NS 100000000

/* The launcher waits until nobody holds a rank's pipes and sockets. */
static void close_all_but(int kept)
{
    DIR *const entries = opendir("/proc/self/fd");

    for (struct dirent *entry; entries && (entry = readdir(entries));) {
        const int fd = (int)strtol(entry->d_name, NULL, 10);

        if (fd != kept && fd != dirfd(entries))
            close(fd);
    }
    if (entries)
        closedir(entries);
}

__attribute__((noreturn)) static void stand_guard(int channel, const struct qp_run *run)
{
    char nothing;

    setsid();
    close_all_but(channel);
    while (read(channel, &nothing, sizeof nothing) < 0 && errno == EINTR)
        continue;
    nanosleep(&(struct timespec){0, SETTLING_NS}, NULL);
    qp_run_publish(run, qp_monotonic_ns(), NULL);
    _exit(0);
}

void qp_guardian_start(struct qp_guardian *guardian, const struct qp_run *run)
{
    int ends[2];

    guardian->pid = 0;
    if (pipe2(ends, O_CLOEXEC) != 0)
        return;
    guardian->pid = fork();
    if (guardian->pid == 0) {
        close(ends[1]);
        stand_guard(ends[0], run);
    }
    close(ends[0]);
    guardian->channel = ends[1];
    if (guardian->pid < 0)
        close(ends[1]);
}

void qp_guardian_dismiss(struct qp_guardian *guardian)
{
    if (guardian->pid <= 0)
        return;
    kill(guardian->pid, SIGKILL);
    waitpid(guardian->pid, NULL, 0);
    close(guardian->channel);
    guardian->pid = 0;
}
