/* Metrics of a running set, for the verbs that show values as they come. */
#include "framework/metrics/groups.h"

#include <quipu/text.h>

#include <stdlib.h>
#include <string.h>

static uint32_t occurrence_of(const struct quipu_set *set, size_t index)
{
    const struct quipu_event_info *event = quipu_set_describe(set, index);
    uint32_t occurrence = 1;

    for (size_t i = 0; i < index; i++) {
        const struct quipu_event_info *earlier = quipu_set_describe(set, i);

        occurrence +=
            earlier->instance == event->instance && quipu_text_equal(earlier->name, event->name);
    }
    return occurrence;
}

static bool mentions(const struct qp_formula *formula, const char *event)
{
    for (size_t i = 0; i < formula->terms.count; i++)
        if (quipu_text_equal(formula->terms.items[i].name, event))
            return true;
    return false;
}

void qp_metric_of_set(const struct qp_metric *metric, const struct quipu_set *set,
                      const struct quipu_value *values, uint64_t wall_ns, int32_t instance,
                      struct qp_metric_value *result)
{
    struct qp_input *items = calloc(quipu_set_size(set) + 1, sizeof *items);
    struct qp_inputs inputs = {.items = items, .instance = instance, .wall_ns = wall_ns};
    struct qp_pool reasons = {0};
    const struct quipu_event_info *event;

    if (!items) {
        *result = (struct qp_metric_value){.quality = QUIPU_UNAVAILABLE, .reason = "out of memory"};
        return;
    }
    for (size_t i = 0; (event = quipu_set_describe(set, i)); i++) {
        char reason[QUIPU_MESSAGE_MAX];

        if ((instance != QUIPU_ALL && event->instance != instance) ||
            !mentions(metric->compiled, event->name))
            continue;
        quipu_value_reason(event, values[i].quality, reason, sizeof reason);
        items[inputs.count++] = (struct qp_input){event->name,     occurrence_of(set, i),
                                                  event->instance, quipu_event_amount(event, 1),
                                                  values[i],       qp_pool_text(&reasons, reason)};
    }
    qp_formula_value(metric->compiled, &inputs, result);
    qp_pool_free(&reasons);
    free(items);
}
