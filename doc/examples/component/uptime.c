/* A complete component: the two clocks of /proc/uptime.
 *
 *     mkdir modules
 *     cc -shared -fPIC $(pkg-config --cflags quipu) uptime.c -o modules/uptime.so
 *     export QUIPU_COMPONENT_PATH=$PWD/modules
 *     quipu verify uptime
 *     quipu stat -e seconds-up,seconds-idle -- sleep 1
 */
#ifndef _POSIX_C_SOURCE
#define _POSIX_C_SOURCE 200809L
#endif
#include <quipu/component.h>

#include <fcntl.h>
#include <unistd.h>

#define EVENT_COUNT 2

static const char *const names[EVENT_COUNT] = {"seconds-up", "seconds-idle"};
static const char *const summaries[EVENT_COUNT] = {"Time that the machine was up",
                                                   "Time that its CPUs were idle, added up"};

struct bank {
    const struct quipu_host *host;
    struct quipu_counter *const *counters;
    uint32_t count;
};

static int probe(const struct quipu_host *host, void **state, struct quipu_error *err)
{
    *state = (void *)host; /* also on failure, so that the names stay known */
    if (host->cpu || access("/proc/uptime", R_OK) != 0)
        return quipu_fail(err, QUIPU_EUNAVAILABLE, NULL, "there is no /proc/uptime", "mount /proc");
    return 0;
}

static int list(void *state, quipu_name_visitor *visit, void *arg)
{
    int rc = 0;

    (void)state;
    for (size_t i = 0; i < EVENT_COUNT && rc == 0; i++)
        rc = visit(arg, names[i], summaries[i], 0);
    return rc;
}

static int resolve(void *state, struct quipu_query *query, struct quipu_event *event,
                   struct quipu_error *err)
{
    struct quipu_counter counter = {
        .size = sizeof counter, .flags = QUIPU_COUNTER_SHARED, .cpu = QUIPU_ALL};

    (void)state;
    while (!quipu_text_equal(query->name, names[counter.config[0]]))
        if (++counter.config[0] == EVENT_COUNT)
            return QUIPU_ENOEVENT;
    event->summary = summaries[counter.config[0]];
    event->unit = "s";
    event->scale = "0.01";
    event->scope = QUIPU_SCOPE_NODE;
    event->quality = QUIPU_SHARED;
    return query->add_counter(query, &counter, 1, err);
}

/* The file holds two numbers such as 1234.56. This may run in a signal handler: no stdio. */
static uint32_t read_bank(void *self, uint64_t *reading, uint64_t now)
{
    const struct bank *bank = self;
    const int fd = open("/proc/uptime", O_RDONLY | O_CLOEXEC);
    uint64_t hundredths[EVENT_COUNT] = {0};
    char text[64];
    const ssize_t length = fd < 0 ? -1 : read(fd, text, sizeof text);

    (void)now;
    if (fd >= 0)
        close(fd);
    for (ssize_t at = 0, field = 0; at < length && field < EVENT_COUNT; at++)
        if (text[at] >= '0' && text[at] <= '9')
            hundredths[field] = hundredths[field] * 10 + (uint64_t)(text[at] - '0');
        else if (text[at] != '.')
            field++;
    reading[QUIPU_READING_ENABLED] = reading[QUIPU_READING_RUNNING] = 0;
    for (uint32_t i = 0; i < bank->count; i++)
        reading[QUIPU_READING_COUNTS + i] = hundredths[bank->counters[i]->config[0]];
    return length > 0 ? 0 : QUIPU_UNAVAILABLE | QUIPU_READ_FAILED;
}

static int open_bank(void *state, struct quipu_request *request, struct quipu_bank *opened,
                     struct quipu_error *err)
{
    const struct quipu_host *host = state;
    struct bank *bank = host->allocate(host, sizeof *bank);

    if (!bank)
        return quipu_fail(err, QUIPU_ENOMEM, NULL, "out of memory", NULL);
    *bank = (struct bank){host, request->counters, request->count};
    opened->self = bank;
    opened->read = read_bank;
    return 0;
}

/* The clocks always run, and the core subtracts. */
static int enable(void *self, int on, struct quipu_error *err)
{
    (void)self, (void)on, (void)err;
    return 0;
}

static void close_bank(void *self)
{
    const struct bank *bank = self;

    bank->host->release(bank->host, self);
}

static const struct quipu_component uptime = {
    .size = sizeof uptime,
    .abi = QUIPU_COMPONENT_ABI,
    .name = "uptime",
    .summary = "The clocks of /proc/uptime",
    .version = "1.0",
    .probe = probe,
    .list = list,
    .resolve = resolve,
    .open = open_bank,
    .enable = enable,
    .close = close_bank,
    .abandon = close_bank,
};
QUIPU_COMPONENT_EXPORT(uptime);
