/* The overflow signal. Its handler is installed while any set wants it, and no longer. */
#include "framework/host/host.h"

#include <errno.h>
#include <sched.h>
#include <signal.h>
#include <stdatomic.h>
#include <string.h>
#include <sys/syscall.h>
#include <time.h>
#include <ucontext.h>
#include <unistd.h>

#define OVERFLOW_SIGNAL (SIGRTMIN + 2)
#define LISTENERS_MAX 4096
#define TICK_NS 1000000

/* A fixed table, because the handler can follow no pointer that another thread may free. */
static struct listener {
    _Atomic(struct quipu_set *) set;
    _Atomic pid_t thread;
    atomic_uint handlers; /* that may be using the set */
    _Atomic(const struct quipu_bank *) spared;
    atomic_bool is_sparing; /* a thread's `sparing` leads here, so no other may have the place */
    bool has_timer;
    timer_t timer;
} listeners[LISTENERS_MAX];

/* This thread's listener whose bank must not count the handler. */
static _Thread_local __attribute__((tls_model("initial-exec"))) struct listener *sparing;

static pthread_mutex_t table_lock = PTHREAD_MUTEX_INITIALIZER;
static _Atomic size_t listeners_used;
static size_t listener_count;
static struct sigaction displaced;

static pid_t this_thread(void)
{
    return (pid_t)syscall(SYS_gettid);
}

static void *interrupted_address(const ucontext_t *context)
{
#if defined(__x86_64__)
    return (void *)context->uc_mcontext.gregs[REG_RIP];
#elif defined(__i386__)
    return (void *)context->uc_mcontext.gregs[REG_EIP];
#elif defined(__aarch64__)
    return (void *)context->uc_mcontext.pc;
#elif defined(__riscv)
    return (void *)context->uc_mcontext.__gregs[REG_PC];
#else
    (void)context;
    return NULL;
#endif
}

__attribute__((noinline)) static void serve(void *context)
{
    const int saved_errno = errno;
    const pid_t thread = this_thread();

    for (struct listener *listener = listeners; listener < listeners + listeners_used; listener++)
        if (listener->thread == thread) {
            /* Asked again: the place may have gone to another thread's set meanwhile. */
            listener->handlers++;
            if (listener->thread == thread)
                quipu_set_interrupt(listener->set, interrupted_address(context), context);
            listener->handlers--;
        }
    errno = saved_errno;
}

/* What comes before the suspension and after the resumption is counted, so there is little. */
static void on_signal(int signal, siginfo_t *info, void *context)
{
    struct listener *const listener = sparing;
    const struct quipu_bank *bank;

    (void)signal;
    (void)info;
    if (!listener) {
        serve(context);
        return;
    }
    listener->handlers++;
    if ((bank = listener->spared))
        bank->suspend(bank->self);
    serve(context);
    if ((bank = listener->spared))
        bank->resume(bank->self);
    listener->handlers--;
}

/* With a NULL set, a free place. */
static struct listener *find_listener(const struct quipu_set *set)
{
    for (struct listener *listener = listeners; listener < listeners + listeners_used; listener++)
        if (listener->set == set && (set || !listener->is_sparing))
            return listener;
    return !set && listeners_used < LISTENERS_MAX ? &listeners[listeners_used++] : NULL;
}

static int install_handler(struct quipu_error *err)
{
    struct sigaction action = {.sa_sigaction = on_signal, .sa_flags = SA_SIGINFO | SA_RESTART};

    sigaction(OVERFLOW_SIGNAL, NULL, &displaced);
    if (displaced.sa_handler != SIG_DFL && displaced.sa_handler != SIG_IGN)
        return quipu_fail(err, QUIPU_EBUSY, "SIGRTMIN+2", "the program handles this signal itself",
                          "leave it to quipu while overflow is in use");
    sigemptyset(&action.sa_mask);
    sigaction(OVERFLOW_SIGNAL, &action, NULL);
    return 0;
}

static void remove_handler(void)
{
    const struct sigaction ignore = {.sa_handler = SIG_IGN};
    struct sigaction present;

    if (sigaction(OVERFLOW_SIGNAL, NULL, &present) == 0 && present.sa_sigaction != on_signal)
        return; /* the program has taken the signal since */

    /* Ignoring a signal discards those still pending, which would end the process. */
    sigaction(OVERFLOW_SIGNAL, &ignore, NULL);
    sigaction(OVERFLOW_SIGNAL, &displaced, NULL);
}

int qp_signal_attach(struct quipu_set *set, int32_t *signal, struct quipu_error *err)
{
    struct listener *listener;
    int rc = 0;

    pthread_mutex_lock(&table_lock);
    listener = find_listener(NULL);
    if (!listener)
        rc = quipu_fail(err, QUIPU_ELIMIT, NULL, "4096 sets have overflow handlers already",
                        "destroy those that are finished");
    else if (listener_count == 0)
        rc = install_handler(err);
    if (listener && rc == 0) {
        listener_count++;
        listener->set = set;
        listener->thread = this_thread();
        *signal = OVERFLOW_SIGNAL;
    }
    pthread_mutex_unlock(&table_lock);
    return rc;
}

void qp_signal_detach(struct quipu_set *set)
{
    struct listener *listener;

    pthread_mutex_lock(&table_lock);
    listener = find_listener(set);
    if (listener) {
        const bool on_another_thread = listener->thread != this_thread();

        listener->spared = NULL;
        listener->thread = 0;
        listener->set = NULL;
        while (on_another_thread && listener->handlers)
            sched_yield();
        if (listener->has_timer)
            timer_delete(listener->timer);
        listener->has_timer = false;
        if (--listener_count == 0)
            remove_handler();
    }
    pthread_mutex_unlock(&table_lock);
}

static int create_timer(struct listener *listener, const struct quipu_set *set)
{
    /* A thread that watches something else may well be asleep, and use no CPU time. */
    const bool own_counts = qp_set_target(set)->kind == QUIPU_TARGET_SELF;
    struct sigevent event = {.sigev_notify = SIGEV_THREAD_ID, .sigev_signo = OVERFLOW_SIGNAL};

    event._sigev_un._tid = listener->thread;
    if (timer_create(own_counts ? CLOCK_THREAD_CPUTIME_ID : CLOCK_MONOTONIC, &event,
                     &listener->timer) != 0)
        return -1;
    listener->has_timer = true;
    return 0;
}

int qp_signal_tick(struct quipu_set *set, bool on, struct quipu_error *err)
{
    const struct timespec interval = {.tv_nsec = on ? TICK_NS : 0};
    const struct itimerspec times = {interval, interval};
    struct listener *listener = find_listener(set);

    if (listener && (listener->has_timer || create_timer(listener, set) == 0) &&
        timer_settime(listener->timer, 0, &times, NULL) == 0)
        return 0;
    return quipu_fail(err, QUIPU_ESYSTEM, "the overflow timer", strerror(errno),
                      "check 'ulimit -i'");
}

static void spare_for(struct listener *listener)
{
    struct listener *const before = sparing;

    sparing = NULL;
    if (before)
        before->is_sparing = false;
    if (listener)
        listener->is_sparing = true;
    sparing = listener;
}

void qp_signal_spare(struct quipu_set *set, const struct quipu_bank *bank)
{
    struct listener *listener = find_listener(set);

    if (listener && !bank) {
        listener->spared = NULL;
        if (listener == sparing)
            spare_for(NULL);
        while (listener->handlers && listener->thread != this_thread())
            sched_yield();
    } else if (listener && listener->thread == this_thread() && !(sparing && sparing->spared)) {
        spare_for(listener);
        listener->spared = bank;
    }
}

void qp_signal_raise(struct quipu_set *set)
{
    const struct listener *listener = find_listener(set);
    const int saved_errno = errno;

    if (listener)
        syscall(SYS_tgkill, getpid(), listener->thread, OVERFLOW_SIGNAL);
    errno = saved_errno;
}

void qp_signals_before_fork(void)
{
    pthread_mutex_lock(&table_lock);
}

void qp_signals_after_fork(bool in_child)
{
    if (in_child && listener_count > 0) {
        memset(listeners, 0, listeners_used * sizeof *listeners);
        listeners_used = listener_count = 0;
        remove_handler();
    }
    if (in_child)
        sparing = NULL;
    pthread_mutex_unlock(&table_lock);
}
