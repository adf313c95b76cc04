#include "framework/cli/child.h"

#include "framework/cli/cli.h"

#include <errno.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

enum { EXIT_CANNOT_RUN = 126, EXIT_NOT_FOUND = 127, EXIT_BY_SIGNAL = 128 };

static ssize_t receive(int channel, void *buffer, size_t size)
{
    ssize_t got;

    do
        got = recv(channel, buffer, size, 0);
    while (got < 0 && errno == EINTR);
    return got;
}

__attribute__((noreturn)) static void await_release(int channel, char *const *argv,
                                                    const sigset_t *mask,
                                                    qp_child_preparer *prepare, void *arg)
{
    int status = prepare ? prepare(arg, NULL) : 0;
    char note[QP_CHILD_NOTE_MAX] = "";
    int error;

    /* A rehearsal, which fails: counters that cannot wait for exec would see this code fault in. */
    sigprocmask(SIG_BLOCK, NULL, NULL);
    execvp("/", argv);
    if (send(channel, "", 1, MSG_NOSIGNAL) != 1)
        _exit(QP_EXIT_FAILED);
    /* An empty note lets it go. */
    do {
        if (receive(channel, note, sizeof note - 1) <= 0)
            _exit(QP_EXIT_FAILED);
        if (*note && prepare && !status)
            status = prepare(arg, note);
    } while (*note);
    if (status)
        _exit(status);
    if (mask)
        sigprocmask(SIG_SETMASK, mask, NULL);
    execvp(argv[0], argv);
    error = errno;
    send(channel, &error, sizeof error, MSG_NOSIGNAL);
    _exit(EXIT_CANNOT_RUN);
}

int qp_child_hold(struct qp_child *child, char *const *argv, const sigset_t *mask,
                  qp_child_preparer *prepare, void *arg)
{
    int ends[2] = {-1, -1};
    char ready;
    /* While SIGCHLD is ignored, the kernel throws a child's status away. */
    const sighandler_t inherited = signal(SIGCHLD, SIG_DFL);

    *child = (struct qp_child){.pid = -1, .name = argv[0]};
    fflush(NULL);
    if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends) == 0)
        child->pid = fork();
    if (child->pid == 0) {
        close(ends[0]);
        signal(SIGCHLD, inherited);
        await_release(ends[1], argv, mask, prepare, arg);
    }
    if (inherited != SIG_IGN)
        signal(SIGCHLD, inherited);
    if (child->pid < 0) {
        qp_say("cannot start %s: %s", argv[0], strerror(errno));
        close(ends[0]);
    }
    close(ends[1]);
    child->channel = ends[0];
    /* What it does on the way to being held must not be counted as the command's. */
    if (child->pid > 0 && receive(child->channel, &ready, sizeof ready) != sizeof ready) {
        qp_say("cannot start %s: its process ended early; try again", argv[0]);
        qp_child_cancel(child);
        child->pid = -1;
    }
    child->is_held = child->pid > 0;
    return child->is_held ? 0 : QP_EXIT_FAILED;
}

void qp_child_send_note(const struct qp_child *child, const char *note)
{
    send(child->channel, note, strlen(note) + 1, MSG_NOSIGNAL);
}

int qp_child_release(struct qp_child *child)
{
    int error = 0;

    if (send(child->channel, "", 1, MSG_NOSIGNAL) != 1) {
        qp_say("cannot start %s: %s", child->name, strerror(errno));
        qp_child_cancel(child);
        return QP_EXIT_FAILED;
    }
    if (receive(child->channel, &error, sizeof error) != sizeof error)
        error = 0;
    child->is_held = false;
    close(child->channel);
    if (!error)
        return 0;
    qp_child_reap(child);
    if (error == ENOENT && !strchr(child->name, '/'))
        qp_say("%s: command not found; check PATH, or write ./%s", child->name, child->name);
    else
        qp_say("cannot run %s: %s", child->name, strerror(error));
    return error == ENOENT ? EXIT_NOT_FOUND : EXIT_CANNOT_RUN;
}

void qp_child_cancel(struct qp_child *child)
{
    child->is_held = false;
    close(child->channel);
    qp_child_reap(child);
}

bool qp_child_has_ended(const struct qp_child *child)
{
    siginfo_t info = {0};

    return waitid(P_PID, (id_t)child->pid, &info, WEXITED | WNOHANG | WNOWAIT) != 0 || info.si_pid;
}

void qp_child_reap(struct qp_child *child)
{
    while (!child->reaped)
        child->reaped = waitpid(child->pid, &child->status, 0) > 0 || errno != EINTR;
}

int qp_child_exit_likewise(const struct qp_child *child)
{
    sigset_t fatal;

    if (!WIFSIGNALED(child->status))
        return WEXITSTATUS(child->status);
    fflush(NULL);
    /* A core file of ours would overwrite the command's. */
    prctl(PR_SET_DUMPABLE, 0);
    signal(WTERMSIG(child->status), SIG_DFL);
    sigemptyset(&fatal);
    sigaddset(&fatal, WTERMSIG(child->status));
    sigprocmask(SIG_UNBLOCK, &fatal, NULL);
    raise(WTERMSIG(child->status));
    return EXIT_BY_SIGNAL + WTERMSIG(child->status);
}
