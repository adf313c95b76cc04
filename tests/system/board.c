/* A component for a board with a narrow energy counter and a thermometer, which read in one bank.
 * $BOARD_LEVEL is the temperature, $BOARD_SCALE its scale, and $BOARD_FAULT a mistake to make. */
#include <quipu/component.h>

#include <stdlib.h>

static int makes_mistake(const char *mistake)
{
    const char *chosen = getenv("BOARD_FAULT");

    return chosen && quipu_text_equal(chosen, mistake);
}

struct bank {
    struct quipu_counter *const *counters;
    uint32_t count;
    int64_t level;
};

static int probe(const struct quipu_host *host, void **state, struct quipu_error *err)
{
    (void)err;
    *state = (void *)host;
    return 0;
}

static int list(void *state, quipu_name_visitor *visit, void *arg)
{
    const int rc = visit(arg, "board-energy", "Energy", 0);

    (void)state;
    return rc ? rc : visit(arg, "board-temp", "Temperature", 0);
}

static int resolve(void *state, struct quipu_query *query, struct quipu_event *event,
                   struct quipu_error *err)
{
    struct quipu_counter counter = {
        .size = sizeof counter, .flags = QUIPU_COUNTER_SHARED, .cpu = QUIPU_ALL};

    (void)state;
    event->scope = makes_mistake("outlives") ? QUIPU_SCOPE_PROCESS : QUIPU_SCOPE_NODE;
    if (quipu_text_equal(query->name, "board-temp")) {
        event->kind = QUIPU_GAUGE;
        counter.config[0] = 1;
        event->scale = getenv("BOARD_SCALE");
    } else if (!quipu_text_equal(query->name, "board-energy")) {
        return QUIPU_ENOEVENT;
    }
    return query->add_counter(query, &counter, 1, err);
}

static uint32_t read_bank(void *self, uint64_t *reading, uint64_t now)
{
    const struct bank *bank = self;

    (void)now;
    reading[QUIPU_READING_ENABLED] = reading[QUIPU_READING_RUNNING] = 0;
    for (uint32_t i = 0; i < bank->count; i++)
        reading[QUIPU_READING_COUNTS + i] =
            bank->counters[i]->config[0] ? (uint64_t)bank->level : 7;
    return 0;
}

static int open_bank(void *state, struct quipu_request *request, struct quipu_bank *opened,
                     struct quipu_error *err)
{
    const char *level = getenv("BOARD_LEVEL");
    struct bank *bank = malloc(sizeof *bank);

    (void)state;
    if (!bank)
        return quipu_fail(err, QUIPU_ENOMEM, NULL, "out of memory", NULL);
    *bank = (struct bank){request->counters, request->count, level ? strtoll(level, NULL, 10) : 0};
    if (makes_mistake("unsigned"))
        bank->level = (uint32_t)bank->level;
    if (makes_mistake("crowded") && request->count > 1)
        bank->level = 0;
    for (uint32_t i = 0; i < request->count; i++)
        request->counters[i]->width = request->counters[i]->config[0] ? 0 : 16;
    opened->self = bank;
    opened->read = read_bank;
    return 0;
}

static const struct quipu_component board = {
    .size = sizeof board,
    .abi = QUIPU_COMPONENT_ABI,
    .name = "board",
    .probe = probe,
    .list = list,
    .resolve = resolve,
    .open = open_bank,
    .close = free,
    .abandon = free,
};
QUIPU_COMPONENT_EXPORT(board);
