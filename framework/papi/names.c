/* PAPI's spelling of a native event is [component:::][pmu::]EVENT[:mask][:attribute=value].
 * quipu reads the same, but for the names of some components and two attributes. */
#include "framework/papi/names.h"

#include "framework/papi/library.h"
#include "framework/recorder/events.h"

#include <quipu/text.h>

#include <stdlib.h>
#include <string.h>

#define BLANKS " \t\r\n"
#define SEPARATORS ",\r\n"
#define BYTE_ORDER_MARK "\xef\xbb\xbf"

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

char *qp_papi_trim(char *text)
{
    if (quipu_text_after(text, BYTE_ORDER_MARK))
        text += strlen(BYTE_ORDER_MARK);
    text += strspn(text, BLANKS);
    for (size_t length = strlen(text); length && strchr(BLANKS, text[length - 1]);)
        text[--length] = '\0';
    return text;
}

/* A brace is part of a name here, and the end of a line ends any. */
size_t qp_papi_name_length(const char *list)
{
    const size_t line = strcspn(list, "\r\n");
    const size_t length = qp_event_name_length(list);

    return length > line ? strcspn(list, SEPARATORS) : length + strcspn(list + length, SEPARATORS);
}

/* Cuts off =instant or =delta, and says whether it was the first. */
static bool take_suffix(char *name)
{
    char *const sign = strrchr(name, '=');
    const char *word = sign ? sign + 1 + strspn(sign + 1, BLANKS) : "";
    const bool instant = quipu_text_equal(word, "instant");

    if (sign && (instant || quipu_text_equal(word, "delta")))
        *sign = '\0';
    return instant;
}

char *qp_papi_take_name(char **list, bool *instant)
{
    while (**list) {
        char *name = *list, *const end = name + qp_papi_name_length(name);

        *list = *end ? end + 1 : end;
        *end = '\0';
        name = qp_papi_trim(name);
        if (*name) {
            *instant = take_suffix(name);
            return qp_papi_trim(name);
        }
    }
    return NULL;
}
