#include "framework/recorder/survey.h"

#include "framework/recorder/launcher.h"
#include "framework/util/clock.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#define IDLE_SHARE 4
#define START_UP_NS 10000000 /* a wrapper may take this, however short its command */
#define GENERATIONS_MAX 32

static void note_thread(struct qp_survey *survey, int32_t tid, uint64_t cpu_ns)
{
    struct qp_affinity found = {.busiest_ns = cpu_ns};

    if (qp_cpuset_get_affinity(tid, &found.cpus) != 0)
        return;
    for (size_t i = 0; i < survey->seen.count; i++) {
        struct qp_affinity *const known = &survey->seen.items[i];

        if (memcmp(&known->cpus, &found.cpus, sizeof found.cpus) == 0) {
            known->busiest_ns = cpu_ns > known->busiest_ns ? cpu_ns : known->busiest_ns;
            return;
        }
    }
    (void)QP_APPEND(survey->seen, found);
}

/* A wrapper, an idle helper thread, or a thread before it was bound: the work ran on fewer CPUs. */
static bool is_bystander(const struct qp_survey *survey, const struct qp_affinity *wide)
{
    const uint64_t least_ns = wide->busiest_ns * (wide->busiest_ns < START_UP_NS ? 1 : IDLE_SHARE);

    for (size_t i = 0; i < survey->seen.count; i++)
        if (survey->seen.items[i].busiest_ns > least_ns &&
            qp_cpuset_includes(&wide->cpus, &survey->seen.items[i].cpus))
            return true;
    return false;
}

static void conclude(struct qp_survey *survey)
{
    survey->cpus = (struct qp_cpuset){0};
    for (size_t i = 0; i < survey->seen.count; i++)
        if (!is_bystander(survey, &survey->seen.items[i]))
            qp_cpuset_unite(&survey->cpus, &survey->seen.items[i].cpus);
}

static void count_threads(struct qp_survey *survey, const char *tasks)
{
    struct stat status;

    if (stat(tasks, &status) == 0 && status.st_nlink > survey->thread_count + 2)
        survey->thread_count = (uint32_t)status.st_nlink - 2;
}

void qp_survey_own_thread(struct qp_survey *survey)
{
    note_thread(survey, 0, qp_thread_cpu_ns());
    count_threads(survey, "/proc/self/task");
    conclude(survey);
}

struct look {
    struct qp_survey *survey;
    int generations; /* still to be looked at */
};

static void look_at_thread(int32_t tid, void *arg)
{
    char path[64], **times;

    snprintf(path, sizeof path, "/proc/%" PRId32 "/schedstat", tid);
    times = qp_read_strings(path);
    note_thread(((struct look *)arg)->survey, tid,
                times && times[0] ? strtoull(times[0], NULL, 10) : 0);
    free((void *)times);
}

static void look_at_process(int32_t pid, void *arg)
{
    struct look look = *(struct look *)arg;
    char tasks[32];

    snprintf(tasks, sizeof tasks, "/proc/%" PRId32 "/task", pid);
    count_threads(look.survey, tasks);
    qp_visit_tasks(pid, look_at_thread, look.generations-- ? look_at_process : NULL, &look);
}

void qp_survey_process(struct qp_survey *survey, int32_t pid, bool with_descendants)
{
    look_at_process(pid, &(struct look){survey, with_descendants ? GENERATIONS_MAX : 0});
    conclude(survey);
}

void qp_survey_free(struct qp_survey *survey)
{
    free(survey->seen.items);
    *survey = (struct qp_survey){0};
}
