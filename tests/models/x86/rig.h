/* A context whose x86_pmc sits on the model, with a sysfs tree of the test's own. */
#ifndef MODEL_X86_RIG_H
#define MODEL_X86_RIG_H

#include "tests/models/x86/cpu.h"

#include <quipu.h>

/* Closes the context before, empties sysfs, resets the model, and pins the caller. */
void rig_reset(enum model_cpu cpu);

/* Writes /sys/bus/event_source/devices/PMU/FILE. */
void rig_pmu_file(const char *pmu, const char *file, const char *text);

/* `other` is one more component, or NULL. */
struct quipu *rig_open(const char *setting, const struct quipu_component *other);

/* The test ends if it fails. */
struct quipu_set *rig_set(struct quipu *context, const char *events, uint32_t flags);

#endif
