/* Each thread has a set of its own for each event that it counts. */
#include "framework/core/hot.h"
#include "framework/sde/sde.h"

#include <limits.h>
#include <pthread.h>
#include <stdlib.h>

struct count {
    struct count *next;
    const struct qp_sde_event *event;
    struct quipu_set *set;
    bool running;
};

static _Thread_local struct count *counts;
static _Thread_local bool has_read;
static pthread_key_t thread_end;

static void forget_counts(void *unused)
{
    (void)unused;
    while (counts) {
        struct count *first = counts;

        counts = first->next;
        quipu_set_destroy(first->set);
        free(first);
    }
}

__attribute__((constructor)) static void watch_threads(void)
{
    pthread_key_create(&thread_end, forget_counts);
}

static struct count *find_count(const struct qp_sde_event *event)
{
    struct count *count = counts;

    while (count && count->event != event)
        count = count->next;
    return count;
}

static struct count *add_count(const struct qp_sde_event *event)
{
    struct count *count = calloc(1, sizeof *count);

    if (count) {
        count->event = event;
        count->next = counts;
        counts = count;
        pthread_setspecific(thread_end, count);
    }
    return count;
}

/* PAPI does not tell libsde of a stop. But a thread runs one set at a time, whose stop is a read
 * and whose start restarts its events in a row. So the first restart after a read ends the rest,
 * which would otherwise compete for the hardware. */
static void stop_all(void)
{
    for (struct count *count = counts; count; count = count->next) {
        if (count->running)
            quipu_set_stop(count->set, NULL, NULL);
        count->running = false;
    }
}

static bool start_anew(struct count *count)
{
    static const struct quipu_set_options strict = {.size = sizeof strict,
                                                    .flags = QUIPU_SET_STRICT};

    quipu_set_destroy(count->set);
    if (quipu_set_create(count->event->context, count->event->name, &strict, &count->set, NULL) ||
        quipu_set_start(count->set, NULL))
        return false;
    /* Making the set must not count in the events that were restarted just before it. */
    for (const struct count *other = counts; other; other = other->next)
        if (other->running)
            quipu_set_reset(other->set);
    return true;
}

bool qp_sde_restart(const struct qp_sde_event *event)
{
    struct count *count = find_count(event);

    if (has_read)
        stop_all();
    has_read = false;
    if (!count && !(count = add_count(event)))
        return false;
    if (count->running)
        quipu_set_stop(count->set, NULL, NULL);
    count->running = false;
    /* After fork, the set that was inherited cannot start. */
    count->running = (count->set && quipu_set_start(count->set, NULL) == 0) || start_anew(count);
    return count->running;
}

bool qp_sde_read(const struct qp_sde_event *event, long long *result)
{
    const struct count *count = find_count(event);
    struct quipu_value value;

    has_read = true;
    if (!count || !count->running || quipu_set_read(count->set, &value) != 0 ||
        !qp_has_count(&value) || (value.count > LLONG_MAX && !(value.quality & QUIPU_SIGNED)))
        return false;
    *result = (long long)value.count;
    return true;
}
