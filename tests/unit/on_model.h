/* For tests that put a driver, compiled against its model, under the public API. */
#ifndef UNIT_ON_MODEL_H
#define UNIT_ON_MODEL_H

#include "tests/unit/harness.h"

#include <quipu/component.h>
#include <quipu/set.h>

/* `settings` ends with NULL. */
static inline struct quipu *open_with(const struct quipu_component *component,
                                      const char *const *settings)
{
    const struct quipu_component *const components[] = {component, NULL};
    const struct quipu_config config = {
        .size = sizeof config, .settings = settings, .components = components};
    struct quipu *context;

    REQUIRE(quipu_open(&config, &context, NULL) == 0);
    return context;
}

static inline struct quipu_set *started_for(struct quipu *context, const char *events,
                                            struct quipu_target target)
{
    const struct quipu_set_options options = {
        .size = sizeof options, .flags = QUIPU_SET_STRICT, .target = target};
    struct quipu_error err = {0};
    struct quipu_set *set;
    int rc = quipu_set_create(context, events, &options, &set, &err);

    if (rc == 0)
        rc = quipu_set_start(set, &err);
    CHECK_TEXT(rc == 0 ? "" : err.cause, "");
    REQUIRE(rc == 0);
    return set;
}

static inline struct quipu_set *started(struct quipu *context, const char *events)
{
    return started_for(context, events, (struct quipu_target){0});
}

/* Why the events cannot all be counted. The code is 0 when they can. */
static inline const struct quipu_error *refusal_for(struct quipu *context, const char *events,
                                                    struct quipu_target target)
{
    const struct quipu_set_options options = {
        .size = sizeof options, .flags = QUIPU_SET_STRICT, .target = target};
    static struct quipu_error err;
    struct quipu_set *set;

    err.code = quipu_set_create(context, events, &options, &set, &err);
    quipu_set_destroy(set);
    return &err;
}

static inline const struct quipu_error *refusal(struct quipu *context, const char *events)
{
    return refusal_for(context, events, (struct quipu_target){0});
}

#endif
