#include "framework/cli/span.h"

#include "framework/cli/cli.h"

#include <stdlib.h>

bool qp_span_open(struct qp_span *span, struct quipu *context, const char *events, uint32_t flags,
                  struct quipu_target target)
{
    const struct quipu_set_options options = {
        .size = sizeof options, .flags = flags, .target = target};
    size_t words;

    *span = (struct qp_span){0};
    if (quipu_set_create(context, events, &options, &span->set, NULL) < 0)
        return false;
    words = quipu_set_snapshot_words(span->set);
    span->first = qp_allocate_or_exit(2 * words, sizeof *span->first);
    span->last = span->first + words;
    span->tallies = qp_allocate_or_exit(quipu_set_size(span->set), sizeof *span->tallies);
    return true;
}

void qp_span_start(struct qp_span *span)
{
    if (quipu_set_start(span->set, NULL) == 0)
        quipu_set_snapshot(span->set, span->first);
}

void qp_span_read(struct qp_span *span)
{
    if (quipu_set_snapshot(span->set, span->last) == 0)
        quipu_delta(span->set, span->first, span->last, span->tallies);
}

void qp_span_close(struct qp_span *span)
{
    quipu_set_destroy(span->set);
    free(span->first);
    free(span->tallies);
    *span = (struct qp_span){0};
}

void qp_tally_add(struct quipu_tally *sum, const struct quipu_tally *tally)
{
    sum->count += tally->count;
    sum->enabled += tally->enabled;
    sum->running += tally->running;
    sum->quality |= tally->quality;
}
