/* The HTML page: page.html, with the run as JSON. The page's script only ever shows it as text. */
#include "framework/report/pictures.h"
#include "framework/report/views.h"

#include "framework/cli/cli.h"
#include "framework/util/escape.h"

#include <stdlib.h>
#include <string.h>

#define REGIONS_MAX 5000

static const struct {
    const char *path;
    const char *text;
} page_files[] = {
#include "generated/report_page.h"
};

/* Writes ["a","b"]; `texts` ends at NULL. */
static void write_texts(FILE *out, bool first, const char *const *texts)
{
    fputs(first ? "[" : ",\n[", out);
    for (size_t i = 0; texts[i]; i++) {
        fputs(i ? "," : "", out);
        qp_write_script_string(out, texts[i]);
    }
    fputc(']', out);
}

static void write_prose(struct qp_analysis *analysis)
{
    struct qp_findings findings = {0};
    struct qp_fact facts[QP_FACTS_MAX];
    struct qp_efficiency found;
    struct qp_share shares[QP_SHARES];
    const size_t share_count =
        qp_list_shares(qp_find_efficiency(analysis, &found) ? &found : NULL, shares);
    FILE *out = analysis->out;

    fputs("\"facts\":[", out);
    for (size_t i = 0, count = qp_describe_run(analysis, &findings.pool, facts); i < count; i++)
        write_texts(out, i == 0, (const char *[]){facts[i].name, facts[i].text, NULL});
    fputs("],\n\"shares\":[", out);
    for (size_t i = 0; i < share_count; i++)
        write_texts(out, i == 0,
                    (const char *[]){
                        shares[i].title, qp_human_share(shares[i].value).text, shares[i].meaning,
                        found.quality ? qp_exact_quality(found.quality).text : "", NULL});
    fputs("],\n\"notes\":[", out);
    qp_find(&findings, analysis, QP_ABOUT_ALL);
    for (size_t i = 0; i < findings.sentences.count; i++)
        write_texts(out, i == 0, (const char *[]){findings.sentences.items[i], NULL});
    fputs("],\n", out);
    qp_findings_free(&findings);
}

/* A cell is its number, to sort by, its text, and what to say under the pointer. */
static void write_cell(FILE *out, bool known, double number, const char *text, const char *remark)
{
    fprintf(out, ",[%s,", known ? qp_word("%.9g", number).text : "null");
    qp_write_script_string(out, text);
    fputc(',', out);
    qp_write_script_string(out, remark);
    fputc(']', out);
}

static void write_value(const struct qp_analysis *analysis, uint32_t node, size_t measure,
                        enum qp_side side)
{
    const struct qp_block_event *event = &analysis->merge.measures.items[measure].event;
    const struct quipu_value value = qp_merge_value(&analysis->merge, node, measure, side);
    const bool known = !(value.quality & QUIPU_UNAVAILABLE);

    write_cell(analysis->out, known, (double)value.count * event->scale,
               qp_human_value(value, event->scale, event->record.unit).text,
               !known          ? qp_merge_reason(&analysis->merge, node, measure)
               : value.quality ? qp_exact_quality(value.quality).text
                               : "");
}

static void write_times(const struct qp_analysis *analysis, uint32_t id)
{
    const struct qp_tree_node *node = &analysis->merge.nodes.items[id];
    const struct qp_range *ranks = &qp_figures_of(&analysis->merge, id, QP_TIME)->sides->ranks;
    const struct qp_range *range = analysis->rank_count > 1 ? ranks : &node->threads;
    const bool several = range->count > 1;
    FILE *out = analysis->out;

    write_cell(out, true, (double)node->calls, id ? qp_human_count(node->calls).text : "", "");
    write_value(analysis, id, QP_TIME, QP_INCLUSIVE);
    if (id == QP_WHOLE_PROGRAM)
        write_cell(out, false, 0, "", "");
    else
        write_value(analysis, id, QP_TIME, QP_EXCLUSIVE);
    write_cell(out, several, (double)range->least,
               several ? qp_human_time((double)range->least).text : "", "");
    write_cell(out, several, (double)range->most,
               several ? qp_human_time((double)range->most).text : "", "");
    write_cell(out, several, qp_range_imbalance(range),
               several ? qp_word("%.0f%%", 100 * qp_range_imbalance(range)).text : "", "");
    write_cell(out, several, range->most_at, several ? qp_rank_text(range->most_at).text : "", "");
    write_cell(out, true, (double)node->bytes,
               node->bytes ? qp_human_bytes((double)node->bytes).text : "", "");
}

static void write_region(const struct qp_analysis *analysis, uint32_t id)
{
    const struct qp_merge *merge = &analysis->merge;
    const struct qp_tree_node *node = &merge->nodes.items[id];
    struct qp_metric_value value;

    fprintf(analysis->out, "%s[%u,%d,", id ? ",\n" : "", node->depth, node->is_mpi);
    qp_write_script_string(analysis->out, id ? node->name : "whole program");
    write_times(analysis, id);
    for (size_t i = 0; i < merge->metrics.count; i++) {
        qp_merge_metric(merge, id, i, &value);
        write_cell(analysis->out, !*value.reason, value.value, qp_human_metric(&value).text,
                   value.quality && !*value.reason ? qp_exact_quality(value.quality).text
                                                   : value.reason);
    }
    for (size_t i = QP_TIME + 1; i < merge->measures.count; i++)
        if (merge->measures.items[i].event.occurrence == 1) {
            write_value(analysis, id, i, QP_INCLUSIVE);
            write_value(analysis, id, i, id ? QP_EXCLUSIVE : QP_INCLUSIVE);
        }
    fputc(']', analysis->out);
}

static void write_tree(struct qp_analysis *analysis)
{
    const struct qp_merge *merge = &analysis->merge;
    FILE *out = analysis->out;
    bool first = true;

    fputs("\"metrics\":[", out);
    for (size_t i = 0; i < merge->metrics.count; i++)
        write_texts(out, i == 0,
                    (const char *[]){qp_metric_label(&merge->metrics.items[i]).text,
                                     merge->metrics.items[i].help, NULL});
    fputs("],\n\"events\":[", out);
    for (size_t i = QP_TIME + 1; i < merge->measures.count; i++) {
        const struct qp_block_event *event = &merge->measures.items[i].event;
        const bool flagged = qp_flags_in_regions(analysis, i) & QP_SCOPE_FLAGS;

        if (event->occurrence > 1)
            continue;
        write_texts(
            out, first,
            (const char *[]){
                qp_word("%s%s", qp_event_label(&event->record).text, flagged ? "*" : "").text,
                event->encodings, NULL});
        first = false;
    }
    fprintf(out, "],\n\"leftOut\":%zu,\"regions\":[",
            qp_keep_longest(analysis, analysis->top ? analysis->top : REGIONS_MAX));
    write_region(analysis, QP_WHOLE_PROGRAM);
    for (size_t i = 0; i < analysis->region_count; i++)
        write_region(analysis, analysis->order[i]);
    fputs("],\n", out);
}

static void write_placement(const struct qp_analysis *analysis)
{
    uint8_t *kinds = qp_judge_bindings(&analysis->merge);

    fputs("\"placement\":[", analysis->out);
    for (size_t i = 0; i < analysis->rank_count; i++) {
        const struct qp_rank *rank = &analysis->merge.ranks.items[i];

        write_texts(analysis->out, i == 0,
                    (const char *[]){qp_rank_text(rank->rank).text, rank->origin->host,
                                     qp_binding_names[kinds[i]], rank->placement.cpus,
                                     rank->placement.node_cpus, NULL});
    }
    fputs("],\n", analysis->out);
    free(kinds);
}

static void write_data(struct qp_analysis *analysis)
{
    fputs("{", analysis->out);
    qp_write_pictures(analysis);
    write_prose(analysis);
    write_tree(analysis);
    write_placement(analysis);
    fprintf(analysis->out, "\"jobSize\":%d,\"rankCount\":%zu}", analysis->walk.job_size,
            analysis->rank_count);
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
