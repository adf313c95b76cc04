#include "framework/results/figures.h"

#include <stdlib.h>

#define NO_VALUE_FLAGS ((uint32_t)(QUIPU_UNAVAILABLE | QUIPU_NEVER_RAN | QUIPU_READ_FAILED))

void qp_range_add(struct qp_range *spread, uint64_t value, int32_t at)
{
    if (spread->count == 0 || value < spread->least)
        spread->least = value;
    if (spread->count == 0 || value > spread->most) {
        spread->most = value;
        spread->most_at = at;
    }
    spread->sum = qp_add_counts(spread->sum, value);
    spread->count++;
}

double qp_range_mean(const struct qp_range *spread)
{
    return spread->count ? (double)spread->sum / spread->count : 0;
}

double qp_range_imbalance(const struct qp_range *spread)
{
    return spread->most > spread->least ? (double)spread->most / qp_range_mean(spread) - 1 : 0;
}

static bool is_gauge(const struct qp_measure *measure)
{
    return measure->event.record.kind == QUIPU_GAUGE;
}

static bool is_shared(const struct qp_measure *measure)
{
    return measure->event.record.scope > QUIPU_SCOPE_PROCESS;
}

static uint32_t owner_stamp(const struct qp_profile *profile, size_t index)
{
    const struct qp_measure *measure = &profile->measures.items[index];

    if (index == QP_TIME || is_gauge(measure) || is_shared(measure))
        return profile->rank_stamp;
    return measure->event.record.scope == QUIPU_SCOPE_PROCESS ? profile->process_stamp
                                                              : profile->stamp;
}

bool qp_is_gathered(const struct qp_profile *profile, const struct qp_figure *figure)
{
    return figure->gathering.owner >= profile->rank_stamp;
}

void qp_gather(struct qp_profile *profile, size_t node, size_t measure, enum qp_side side,
               struct quipu_value value)
{
    struct qp_figure *figure = &profile->measures.items[measure].nodes.items[node].sides[side];
    struct qp_gathering *now = &figure->gathering;
    const uint32_t owner = owner_stamp(profile, measure);

    figure->quality |= value.quality & QUIPU_UNAVAILABLE ? value.quality & NO_VALUE_FLAGS
                                                         : value.quality & ~NO_VALUE_FLAGS;
    if (value.quality & QUIPU_UNAVAILABLE)
        return;
    if (figure->parts++ == 0 || value.coverage < figure->coverage)
        figure->coverage = value.coverage;
    now->total = qp_is_gathered(profile, figure) ? now->total : 0;
    now->of_owner = now->owner == owner ? now->of_owner : 0;
    if (now->thread != profile->stamp || is_gauge(&profile->measures.items[measure]))
        now->of_thread = 0;
    now->owner = owner;
    now->thread = profile->stamp;
    now->of_thread = qp_add_counts(now->of_thread, value.count);
    if (now->of_thread > now->of_owner) {
        now->total = qp_add_counts(now->total, now->of_thread - now->of_owner);
        now->of_owner = now->of_thread;
    }
}

/* Ranks on one host that read the same counter add only what the largest of them saw. */
static bool fold_shared(struct qp_measure *measure, struct qp_figure *figure, uint64_t key)
{
    const uint32_t id = qp_index_add(&measure->hosts, key, "");
    uint64_t *seen;

    if (id == QP_NO_ID || (id == measure->node_maxima.count && !QP_EXTEND(measure->node_maxima, 1)))
        return false;
    seen = &measure->node_maxima.items[id];
    if (figure->gathering.total > *seen) {
        figure->total = qp_add_counts(figure->total, figure->gathering.total - *seen);
        *seen = figure->gathering.total;
    }
    return true;
}

static bool fold_total(struct qp_measure *measure, struct qp_figure *figure, uint64_t key)
{
    const uint64_t value = figure->gathering.total;

    if (is_gauge(measure))
        figure->total = value > figure->total ? value : figure->total;
    else if (is_shared(measure))
        return fold_shared(measure, figure, key);
    else
        figure->total = qp_add_counts(figure->total, value);
    return true;
}

bool qp_fold_node(struct qp_profile *profile, uint32_t node, int32_t rank, uint32_t host)
{
    const struct qp_figure *time = qp_figures_of(profile, node, QP_TIME)->sides;
    const bool is_a_rank = rank != QP_NO_RANK || node != QP_WHOLE_PROGRAM;
    const bool slowest = qp_is_gathered(profile, &time[QP_EXCLUSIVE]) &&
                         (time[QP_EXCLUSIVE].ranks.count == 0 ||
                          time[QP_EXCLUSIVE].gathering.total > time[QP_EXCLUSIVE].ranks.most);

    if (qp_is_gathered(profile, time) &&
        time->gathering.total > profile->nodes.items[node].longest_ns)
        profile->nodes.items[node].longest_ns = time->gathering.total;
    for (size_t i = 0; i < profile->measures.count; i++) {
        struct qp_measure *measure = &profile->measures.items[i];
        struct qp_figures *figures = &measure->nodes.items[node];

        if (slowest)
            figures->of_slowest = qp_is_gathered(profile, &figures->sides[QP_EXCLUSIVE])
                                      ? figures->sides[QP_EXCLUSIVE].gathering.total
                                      : QUIPU_NO_COUNT;
        for (uint64_t side = 0; side < QP_SIDES; side++) {
            struct qp_figure *figure = &figures->sides[side];

            if (!qp_is_gathered(profile, figure))
                continue;
            if (!fold_total(measure, figure, (node * UINT64_C(2) + side) << 32 | host))
                return false;
            if (is_a_rank)
                qp_range_add(&figure->ranks, figure->gathering.total, rank);
        }
    }
    return true;
}

const struct qp_figures *qp_figures_of(const struct qp_profile *profile, size_t node,
                                       size_t measure)
{
    return &profile->measures.items[measure].nodes.items[node];
}

/* Some threads or ranks ran the node and have no value for this event. */
static bool has_gaps(const struct qp_profile *profile, size_t node, size_t measure,
                     enum qp_side side)
{
    return !is_shared(&profile->measures.items[measure]) &&
           qp_figures_of(profile, node, measure)->sides[side].parts <
               profile->nodes.items[node].parts;
}

struct quipu_value qp_profile_value(const struct qp_profile *profile, size_t node, size_t measure,
                                    enum qp_side side)
{
    const struct qp_figure *figure = &qp_figures_of(profile, node, measure)->sides[side];
    struct quipu_value value = {figure->total, figure->quality & ~NO_VALUE_FLAGS, figure->coverage};

    if (figure->parts == 0 || figure->total == QUIPU_NO_COUNT)
        return (struct quipu_value){QUIPU_NO_COUNT,
                                    QUIPU_UNAVAILABLE | (figure->quality & NO_VALUE_FLAGS), 0};
    if (measure == QP_TIME)
        value.count = figure->ranks.count ? figure->ranks.sum / figure->ranks.count : value.count;
    else if (profile->incomplete || has_gaps(profile, node, measure, side))
        value.quality |= QUIPU_PARTIAL;
    return value;
}

const char *qp_profile_reason(const struct qp_profile *profile, size_t node, size_t measure)
{
    const struct quipu_value value = qp_profile_value(profile, node, measure, QP_INCLUSIVE);

    if (!(value.quality & QUIPU_UNAVAILABLE))
        return "";
    if (profile->nodes.items[node].parts == 0 && node > QP_ALL_MPI)
        return "no call finished";
    if (qp_figures_of(profile, node, measure)->sides[QP_INCLUSIVE].parts > 0)
        return "the sum needs more than 64 bits";
    return qp_event_reason(&profile->measures.items[measure].event.record, value.quality);
}

static struct qp_input input_of(const struct qp_profile *profile, size_t node, size_t measure)
{
    const struct qp_block_event *event = &profile->measures.items[measure].event;
    struct qp_input input = {event->record.name,
                             event->occurrence,
                             event->record.instance,
                             event->scale,
                             qp_profile_value(profile, node, measure, QP_INCLUSIVE),
                             qp_profile_reason(profile, node, measure)};

    /* A ratio of sums over different threads would mean nothing. */
    if (!*input.reason && has_gaps(profile, node, measure, QP_INCLUSIVE)) {
        input.value.quality = QUIPU_UNAVAILABLE;
        input.reason = "it was not counted throughout";
    }
    return input;
}

void qp_profile_metric(const struct qp_profile *profile, size_t node, size_t metric,
                       struct qp_metric_value *result)
{
    const struct qp_tree_node *self = &profile->nodes.items[node];
    struct qp_input *items = calloc(profile->measures.count, sizeof *items);
    struct qp_inputs inputs = {items, 0, QUIPU_ALL, self->longest_ns, QUIPU_EXACT};

    if (!items) {
        *result = (struct qp_metric_value){.quality = QUIPU_UNAVAILABLE, .reason = "out of memory"};
        return;
    }
    /* A rate over several threads takes it that they ran the region at the same time. */
    if (self->thread_count > 1 && node != QP_WHOLE_PROGRAM)
        inputs.wall_quality = QUIPU_ESTIMATE;
    for (size_t i = QP_TIME + 1; i < profile->measures.count; i++)
        items[inputs.count++] = input_of(profile, node, i);
    qp_formula_value(profile->metrics.items[metric].formula, &inputs, result);
    free(items);
}

static int by_parent_then_time(const void *left, const void *right, void *arg)
{
    const struct qp_profile *profile = arg;
    const uint32_t a = *(const uint32_t *)left, b = *(const uint32_t *)right;
    const double a_ns = qp_range_mean(&qp_figures_of(profile, a, QP_TIME)->sides->ranks);
    const double b_ns = qp_range_mean(&qp_figures_of(profile, b, QP_TIME)->sides->ranks);

    if (profile->nodes.items[a].parent != profile->nodes.items[b].parent)
        return QP_COMPARE(profile->nodes.items[a].parent, profile->nodes.items[b].parent);
    return a_ns != b_ns ? QP_COMPARE(b_ns, a_ns) : QP_COMPARE(a, b);
}

uint32_t *qp_profile_order(const struct qp_profile *profile, uint32_t root, size_t *count)
{
    const struct qp_tree_node *nodes = profile->nodes.items;
    const uint32_t all = (uint32_t)profile->nodes.count;
    uint32_t *order = calloc(3 * (size_t)all, sizeof *order), *sorted, *next_child;

    *count = 0;
    if (!order)
        return NULL;
    sorted = order + all;
    next_child = sorted + all;
    for (uint32_t i = 0; i < all; i++)
        sorted[i] = i;
    qsort_r(sorted, all, sizeof *sorted, by_parent_then_time, (void *)profile);
    for (uint32_t i = all; i-- > 0;)
        if (nodes[sorted[i]].parent != QP_NO_ID)
            next_child[nodes[sorted[i]].parent] = i;
    /* The roots sort last, so each run of siblings ends before the array does. */
    for (uint32_t at = root; at != QP_NO_ID;)
        if (nodes[sorted[next_child[at]]].parent == at)
            at = order[(*count)++] = sorted[next_child[at]++];
        else
            at = nodes[at].parent;
    return order;
}
