/* Registers events with libsde, and stands in front of the four calls by which PAPI uses them.
 *
 * libsde alone would not do. It keeps one starting value for all threads, cannot report a failure,
 * reads a mistyped name as -1, and needs every event registered before it is asked for. */
#include "framework/sde/sde.h"

#include <dlfcn.h>
#include <pthread.h>
#include <sde_lib.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define LIBRARY "quipu"
#define EXPORTED __attribute__((visibility("default")))

EXPORTED int sde_ti_get_num_reg_events(void);
EXPORTED int sde_ti_name_to_code(const char *name, uint32_t *code);
EXPORTED int sde_ti_read_counter(uint32_t code, long long *value);
EXPORTED int sde_ti_reset_counter(uint32_t code);

static struct {
    __typeof__(sde_ti_get_num_reg_events) *get_num_reg_events;
    __typeof__(sde_ti_name_to_code) *name_to_code;
    __typeof__(sde_ti_read_counter) *read_counter;
    __typeof__(sde_ti_reset_counter) *reset_counter;
} libsde;

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct quipu *context;
static papi_handle_t library;
static struct qp_sde_event *events;
static bool all_registered;

/* What libsde is calling back for, and how it went. */
static _Thread_local bool resetting, failed;

static void find_in_libsde(const char *name, void *call)
{
    void *address = dlsym(RTLD_NEXT, name);

    memcpy(call, (const void *)&address, sizeof address);
}

static void take_lock(void)
{
    pthread_mutex_lock(&lock);
}

static void release_lock(void)
{
    pthread_mutex_unlock(&lock);
}

__attribute__((constructor)) static void find_libsde(void)
{
    find_in_libsde("sde_ti_get_num_reg_events", (void *)&libsde.get_num_reg_events);
    find_in_libsde("sde_ti_name_to_code", (void *)&libsde.name_to_code);
    find_in_libsde("sde_ti_read_counter", (void *)&libsde.read_counter);
    find_in_libsde("sde_ti_reset_counter", (void *)&libsde.reset_counter);
    pthread_atfork(take_lock, release_lock, release_lock);
}

/* A reset gives 0, so that libsde's one starting value is right for every thread. */
static long long give_count(void *event)
{
    long long count = 0;

    failed |= resetting ? !qp_sde_restart(event) : !qp_sde_read(event, &count);
    return count;
}

static bool open_context(void)
{
    /* With the component that opens stock PAPI turned off, the two bridges form no loop. */
    static const char *const settings[] = {"papi.library=none", NULL};
    static const struct quipu_config config = {.size = sizeof config, .settings = settings};

    if (!context && quipu_open(&config, &context, NULL) == 0)
        library = papi_sde_init(LIBRARY);
    return context && library;
}

static bool is_registered(const char *name)
{
    for (const struct qp_sde_event *event = events; event; event = event->next)
        if (strcmp(event->name, name) == 0)
            return true;
    return false;
}

/* PAPI has no place for a unit or a flag but the description. */
static void describe(const char *name, const struct quipu_event_info *info)
{
    char text[1024], quality[QUIPU_QUALITY_TEXT_MAX];

    snprintf(text, sizeof text, "%s%s%s%s%s%s%s", info->summary,
             info->unit[0] || info->scale ? ", in " : "", info->scale ? info->scale : "",
             info->scale ? " " : "", info->unit, info->quality ? "; " : "",
             info->quality ? quipu_quality_text(info->quality, quality, sizeof quality) : "");
    papi_sde_describe_counter(library, name, text);
}

static int register_event(const char *name, const struct quipu_event_info *info)
{
    const int mode = info->kind == QUIPU_GAUGE ? PAPI_SDE_INSTANT : PAPI_SDE_DELTA;
    const size_t size = strlen(name) + 1;
    struct qp_sde_event *event = malloc(sizeof *event + size);

    if (!event)
        return SDE_ENOMEM;
    event->next = events;
    event->context = context;
    memcpy(event->name, name, size);
    if (papi_sde_register_counter_cb(library, name, mode, PAPI_SDE_long_long, give_count, event)) {
        free(event);
        return SDE_ENOMEM;
    }
    events = event;
    describe(name, info);
    return SDE_OK;
}

static int register_listed(const struct quipu_event_info *info, void *unused)
{
    (void)unused;
    if (info->problem || info->flags & (QUIPU_EVENT_PATTERN | QUIPU_EVENT_ALIAS) ||
        is_registered(info->name))
        return 0;
    return register_event(info->name, info);
}

/* Any name that quipu can count will do, listed or not. */
static int register_named(const char *name)
{
    static const struct quipu_set_options strict = {.size = sizeof strict,
                                                    .flags = QUIPU_SET_STRICT};
    struct quipu_set *set;
    int rc = SDE_ENOEVNT;

    if (is_registered(name))
        return SDE_OK;
    if (!open_context() || quipu_set_create(context, name, &strict, &set, NULL) != 0)
        return SDE_ENOEVNT;
    if (quipu_set_size(set) == 1)
        rc = register_event(name, quipu_set_describe(set, 0));
    quipu_set_destroy(set);
    return rc;
}

/* PAPI asks this before it lists. */
int sde_ti_get_num_reg_events(void)
{
    take_lock();
    if (!all_registered && open_context())
        all_registered = quipu_event_list(context, NULL, 0, register_listed, NULL) == 0;
    release_lock();
    return libsde.get_num_reg_events ? libsde.get_num_reg_events() : 0;
}

int sde_ti_name_to_code(const char *name, uint32_t *code)
{
    int rc = libsde.name_to_code ? SDE_OK : SDE_ECMP;

    if (rc == SDE_OK && strncmp(name, LIBRARY "::", strlen(LIBRARY "::")) == 0) {
        take_lock();
        rc = register_named(name + strlen(LIBRARY "::"));
        release_lock();
    }
    return rc == SDE_OK ? libsde.name_to_code(name, code) : rc;
}

/* PAPI's overflow timer may read in the middle of another call, so the flags are put back. */
static int call_libsde(uint32_t code, long long *value)
{
    const bool was_resetting = resetting, had_failed = failed;
    int rc;

    resetting = !value;
    failed = false;
    rc = value ? libsde.read_counter(code, value) : libsde.reset_counter(code);
    if (failed)
        rc = SDE_ECMP;
    resetting = was_resetting;
    failed = had_failed;
    return rc;
}

int sde_ti_read_counter(uint32_t code, long long *value)
{
    return value && libsde.read_counter ? call_libsde(code, value) : SDE_EINVAL;
}

int sde_ti_reset_counter(uint32_t code)
{
    return libsde.reset_counter ? call_libsde(code, NULL) : SDE_EINVAL;
}
