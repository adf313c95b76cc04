/* A stopped bank may run on, so that its next start needs no system call. Whoever enables another
 * bank that wants the same registers first turns it off. None of this takes a lock: a set may be
 * started in a signal handler. */
#include "components/perf_event/bank.h"

#include <sched.h>
#include <signal.h>
#include <stdatomic.h>

#define SPACES 1024
#define CACHE_LINE 64

enum state { FREE, EMPTY, PARKED, TOWING };

struct qp_perf_space {
    _Alignas(CACHE_LINE) atomic_uint state;
    _Atomic uint64_t owner;
    struct qp_perf_bank *bank;
};

static struct qp_perf_space spaces[SPACES];
static atomic_size_t spaces_used;

/* How many banks have been enabled: for this thread by itself, and for anyone else. */
static _Thread_local __attribute__((tls_model("initial-exec")))
uint64_t own_enables[QUIPU_CORE_KINDS_MAX];
static _Atomic uint64_t other_enables;

static bool change(struct qp_perf_space *space, unsigned from, unsigned to)
{
    return atomic_compare_exchange_strong(&space->state, &from, to);
}

static bool is_in_its_thread(const struct qp_perf_bank *bank)
{
    return bank->owner && bank->owner == qp_perf_thread;
}

static uint64_t count_rivals(const struct qp_perf_bank *bank)
{
    return own_enables[bank->kind] + other_enables;
}

/* A bank that was enabled after this one may be waiting for its first turn. */
static int park(void *self)
{
    struct qp_perf_bank *bank = self;

    if (bank->owner != qp_perf_thread || bank->rivals_then != count_rivals(bank))
        return 0;
    atomic_store_explicit(&bank->space->state, PARKED, memory_order_release);
    return 1;
}

static int unpark(void *self)
{
    const struct qp_perf_bank *bank = self;

    if (change(bank->space, PARKED, EMPTY))
        return 1;
    while (bank->space->state == TOWING)
        sched_yield();
    return 0;
}

void qp_perf_reserve_space(struct qp_perf_bank *bank, struct quipu_bank *opened)
{
    size_t at = 0, used = spaces_used;

    while (at < SPACES && !change(&spaces[at], FREE, EMPTY))
        at++;
    if (at == SPACES)
        return;
    while (used <= at && !atomic_compare_exchange_weak(&spaces_used, &used, at + 1))
        continue;
    bank->space = &spaces[at];
    bank->space->bank = bank;
    bank->space->owner = bank->owner;
    opened->park = park;
    opened->unpark = unpark;
}

void qp_perf_leave_space(struct qp_perf_bank *bank, bool forked)
{
    if (bank->space && !forked)
        unpark(bank);
    if (bank->space)
        bank->space->state = FREE;
    bank->space = NULL;
}

/* A signal handler that started the same bank would wait for this for ever. */
static void tow(struct qp_perf_space *space)
{
    sigset_t all, before;

    sigfillset(&all);
    pthread_sigmask(SIG_BLOCK, &all, &before);
    if (change(space, PARKED, TOWING)) {
        qp_perf_switch_groups(space->bank, false);
        space->state = EMPTY;
    }
    pthread_sigmask(SIG_SETMASK, &before, NULL);
}

void qp_perf_make_way(struct qp_perf_bank *bank)
{
    for (struct qp_perf_space *space = spaces; space < spaces + spaces_used; space++)
        if (space->state == PARKED && (!is_in_its_thread(bank) || space->owner == bank->owner))
            tow(space);
}

void qp_perf_note_enable(struct qp_perf_bank *bank)
{
    if (is_in_its_thread(bank))
        own_enables[bank->kind]++;
    else
        other_enables++;
    bank->rivals_then = count_rivals(bank);
}
