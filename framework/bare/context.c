/* Opens and closes contexts on bare metal, where the firmware gives the memory and the clock. */
#include "framework/bare/arena.h"
#include "framework/core/registry.h"
#include "framework/core/setting.h"

#include <quipu/bare.h>

struct setting {
    struct setting *next;
    char text[];
};

struct bare {
    struct quipu core;
    struct qp_arena arena;
    uint64_t (*clock)(void);
    uint64_t last_time;
    struct setting *settings; /* the last one given comes first */
};

static struct bare *bare_of(const struct quipu_host *host)
{
    return (struct bare *)host;
}

static void *allocate(const struct quipu_host *host, size_t size)
{
    return qp_arena_allocate(&bare_of(host)->arena, size);
}

static void release(const struct quipu_host *host, void *memory)
{
    (void)host;
    qp_arena_release(memory);
}

/* It always moves, or between two ticks an event that is off the counters would read exactly 0. */
static uint64_t now(const struct quipu_host *host)
{
    struct bare *context = bare_of(host);
    const uint64_t time = context->clock();

    return context->last_time = time > context->last_time ? time : context->last_time + 1;
}

static const char *setting(const struct quipu_host *host, const char *component, const char *key)
{
    const char *value = NULL;

    for (const struct setting *at = bare_of(host)->settings; at && !value; at = at->next)
        value = qp_setting_value(at->text, component, key);
    return value;
}

static bool is_declared(const struct quipu *context, const char *text)
{
    for (const struct qp_entry *entry = context->entries; entry; entry = entry->next)
        for (const struct quipu_setting *known = entry->ops.settings; known && known->key; known++)
            if (qp_setting_value(text, entry->ops.name, known->key))
                return true;
    return false;
}

static int take_setting(struct bare *context, const char *text, struct quipu_error *err)
{
    const size_t size = qp_text_length(text) + 1;
    struct setting *kept;

    if (!is_declared(&context->core, text))
        return qp_fail(err, QUIPU_EINVAL, text, "no such setting", "write component.key=value");
    kept = qp_allocate(&context->core, sizeof *kept + size);
    if (!kept)
        return qp_out_of_memory(err);
    __builtin_memcpy(kept->text, text, size);
    kept->next = context->settings;
    context->settings = kept;
    return 0;
}

static int configure(struct bare *context, const struct quipu_config *config,
                     struct quipu_error *err)
{
    const struct quipu_component *const fallback[] = {quipu_default_component(), NULL};
    const struct quipu_component *const *component = config->components;
    int rc = 0;

    for (component = component ? component : fallback; *component && rc == 0; component++)
        rc = qp_registry_add(&context->core, *component, NULL, err);
    for (const char *const *text = config->settings; text && *text && rc == 0; text++)
        rc = take_setting(context, *text, err);

    /* Later, a lack of memory here would look like a lack of events. */
    for (struct qp_entry *entry = context->core.entries; entry && rc == 0; entry = entry->next)
        if (!qp_registry_probe(&context->core, entry) && entry->info.problem->code == QUIPU_ENOMEM)
            rc = qp_out_of_memory(err);
    return rc;
}

int quipu_open(const struct quipu_config *config, struct quipu **context, struct quipu_error *err)
{
    struct quipu_config whole;
    struct qp_arena arena;
    struct bare *made;
    int rc;

    if (context)
        *context = NULL;
    qp_copy_sized(&whole, sizeof whole, config);
    /* Without a clock, the counts of events that take turns could not be scaled. */
    if (!context || whole.flags || whole.cpu || !whole.memory || !whole.clock)
        return qp_fail(err, QUIPU_EINVAL, NULL, "the arguments of quipu_open are not valid",
                       "zero the config, then set size, memory, memory_size and clock");
    qp_arena_init(&arena, whole.memory, whole.memory_size);
    made = qp_arena_allocate(&arena, sizeof *made);
    if (!made)
        return qp_out_of_memory(err);
    made->arena = arena;
    made->clock = whole.clock;
    made->core.host.size = sizeof made->core.host;
    made->core.host.allocate = allocate;
    made->core.host.release = release;
    made->core.host.setting = setting;
    made->core.host.now = now;
    rc = configure(made, &whole, err);
    if (rc == 0)
        *context = &made->core;
    else
        qp_registry_clear(&made->core);
    return rc;
}

void quipu_close(struct quipu *context)
{
    if (context)
        qp_registry_clear(context);
}
