#include "framework/cli/rules.h"

#include "framework/cli/cli.h"

#include <quipu/text.h>

#include <ctype.h>
#include <dirent.h>
#include <math.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

/* Some components list thousands of events, all counted by the same code. */
#define EVENTS_COUNTED_MAX 24
#define READS 200
#define LEVEL_TRIALS 5
#define NEAR_ZERO (1 << 17) /* -131 degrees, in thousandths */
#define QUALIFIED_MAX (2 * QUIPU_NAME_MAX)

enum rule {
    UNKNOWN_NAME,
    LISTED_RESOLVES,
    ANY_CASE,
    DESCRIBED,
    NEVER_BACKWARDS,
    LEVEL,
    SIGN,
    GONE,
    TWO_SETS,
    FORK,
    NO_TRACES,
    RULE_COUNT
};

static const char *const rule_names[RULE_COUNT] = {
    "rule: a foreign name gives QUIPU_ENOEVENT",
    "rule: each listed name resolves",
    "rule: letter case does not matter",
    "rule: each event has a summary",
    "rule: a counter never runs backwards",
    "rule: a gauge has one level in every set",
    "rule: a gauge below zero has its sign in 64 bits",
    "rule: a gauge of a process that has gone is not exact",
    "rule: one set's end leaves another counting",
    "rule: a forked child leaves its parent counting",
    "rule: no descriptor, thread or signal handler is left",
};

struct inspection {
    struct quipu *context;
    const char *component;
    size_t counted;
    char counter[QUALIFIED_MAX]; /* one that counts; or "" */
    struct {
        size_t tried, broken;
        char culprit[QUIPU_ERROR_TEXT_MAX];
    } rules[RULE_COUNT];
};

static void judge(struct inspection *inspection, enum rule rule, bool holds, const char *name)
{
    inspection->rules[rule].tried++;
    if (!holds && inspection->rules[rule].broken++ == 0)
        snprintf(inspection->rules[rule].culprit, sizeof inspection->rules[rule].culprit,
                 "first seen with %.200s", name);
}

static int resolve(struct quipu *context, const char *name)
{
    const struct quipu_set_options options = {.size = sizeof options, .flags = QUIPU_SET_PLAN_ONLY};
    struct quipu_set *set;
    const int rc = quipu_set_create(context, name, &options, &set, NULL);

    quipu_set_destroy(set);
    return rc;
}

static size_t count_files(const char *folder)
{
    DIR *listing = opendir(folder);
    size_t count = 0;

    while (listing && readdir(listing))
        count++;
    if (listing)
        closedir(listing);
    return count;
}

/* Changes when a descriptor, a thread or a signal handler comes or goes. */
static uint64_t process_fingerprint(void)
{
    uint64_t fingerprint = count_files("/proc/self/fd") << 20 | count_files("/proc/self/task");

    for (int signal = 1; signal < NSIG; signal++) {
        struct sigaction action;

        if (sigaction(signal, NULL, &action) == 0)
            fingerprint = fingerprint * 31 + (uintptr_t)action.sa_handler;
    }
    return fingerprint;
}

static struct quipu_set *start(struct quipu *context, const char *name)
{
    const struct quipu_set_options options = {.size = sizeof options, .flags = QUIPU_SET_STRICT};
    struct quipu_set *set;

    if (quipu_set_create(context, name, &options, &set, NULL) == 0 &&
        quipu_set_start(set, NULL) == 0)
        return set;
    quipu_set_destroy(set);
    return NULL;
}

/* A count that fell below its start shows as one near 2^64. */
static bool counts_forwards(struct quipu_set *set, uint64_t *last)
{
    for (int i = 0; i < READS; i++) {
        struct quipu_value value;

        if (quipu_set_read(set, &value) || (value.quality & QUIPU_READ_FAILED))
            return false;
        if (value.quality & (QUIPU_UNAVAILABLE | QUIPU_SCALED | QUIPU_ESTIMATE))
            continue;
        if (quipu_set_describe(set, 0)->kind == QUIPU_COUNTER &&
            (value.count > INT64_MAX || value.count < *last))
            return false;
        *last = value.count;
    }
    return true;
}

static bool child_ends_well(struct quipu_set *set)
{
    int status = -1;
    pid_t child;

    fflush(NULL);
    child = fork();
    if (child == 0) {
        quipu_set_destroy(set);
        _exit(0);
    }
    return child > 0 && waitpid(child, &status, 0) == child && status == 0;
}

static int64_t level_of(struct quipu_set *set)
{
    struct quipu_value values[2];

    quipu_set_read(set, values);
    return (int64_t)values->count;
}

/* A level may move, so a second set need only come near what the first reads before and after. */
static bool levels_agree(struct quipu_set *first, struct quipu_set *second)
{
    for (int trial = 0; trial < LEVEL_TRIALS; trial++) {
        const double before = (double)level_of(first), level = (double)level_of(second),
                     after = (double)level_of(first);

        if (fabs(level - before) <= fabs(after - before) + fabs(before) / 8)
            return true;
    }
    return false;
}

static void check_gauge_of_the_dead(struct inspection *inspection, const char *qualified,
                                    const char *name)
{
    struct quipu_set_options options = {
        .size = sizeof options, .flags = QUIPU_SET_STRICT, .target.kind = QUIPU_TARGET_PROCESS};
    struct quipu_value value;
    struct quipu_set *set;
    bool started;

    if ((options.target.id = fork()) == 0)
        for (;;)
            pause();
    if (options.target.id < 0)
        return;
    started = quipu_set_create(inspection->context, qualified, &options, &set, NULL) == 0 &&
              quipu_set_start(set, NULL) == 0;
    kill(options.target.id, SIGKILL);
    waitpid(options.target.id, NULL, 0);
    if (started && quipu_set_read(set, &value) == 0)
        judge(inspection, GONE, value.quality & (QUIPU_UNAVAILABLE | QUIPU_PARTIAL), name);
    quipu_set_destroy(set);
}

/* The second set has a counter too, which the component may put in the same bank. */
static void check_gauge(struct inspection *inspection, struct quipu_set *set, const char *qualified,
                        const char *name)
{
    const struct quipu_event_info *event = quipu_set_describe(set, 0);
    const uint64_t below_wrap = UINT32_MAX - (uint64_t)level_of(set);
    char both[2 * QUALIFIED_MAX];
    struct quipu_set *second;

    snprintf(both, sizeof both, "%s%s%s", qualified, *inspection->counter ? "," : "",
             inspection->counter);
    if ((second = start(inspection->context, both)))
        judge(inspection, LEVEL, levels_agree(set, second), name);
    quipu_set_destroy(second);
    judge(inspection, SIGN, below_wrap > NEAR_ZERO || strcmp(event->unit, "bytes") == 0, name);
    if (event->scope <= QUIPU_SCOPE_PROCESS)
        check_gauge_of_the_dead(inspection, qualified, name);
}

static void check_counting(struct inspection *inspection, const char *qualified, const char *name)
{
    /* The first use may load a table or a library, and keep it. */
    struct quipu_set *set = start(inspection->context, qualified);
    uint64_t fingerprint, last = 0;

    quipu_set_destroy(set);
    fingerprint = process_fingerprint();
    if (!set || !(set = start(inspection->context, qualified)))
        return;
    inspection->counted++;
    judge(inspection, NEVER_BACKWARDS, counts_forwards(set, &last), name);
    if (quipu_set_describe(set, 0)->kind == QUIPU_GAUGE)
        check_gauge(inspection, set, qualified, name);
    else
        snprintf(inspection->counter, sizeof inspection->counter, "%s", qualified);
    if (inspection->rules[NEVER_BACKWARDS].broken == 0) {
        quipu_set_destroy(start(inspection->context, qualified));
        judge(inspection, TWO_SETS, counts_forwards(set, &last), name);
        judge(inspection, FORK, child_ends_well(set) && counts_forwards(set, &last), name);
    }
    quipu_set_destroy(set);
    judge(inspection, NO_TRACES, process_fingerprint() == fingerprint, name);
}

static int check_event(const struct quipu_event_info *event, void *arg)
{
    struct inspection *inspection = arg;
    char qualified[QUALIFIED_MAX], other_case[QUALIFIED_MAX];
    size_t i = 0;
    bool resolves;

    if (strcmp(event->component, inspection->component) != 0 ||
        (event->flags & QUIPU_EVENT_PATTERN))
        return 0;
    snprintf(qualified, sizeof qualified, "%s:::%s", event->component, event->name);
    do {
        const unsigned char c = (unsigned char)qualified[i];

        other_case[i] = (char)(isupper(c) ? tolower(c) : toupper(c));
    } while (qualified[i++]);
    resolves = resolve(inspection->context, qualified) == 0;
    judge(inspection, LISTED_RESOLVES, resolves, event->name);
    judge(inspection, DESCRIBED, event->summary[0], event->name);
    if (resolves)
        judge(inspection, ANY_CASE, resolve(inspection->context, other_case) == 0, event->name);
    if (resolves && inspection->counted < EVENTS_COUNTED_MAX)
        check_counting(inspection, qualified, event->name);
    return 0;
}

void qp_check_rules(struct quipu *context, const struct quipu_component_info *component,
                    qp_check_printer *print, void *arg)
{
    struct inspection inspection = {.context = context, .component = component->name};
    char foreign[QUALIFIED_MAX];

    snprintf(foreign, sizeof foreign, "%s:::no_such_event_anywhere", component->name);
    if (!component->problem)
        judge(&inspection, UNKNOWN_NAME, resolve(context, foreign) == QUIPU_ENOEVENT, foreign);
    quipu_event_list(context, NULL, QUIPU_LIST_NAMES_ONLY, check_event, &inspection);
    for (size_t rule = 0; rule < RULE_COUNT; rule++) {
        const size_t tried = inspection.rules[rule].tried, broken = inspection.rules[rule].broken;
        char measured[QP_NUMBER_TEXT_MAX], detail[QUIPU_ERROR_TEXT_MAX];
        struct qp_check check = {rule_names[rule], "0", measured, broken ? QP_FAIL : QP_PASS,
                                 broken ? inspection.rules[rule].culprit : detail};

        snprintf(measured, sizeof measured, "%zu", broken);
        snprintf(detail, sizeof detail, "%zu tried", tried);
        if (tried == 0)
            check = (struct qp_check){rule_names[rule], "0", "", QP_UNAVAILABLE,
                                      "there was no event to try it on"};
        if (tried > 0 || rule < LEVEL || rule > GONE) /* most components have no gauge */
            print(&check, arg);
    }
}
