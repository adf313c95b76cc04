#include "measure.h"

#include <quipu/text.h>

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

struct quipu *lab_context;
struct quipu_set *volatile lab_interrupting;

static void must(int rc, const struct quipu_error *err)
{
    char text[QUIPU_MESSAGE_MAX];

    if (rc < 0) {
        printf("error %s\n", quipu_error_text(err, text, sizeof text));
        exit(1);
    }
}

struct quipu_set *lab_set(const char *events)
{
    struct quipu_set *set;
    struct quipu_error err;

    must(quipu_set_create(lab_context, events, NULL, &set, &err), &err);
    if (quipu_set_size(set) > LAB_EVENTS_MAX)
        abort();
    return set;
}

void lab_start(struct quipu_set *set)
{
    struct quipu_error err;

    must(quipu_set_start(set, &err), &err);
}

/* A small printf has no 64-bit numbers. */
static void print_count(const char *key, uint64_t count, const char *quality)
{
    char digits[24] = "";

    quipu_text_append_number(digits, sizeof digits, count);
    printf("%s %s %s\n", key, digits, quality);
}

void lab_print_number(const char *key, uint64_t number)
{
    print_count(key, number, "");
}

void lab_print(const struct quipu_set *set, const struct quipu_value *values)
{
    for (size_t i = 0; i < quipu_set_size(set); i++) {
        const struct quipu_event_info *event = quipu_set_describe(set, i);
        uint32_t quality = values[i].quality;
        char text[QUIPU_MESSAGE_MAX];

        if (quality & QUIPU_UNAVAILABLE)
            printf("%s unavailable %s\n", event->name,
                   quipu_value_reason(event, quality, text, sizeof text));
        else
            print_count(event->name, values[i].count,
                        quipu_quality_text(quality, text, sizeof text));
    }
}

__attribute__((noinline)) static void around_loop(struct quipu_set *set, unsigned long trips,
                                                  struct quipu_value *values)
{
    struct quipu_value before[LAB_EVENTS_MAX];

    quipu_set_read(set, before);
    lab_loop(trips);
    quipu_set_read(set, values);
    for (size_t i = 0; i < quipu_set_size(set); i++)
        values[i].count -= before[i].count;
}

/* An interrupt makes a reader start again, so this keeps the least of several. */
static void least_around_loop(struct quipu_set *set, unsigned long trips, struct quipu_value *least)
{
    around_loop(set, trips, least);
    for (int round = 0; round < 4; round++) {
        struct quipu_value values[LAB_EVENTS_MAX];

        around_loop(set, trips, values);
        for (size_t i = 0; i < quipu_set_size(set); i++)
            if (values[i].count < least[i].count)
                least[i] = values[i];
    }
}

/* The library reads in user space only once it has seen many reads. */
static void start_and_warm_up(struct quipu_set *set)
{
    struct quipu_value values[LAB_EVENTS_MAX];

    lab_start(set);
    for (int i = 0; i < 2000; i++)
        quipu_set_read(set, values);
}

/* Between two loops, of which one is `trips` longer. */
void lab_difference(struct quipu_set *set, unsigned long trips)
{
    struct quipu_value shorter[LAB_EVENTS_MAX], longer[LAB_EVENTS_MAX];

    start_and_warm_up(set);
    least_around_loop(set, 1000, shorter);
    least_around_loop(set, 1000 + trips, longer);
    for (size_t i = 0; i < quipu_set_size(set); i++)
        longer[i].count -= shorter[i].count;
    lab_print(set, longer);
}

void lab_touch_pages(struct quipu_set *set, const volatile char *first, unsigned long count)
{
    struct quipu_value values[LAB_EVENTS_MAX];

    lab_start(set);
    for (int warm = 0; warm < 2; warm++)
        quipu_set_lap(set, values);
    for (unsigned long i = 0; i < count; i++)
        (void)first[i * 4096];
    quipu_set_lap(set, values);
    lab_print(set, values);
}

/* From one read to the next, call included, as the first event counts it. */
static void cost(struct quipu_set *set, unsigned long unused)
{
    struct quipu_value first[LAB_EVENTS_MAX], second[LAB_EVENTS_MAX];
    uint64_t least = UINT64_MAX;

    (void)unused;
    start_and_warm_up(set);
    for (int round = 0; round < 20; round++) {
        quipu_set_read(set, first);
        quipu_set_read(set, second);
        if (second[0].count - first[0].count < least)
            least = second[0].count - first[0].count;
    }
    second[0].count = least;
    lab_print(set, second);
}

/* A loop of this many million instructions, with a poll after each. */
static void total(struct quipu_set *set, unsigned long millions)
{
    struct quipu_value values[LAB_EVENTS_MAX];

    lab_start(set);
    while (millions-- > 0) {
        lab_loop(500000);
        quipu_set_poll(set);
    }
    quipu_set_stop(set, values, NULL);
    lab_print(set, values);
}

struct overflows {
    uint64_t calls, in_loop;
};

__attribute__((noinline)) static void long_loop(void)
{
    lab_loop(50000000);
}

static void note_overflow(const struct quipu_overflow *overflow, void *arg)
{
    volatile struct overflows *seen = arg;

    seen->calls++;
    seen->in_loop += (uintptr_t)overflow->address - (uintptr_t)long_loop < 64;
}

static void overflow(struct quipu_set *set, unsigned long period)
{
    struct quipu_value values[LAB_EVENTS_MAX];
    struct overflows seen = {0};
    struct quipu_error err;

    must(quipu_set_on_overflow(set, 0, period, note_overflow, &seen, &err), &err);
    lab_interrupting = set;
    lab_start(set);
    long_loop();
    quipu_set_stop(set, values, NULL);
    lab_print(set, values);
    lab_print_number("calls", seen.calls);
    lab_print_number("calls-in-loop", seen.in_loop);
}

static const struct lab_scenario common[] = {
    {"difference", lab_difference}, {"cost", cost}, {"total", total}, {"overflow", overflow}, {0}};

static const struct lab_scenario *find(const struct lab_scenario *scenario, const char *name)
{
    while (scenario->name && strcmp(scenario->name, name) != 0)
        scenario++;
    return scenario->name ? scenario : NULL;
}

int lab_main(struct quipu_config config, const struct lab_scenario *own, char **words)
{
    const char *settings[8] = {0};
    const struct lab_scenario *scenario;
    struct quipu_error err;

    for (size_t i = 0; i < 7 && *words && strchr(*words, '='); i++)
        settings[i] = *words++;
    if (!words[0] || !words[1] ||
        (!(scenario = find(own, words[0])) && !(scenario = find(common, words[0])))) {
        puts("usage: [SETTING...] SCENARIO EVENTS [NUMBER]");
        return 2;
    }
    config.settings = settings;
    must(quipu_open(&config, &lab_context, &err), &err);
    scenario->run(lab_set(words[1]), words[2] ? strtoul(words[2], NULL, 0) : 0);
    quipu_close(lab_context);
    return 0;
}
