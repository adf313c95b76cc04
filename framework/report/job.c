/* Views of a parallel job: its ranks, its MPI calls, its traffic and its placement. */
#include "framework/report/views.h"

#include "framework/cli/cli.h"

#include <stdlib.h>
#include <string.h>

#define MATRIX_RANKS_MAX 16
#define HEAVIEST_PAIRS 30
#define ALWAYS (QP_ABOUT_FILES | QP_ABOUT_RUN)

static void print_findings(struct qp_analysis *analysis, uint32_t in_text)
{
    qp_print_findings(analysis, ALWAYS | (analysis->format == QP_FORMAT_TEXT ? in_text : 0));
}

/* For people, a split of the time that lacks the last MPI call is marked as rough. */
static struct qp_word split_text(const struct qp_sheet *sheet, const struct qp_rank *rank,
                                 struct qp_word word)
{
    return sheet->human && rank->stopped_in_mpi ? qp_word("~%s", word.text) : word;
}

static void write_rank(struct qp_sheet *sheet, const struct qp_rank *rank)
{
    const bool mpi = rank->uses_mpi && rank->span_ns > 0;
    const double share = mpi ? (double)rank->mpi_ns / (double)rank->span_ns : 0;

    qp_sheet_row(
        sheet,
        (const char *[]){
            qp_rank_text(rank->rank).text, rank->origin->host, qp_state_names[rank->state],
            qp_word("%d", rank->status).text, qp_sheet_count(sheet, rank->thread_count).text,
            qp_sheet_time(sheet, rank->wall_ns).text,
            mpi ? split_text(sheet, rank, qp_sheet_time(sheet, rank->span_ns - rank->mpi_ns)).text
                : "",
            mpi ? split_text(sheet, rank, qp_sheet_time(sheet, rank->mpi_ns)).text : "",
            mpi ? split_text(sheet, rank, qp_sheet_share(sheet, share)).text : "",
            mpi ? qp_sheet_count(sheet, rank->messages).text : "",
            mpi ? qp_sheet_bytes(sheet, rank->bytes).text : ""});
}

void qp_view_ranks(struct qp_analysis *analysis)
{
    static const struct qp_sheet_column columns[] = {
        {"rank", "rank", QP_CELL_NUMBER},
        {"host", "host", QP_CELL_TEXT},
        {"state", "state", QP_CELL_TEXT},
        {"status", NULL, QP_CELL_NUMBER},
        {"threads", "threads", QP_CELL_NUMBER},
        {"seconds", "time", QP_CELL_NUMBER},
        {"compute_seconds", "outside MPI", QP_CELL_NUMBER},
        {"mpi_seconds", "in MPI", QP_CELL_NUMBER},
        {"mpi_share", "MPI share", QP_CELL_NUMBER},
        {"messages", "messages", QP_CELL_NUMBER},
        {"bytes", "sent", QP_CELL_NUMBER},
        {NULL, NULL, QP_CELL_TEXT}};
    struct qp_sheet sheet;

    qp_analysis_merge(analysis, NULL, NULL, NULL);
    qp_sheet_begin(&sheet, analysis->out, analysis->format, columns);
    for (size_t i = 0; i < analysis->rank_count; i++)
        write_rank(&sheet, &analysis->merge.ranks.items[i]);
    qp_sheet_end(&sheet);
    print_findings(analysis, QP_ABOUT_BALANCE | QP_ABOUT_PLACEMENT);
}

static void write_efficiency(const struct qp_analysis *analysis, const struct qp_efficiency *found)
{
    static const struct qp_sheet_column columns[] = {{"measure", "measure", QP_CELL_TEXT},
                                                     {"value", "value", QP_CELL_NUMBER},
                                                     {"quality", "quality", QP_CELL_TEXT},
                                                     {"meaning", "meaning", QP_CELL_TEXT},
                                                     {NULL, NULL, QP_CELL_TEXT}};
    struct qp_share shares[QP_SHARES];
    struct qp_sheet sheet;

    qp_sheet_begin(&sheet, analysis->out, analysis->format, columns);
    for (size_t i = 0, count = qp_list_shares(found, shares); i < count; i++)
        qp_sheet_row(&sheet, (const char *[]){sheet.human ? shares[i].title : shares[i].name,
                                              qp_sheet_share(&sheet, shares[i].value).text,
                                              found->quality || !sheet.human
                                                  ? qp_exact_quality(found->quality).text
                                                  : "",
                                              shares[i].meaning});
    qp_sheet_end(&sheet);
}

size_t qp_list_shares(const struct qp_efficiency *found, struct qp_share shares[QP_SHARES])
{
    if (!found)
        return 0;
    shares[0] = (struct qp_share){"mpi-share", "Time in MPI", found->mpi_share,
                                  "of all ranks' time between MPI_Init and MPI_Finalize"};
    shares[1] = (struct qp_share){"load-balance", "Load balance", found->load_balance,
                                  "mean time outside MPI, over the longest"};
    shares[2] =
        (struct qp_share){"communication-efficiency", "Communication efficiency",
                          found->communication, "longest time outside MPI, over the job's time"};
    shares[3] =
        (struct qp_share){"parallel-efficiency", "Parallel efficiency",
                          found->load_balance * found->communication, "the product of those two"};
    return QP_SHARES;
}

void qp_print_efficiency(const struct qp_analysis *analysis)
{
    struct qp_efficiency efficiency;

    if (qp_find_efficiency(analysis, &efficiency)) {
        qp_print_title(analysis->out, "MPI", NULL);
        write_efficiency(analysis, &efficiency);
    }
}

static void say_if_without_mpi(const struct qp_analysis *analysis)
{
    if (analysis->merge.nodes.items[QP_ALL_MPI].has_children)
        return;
    if (analysis->walk.has_ranks)
        qp_say("the run has no MPI calls; " QP_MPI_ADVICE);
    else
        qp_say("the run has no MPI calls; measure with 'mpirun ... quipu stat -o DIR -- PROGRAM'");
}

void qp_view_efficiency(struct qp_analysis *analysis)
{
    struct qp_efficiency efficiency;

    qp_analysis_merge(analysis, NULL, NULL, NULL);
    write_efficiency(analysis, qp_find_efficiency(analysis, &efficiency) ? &efficiency : NULL);
    say_if_without_mpi(analysis);
    print_findings(analysis, QP_ABOUT_BALANCE);
}

static void write_function(struct qp_sheet *sheet, const struct qp_merge *merge, uint32_t id)
{
    const struct qp_tree_node *node = &merge->nodes.items[id];
    const struct qp_range *time = &qp_figures_of(merge, id, QP_TIME)->sides->ranks;
    const uint64_t whole_ns = qp_figures_of(merge, QP_WHOLE_PROGRAM, QP_TIME)->sides->ranks.sum;
    const bool any = time->count > 0;

    qp_sheet_row(
        sheet,
        (const char *[]){
            node->name, qp_sheet_count(sheet, node->calls).text,
            qp_sheet_count(sheet, time->count).text,
            any ? qp_sheet_time(sheet, time->sum).text : "",
            any && whole_ns ? qp_sheet_share(sheet, (double)time->sum / (double)whole_ns).text : "",
            any ? qp_sheet_time(sheet, time->least).text : "",
            any ? qp_sheet_time(sheet, time->sum / time->count).text : "",
            any ? qp_sheet_time(sheet, time->most).text : "",
            any ? qp_rank_text(time->most_at).text : "", qp_sheet_bytes(sheet, node->bytes).text});
}

void qp_view_mpi(struct qp_analysis *analysis)
{
    static const struct qp_sheet_column columns[] = {{"function", "function", QP_CELL_TEXT},
                                                     {"calls", "calls", QP_CELL_NUMBER},
                                                     {"ranks", "ranks", QP_CELL_NUMBER},
                                                     {"seconds", NULL, QP_CELL_NUMBER},
                                                     {"share", "share", QP_CELL_NUMBER},
                                                     {"min_seconds", "min", QP_CELL_NUMBER},
                                                     {"mean_seconds", "mean", QP_CELL_NUMBER},
                                                     {"max_seconds", "max", QP_CELL_NUMBER},
                                                     {"max_rank", "max at rank", QP_CELL_NUMBER},
                                                     {"bytes", "bytes", QP_CELL_NUMBER},
                                                     {NULL, NULL, QP_CELL_TEXT}};
    struct qp_sheet sheet;
    uint32_t *functions;
    size_t count;

    qp_analysis_merge(analysis, NULL, NULL, NULL);
    functions = qp_merge_order(&analysis->merge, QP_ALL_MPI, &count);
    qp_need_memory(functions);
    if (analysis->format == QP_FORMAT_TEXT && count > 0) {
        qp_print_efficiency(analysis);
        qp_print_title(analysis->out, "Time by function", "over the ranks that call it");
    }
    qp_sheet_begin(&sheet, analysis->out, analysis->format, columns);
    for (size_t i = 0; i < count; i++)
        write_function(&sheet, &analysis->merge, functions[i]);
    qp_sheet_end(&sheet);
    free(functions);
    say_if_without_mpi(analysis);
    print_findings(analysis, QP_ABOUT_BALANCE);
}

struct pair {
    int32_t from;
    struct qp_peer_record peer;
};

struct traffic {
    struct qp_sheet sheet;
    uint64_t pair_count;
    struct pair heaviest[HEAVIEST_PAIRS + 1];
    uint64_t matrix[MATRIX_RANKS_MAX][MATRIX_RANKS_MAX];
    bool talks[MATRIX_RANKS_MAX][MATRIX_RANKS_MAX];
};

static void write_pair(struct qp_sheet *sheet, const struct pair *pair)
{
    qp_sheet_row(sheet,
                 (const char *[]){qp_rank_text(pair->from).text, qp_rank_text(pair->peer.to).text,
                                  qp_sheet_count(sheet, pair->peer.messages).text,
                                  qp_sheet_count(sheet, pair->peer.bytes).text});
}

static void keep_pair(struct traffic *traffic, const struct pair *pair)
{
    size_t at = traffic->pair_count < HEAVIEST_PAIRS ? (size_t)traffic->pair_count : HEAVIEST_PAIRS;

    for (; at > 0 && traffic->heaviest[at - 1].peer.bytes < pair->peer.bytes; at--)
        traffic->heaviest[at] = traffic->heaviest[at - 1];
    traffic->heaviest[at] = *pair;
    if (pair->from >= 0 && pair->from < MATRIX_RANKS_MAX && pair->peer.to < MATRIX_RANKS_MAX) {
        traffic->matrix[pair->from][pair->peer.to] = pair->peer.bytes;
        traffic->talks[pair->from][pair->peer.to] = true;
    }
}

static void take_peers(const struct qp_merge *merge, const struct qp_rank *rank, void *arg)
{
    struct traffic *traffic = arg;

    for (size_t i = 0; i < merge->peers.count; i++, traffic->pair_count++) {
        const struct pair pair = {rank->rank, merge->peers.items[i]};

        if (traffic->sheet.human)
            keep_pair(traffic, &pair);
        else
            write_pair(&traffic->sheet, &pair);
    }
}

static void print_matrix(const struct qp_analysis *analysis, const struct traffic *traffic)
{
    struct qp_grid grid = {0};

    qp_print_title(analysis->out, "Bytes sent", "from the row's rank to the column's");
    qp_grid_column(&grid, "from", QP_CELL_NUMBER);
    for (int32_t to = 0; to < analysis->walk.job_size; to++)
        qp_grid_column(&grid, qp_rank_text(to).text, QP_CELL_NUMBER);
    for (int32_t from = 0; from < analysis->walk.job_size; from++) {
        qp_grid_cell(&grid, qp_rank_text(from).text);
        for (int32_t to = 0; to < analysis->walk.job_size; to++)
            qp_grid_cell(&grid, traffic->talks[from][to]
                                    ? qp_human_bytes((double)traffic->matrix[from][to]).text
                                    : ".");
    }
    qp_grid_print(&grid, analysis->out);
}

void qp_view_peers(struct qp_analysis *analysis)
{
    static const struct qp_sheet_column columns[] = {{"from", "from", QP_CELL_NUMBER},
                                                     {"to", "to", QP_CELL_NUMBER},
                                                     {"messages", "messages", QP_CELL_NUMBER},
                                                     {"bytes", "bytes", QP_CELL_NUMBER},
                                                     {NULL, NULL, QP_CELL_TEXT}};
    struct traffic traffic = {0};

    qp_sheet_begin(&traffic.sheet, analysis->out, analysis->format, columns);
    qp_analysis_merge(analysis, NULL, take_peers, &traffic);
    if (traffic.sheet.human && traffic.pair_count > 0) {
        if (analysis->walk.job_size <= MATRIX_RANKS_MAX)
            print_matrix(analysis, &traffic);
        qp_print_title(
            analysis->out, "Heaviest pairs",
            traffic.pair_count > HEAVIEST_PAIRS
                ? qp_word("of %s; --format csv has all", qp_human_count(traffic.pair_count).text)
                      .text
                : NULL);
        for (size_t i = 0; i < traffic.pair_count && i < HEAVIEST_PAIRS; i++)
            write_pair(&traffic.sheet, &traffic.heaviest[i]);
    }
    qp_sheet_end(&traffic.sheet);
    if (traffic.pair_count == 0)
        qp_say("the run has no point-to-point messages");
    print_findings(analysis, 0);
}

void qp_view_placement(struct qp_analysis *analysis)
{
    static const struct qp_sheet_column columns[] = {{"rank", "rank", QP_CELL_NUMBER},
                                                     {"host", "host", QP_CELL_TEXT},
                                                     {"packages", "packages", QP_CELL_TEXT},
                                                     {"numa_nodes", "NUMA nodes", QP_CELL_TEXT},
                                                     {"cores", "cores", QP_CELL_TEXT},
                                                     {"cpus", "CPUs", QP_CELL_TEXT},
                                                     {"binding", "binding", QP_CELL_TEXT},
                                                     {"pin", "--pin", QP_CELL_TEXT},
                                                     {NULL, NULL, QP_CELL_TEXT}};
    struct qp_sheet sheet;
    uint8_t *kinds;

    qp_analysis_merge(analysis, NULL, NULL, NULL);
    kinds = qp_judge_bindings(&analysis->merge);
    qp_sheet_begin(&sheet, analysis->out, analysis->format, columns);
    for (size_t i = 0; i < analysis->rank_count; i++) {
        const struct qp_rank *rank = &analysis->merge.ranks.items[i];
        const struct qp_placement_record *place = &rank->placement;

        qp_sheet_row(&sheet, (const char *[]){qp_rank_text(rank->rank).text, rank->origin->host,
                                              place->packages, place->numa_nodes, place->cores,
                                              place->cpus, qp_binding_names[kinds[i]], place->pin});
    }
    qp_sheet_end(&sheet);
    free(kinds);
    print_findings(analysis, QP_ABOUT_PLACEMENT);
}
