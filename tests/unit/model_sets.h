/* Sets on the model of the kernel, with a sysfs tree of the test's own making. */
#ifndef UNIT_MODEL_SETS_H
#define UNIT_MODEL_SETS_H

#include "tests/models/perf_kernel.h"
#include "tests/unit/harness.h"

#include <quipu.h>

#define VALUES_MAX 16
#define PMUS "bus/event_source/devices/"

/* Starts over, with a permissive kernel and a sysfs that has four CPUs and no PMU. */
void model_reset(void);
void model_file(const char *path, const char *line);

/* Closes the last set and its context, and makes new ones. `options` may be NULL. */
int model_create(const char *events, const struct quipu_set_options *options);

/* The same, but it must succeed, and the set is started. */
struct quipu_set *model_start(const char *events, const struct quipu_set_options *options);
void model_close(void);

extern struct quipu *model_context;
extern struct quipu_set *model_set;
extern struct quipu_error model_error;

#endif
