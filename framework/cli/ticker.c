#include "framework/cli/ticker.h"

#include <errno.h>
#include <stdio.h>
#include <string.h>
#include <time.h>

/* No signal tells of the end of a process that is not our child. */
#define WATCHED_CHECK_NS (QP_NS_PER_SECOND / 20)
#define FIRST_LOOK_NS (QP_NS_PER_SECOND / 100)

bool qp_is_ignored(int signal)
{
    struct sigaction action;

    return sigaction(signal, NULL, &action) == 0 && action.sa_handler == SIG_IGN;
}

void qp_ticker_take_signals(struct qp_ticker *ticker)
{
    static const int taken[] = {SIGHUP,  SIGINT,  SIGQUIT, SIGTERM,          SIGUSR1,
                                SIGUSR2, SIGALRM, SIGCHLD, QP_REQUEST_SIGNAL};
    sigset_t blocked;

    sigemptyset(&ticker->awaited);
    for (size_t i = 0; i < sizeof taken / sizeof *taken; i++)
        sigaddset(&ticker->awaited, taken[i]);
    blocked = ticker->awaited;
    sigaddset(&blocked, SIGPIPE);
    sigaddset(&blocked, SIGXFSZ);
    sigprocmask(SIG_BLOCK, &blocked, &ticker->original_mask);
}

void qp_ticker_start(struct qp_ticker *ticker, uint64_t now)
{
    ticker->started_at = now;
    ticker->period_ns = ticker->interval_ns;
    ticker->next_tick = ticker->interval_ns ? now + ticker->interval_ns : UINT64_MAX;
    ticker->look_period_ns = FIRST_LOOK_NS;
    ticker->next_look = ticker->survey ? now + FIRST_LOOK_NS : UINT64_MAX;
}

static uint64_t least(uint64_t a, uint64_t b)
{
    return a < b ? a : b;
}

static void plan_next_tick(struct qp_ticker *ticker, uint64_t now)
{
    if (ticker->longest_interval_ns) {
        ticker->period_ns = least(2 * ticker->period_ns, ticker->longest_interval_ns);
        ticker->started_at = now;
    }
    ticker->next_tick = now + ticker->period_ns - (now - ticker->started_at) % ticker->period_ns;
}

static bool has_ended(pid_t pid)
{
    char path[64], line[256];
    bool zombie = false;
    int threads = 0;
    FILE *status;

    if (kill(pid, 0) != 0 && errno == ESRCH)
        return true;
    snprintf(path, sizeof path, "/proc/%d/status", (int)pid);
    status = fopen(path, "re");
    if (!status)
        return false;
    while (fgets(line, sizeof line, status)) {
        zombie |= strncmp(line, "State:\tZ", strlen("State:\tZ")) == 0;
        sscanf(line, "Threads: %d", &threads);
    }
    fclose(status);
    /* A main thread that has left is a zombie while the others run on. */
    return zombie && threads <= 1;
}

/* The terminal has sent it to the command too, and the command knows what it sent itself. */
static void pass_on(const struct qp_ticker *ticker, const siginfo_t *info)
{
    const bool from_keyboard =
        info->si_code == SI_KERNEL && (info->si_signo == SIGINT || info->si_signo == SIGQUIT);

    if (!from_keyboard && !(info->si_code == SI_USER && info->si_pid == ticker->child->pid))
        kill(ticker->child->pid, info->si_signo);
}

static bool asks_for_end(const struct qp_ticker *ticker, int signal)
{
    if (signal == SIGUSR1 || signal == SIGUSR2 || signal == SIGALRM)
        return !ticker->child;                         /* what these mean is the command's affair */
    return signal != SIGHUP || !qp_is_ignored(SIGHUP); /* as under nohup */
}

/* Wrappers and OpenMP bind a command after its start, so look often at first, and at its end. */
static void look_at_child(struct qp_ticker *ticker)
{
    qp_survey_process(ticker->survey, ticker->child->pid, true);
    ticker->look_period_ns = least(2 * ticker->look_period_ns, QP_LONGEST_SNAPSHOT_NS);
    ticker->next_look = qp_monotonic_ns() + ticker->look_period_ns;
}

enum qp_wake qp_ticker_wait(struct qp_ticker *ticker, uint64_t longest_nap_ns)
{
    uint64_t now = qp_monotonic_ns();
    const uint64_t next = least(ticker->next_tick, ticker->next_look);
    const uint64_t nap =
        least(least(longest_nap_ns, ticker->watched ? WATCHED_CHECK_NS : 60 * QP_NS_PER_SECOND),
              next > now ? next - now : 0);
    const struct timespec timeout = {(time_t)(nap / QP_NS_PER_SECOND),
                                     (long)(nap % QP_NS_PER_SECOND)};
    siginfo_t info;
    const int signal = sigtimedwait(&ticker->awaited, &info, &timeout);

    if (signal == QP_REQUEST_SIGNAL)
        return QP_WAKE_REQUEST;
    if (signal > 0 && signal != SIGCHLD) {
        if (ticker->child)
            pass_on(ticker, &info);
        if (asks_for_end(ticker, signal)) {
            ticker->signal = signal;
            return QP_WAKE_SIGNAL;
        }
    }
    if (ticker->survey && (signal == SIGCHLD || qp_monotonic_ns() >= ticker->next_look))
        look_at_child(ticker);
    if ((ticker->child && qp_child_reap(ticker->child, false)) ||
        (ticker->watched && has_ended(ticker->watched)))
        return QP_WAKE_ENDED;
    if ((now = qp_monotonic_ns()) < ticker->next_tick)
        return QP_WAKE_NOTHING;
    plan_next_tick(ticker, now);
    return QP_WAKE_TICK;
}
