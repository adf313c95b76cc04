/* The tree of call paths, over a counter and a gauge that the test moves by hand. */
#include "tests/unit/harness.h"

#include <quipu.h>
#include <quipu/component.h>

#include <stdbool.h>
#include <stdio.h>
#include <string.h>

#define TEXT_MAX 4096
#define MODEL_DEPTH 5
#define MODEL_NAMES 4
#define MODEL_PATHS 3125 /* (MODEL_NAMES + 1) to the power of MODEL_DEPTH */

static uint64_t ticks, level, time_counted;
static uint32_t quality_of_reads;
static struct quipu *context;
static struct quipu_set *set;

static int probe(const struct quipu_host *host, void **state, struct quipu_error *err)
{
    (void)host;
    (void)err;
    *state = &ticks;
    return 0;
}

static int list(void *state, quipu_name_visitor *visit, void *arg)
{
    (void)state;
    return visit(arg, "ticks", "moved by the test", 0);
}

static int resolve(void *state, struct quipu_query *query, struct quipu_event *event,
                   struct quipu_error *err)
{
    const bool gauge = quipu_text_equal(query->name, "level");
    const struct quipu_counter counter = {.size = sizeof counter, .config = {gauge}};

    (void)state;
    if (!gauge && !quipu_text_equal(query->name, "ticks"))
        return QUIPU_ENOEVENT;
    event->kind = gauge ? QUIPU_GAUGE : QUIPU_COUNTER;
    return query->add_counter(query, &counter, 1, err);
}

static uint32_t read_both(void *self, uint64_t *reading, uint64_t now)
{
    (void)self;
    (void)now;
    reading[QUIPU_READING_ENABLED] = reading[QUIPU_READING_RUNNING] = time_counted++;
    reading[QUIPU_READING_COUNTS] = ticks;
    reading[QUIPU_READING_COUNTS + 1] = level;
    return quality_of_reads;
}

static int open_bank(void *state, struct quipu_request *request, struct quipu_bank *bank,
                     struct quipu_error *err)
{
    (void)state;
    (void)err;
    bank->read = read_both;
    return request->count == 2 ? 0 : QUIPU_EINVAL;
}

static int enable(void *bank, int on, struct quipu_error *err)
{
    (void)bank;
    (void)on;
    (void)err;
    return 0;
}

static void close_bank(void *bank)
{
    (void)bank;
}

static struct quipu_profile *new_profile(size_t size)
{
    static const struct quipu_component by_hand = {.size = sizeof by_hand,
                                                   .abi = QUIPU_COMPONENT_ABI,
                                                   .name = "by_hand",
                                                   .priority = 1000,
                                                   .probe = probe,
                                                   .list = list,
                                                   .resolve = resolve,
                                                   .open = open_bank,
                                                   .enable = enable,
                                                   .close = close_bank};
    static const struct quipu_component *const components[] = {&by_hand, NULL};
    static char memory[1 << 20];
    const struct quipu_config config = {.size = sizeof config, .components = components};
    struct quipu_profile *profile;

    quipu_close(context);
    REQUIRE(quipu_open(&config, &context, NULL) == 0);
    REQUIRE(quipu_set_create(context, "ticks,level", NULL, &set, NULL) == 0);
    REQUIRE(quipu_set_start(set, NULL) == 0);
    memset(memory, 0xa5, sizeof memory);
    /* At the very end, where a sanitizer sees an overrun; and misaligned, when the size is odd. */
    return quipu_profile_create(set, memory + sizeof memory - size, size, &profile, NULL) ? NULL
                                                                                          : profile;
}

static void append(const char *piece, void *text)
{
    quipu_text_append(text, TEXT_MAX, piece);
}

static const char *printed(const struct quipu_profile *profile)
{
    static char text[TEXT_MAX];

    text[0] = '\0';
    quipu_profile_print(profile, append, text);
    return text;
}

static void call(struct quipu_profile *profile, const char *name, uint64_t work)
{
    quipu_profile_begin(profile, name);
    ticks += work;
    level = work;
    quipu_profile_end(profile, name);
}

static void counters_add_up_and_gauges_keep_their_last_reading(void)
{
    struct quipu_profile *const profile = new_profile(4096);

    quipu_profile_begin(profile, "solve");
    call(profile, "halo", 30);
    call(profile, "halo", 12);
    ticks += 100;
    quipu_profile_end(profile, "solve");
    CHECK_TEXT(printed(profile), "region,calls,event,value,quality\n"
                                 "solve,1,ticks,142,exact\nsolve,1,level,12,exact\n"
                                 "solve/halo,2,ticks,42,exact\nsolve/halo,2,level,12,exact\n");
}

static void a_failed_read_costs_only_its_own_call(void)
{
    struct quipu_profile *const profile = new_profile(4096);

    call(profile, "before", 30);
    quality_of_reads = QUIPU_UNAVAILABLE | QUIPU_READ_FAILED;
    call(profile, "before", 1);
    call(profile, "after", 1);
    quality_of_reads = QUIPU_EXACT;
    call(profile, "after", 12);
    CHECK_TEXT(printed(profile), "region,calls,event,value,quality\n"
                                 "before,2,ticks,30,partial\nbefore,2,level,30,partial\n"
                                 "after,2,ticks,12,partial\nafter,2,level,12,exact\n");
}

static void names_and_mistakes_are_printed_safely(void)
{
    struct quipu_profile *const profile = new_profile(4096);

    call(profile, "=a,\"b\"\n\xff", 1);
    quipu_profile_end(profile, "stray");
    quipu_profile_begin(profile, "open");
    CHECK_CONTAINS(printed(profile), "\n\"'=a,\\x22b\\x22\\x0a\\xff\",1,ticks,1,exact\n");
    CHECK_CONTAINS(printed(profile), "\n# open: 1 unclosed\n# stray: 1 unmatched\n");
    call(profile, "a/b\\x\\y", 1);
    CHECK_CONTAINS(printed(profile), "\nopen/a\\x2fb\\x5cx\\y,1,ticks,");
}

static void names_with_one_hash_stay_apart(void)
{
    struct quipu_profile *const profile = new_profile(4096);

    call(profile, "ab", 1);
    call(profile, "bA", 2);
    CHECK_CONTAINS(printed(profile), "ab,1,ticks,1,");
    CHECK_CONTAINS(printed(profile), "bA,1,ticks,2,");
}

static void a_full_buffer_refuses_new_paths_and_keeps_the_old(void)
{
    size_t made = 0;

    for (size_t size = 1; size < 3000; size += 37) {
        struct quipu_profile *const profile = new_profile(size);
        char name[32];

        if (!profile || quipu_profile_begin(profile, "outer") != 0)
            continue;
        made++;
        for (int i = 0; i < 50; i++) {
            snprintf(name, sizeof name, "inner%d", i);
            call(profile, name, 2);
        }
        CHECK_EQUAL(quipu_profile_begin(profile, "one more"), QUIPU_ENOMEM);
        CHECK_EQUAL(quipu_profile_end(profile, "outer"), QUIPU_ESTATE);
        CHECK_CONTAINS(printed(profile), "\nouter,1,ticks,100,exact\n");
        CHECK_CONTAINS(printed(profile), " refused: ");
    }
    CHECK_BETWEEN(made, 40, 70);
}

static void a_stopped_set_gives_no_numbers(void)
{
    struct quipu_profile *const profile = new_profile(4096);

    quipu_profile_begin(profile, "cut short");
    quipu_set_stop(set, NULL, NULL);
    CHECK_EQUAL(quipu_profile_end(profile, "cut short"), QUIPU_ESTATE);
    CHECK_EQUAL(quipu_profile_begin(profile, "late"), QUIPU_ESTATE);
    CHECK(!strstr(printed(profile), "exact"));
}

/* A path is a number, with a digit for each name. */
static struct {
    struct {
        uint64_t calls, ticks, unclosed;
    } paths[MODEL_PATHS];
    size_t open[MODEL_DEPTH + 1], depth, rows_seen;
    uint64_t started[MODEL_DEPTH + 1];
} model;

static int model_end(size_t digit)
{
    size_t match = model.depth;
    const size_t innermost = model.depth;

    while (match && model.open[match] % (MODEL_NAMES + 1) != digit)
        match--;
    if (!match)
        return QUIPU_ESTATE;
    for (; model.depth > match; model.depth--)
        model.paths[model.open[model.depth]].unclosed++;
    model.paths[model.open[match]].calls++;
    model.paths[model.open[match]].ticks += ticks - model.started[model.depth--];
    return match == innermost ? 0 : QUIPU_ESTATE;
}

static int compare_with_model(const struct quipu_profile_row *row, void *unused)
{
    const size_t path = model.open[row->depth] * (MODEL_NAMES + 1) + (size_t)(row->name[0] - '0');

    (void)unused;
    model.open[row->depth + 1] = path;
    model.rows_seen++;
    CHECK_EQUAL(row->calls, model.paths[path].calls);
    CHECK_EQUAL(row->tallies[0].count, model.paths[path].ticks);
    CHECK_EQUAL(row->unclosed, model.paths[path].unclosed);
    return 0;
}

static void random_marks_agree_with_a_plain_model(void)
{
    struct quipu_profile *const profile = new_profile(1 << 20);
    size_t rows = 0;

    for (int step = 0; step < 50000; step++) {
        const size_t digit = 1 + random_below(MODEL_NAMES);
        const char name[] = {(char)('0' + digit), '\0'};

        ticks += random_below(1000);
        if (model.depth < MODEL_DEPTH && random_below(2)) {
            model.open[model.depth + 1] = model.open[model.depth] * (MODEL_NAMES + 1) + digit;
            model.started[++model.depth] = ticks;
            REQUIRE(quipu_profile_begin(profile, name) == 0);
        } else {
            REQUIRE(quipu_profile_end(profile, name) == model_end(digit));
        }
    }
    for (; model.depth; model.depth--)
        model.paths[model.open[model.depth]].unclosed++;
    for (size_t path = 0; path < MODEL_PATHS; path++)
        rows += model.paths[path].calls || model.paths[path].unclosed;
    quipu_profile_visit(profile, compare_with_model, NULL);
    CHECK_EQUAL(model.rows_seen, rows);
}

CU_TestInfo unit_tests[] = {
    TEST(a_failed_read_costs_only_its_own_call),
    TEST(counters_add_up_and_gauges_keep_their_last_reading),
    TEST(names_and_mistakes_are_printed_safely),
    TEST(names_with_one_hash_stay_apart),
    TEST(a_full_buffer_refuses_new_paths_and_keeps_the_old),
    TEST(a_stopped_set_gives_no_numbers),
    TEST(random_marks_agree_with_a_plain_model),
    CU_TEST_INFO_NULL,
};
