#include "components/x86_pmc/catalog.h"

#include <string.h>

#include "generated/x86_catalog.h"

#define END_OF(table) ((table) + sizeof(table) / sizeof *(table))

const struct qp_x86_cpu *qp_x86_find_cpu(const struct quipu_processor *identity)
{
    for (const struct qp_x86_cpu *cpu = cpus; cpu < END_OF(cpus); cpu++)
        if (strcmp(cpu->vendor, identity->vendor) == 0 && cpu->family == identity->family &&
            identity->model >= cpu->first_model && identity->model <= cpu->last_model &&
            identity->stepping >= cpu->first_stepping && identity->stepping <= cpu->last_stepping)
            return cpu;
    return NULL;
}

const struct qp_x86_core *qp_x86_core_at(uint32_t index)
{
    return &cores[index];
}

const struct qp_x86_core *qp_x86_unknown_core(bool amd)
{
    const struct qp_x86_core *core = cores;

    while (core->general || core->amd != amd)
        core++;
    return core;
}

const struct qp_x86_preset *qp_x86_preset_at(size_t index)
{
    return index < sizeof presets / sizeof *presets ? &presets[index] : NULL;
}

const struct qp_x86_preset *qp_x86_find_preset(const char *name)
{
    for (const struct qp_x86_preset *preset = presets; preset < END_OF(presets); preset++)
        if (quipu_text_equal(preset->name, name))
            return preset;
    return NULL;
}

const struct qp_x86_mapping *qp_x86_find_mapping(const struct qp_x86_preset *preset,
                                                 const struct qp_x86_core *core)
{
    for (const struct qp_x86_mapping *row = mappings; row < END_OF(mappings); row++)
        if (row->preset == preset && row->cores & core->bit)
            return row;
    return NULL;
}

static bool is_separator(char c)
{
    return c == '.' || c == ':';
}

/* What follows `known` in `name`, when that is a whole number of parts. Vendors put a dot before
 * a unit mask, and libpfm4 a colon. */
static const char *after_name(const char *name, const char *known)
{
    for (; *known; name++, known++)
        if (is_separator(*known) ? !is_separator(*name)
                                 : quipu_text_lower(*name) != quipu_text_lower(*known))
            return NULL;
    return !*name || *name == ':' ? name : NULL;
}

const struct qp_x86_event *qp_x86_find_event(const char *name, const struct qp_x86_core *core,
                                             const char **rest)
{
    for (const struct qp_x86_event *event = events; event < END_OF(events); event++)
        if (event->cores & core->bit && (*rest = after_name(name, event->name)))
            return event;
    return NULL;
}

/* libpfm4 takes a modifier before the unit mask as well as after it. */
static bool names_event_and_mask(const char *name, const char *known)
{
    const char *mask = strchr(known, ':') + 1;
    const size_t length = strcspn(name, ".:");

    if (length != (size_t)(mask - 1 - known))
        return false;
    for (size_t i = 0; i < length; i++)
        if (quipu_text_lower(name[i]) != quipu_text_lower(known[i]))
            return false;
    for (name += length; *name; name += 1 + strcspn(name + 1, ".:")) {
        const char *rest = quipu_text_after(name + 1, mask);

        if (rest && (!*rest || is_separator(*rest)))
            return true;
    }
    return false;
}

const struct qp_x86_correction *
qp_x86_find_correction(const char *name, const struct qp_x86_core *core, uint64_t config)
{
    for (const struct qp_x86_correction *row = corrections; row < END_OF(corrections); row++)
        if (row->cores & core->bit && (uint16_t)row->wrong == (uint16_t)config &&
            names_event_and_mask(name, row->name))
            return row;
    return NULL;
}

uint32_t qp_x86_allowed_counters(const struct qp_x86_core *core, uint64_t config)
{
    for (const struct qp_x86_limit *limit = limits; limit < END_OF(limits); limit++)
        if (limit->cores & core->bit && (config & limit->mask) >= limit->first &&
            (config & limit->mask) <= limit->last)
            return limit->counters;
    return UINT32_MAX;
}
