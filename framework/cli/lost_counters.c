#include "framework/cli/lost_counters.h"

#include "framework/cli/cli.h"

#include <stdlib.h>

/* Counters miss some CPU time anyway: the end of each exit. */
#define SLACK_NS UINT64_C(5000000)
#define RATIO_MAX 64

/* /proc gives the user and system time of a live process's children in ticks of 10 ms. */
#define ROUNDING_NS UINT64_C(20000000)

/* The last time that an event was found to have run. */
struct qp_sighting {
    uint64_t seen_ns, cpu_ns;
    bool lost;
};

static bool follows_threads(const struct quipu_event_info *event, uint64_t seen_ns)
{
    return seen_ns && event->scope == QUIPU_SCOPE_THREAD;
}

/* `seen_ns` is the event's time enabled. Of `cpu_ns`, `launch_ns` may have passed before exec. */
static bool missed_most(const struct quipu_event_info *event, uint64_t seen_ns, uint64_t cpu_ns,
                        uint64_t launch_ns)
{
    return follows_threads(event, seen_ns) &&
           (cpu_ns > launch_ns + 2 * seen_ns + SLACK_NS || cpu_ns / RATIO_MAX > seen_ns);
}

static void say_counters_missed(void)
{
    qp_say("the counters missed most of the command, as they do with a setuid or unreadable "
           "program; os:::task-clock and os:::page-faults still count");
}

void qp_loss_check_begin(struct qp_loss_check *check, struct quipu *context,
                         const struct quipu_set *set, struct quipu_target target)
{
    struct quipu_set_options strict = {
        .size = sizeof strict, .flags = QUIPU_SET_STRICT, .target = target};

    if (target.kind != QUIPU_TARGET_PROCESS ||
        quipu_set_create(context, "os:::task-clock", &strict, &check->cpu_time, NULL))
        return;
    quipu_set_start(check->cpu_time, NULL);
    check->pid = target.id;
    check->launch_ns = ROUNDING_NS;
    check->sightings = qp_allocate_or_exit(quipu_set_size(set), sizeof *check->sightings);
}

void qp_loss_check_note_launch(struct qp_loss_check *check)
{
    check->launch_ns = qp_loss_check_read(check);
}

uint64_t qp_loss_check_read(const struct qp_loss_check *check)
{
    struct quipu_value value;

    if (!check->cpu_time || quipu_set_read(check->cpu_time, &value) ||
        (value.quality & QUIPU_UNAVAILABLE))
        return 0;
    return value.count;
}

/* A process loses its counters as it exits too, and may then take seconds to free its memory. */
static bool is_exiting(int32_t pid)
{
    char path[64];
    FILE *sizes;
    bool has_memory;

    snprintf(path, sizeof path, "/proc/%d/statm", (int)pid);
    if (!(sizes = fopen(path, "re")))
        return true;
    has_memory = getc(sizes) > '0';
    fclose(sizes);
    return !has_memory;
}

void qp_loss_check_judge(struct qp_loss_check *check, const struct quipu_set *set,
                         const struct quipu_tally *totals, uint64_t cpu_ns)
{
    const uint64_t cpu_ns_since = qp_loss_check_read(check);

    for (size_t i = 0; check->cpu_time && i < quipu_set_size(set); i++) {
        const struct quipu_event_info *event = quipu_set_describe(set, i);
        struct qp_sighting *last = &check->sightings[i];
        const uint64_t seen_ns = totals[i].enabled;

        if (seen_ns > last->seen_ns)
            *last = (struct qp_sighting){seen_ns, cpu_ns_since, last->lost};
        last->lost |= missed_most(event, seen_ns, cpu_ns, check->launch_ns);
        /* This finds a late loss long before the totals would show it. */
        if (!last->lost && follows_threads(event, seen_ns) && cpu_ns > last->cpu_ns + ROUNDING_NS)
            last->lost = !is_exiting(check->pid);
        if (last->lost && !check->has_said) {
            say_counters_missed();
            check->has_said = true;
        }
    }
}

void qp_loss_check_flag(const struct qp_loss_check *check, const struct quipu_set *set,
                        struct quipu_tally *tallies)
{
    for (size_t i = 0; check->cpu_time && i < quipu_set_size(set); i++)
        if (check->sightings[i].lost)
            tallies[i].quality |= QUIPU_PARTIAL;
}

void qp_loss_check_end(struct qp_loss_check *check)
{
    quipu_set_destroy(check->cpu_time);
    free(check->sightings);
    *check = (struct qp_loss_check){0};
}
