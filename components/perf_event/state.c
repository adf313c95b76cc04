#include "components/perf_event/state.h"

#include <linux/perf_event.h>
#include <string.h>

struct qp_perf_text {
    struct qp_perf_text *next;
    char text[];
};

const char *qp_perf_keep_text(struct qp_perf *perf, const char *text)
{
    const size_t size = strlen(text) + 1;
    struct qp_perf_text *kept;

    for (kept = perf->texts; kept; kept = kept->next)
        if (strcmp(kept->text, text) == 0)
            return kept->text;
    kept = perf->host->allocate(perf->host, sizeof *kept + size);
    if (!kept)
        return NULL;
    memcpy(kept->text, text, size);
    kept->next = perf->texts;
    perf->texts = kept;
    return kept->text;
}

void qp_perf_forget_texts(struct qp_perf *perf)
{
    while (perf->texts) {
        struct qp_perf_text *first = perf->texts;

        perf->texts = first->next;
        perf->host->release(perf->host, first);
    }
}

int qp_perf_respell(void *name, const char *entry)
{
    if (!quipu_text_equal(name, entry))
        return 0;
    memcpy(name, entry, strlen(entry) + 1);
    return 1;
}

bool qp_perf_list_has(const char *list, int32_t number)
{
    uint32_t first, last;

    while (quipu_text_range(&list, &first, &last))
        if ((uint32_t)number >= first && (uint32_t)number <= last)
            return true;
    return false;
}

static bool is_generic(uint32_t type)
{
    return type == PERF_TYPE_HARDWARE || type == PERF_TYPE_HW_CACHE;
}

const struct quipu_core_kind *qp_perf_kind_of(struct qp_perf *perf,
                                              const struct quipu_counter *counter)
{
    uint32_t type = counter->pmu;

    if (is_generic(type))
        type = (uint32_t)(counter->config[0] >> QP_PERF_KIND_SHIFT);
    if (type < PERF_TYPE_MAX && type != PERF_TYPE_RAW)
        return NULL;
    for (size_t i = 0; i < qp_perf_count_kinds(perf); i++)
        if (perf->kinds[i].type == type)
            return &perf->kinds[i];
    return NULL;
}

bool qp_perf_is_core_counter(struct qp_perf *perf, const struct quipu_counter *counter)
{
    return is_generic(counter->pmu) || counter->pmu == PERF_TYPE_RAW ||
           qp_perf_kind_of(perf, counter);
}
