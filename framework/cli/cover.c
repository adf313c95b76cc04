#include "framework/cli/cover.h"

#include "framework/cli/cli.h"
#include "framework/recorder/launcher.h"
#include "framework/util/clock.h"

#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define TASKS_BETWEEN_TIDYING 32
#define PATIENCE_NS 250000000 /* for lulls, in a whole run */
#define NAP_NS 500000
#define AWAKE (-1)

struct qp_covered {
    int32_t tid;
    struct qp_span span; /* not open for a task that is spared */
};

struct qp_bystander {
    int32_t tid;
    int64_t sleeps;
};

void qp_cover_begin(struct qp_cover *cover, struct quipu *context, const char *events,
                    size_t event_count, uint32_t target_kind)
{
    *cover = (struct qp_cover){.context = context,
                               .events = events,
                               .event_count = event_count,
                               .target_kind = target_kind,
                               .closed = qp_allocate_or_exit(event_count, sizeof *cover->closed)};
}

static struct qp_covered *find(const struct qp_cover *cover, int32_t tid)
{
    for (size_t i = 0; i < cover->tasks.count; i++)
        if (cover->tasks.items[i].tid == tid)
            return &cover->tasks.items[i];
    return NULL;
}

static void read_task(const struct qp_cover *cover, struct qp_covered *task,
                      struct quipu_tally *sums)
{
    qp_span_read(&task->span);
    for (size_t i = 0; task->span.set && i < cover->event_count; i++)
        qp_tally_add(&sums[i], &task->span.tallies[i]);
}

static void drop(struct qp_cover *cover, struct qp_covered *task)
{
    read_task(cover, task, cover->closed);
    qp_span_close(&task->span);
    *task = cover->tasks.items[--cover->tasks.count];
}

static bool keep(struct qp_cover *cover, const struct qp_covered *task)
{
    for (size_t i = cover->tasks.count % TASKS_BETWEEN_TIDYING ? 0 : cover->tasks.count; i-- > 0;)
        if (kill(cover->tasks.items[i].tid, 0) != 0)
            drop(cover, &cover->tasks.items[i]);
    return QP_APPEND(cover->tasks, *task);
}

/* A task that has inherited a set has no room for another, so none is counted twice. Half of the
 * descriptors are left for saving the run. */
static void open_on(struct qp_cover *cover, int32_t tid)
{
    const struct quipu_target target = {cover->target_kind, QUIPU_TARGET_CHILDREN, tid, 0};
    struct qp_covered task = {.tid = tid};

    if (find(cover, tid) ||
        2 * cover->tasks.count * cover->event_count > (size_t)sysconf(_SC_OPEN_MAX) ||
        qp_span_open(&task.span, cover->context, cover->events, QUIPU_SET_STRICT, target, NULL) < 0)
        return;
    qp_span_start(&task.span, NULL);
    if (!keep(cover, &task))
        qp_span_close(&task.span);
}

void qp_cover_add(struct qp_cover *cover, int32_t tid)
{
    struct qp_covered *const task = find(cover, tid);

    if (task && !task->span.set)
        drop(cover, task);
    open_on(cover, tid);
}

struct walk {
    struct qp_cover *cover;
    void (*visit)(struct qp_cover *cover, int32_t tid);
};

static void visit_thread(int32_t tid, void *arg)
{
    const struct walk *const walk = arg;

    walk->visit(walk->cover, tid);
}

/* A task is visited before its children are listed, so that each inherits a new set or is found. */
static void visit_tree(int32_t process, void *walk)
{
    qp_visit_tasks(process, visit_thread, visit_tree, walk);
}

/* How often a task has gone to sleep; AWAKE unless it sleeps now. */
static int64_t count_sleeps(int32_t tid)
{
    static const char label[] = "\nvoluntary_ctxt_switches:";
    const char *sleeps;
    char path[64], **status;
    int64_t count;

    snprintf(path, sizeof path, "/proc/%d/status", (int)tid);
    status = qp_read_strings(path);
    sleeps = status && status[0] ? strstr(status[0], label) : NULL;
    count = sleeps && !strstr(status[0], "\nState:\tR") ? strtoll(sleeps + strlen(label), NULL, 10)
                                                        : AWAKE;
    free((void *)status);
    return count;
}

/* Nothing tells which set a task has inherited. So if the asker has none of its own, all go. */
static bool must_close_all(const struct qp_cover *cover)
{
    return !find(cover, cover->asker);
}

static void note_bystander(struct qp_cover *cover, int32_t tid)
{
    const struct qp_covered *const task = find(cover, tid);

    if (tid != cover->asker && (!task || (task->span.set && must_close_all(cover))))
        cover->has_gap |=
            !QP_APPEND(cover->bystanders, ((struct qp_bystander){tid, count_sleeps(tid)}));
}

void qp_cover_await_lull(struct qp_cover *cover, int32_t root, int32_t asker)
{
    const uint64_t begun_ns = qp_monotonic_ns();

    cover->asker = asker;
    for (;;) {
        bool any_awake = false;

        cover->bystanders.count = 0;
        visit_tree(root, &(struct walk){cover, note_bystander});
        for (size_t i = 0; i < cover->bystanders.count; i++)
            any_awake |= cover->bystanders.items[i].sleeps == AWAKE;
        if (!any_awake || cover->waited_ns + (qp_monotonic_ns() - begun_ns) > PATIENCE_NS)
            break;
        nanosleep(&(struct timespec){0, NAP_NS}, NULL);
    }
    cover->waited_ns += qp_monotonic_ns() - begun_ns;
}

void qp_cover_spare_asker(struct qp_cover *cover, int32_t root)
{
    const bool all = must_close_all(cover);

    for (size_t i = cover->tasks.count; i-- > 0;)
        if (all ? cover->tasks.items[i].span.set != NULL
                : cover->tasks.items[i].tid == cover->asker)
            drop(cover, &cover->tasks.items[i]);
    keep(cover, &(struct qp_covered){.tid = cover->asker});
    visit_tree(root, &(struct walk){cover, open_on});
    for (size_t i = 0; i < cover->bystanders.count; i++) {
        const struct qp_bystander *const task = &cover->bystanders.items[i];

        if ((all || find(cover, task->tid)) &&
            (task->sleeps == AWAKE || task->sleeps != count_sleeps(task->tid)))
            cover->has_gap = true;
    }
}

void qp_cover_read(struct qp_cover *cover, struct quipu_tally *sums)
{
    for (size_t i = 0; i < cover->event_count; i++) {
        qp_tally_add(&sums[i], &cover->closed[i]);
        sums[i].quality |= cover->has_gap ? QUIPU_PARTIAL | QUIPU_HANDED_OVER : 0;
    }
    for (size_t i = 0; i < cover->tasks.count; i++)
        read_task(cover, &cover->tasks.items[i], sums);
}

void qp_cover_end(struct qp_cover *cover)
{
    for (size_t i = 0; i < cover->tasks.count; i++)
        qp_span_close(&cover->tasks.items[i].span);
    free(cover->tasks.items);
    free(cover->bystanders.items);
    free(cover->closed);
}
