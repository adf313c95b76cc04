/* PAPI's spelling of a native event is [component:::][pmu::]EVENT[:mask][:attribute=value].
 * quipu reads the same, but for the names of some components and two attributes. */
#include "framework/papi/components.h"
#include "framework/papi/events.h"

#include <quipu/text.h>

#include <stdlib.h>
#include <string.h>

/* The value, if `field` is `key` and a number; otherwise -1. */
static int attribute(const char *field, const char *key)
{
    const char *rest = quipu_text_after(field, key);
    uint64_t number = 0;

    rest = rest ? quipu_text_number(rest, 10, &number) : NULL;
    return rest && (!*rest || *rest == ':') && number <= INT_MAX ? (int)number : -1;
}

static const char *without_papi_component(const char *name)
{
    static const char *const prefixes[] = {
        "perf_event:::", "perf:::", "perf_event_uncore:::", "peu:::"};

    for (size_t i = 0; i < QP_LENGTH(prefixes); i++)
        if (quipu_text_after(name, prefixes[i]))
            return name + strlen(prefixes[i]);
    return name;
}

char *qp_papi_translate_name(const char *name, int *cpu)
{
    char *const translated = calloc(1, strlen(name) + 1);
    char *end = translated;

    *cpu = QUIPU_ALL;
    for (const char *field = without_papi_component(name); translated && *field;) {
        const size_t colons = strspn(field, ":");
        const size_t length = colons + strcspn(field + colons, ":");

        /* The CPU becomes the set's target, and the hypervisor is left out in any case. */
        if (attribute(field, ":cpu=") >= 0)
            *cpu = attribute(field, ":cpu=");
        else if (attribute(field, ":h=") != 0)
            end = mempcpy(end, field, length);
        field += length;
    }
    return translated;
}
