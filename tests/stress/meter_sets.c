#include "tests/stress/meter.h"
#include "tests/unit/workloads.h"

#define EVENTS "page-faults,task-clock,context-switches"
#define EVENT_COUNT 3

static struct quipu *shared;

static void open_shared(void)
{
    EXPECT(quipu_open(NULL, &shared, NULL) == 0);
}

static void close_shared(void)
{
    quipu_close(shared);
}

static void *start(void)
{
    struct quipu_set *set;

    EXPECT(quipu_set_create(shared, EVENTS, NULL, &set, NULL) == 0);
    EXPECT(quipu_set_start(set, NULL) == 0);
    return set;
}

static int64_t read_faults(void *set)
{
    struct quipu_value values[EVENT_COUNT];

    EXPECT(quipu_set_read(set, values) == 0);
    return values[0].quality & (QUIPU_UNAVAILABLE | QUIPU_CLOSED) ? NO_COUNT
                                                                  : (int64_t)values[0].count;
}

static void stop(void *set)
{
    quipu_set_destroy(set);
}

static void note_overflow(const struct quipu_overflow *overflow, void *seen)
{
    (void)overflow;
    *(volatile bool *)seen = true;
}

static void await_overflow(struct quipu *context, const char *clock)
{
    volatile bool seen = false;
    struct quipu_set *set;

    EXPECT(quipu_set_create(context, clock, NULL, &set, NULL) == 0);
    EXPECT(quipu_set_on_overflow(set, 0, 1000000, note_overflow, (void *)&seen, NULL) == 0);
    EXPECT(quipu_set_start(set, NULL) == 0);
    while (!seen)
        burn_cpu(100000);
    quipu_set_destroy(set);
}

static void use_the_rest(void)
{
    struct quipu_error err;
    struct quipu_set *set;
    struct quipu *own;

    EXPECT(quipu_open(NULL, &own, NULL) == 0);
    await_overflow(own, "os:::task-clock");
    quipu_close(own);
    await_overflow(shared, "task-clock");
    EXPECT(quipu_set_create(shared, "cycles,PAPI_TOT_INS,write-bytes", NULL, &set, &err) == 0);
    quipu_set_destroy(set);
}

const struct meter meter = {open_shared, close_shared, start, read_faults, stop, use_the_rest};
