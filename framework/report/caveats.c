/* Findings about values: which are unavailable, which are flagged, and what measuring cost. */
#include "framework/report/findings.h"

#include <quipu/text.h>

#include <stdlib.h>
#include <string.h>

#define NAMES_TEXT_MAX 600

/* Overhead above this share of a region's time is worth a warning, if the region matters. */
#define OVERHEAD_SHARE 0.1
#define MATTERS_SHARE 0.01

struct names {
    char text[NAMES_TEXT_MAX];
    size_t count;
};

static void add_name(struct names *names, const char *name)
{
    if (strlen(names->text) + QP_WORD_MAX + sizeof ", ..." < sizeof names->text) {
        quipu_text_append(names->text, sizeof names->text, names->count ? ", " : "");
        quipu_text_append(names->text, sizeof names->text, name);
    } else if (!strstr(names->text, ", ...")) {
        quipu_text_append(names->text, sizeof names->text, ", ...");
    }
    names->count++;
}

static bool shows_totals(const struct qp_analysis *analysis)
{
    return analysis->merge.has_totals && !analysis->inside_stat;
}

/* Why a value that the report would show is not there; "" when all are. */
static const char *first_reason(const struct qp_analysis *analysis, size_t measure)
{
    const struct qp_merge *merge = &analysis->merge;
    const struct qp_figure *whole = qp_figures_of(merge, QP_WHOLE_PROGRAM, measure)->sides;

    if (whole->quality & QUIPU_UNAVAILABLE && whole->parts == 0)
        return analysis->inside_stat ? "" : qp_merge_reason(merge, QP_WHOLE_PROGRAM, measure);
    for (size_t i = 0; i < analysis->region_count; i++)
        if (merge->nodes.items[analysis->order[i]].parts > 0 &&
            qp_figures_of(merge, analysis->order[i], measure)->sides->quality & QUIPU_UNAVAILABLE &&
            *qp_merge_reason(merge, analysis->order[i], measure))
            return qp_merge_reason(merge, analysis->order[i], measure);
    return "";
}

static void add_reason(struct qp_index *reasons, struct qp_pool *pool, const char **names_of,
                       const char *name, const char *reason)
{
    const uint32_t id = qp_index_add(reasons, 0, reason);

    qp_need_memory(id != QP_NO_ID);
    if (!names_of[id])
        names_of[id] = qp_pool_text(pool, name);
    else if (strlen(names_of[id]) < NAMES_TEXT_MAX)
        names_of[id] = qp_pool_format(pool, "%s, %s", names_of[id], name);
}

static void find_unavailable_events(struct qp_findings *findings,
                                    const struct qp_analysis *analysis)
{
    const struct qp_merge *merge = &analysis->merge;
    const char **names_of = qp_allocate_or_exit(merge->measures.count, sizeof *names_of);
    struct qp_index reasons = {0};

    for (size_t i = QP_TIME + 1; i < merge->measures.count; i++) {
        const struct qp_block_event *event = &merge->measures.items[i].event;

        if (event->occurrence == 1 && *first_reason(analysis, i))
            add_reason(&reasons, &findings->pool, names_of,
                       qp_word("%s%s", qp_event_label(&event->record).text,
                               qp_flags_in_regions(analysis, i) & QUIPU_UNAVAILABLE
                                   ? ""
                                   : " (where it is n/a)")
                           .text,
                       first_reason(analysis, i));
    }
    for (size_t i = 0; i < reasons.keys.count && names_of[i]; i++)
        qp_add_finding(findings, "%s %s unavailable: %s.", names_of[i],
                       strstr(names_of[i], ", ") ? "are" : "is", reasons.keys.items[i].text);
    qp_index_free(&reasons);
    free(names_of);
}

static void find_unavailable_metrics(struct qp_findings *findings,
                                     const struct qp_analysis *analysis)
{
    struct qp_metric_value value = {0};
    struct names names = {0};

    for (size_t i = 0; i < analysis->merge.metrics.count && analysis->region_count > 0; i++)
        if (qp_metric_flags_in_regions(analysis, i) & QUIPU_UNAVAILABLE) {
            if (names.count == 0)
                qp_merge_metric(&analysis->merge, analysis->order[0], i, &value);
            add_name(&names, qp_short_name(analysis->merge.metrics.items[i].name, 48).text);
        }
    if (names.count > 0)
        qp_add_finding(findings, "%s %s unavailable in the regions (%s%s).", names.text,
                       names.count > 1 ? "are" : "is", names.count > 1 ? "the first because " : "",
                       qp_metric_lack(&value).text);
}

static uint32_t least_coverage(const struct qp_analysis *analysis, size_t measure)
{
    uint32_t least = QUIPU_FULL_COVERAGE;

    for (size_t i = 0; i < analysis->merge.nodes.count; i++) {
        const struct quipu_value value = qp_merge_value(&analysis->merge, i, measure, QP_INCLUSIVE);

        if (value.quality & QUIPU_SCALED && value.coverage < least)
            least = value.coverage;
    }
    return least;
}

static void find_flag(struct qp_findings *findings, const struct qp_analysis *analysis,
                      uint32_t flag, const char *meaning)
{
    const struct qp_merge *merge = &analysis->merge;
    uint32_t coverage = QUIPU_FULL_COVERAGE;
    struct names names = {0};

    for (size_t i = QP_TIME + 1; i < merge->measures.count; i++) {
        uint32_t flags = qp_flags_in_regions(analysis, i);

        if (shows_totals(analysis))
            flags |= qp_merge_value(merge, QP_WHOLE_PROGRAM, i, QP_INCLUSIVE).quality;
        if (!(flags & flag) || merge->measures.items[i].event.occurrence > 1)
            continue;
        add_name(&names, qp_event_label(&merge->measures.items[i].event.record).text);
        if (flag == QUIPU_SCALED && least_coverage(analysis, i) < coverage)
            coverage = least_coverage(analysis, i);
    }
    if (names.count > 0)
        qp_add_finding(
            findings, "%s %s %s (%c): %s%s.", names.text, names.count > 1 ? "are" : "is",
            qp_exact_quality(flag).text, flag & QP_ROUGH_FLAGS ? '~' : '*', meaning,
            coverage < QUIPU_FULL_COVERAGE
                ? qp_word(" from as little as %s", qp_human_share(coverage / 1e6).text).text
                : "");
}

static void find_rough_sums(struct qp_findings *findings, const struct qp_analysis *analysis)
{
    bool timed = false, threaded = false, staggered = false, own = false;

    for (size_t i = 0; i < analysis->region_count; i++) {
        const struct qp_figure *time =
            qp_figures_of(&analysis->merge, analysis->order[i], QP_TIME)->sides;

        staggered |= (time[QP_INCLUSIVE].quality & QUIPU_ESTIMATE) != 0;
        own |= (time[QP_EXCLUSIVE].quality & ~time[QP_INCLUSIVE].quality & QUIPU_ESTIMATE) != 0;
        threaded |= !qp_merge_time_is_certain(&analysis->merge, analysis->order[i]);
    }
    for (size_t i = 0; i < analysis->merge.metrics.count; i++)
        timed |= analysis->merge.metrics.items[i].compiled->is_timed;
    if (timed && threaded)
        qp_add_finding(findings,
                       "Rates over several threads or ranks (~) take it that they ran the "
                       "region at the same time. --view threads has each one's own.");
    if (staggered)
        qp_add_finding(findings, "A time with ~ is the least that the region can have taken: its "
                                 "threads came and went, and their calls overlap in part.");
    if (own)
        qp_add_finding(findings, "A self value with ~ is an estimate: a call in or around it never "
                                 "ended, or was lost.");
}

static void find_overhead(struct qp_findings *findings, struct qp_analysis *analysis)
{
    const struct qp_merge *merge = &analysis->merge;
    const double whole_ns = (double)merge->nodes.items[QP_WHOLE_PROGRAM].longest_ns;
    double worst = OVERHEAD_SHARE;
    uint32_t worst_node = QP_NO_ID;

    for (size_t i = 0; i < analysis->region_count; i++) {
        const struct qp_tree_node *node = &merge->nodes.items[analysis->order[i]];
        const double share =
            (double)node->calls * (double)merge->overhead_ns / ((double)node->threads.sum + 1);

        if (share > worst && (double)node->longest_ns > MATTERS_SHARE * whole_ns) {
            worst = share;
            worst_node = analysis->order[i];
        }
    }
    if (worst_node != QP_NO_ID)
        qp_add_finding(findings,
                       "Calls of '%s' are so short that measuring matters: one takes %s, and a "
                       "begin and end cost %s.",
                       qp_short_name(qp_path_text(analysis, worst_node), 120).text,
                       qp_human_time((double)merge->overhead_ns / worst).text,
                       qp_human_time((double)merge->overhead_ns).text);
}

void qp_find_about_values(struct qp_findings *findings, struct qp_analysis *analysis)
{
    find_unavailable_events(findings, analysis);
    if (!analysis->inside_stat)
        find_unavailable_metrics(findings, analysis);
    find_flag(findings, analysis, QUIPU_SCALED, "counted for part of the time, and extrapolated");
    find_flag(findings, analysis, QUIPU_ESTIMATE, "derived by a rule that only approximates");
    find_flag(findings, analysis, QUIPU_UNCERTAIN,
              "read so rarely that a wrap may have been missed");
    find_flag(findings, analysis, QUIPU_USER_ONLY, "the kernel's share is missing");
    find_flag(findings, analysis, QUIPU_SHARED,
              "the work of others on the same hardware is included");
    find_flag(findings, analysis, QUIPU_PARTIAL, "some ranks, threads or intervals are missing");
    find_rough_sums(findings, analysis);
    find_overhead(findings, analysis);
}
