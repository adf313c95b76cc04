/* Overflow callbacks. Whatever raised the signal, a counter or the timer, the counts decide
 * which periods have passed, so a lost or a stray signal does no harm. */
#include "framework/core/set.h"

/* A period far too short must not keep the program from ever running again. */
#define CALLS_FOR_EACH_INTERRUPT 1000

static bool interrupts(const struct qp_counter *counter)
{
    return counter->spec.period && (counter->bank->driver.flags & QUIPU_BANK_INTERRUPTS);
}

static bool interrupts_by_itself(const struct qp_name *name)
{
    const struct qp_term *term = name->terms;

    while (!QP_BARE_METAL && term && term->next && (term->weight <= 0 || interrupts(term->counter)))
        term = term->next;
    return term && ((!QP_BARE_METAL && term->weight <= 0) || interrupts(term->counter));
}

/* The platform suspends this one before all else, since each instruction until then is counted. */
static const struct qp_bank *first_to_suspend(const struct quipu_set *set)
{
    const struct qp_bank *bank = QP_PLATFORM_HAS(set->context, spare) ? set->banks : NULL;

    while (bank && !bank->driver.suspend)
        bank = bank->next_in_set;
    return bank;
}

static void suspend_banks(const struct quipu_set *set, bool suspend)
{
    for (const struct qp_bank *bank = first_to_suspend(set); bank; bank = bank->next_in_set)
        if (bank->driver.suspend)
            (suspend ? bank->driver.suspend : bank->driver.resume)(bank->driver.self);
}

static uint64_t progress(const struct quipu_set *set, size_t index, const uint64_t *now)
{
    struct quipu_tally tally;

    qp_value_delta(&set->values[index], set->origin, now, &tally);
    return tally.count;
}

static int start(struct quipu_set *set, struct quipu_error *err)
{
    const struct qp_platform *platform = set->context->platform;
    bool wants_timer = false;
    int rc;

    if (first_to_suspend(set))
        platform->spare(set, &first_to_suspend(set)->driver);

    /* A counter keeps its phase while it is stopped. What the timer watches may have run on. */
    for (size_t i = 0; i < set->name_count; i++)
        if (set->names[i].period && !interrupts_by_itself(&set->names[i])) {
            if (!wants_timer)
                qp_set_capture(set, set->last);
            set->names[i].due = progress(set, i, set->last) + set->names[i].period;
            wants_timer = true;
        }
    if (!wants_timer || !QP_PLATFORM_HAS(set->context, tick)) {
        set->ticking = wants_timer;
        return 0;
    }
    rc = platform->tick(set, true, err);
    set->ticking = rc == 0;
    if (rc && first_to_suspend(set))
        platform->spare(set, NULL);
    return rc;
}

static void stop(struct quipu_set *set)
{
    if (first_to_suspend(set))
        set->context->platform->spare(set, NULL);
    if (set->ticking && QP_PLATFORM_HAS(set->context, tick))
        set->context->platform->tick(set, false, NULL);
    set->ticking = false;
}

void quipu_set_interrupt(struct quipu_set *set, void *address, void *context)
{
    uint64_t on_stack[QP_STACK_WORDS];
    uint64_t *now;

    if (!set || !set->attached || set->abandoned)
        return;
    if (set->running)
        suspend_banks(set, true);
    for (struct qp_bank *bank = set->banks; bank; bank = bank->next_in_set)
        if (bank->enabled &&
            ((bank->driver.flags & QUIPU_BANK_INTERRUPTS) ||
             (!QP_BARE_METAL && bank->driver.suspend)) &&
            bank->site->entry->ops.acknowledge)
            bank->site->entry->ops.acknowledge(bank->driver.self);
    if (!set->running)
        return;
    now = set->words <= QP_STACK_WORDS ? on_stack : set->last;
    qp_set_capture(set, now);
    for (size_t i = 0; i < set->name_count; i++) {
        const struct quipu_overflow overflow = {set, i, address, context};
        struct qp_name *name = &set->names[i];
        const uint64_t count = name->period ? progress(set, i, now) : 0;
        uint64_t passed;

        if (!name->period || count < name->due)
            continue;
        passed = (count - name->due) / name->period + 1;
        name->due += passed * name->period;
        for (uint64_t call = 0; call < passed && call < CALLS_FOR_EACH_INTERRUPT && set->running;
             call++)
            name->handler(&overflow, name->handler_arg);
    }
    if (set->running)
        suspend_banks(set, false);
}

/* A timer, or the terms of a sum, may not have come since the last periods passed. */
static void settle(struct quipu_set *set)
{
    bool owes = false;

    suspend_banks(set, true);
    qp_set_capture(set, set->last);
    for (size_t i = 0; i < set->name_count; i++)
        owes |= set->names[i].period && progress(set, i, set->last) >= set->names[i].due;
    if (owes && QP_PLATFORM_HAS(set->context, raise))
        set->context->platform->raise(set);
}

/* With no timer, this is when periods are noticed. */
static void poll(struct quipu_set *set)
{
    if (set->ticking && !QP_PLATFORM_HAS(set->context, tick))
        quipu_set_interrupt(set, NULL, NULL);
}

/* Only now can a handler keep a short period from interrupting quipu without end. */
static void let_go(struct quipu_set *set)
{
    suspend_banks(set, false);
}

static const struct qp_overflow_hooks hooks = {start, stop, poll, QP_BARE_METAL ? NULL : let_go,
                                               QP_BARE_METAL ? NULL : settle};

static int pass_on_problem(const struct quipu_event_info *event, struct quipu_error *err)
{
    if (event->problem)
        *err = *event->problem;
    return event->problem ? err->code : 0;
}

static int check_request(const struct quipu_set *set, size_t index, bool has_handler,
                         struct quipu_error *err)
{
    const struct quipu_event_info *event = quipu_set_describe(set, index);

    if (!event || !has_handler || (set->options.flags & QUIPU_SET_BY_INSTANCE) ||
        event->kind != QUIPU_COUNTER)
        return qp_fail(err, QUIPU_EINVAL, NULL,
                       "overflow needs a handler, and a counter of a set that is not by instance",
                       NULL);
    if (set->running || set->abandoned || qp_set_only_plans(set))
        return qp_fail(err, QUIPU_ESTATE, event->name, "overflow needs a stopped set", NULL);
    return pass_on_problem(event, err);
}

/* Counters learn their period when they open, so the set is planned anew. */
static int reopen(struct quipu_set *set, struct quipu_error *err)
{
    uint64_t *const old_base = set->base;
    const size_t old_words = set->words;
    int rc;

    qp_lock(set->context);
    set->attached = false;
    rc = qp_plan_build(set, err);
    if (rc) {
        set->base = old_base;
        set->words = old_words;
        qp_set_lose_counters(set);
    }
    qp_unlock(set->context);
    if (rc)
        return rc;
    qp_release(set->context, old_base);
    qp_set_capture(set, set->origin);
    for (size_t i = 0; i < set->name_count; i++)
        set->names[i].due = set->names[i].period;
    return 0;
}

int quipu_set_on_overflow(struct quipu_set *set, size_t index, uint64_t period,
                          quipu_overflow_handler *handler, void *arg, struct quipu_error *err)
{
    const struct qp_platform *platform;
    struct quipu_error ignored;
    bool wanted = false;
    int rc;

    err = err ? err : &ignored;
    rc = check_request(set, index, handler || !period, err);
    if (rc || (!period && !set->names[index].period))
        return rc;
    platform = set->context->platform;
    if (!set->attached && QP_PLATFORM_HAS(set->context, attach) &&
        (rc = platform->attach(set, &set->signal, err)))
        return rc;
    set->names[index].period = period;
    set->names[index].handler = handler;
    set->names[index].handler_arg = arg;
    rc = reopen(set, err);
    if (rc == 0 && period && (rc = pass_on_problem(&set->values[index].info, err)))
        set->names[index].period = 0;
    for (size_t i = 0; i < set->name_count && !set->abandoned; i++)
        wanted |= set->names[i].period != 0;
    set->overflow = &hooks;
    set->attached = wanted;
    if (!wanted && QP_PLATFORM_HAS(set->context, detach))
        platform->detach(set);
    return rc;
}
