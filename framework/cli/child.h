/* A command that is forked first and let go later, so that counters can be attached in between. */
#ifndef QP_CHILD_H
#define QP_CHILD_H

#include <signal.h>
#include <stdbool.h>
#include <sys/types.h>

struct qp_child {
    pid_t pid;
    const char *name;
    int channel; /* lets it go, and brings back the errno of a failed exec */
    int status;  /* as from waitpid */
    bool is_held, reaped;
};

#define QP_CHILD_NOTE_MAX 128

/* Runs in the child before it is held, with no note, and again for each that it is sent. A non-zero
 * result is its exit status, once released. */
typedef int qp_child_preparer(void *arg, const char *note);

/* Forks, and holds the child before exec. It starts with signal mask `mask`, unless that is NULL.
 * `prepare` may be NULL. This and the next return 0, or an exit status after a message. */
int qp_child_hold(struct qp_child *child, char *const *argv, const sigset_t *mask,
                  qp_child_preparer *prepare, void *arg);

/* Tells a held child's preparer what was not known at the fork. `note` is not empty. */
void qp_child_send_note(const struct qp_child *child, const char *note);

/* Returns once the command runs; 127 or 126, as a shell would, when it cannot. */
int qp_child_release(struct qp_child *child);

/* Ends a child that was never released. */
void qp_child_cancel(struct qp_child *child);

/* Until it is reaped, /proc still has it. */
bool qp_child_has_ended(const struct qp_child *child);
void qp_child_reap(struct qp_child *child);

/* Its exit status. If a signal killed it, that signal ends this process instead. */
int qp_child_exit_likewise(const struct qp_child *child);

#endif
