#include "tests/models/toy_pmu.h"

#include "tests/unit/harness.h"

#define COUNTERS_MAX 128
#define GAUGE 100
#define DENIED 101

struct bank {
    struct bank *next;
    struct quipu_counter *const *counters;
    uint32_t count;
    bool enabled;
    uint64_t enabled_time, running_time, counts[COUNTERS_MAX];
};

struct toy toy;
static struct bank *banks;

static int probe(const struct quipu_host *host, void **state, struct quipu_error *err)
{
    (void)host;
    (void)err;
    *state = &toy;
    return 0;
}

static int list(void *state, quipu_name_visitor *visit, void *arg)
{
    static const char *const names[] = {"a", "sum", "gauge", "denied", "absent"};
    int rc = 0;

    (void)state;
    for (size_t i = 0; i < sizeof names / sizeof *names && rc == 0; i++)
        rc = visit(arg, names[i], "A toy event", 0);
    return rc;
}

static int add(struct quipu_query *query, struct quipu_counter counter, int32_t weight,
               struct quipu_error *err)
{
    counter.size = sizeof counter;
    counter.slots = toy.slots;
    return query->add_counter(query, &counter, weight, err);
}

static int add_boxes(struct quipu_query *query, struct quipu_error *err)
{
    int rc = 0;

    for (uint32_t box = 0; box < 4 && rc == 0; box++)
        rc = add(query,
                 (struct quipu_counter){.flags = QUIPU_COUNTER_SHARED,
                                        .pmu = box % 2,
                                        .cpu = (int32_t)(box / 2 * 8),
                                        .instance = (int32_t)(box / 2 * 3),
                                        .config = {3}},
                 1, err);
    return rc;
}

static int add_pair(struct quipu_query *query, int32_t second_weight, struct quipu_error *err)
{
    const int rc = query->add_event(query, "toy:::a", 1, err);

    return rc ? rc : query->add_event(query, "toy:::b", second_weight, err);
}

static int add_kinds(struct quipu_query *query, bool both, struct quipu_error *err)
{
    struct quipu_counter counter = {.flags = QUIPU_COUNTER_SOME_CPUS, .pmu = 2, .config = {1}};
    const int rc = add(query, counter, 1, err);

    counter.flags |= QUIPU_COUNTER_ALTERNATE;
    counter.pmu = 3;
    return rc || !both ? rc : add(query, counter, 1, err);
}

static int resolve(void *state, struct quipu_query *query, struct quipu_event *event,
                   struct quipu_error *err)
{
    const char *name = query->name;
    const int letter = quipu_text_lower(name[0]);

    (void)state;
    if (letter >= 'a' && letter <= 'h' && !name[1])
        return add(query, (struct quipu_counter){.config = {(uint64_t)(letter - 'a' + 1)}}, 1, err);
    if (quipu_text_equal(name, "gauge")) {
        event->kind = QUIPU_GAUGE;
        return add(query, (struct quipu_counter){.config = {GAUGE}}, 1, err);
    }
    if (quipu_text_equal(name, "sum") || quipu_text_equal(name, "diff"))
        return add_pair(query, letter == 's' ? 2 : -1, err);
    if (quipu_text_equal(name, "split")) {
        const int rc = add(query, (struct quipu_counter){.config = {1}, .filter = 1}, 1, err);

        return rc ? rc : add(query, (struct quipu_counter){.config = {2}, .filter = 2}, -1, err);
    }
    if (quipu_text_equal(name, "boxes")) {
        event->scope = QUIPU_SCOPE_PACKAGE;
        return add_boxes(query, err);
    }
    if (quipu_text_equal(name, "hybrid") || quipu_text_equal(name, "big"))
        return add_kinds(query, letter == 'h', err);
    if (quipu_text_equal(name, "denied") || quipu_text_equal(name, "duration_time"))
        return add(query, (struct quipu_counter){.config = {DENIED}}, 1, err);
    if (quipu_text_equal(name, "absent"))
        return quipu_fail(err, QUIPU_EUNAVAILABLE, name, "the toy lacks it", "buy another");
    if (quipu_text_equal(name, "loop"))
        return query->add_event(query, "loop", 1, err);
    return QUIPU_ENOEVENT;
}

static uint32_t read_bank(void *self, uint64_t *reading, uint64_t now)
{
    const struct bank *bank = self;
    const uint64_t mask = toy.width ? (UINT64_C(1) << toy.width) - 1 : UINT64_MAX;

    (void)now;
    reading[QUIPU_READING_ENABLED] = bank->enabled_time;
    reading[QUIPU_READING_RUNNING] = bank->running_time;
    for (uint32_t i = 0; i < bank->count; i++)
        reading[QUIPU_READING_COUNTS + i] = bank->counters[i]->config[0] == GAUGE
                                                ? toy.level
                                                : (toy.origin + bank->counts[i]) & mask;
    if (toy.reads_fail)
        return QUIPU_UNAVAILABLE | QUIPU_READ_FAILED;
    return bank->enabled_time == bank->running_time ? 0 : QUIPU_SCALED;
}

static int open_bank(void *state, struct quipu_request *request, struct quipu_bank *opened,
                     struct quipu_error *err)
{
    struct bank *bank;

    (void)state;
    if (toy.races_to_lose > 0) {
        toy.races_to_lose--;
        return QUIPU_EAGAIN;
    }
    for (request->culprit = 0; request->culprit < request->count; request->culprit++) {
        if (request->culprit == (toy.capacity ? toy.capacity : COUNTERS_MAX))
            return quipu_fail(err, QUIPU_EFULL, NULL, "the toy is full", NULL);
        if (request->counters[request->culprit]->config[0] == DENIED)
            return quipu_fail(err, QUIPU_EPERM, NULL, "the toy says no", "ask nicely");
        request->counters[request->culprit]->width = toy.width;
    }
    bank = calloc(1, sizeof *bank);
    if (!bank)
        return quipu_fail(err, QUIPU_ENOMEM, NULL, "out of memory", NULL);
    *bank = (struct bank){.next = banks, .counters = request->counters, .count = request->count};
    banks = bank;
    toy.open_banks++;
    opened->self = bank;
    opened->read = read_bank;
    opened->max_interval_ns = toy.max_interval_ns;
    return 0;
}

static int enable(void *self, int on, struct quipu_error *err)
{
    struct bank *bank = self;

    (void)err;
    toy.enabled_banks += (unsigned)(on - bank->enabled);
    bank->enabled = on;
    return 0;
}

static void close_bank(void *self)
{
    struct bank **link = &banks;

    while (*link != self)
        link = &(*link)->next;
    *link = (*link)->next;
    toy.open_banks--;
    free(self);
}

static void abandon(void *self)
{
    toy.abandoned_banks++;
    close_bank(self);
}

static void shut_down(void *state)
{
    (void)state;
    toy.shutdowns++;
}

void toy_advance(uint64_t steps)
{
    for (struct bank *bank = banks; bank; bank = bank->next) {
        const uint64_t share = toy.share[bank->counters[0]->pmu];

        if (!bank->enabled)
            continue;
        bank->enabled_time += steps * 100;
        bank->running_time += steps * share;
        for (uint32_t i = 0; i < bank->count; i++)
            bank->counts[i] += steps * bank->counters[i]->config[0] * share / 100;
    }
}

struct quipu *toy_open(uint32_t component_flags)
{
    const struct quipu_component component = {.size = sizeof component,
                                              .abi = QUIPU_COMPONENT_ABI,
                                              .name = "toy",
                                              .flags = component_flags,
                                              .priority = 1000,
                                              .probe = probe,
                                              .list = list,
                                              .resolve = resolve,
                                              .open = open_bank,
                                              .enable = enable,
                                              .close = close_bank,
                                              .shutdown = shut_down,
                                              .abandon = abandon};
    const struct quipu_component *const components[] = {&component, NULL};
    const struct quipu_config config = {.size = sizeof config, .components = components};
    struct quipu *context = NULL;

    toy = (struct toy){.share = {100, 100, 100, 100}};
    REQUIRE(quipu_open(&config, &context, NULL) == 0);
    return context;
}

struct quipu_set *toy_start(struct quipu *context, const char *events, uint32_t flags)
{
    const struct quipu_set_options options = {.size = sizeof options, .flags = flags};
    struct quipu_set *set = NULL;

    REQUIRE(quipu_set_create(context, events, &options, &set, NULL) == 0);
    REQUIRE(quipu_set_start(set, NULL) == 0);
    return set;
}
