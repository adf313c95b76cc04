/* The HTML page: page.html, with the run as JSON. The page's script only ever shows it as text. */
#include "framework/report/pictures.h"
#include "framework/report/views.h"

#include <stdlib.h>
#include <string.h>

#define REGIONS_MAX 5000

static const struct {
    const char *path;
    const char *text;
} page_files[] = {
#include "generated/report_page.h"
};

/* As an array; `texts` ends at NULL. */
static void write_texts(struct qp_json *json, const char *const *texts)
{
    qp_json_array(json, NULL);
    for (; *texts; texts++)
        qp_json_text(json, NULL, *texts);
    qp_json_close(json);
}

static void write_prose(struct qp_json *json, struct qp_analysis *analysis)
{
    struct qp_findings findings = {0};
    struct qp_fact facts[QP_FACTS_MAX];
    struct qp_efficiency found;
    struct qp_share shares[QP_SHARES];
    const size_t share_count =
        qp_list_shares(qp_find_efficiency(analysis, &found) ? &found : NULL, shares);

    qp_json_array(json, "facts");
    for (size_t i = 0, count = qp_describe_run(analysis, &findings.pool, facts); i < count; i++)
        write_texts(json, (const char *[]){facts[i].name, facts[i].text, NULL});
    qp_json_close(json);
    qp_json_array(json, "shares");
    for (size_t i = 0; i < share_count; i++)
        write_texts(json,
                    (const char *[]){
                        shares[i].title, qp_human_share(shares[i].value).text, shares[i].meaning,
                        found.quality ? qp_exact_quality(found.quality).text : "", NULL});
    qp_json_close(json);
    qp_json_array(json, "notes");
    qp_find(&findings, analysis, QP_ABOUT_ALL);
    for (size_t i = 0; i < findings.sentences.count; i++)
        write_texts(json, (const char *[]){findings.sentences.items[i], NULL});
    qp_json_close(json);
    qp_findings_free(&findings);
}

/* A cell is its number, to sort by, its text, and what to say under the pointer. */
static void write_cell(struct qp_json *json, bool known, double number, const char *text,
                       const char *remark)
{
    qp_json_array(json, NULL);
    qp_json_literal(json, NULL, known ? qp_word("%.9g", number).text : "");
    qp_json_text(json, NULL, text);
    qp_json_text(json, NULL, remark);
    qp_json_close(json);
}

static void write_value(struct qp_json *json, const struct qp_merge *merge, uint32_t node,
                        size_t measure, enum qp_side side)
{
    const struct qp_block_event *event = &merge->measures.items[measure].event;
    const struct quipu_value value = qp_merge_value(merge, node, measure, side);
    const bool known = !(value.quality & QUIPU_UNAVAILABLE);

    write_cell(json, known, (double)value.count * event->scale,
               qp_human_value(value, event->scale, event->record.unit).text,
               !known          ? qp_merge_reason(merge, node, measure)
               : value.quality ? qp_exact_quality(value.quality).text
                               : "");
}

static void write_times(struct qp_json *json, const struct qp_analysis *analysis, uint32_t id)
{
    const struct qp_tree_node *node = &analysis->merge.nodes.items[id];
    const struct qp_range *ranks = &qp_figures_of(&analysis->merge, id, QP_TIME)->sides->ranks;
    const struct qp_range *range = analysis->rank_count > 1 ? ranks : &node->threads;
    const bool several = range->count > 1;

    write_cell(json, true, (double)node->calls, id ? qp_human_count(node->calls).text : "", "");
    write_value(json, &analysis->merge, id, QP_TIME, QP_INCLUSIVE);
    if (id == QP_WHOLE_PROGRAM)
        write_cell(json, false, 0, "", "");
    else
        write_value(json, &analysis->merge, id, QP_TIME, QP_EXCLUSIVE);
    write_cell(json, several, (double)range->least,
               several ? qp_human_time((double)range->least).text : "", "");
    write_cell(json, several, (double)range->most,
               several ? qp_human_time((double)range->most).text : "", "");
    write_cell(json, several, qp_range_imbalance(range),
               several ? qp_word("%.0f%%", 100 * qp_range_imbalance(range)).text : "", "");
    write_cell(json, several, range->most_at, several ? qp_rank_text(range->most_at).text : "", "");
    write_cell(json, true, (double)node->bytes,
               node->bytes ? qp_human_bytes((double)node->bytes).text : "", "");
}

static void write_region(struct qp_json *json, const struct qp_analysis *analysis, uint32_t id)
{
    const struct qp_merge *merge = &analysis->merge;
    const struct qp_tree_node *node = &merge->nodes.items[id];
    struct qp_metric_value value;

    qp_json_array(json, NULL);
    qp_json_count(json, NULL, node->depth);
    qp_json_text(json, NULL, node->kind);
    qp_json_text(json, NULL, id ? node->name : "whole program");
    write_times(json, analysis, id);
    for (size_t i = 0; i < merge->metrics.count; i++) {
        qp_merge_metric(merge, id, i, &value);
        write_cell(json, !*value.reason, value.value, qp_human_metric(&value).text,
                   value.quality && !*value.reason ? qp_exact_quality(value.quality).text
                                                   : value.reason);
    }
    for (size_t i = QP_TIME + 1; i < merge->measures.count; i++)
        if (merge->measures.items[i].event.occurrence == 1) {
            write_value(json, merge, id, i, QP_INCLUSIVE);
            write_value(json, merge, id, i, id ? QP_EXCLUSIVE : QP_INCLUSIVE);
        }
    qp_json_close(json);
}

static void write_tree(struct qp_json *json, struct qp_analysis *analysis)
{
    const struct qp_merge *merge = &analysis->merge;

    qp_json_array(json, "metrics");
    for (size_t i = 0; i < merge->metrics.count; i++)
        write_texts(json, (const char *[]){qp_metric_label(&merge->metrics.items[i]).text,
                                           merge->metrics.items[i].help, NULL});
    qp_json_close(json);
    qp_json_array(json, "events");
    for (size_t i = QP_TIME + 1; i < merge->measures.count; i++) {
        const struct qp_block_event *event = &merge->measures.items[i].event;
        const char *mark = qp_flags_in_regions(analysis, i) & QP_SCOPE_FLAGS ? "*" : "";

        if (event->occurrence == 1)
            write_texts(json, (const char *[]){
                                  qp_word("%s%s", qp_event_label(&event->record).text, mark).text,
                                  event->encodings, NULL});
    }
    qp_json_close(json);
    qp_json_count(json, "leftOut",
                  qp_keep_longest(analysis, analysis->top ? analysis->top : REGIONS_MAX));
    qp_json_array(json, "regions");
    write_region(json, analysis, QP_WHOLE_PROGRAM);
    for (size_t i = 0; i < analysis->region_count; i++)
        write_region(json, analysis, analysis->order[i]);
    qp_json_close(json);
}

static void write_placement(struct qp_json *json, const struct qp_analysis *analysis)
{
    uint8_t *kinds = qp_judge_bindings(&analysis->merge);

    qp_json_array(json, "placement");
    for (size_t i = 0; i < analysis->rank_count; i++) {
        const struct qp_rank *rank = &analysis->merge.ranks.items[i];

        write_texts(json, (const char *[]){qp_rank_text(rank->rank).text, rank->origin->host,
                                           qp_binding_names[kinds[i]], rank->placement.cpus,
                                           rank->placement.node_cpus, NULL});
    }
    qp_json_close(json);
    free(kinds);
}

static void write_data(struct qp_analysis *analysis)
{
    struct qp_json json = {analysis->out, .line_depth = 2, .in_page = true};

    qp_json_object(&json, NULL);
    qp_write_pictures(&json, analysis);
    write_prose(&json, analysis);
    write_tree(&json, analysis);
    write_placement(&json, analysis);
    qp_json_count(&json, "jobSize", (uint64_t)analysis->walk.job_size);
    qp_json_count(&json, "rankCount", analysis->rank_count);
    qp_json_close(&json);
}

static const char *page_file(const char *name, size_t length)
{
    for (size_t i = 0; i < sizeof page_files / sizeof *page_files; i++) {
        const char *own = strrchr(page_files[i].path, '/') + 1;

        if (strlen(own) == length && strncmp(own, name, length) == 0)
            return page_files[i].text;
    }
    return NULL;
}

/* In page.html, {{NAME}} stands for the file of that name, and {{data}} for the run. */
void qp_view_html(struct qp_analysis *analysis)
{
    const char *text = page_files[0].text;

    for (const char *open; (open = strstr(text, "{{")); text = strchr(open, '}') + strlen("}}")) {
        const char *name = open + strlen("{{"), *file = page_file(name, strcspn(name, "}"));

        fwrite(text, 1, (size_t)(open - text), analysis->out);
        if (file)
            fputs(file, analysis->out);
        else
            write_data(analysis);
    }
    fputs(text, analysis->out);
    qp_print_findings(analysis, QP_ABOUT_FILES);
}
