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
    struct qp_notes notes = {0};
    struct qp_fact facts[QP_FACTS_MAX];
    struct qp_efficiency found[QP_EFFICIENCIES];

    qp_json_array(json, "facts");
    for (size_t i = 0, count = qp_describe_run(analysis, &notes.pool, facts); i < count; i++)
        write_texts(json, (const char *[]){facts[i].name, facts[i].text, NULL});
    qp_json_close(json);
    qp_json_array(json, "shares");
    for (size_t i = 0, count = qp_find_efficiencies(analysis, found); i < count; i++)
        write_texts(json, (const char *[]){found[i].title,
                                           found[i].quality & QUIPU_UNAVAILABLE
                                               ? "n/a"
                                               : qp_human_share(found[i].value).text,
                                           found[i].meaning,
                                           qp_human_quality(found[i].quality).text, NULL});
    qp_json_close(json);
    qp_json_array(json, "notes");
    qp_take_notes(&notes, analysis, QP_ABOUT_ALL);
    for (size_t i = 0; i < notes.sentences.count; i++)
        write_texts(json, (const char *[]){notes.sentences.items[i], NULL});
    qp_json_close(json);
    qp_notes_free(&notes);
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

static void write_value(struct qp_json *json, struct qp_value_row row)
{
    write_cell(json, qp_row_has_value(&row), row.amount, qp_row_human(&row).text,
               qp_row_has_value(&row) ? qp_human_quality(row.value.quality).text : row.reason);
}

static void write_times(struct qp_json *json, const struct qp_analysis *analysis, uint32_t id,
                        const struct qp_value_row *time)
{
    const struct qp_tree_node *node = &analysis->merge.nodes.items[id];
    const struct qp_range *ranks = &qp_figures_of(&analysis->merge, id, QP_TIME)->sides->ranks;
    const struct qp_range *range = analysis->rank_count > 1 ? ranks : &node->threads;
    const struct qp_range_words spread = qp_human_range(range, time);
    const bool several = range->count > 1;

    write_cell(json, true, (double)node->calls, id ? qp_human_count(node->calls).text : "", "");
    write_value(json, *time);
    if (id == QP_WHOLE_PROGRAM)
        write_cell(json, false, 0, "", "");
    else
        write_value(json, qp_self_row(&analysis->merge, id, *time));
    write_cell(json, several, (double)range->least, spread.least.text, "");
    write_cell(json, several, (double)range->most, spread.most.text, "");
    write_cell(json, several, qp_range_imbalance(range), spread.imbalance.text, "");
    write_cell(json, several, range->most_at, spread.most_at.text, "");
    write_cell(json, true, (double)node->bytes,
               node->bytes ? qp_human_bytes((double)node->bytes).text : "", "");
}

static void write_region(struct qp_json *json, struct qp_analysis *analysis, uint32_t id)
{
    const struct qp_tree_node *node = &analysis->merge.nodes.items[id];
    const struct qp_value_row *rows = qp_node_rows(analysis, id);

    qp_json_array(json, NULL);
    qp_json_count(json, NULL, node->depth);
    qp_json_text(json, NULL, node->kind);
    qp_json_text(json, NULL, id ? node->name : "whole program");
    write_times(json, analysis, id, rows);
    for (const struct qp_value_row *row = rows + 1; row < rows + analysis->rows.all.count; row++) {
        write_value(json, *row);
        if (row->kind == QP_VALUE_EVENT)
            write_value(json, id ? qp_self_row(&analysis->merge, id, *row) : *row);
    }
    qp_json_close(json);
}

static void write_headings(struct qp_json *json, const char *key, struct qp_analysis *analysis,
                           enum qp_value_kind kind)
{
    const struct qp_merge *merge = &analysis->merge;
    const struct qp_value_row *rows = qp_node_rows(analysis, QP_WHOLE_PROGRAM);
    const bool of_events = kind == QP_VALUE_EVENT;

    qp_json_array(json, key);
    for (const struct qp_value_row *row = rows; row < rows + analysis->rows.all.count; row++)
        if (row->kind == kind)
            write_texts(
                json,
                (const char *[]){
                    qp_word("%s%s", qp_row_label(row).text,
                            of_events && qp_flags_in_regions(analysis, row) & QP_SCOPE_FLAGS ? "*"
                                                                                             : "")
                        .text,
                    of_events ? merge->measures.items[row->index].event.encodings
                              : merge->metrics.items[row->index].help,
                    NULL});
    qp_json_close(json);
}

static void write_tree(struct qp_json *json, struct qp_analysis *analysis)
{
    write_headings(json, "metrics", analysis, QP_VALUE_METRIC);
    write_headings(json, "events", analysis, QP_VALUE_EVENT);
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

        write_texts(json, (const char *[]){qp_exact_index(rank->rank).text, rank->origin->host,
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
    qp_say_notes(analysis, QP_ABOUT_FILES, "");
}
