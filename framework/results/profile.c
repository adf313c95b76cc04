/* Sorts the rows of each block into the tree. figures.c does the sums. */
#include "framework/results/figures.h"

#include <quipu/text.h>

#include <stdlib.h>
#include <string.h>

static struct quipu_value exactly(uint64_t count, uint32_t quality)
{
    return (struct quipu_value){count, quality, QUIPU_FULL_COVERAGE};
}

uint32_t qp_profile_child(const struct qp_profile *profile, uint32_t parent, const char *name)
{
    return qp_index_find(&profile->paths, parent, name);
}

static uint32_t add_node(struct qp_profile *profile, uint32_t parent, const char *name)
{
    const uint32_t id = qp_index_add(&profile->paths, parent, name);
    struct qp_tree_node node = {.parent = parent};

    if (id != profile->nodes.count)
        return id;
    node.name = profile->paths.keys.items[id].text;
    if (parent != QP_NO_ID) {
        node.depth = profile->nodes.items[parent].depth + 1;
        profile->nodes.items[parent].has_children = true;
    }
    for (size_t i = 0; i < profile->measures.count; i++)
        if (!QP_EXTEND(profile->measures.items[i].nodes, 1))
            return QP_NO_ID;
    return QP_APPEND(profile->nodes, node) ? id : QP_NO_ID;
}

/* Events of one name are the same measure only if their counts can be added. */
static uint32_t add_measure(struct qp_profile *profile, struct qp_pool *scratch,
                            const struct qp_block_event *event)
{
    const struct qp_event_record *record = &event->record;
    const char *key =
        qp_pool_format(scratch, "%s\t%s\t%s\t%u", qp_pool_lower_case(scratch, record->name),
                       record->unit, record->scale, event->occurrence);
    const uint32_t id = qp_index_add(&profile->measure_names, (uint32_t)record->instance, key);
    struct qp_measure *measure;

    if (id == QP_NO_ID || (id == profile->measures.count && !QP_EXTEND(profile->measures, 1)))
        return QP_NO_ID;
    measure = &profile->measures.items[id];
    /* An event that could not be resolved knows less about itself than one that counts. */
    if (!measure->event.record.name || (!*measure->event.encodings && *event->encodings)) {
        const char *reason = measure->event.record.reason;

        measure->event = *event;
        measure->event.encodings = qp_index_intern(&profile->texts, event->encodings);
        measure->event.record.name = qp_index_intern(&profile->texts, record->name);
        measure->event.record.component = qp_index_intern(&profile->texts, record->component);
        measure->event.record.unit = qp_index_intern(&profile->texts, record->unit);
        measure->event.record.scale = qp_index_intern(&profile->texts, record->scale);
        measure->event.record.reason = reason ? reason : "";
    }
    if (!*measure->event.record.reason)
        measure->event.record.reason = qp_index_intern(&profile->texts, record->reason);
    return QP_EXTEND(measure->nodes, profile->nodes.count - measure->nodes.count) ? id : QP_NO_ID;
}

int qp_profile_prepare(struct qp_profile *profile)
{
    static const struct qp_block_event time = {
        {"time", "", "ns", "", QUIPU_COUNTER, QUIPU_SCOPE_THREAD, QUIPU_ALL, ""}, 1, 0, ""};

    *profile = (struct qp_profile){0};
    if (add_measure(profile, &profile->texts.pool, &time) == QP_NO_ID ||
        add_node(profile, QP_NO_ID, "") == QP_NO_ID ||
        add_node(profile, QP_NO_ID, "MPI") == QP_NO_ID)
        return QUIPU_ENOMEM;
    return 0;
}

static bool add_metric(struct qp_profile *profile, struct qp_pool *scratch,
                       const struct qp_metric *metric)
{
    struct qp_index *texts = &profile->texts;
    const uint32_t id =
        qp_index_add(&profile->metric_names, 0,
                     qp_pool_format(scratch, "%s\t%s", metric->name, metric->formula));

    if (id != profile->metrics.count)
        return id != QP_NO_ID;
    return QP_APPEND(profile->metrics, ((struct qp_metric){qp_index_intern(texts, metric->group),
                                                           qp_index_intern(texts, metric->name),
                                                           qp_index_intern(texts, metric->unit),
                                                           qp_index_intern(texts, metric->formula),
                                                           qp_index_intern(texts, metric->help)}));
}

static bool mention(struct qp_mentions *mentions, const char *text, uint64_t count)
{
    const uint32_t id = qp_index_add(&mentions->texts, 0, text);

    if (id == QP_NO_ID || (id == mentions->counts.count && !QP_EXTEND(mentions->counts, 1)))
        return false;
    mentions->counts.items[id] = qp_add_counts(mentions->counts.items[id], count);
    return true;
}

static bool add_descriptions(struct qp_profile *profile, struct qp_block *block)
{
    bool sound;

    profile->measure_of_event.count = 0;
    sound = QP_EXTEND(profile->measure_of_event, block->events.count);
    for (size_t i = 0; sound && i < block->events.count; i++) {
        profile->measure_of_event.items[i] =
            add_measure(profile, &block->pool, &block->events.items[i]);
        sound = profile->measure_of_event.items[i] != QP_NO_ID;
    }
    for (size_t i = 0; sound && i < block->metrics.count; i++)
        sound = add_metric(profile, &block->pool, &block->metrics.items[i]);
    for (size_t i = 0; sound && i < block->notes.count; i++)
        sound = mention(&profile->notes, block->notes.items[i], 1);
    for (size_t i = 0; sound && i < block->unmatched.count; i++)
        sound = mention(&profile->unmatched, block->unmatched.items[i].name,
                        block->unmatched.items[i].count);
    for (size_t i = 0; sound && i < block->peers.count; i++)
        sound = QP_APPEND(profile->peers, block->peers.items[i]);
    return sound && !block->pool.failed;
}

static bool touch(struct qp_profile *profile, uint32_t id)
{
    struct qp_tree_node *node = &profile->nodes.items[id];

    if (node->rank_stamp == profile->rank_stamp)
        return true;
    node->rank_stamp = profile->rank_stamp;
    return QP_APPEND(profile->touched, id);
}

static void gather_tallies(struct qp_profile *profile, const struct qp_block *block, uint32_t node,
                           enum qp_side side, size_t tallies, uint32_t doubt)
{
    for (size_t i = 0; i < block->events.count; i++) {
        struct quipu_value value = quipu_tally_value(&block->tallies.items[tallies + i]);

        value.quality |= doubt;
        qp_gather(profile, node, profile->measure_of_event.items[i], side, value);
    }
}

static bool add_row_to(struct qp_profile *profile, const struct qp_block *block,
                       const struct qp_block_row *row, uint32_t id)
{
    struct qp_tree_node *node = &profile->nodes.items[id];

    node->is_mpi |= row->region.kind == QP_REGION_MPI;
    node->unclosed = qp_add_counts(node->unclosed, row->region.unclosed);
    if (row->region.calls == 0)
        return true;
    node->parts++;
    node->calls = qp_add_counts(node->calls, row->region.calls);
    node->bytes = qp_add_counts(node->bytes, row->region.bytes);
    node->thread_count += node->thread_stamp != profile->stamp;
    node->thread_stamp = profile->stamp;
    qp_range_add(&node->threads, row->region.wall_ns,
                 (int32_t)block->threads.items[row->thread].index);
    qp_gather(profile, id, QP_TIME, QP_INCLUSIVE, exactly(row->region.wall_ns, QUIPU_EXACT));
    qp_gather(profile, id, QP_TIME, QP_EXCLUSIVE, exactly(row->own_ns, row->own_quality));
    gather_tallies(profile, block, id, QP_INCLUSIVE, row->tallies, QUIPU_EXACT);
    gather_tallies(profile, block, id, QP_EXCLUSIVE, row->tallies + block->events.count,
                   row->own_quality);
    return touch(profile, id);
}

/* A callback that MPI runs may call MPI again; that time is already in the outer call. */
static bool is_outermost_mpi_call(const struct qp_block *block, const struct qp_block_row *row)
{
    if (row->region.kind != QP_REGION_MPI)
        return false;
    while (row->parent != QP_NO_ID)
        if ((row = &block->rows.items[row->parent])->region.kind == QP_REGION_MPI)
            return false;
    return true;
}

static bool is_outside_span(const struct qp_block *block, const char *function)
{
    return block->process.parallel_ns > 0 &&
           (strcmp(function, "MPI_Init") == 0 || strcmp(function, "MPI_Init_thread") == 0 ||
            strcmp(function, "MPI_Finalize") == 0);
}

/* Its time is outside the span that efficiencies are about, but its counts are no computation. */
static bool add_counts_to_mpi(struct qp_profile *profile, const struct qp_block *block,
                              const struct qp_block_row *row)
{
    if (row->region.calls == 0)
        return true;
    profile->nodes.items[QP_ALL_MPI].parts++;
    gather_tallies(profile, block, QP_ALL_MPI, QP_INCLUSIVE, row->tallies, QUIPU_EXACT);
    return touch(profile, QP_ALL_MPI);
}

static bool add_mpi_call(struct qp_profile *profile, const struct qp_block *block,
                         const struct qp_block_row *row)
{
    const uint32_t function = add_node(profile, QP_ALL_MPI, row->region.name);
    const struct qp_process_record *process = &block->process;
    const uint64_t span_ns = process->parallel_ns ? process->parallel_ns : process->wall_ns;
    struct qp_rank *rank = &QP_LAST(profile->ranks);

    rank->uses_mpi = true;
    rank->span_ns = span_ns > rank->span_ns ? span_ns : rank->span_ns;
    if (function == QP_NO_ID || !add_row_to(profile, block, row, function))
        return false;
    if (is_outside_span(block, row->region.name))
        return add_counts_to_mpi(profile, block, row);
    rank->stopped_in_mpi |= row->region.unclosed > 0;
    return add_row_to(profile, block, row, QP_ALL_MPI);
}

static bool add_rows(struct qp_profile *profile, struct qp_block *block)
{
    for (size_t i = 0; i < block->rows.count; i++) {
        struct qp_block_row *row = &block->rows.items[i];
        const uint32_t parent =
            row->parent == QP_NO_ID ? QP_WHOLE_PROGRAM : block->rows.items[row->parent].node;

        profile->stamp += i == 0 || row[-1].thread != row->thread;
        row->node = add_node(profile, parent, row->region.name);
        if (row->node == QP_NO_ID || !add_row_to(profile, block, row, row->node) ||
            (is_outermost_mpi_call(block, row) && !add_mpi_call(profile, block, row)))
            return false;
    }
    return true;
}

static bool add_totals(struct qp_profile *profile, const struct qp_block *block)
{
    struct qp_tree_node *whole = &profile->nodes.items[QP_WHOLE_PROGRAM];
    const bool is_launcher = block->process.rank == QP_NO_RANK;
    /* A stat around the launcher counts the ranks of its own host, and perhaps they have too. */
    const uint32_t doubt = is_launcher && profile->hosts.keys.count > 1 ? QUIPU_PARTIAL : 0;

    profile->sample_count += block->samples.count;
    qp_gather(profile, QP_WHOLE_PROGRAM, QP_TIME, QP_INCLUSIVE,
              exactly(block->process.wall_ns, QUIPU_EXACT));
    if (is_launcher && profile->has_totals)
        return touch(profile, QP_WHOLE_PROGRAM);
    if (block->has_totals)
        gather_tallies(profile, block, QP_WHOLE_PROGRAM, QP_INCLUSIVE, block->totals, doubt);
    for (size_t i = 0; !block->has_totals && i < block->samples.count; i++)
        gather_tallies(profile, block, QP_WHOLE_PROGRAM, QP_INCLUSIVE,
                       block->samples.items[i].tallies, doubt);
    whole->parts += block->has_totals ? 1 : block->samples.count;
    profile->has_totals = whole->parts > 0;
    return touch(profile, QP_WHOLE_PROGRAM);
}

/* The worst fate among a rank's processes stands for the rank. */
static int gravity(uint32_t state, int32_t status)
{
    static const int of_state[QP_STATE_COUNT] = {[QP_STATE_FINISHED] = 0,
                                                 [QP_STATE_RUNNING] = 2,
                                                 [QP_STATE_UNFINALIZED] = 4,
                                                 [QP_STATE_KILLED] = 6};

    return of_state[state] + (status != 0);
}

static void describe_rank(struct qp_profile *profile, const struct qp_block *block)
{
    const struct qp_process_record *process = &block->process;
    const struct qp_placement_record *place = &block->placement;
    struct qp_rank *rank = &QP_LAST(profile->ranks);
    struct qp_index *texts = &profile->texts;

    if (!rank->origin ||
        gravity(process->state, process->status) > gravity(rank->state, rank->status)) {
        rank->origin = block->origin;
        rank->pid = process->pid;
        rank->state = process->state;
        rank->status = process->status;
    }
    if (!rank->placement.cpus || (*place->cpus && !*rank->placement.cpus) ||
        (*place->cores && !*rank->placement.cores))
        rank->placement = (struct qp_placement_record){
            qp_index_intern(texts, place->cpus),      qp_index_intern(texts, place->cores),
            qp_index_intern(texts, place->packages),  qp_index_intern(texts, place->numa_nodes),
            qp_index_intern(texts, place->node_cpus), qp_index_intern(texts, place->pin)};
    rank->process_count += block->threads.count > 0;
    rank->thread_count += (uint32_t)block->threads.count;
    rank->wall_ns = process->wall_ns > rank->wall_ns ? process->wall_ns : rank->wall_ns;
    if (process->overhead_ns > profile->overhead_ns)
        profile->overhead_ns = process->overhead_ns;
}

/* Fills in the whole program's exclusive values: what the rank did outside MPI. */
static void take_mpi_away(struct qp_profile *profile, struct qp_rank *rank)
{
    const struct qp_figure *time = qp_figures_of(profile, QP_ALL_MPI, QP_TIME)->sides;

    rank->mpi_ns = qp_is_gathered(profile, time) ? time->gathering.total : 0;
    rank->span_ns = rank->mpi_ns > rank->span_ns ? rank->mpi_ns : rank->span_ns;
    qp_gather(profile, QP_WHOLE_PROGRAM, QP_TIME, QP_EXCLUSIVE,
              exactly(rank->span_ns - rank->mpi_ns,
                      rank->state == QP_STATE_FINISHED ? QUIPU_EXACT : QUIPU_ESTIMATE));
    for (size_t i = QP_TIME + 1; i < profile->measures.count; i++) {
        const struct qp_figure *whole = qp_figures_of(profile, QP_WHOLE_PROGRAM, i)->sides;
        const struct qp_figure *mpi = qp_figures_of(profile, QP_ALL_MPI, i)->sides;

        if (qp_is_gathered(profile, whole) && qp_is_gathered(profile, mpi) &&
            profile->measures.items[i].event.record.kind == QUIPU_COUNTER &&
            whole->gathering.total >= mpi->gathering.total)
            qp_gather(profile, QP_WHOLE_PROGRAM, i, QP_EXCLUSIVE,
                      exactly(whole->gathering.total - mpi->gathering.total,
                              (whole->quality | mpi->quality) & (QUIPU_UNAVAILABLE - 1)));
    }
}

static int by_peer(const void *left, const void *right)
{
    return QP_COMPARE(((const struct qp_peer_record *)left)->to,
                      ((const struct qp_peer_record *)right)->to);
}

static void join_peers(struct qp_profile *profile, struct qp_rank *rank)
{
    struct qp_peer_record *peers = profile->peers.items;
    size_t kept = 0;

    QP_SORT(profile->peers, by_peer);
    for (size_t i = 0; i < profile->peers.count; i++) {
        rank->messages = qp_add_counts(rank->messages, peers[i].messages);
        rank->bytes = qp_add_counts(rank->bytes, peers[i].bytes);
        if (kept > 0 && peers[kept - 1].to == peers[i].to) {
            peers[kept - 1].messages = qp_add_counts(peers[kept - 1].messages, peers[i].messages);
            peers[kept - 1].bytes = qp_add_counts(peers[kept - 1].bytes, peers[i].bytes);
        } else {
            peers[kept++] = peers[i];
        }
    }
    profile->peers.count = kept;
}

static bool close_rank(struct qp_profile *profile)
{
    struct qp_rank *rank;
    uint32_t host;

    if (!profile->rank_is_open)
        return true;
    profile->rank_is_open = false;
    rank = &QP_LAST(profile->ranks);
    if ((host = qp_index_add(&profile->hosts, 0, rank->origin->host)) == QP_NO_ID)
        return false;
    if (rank->uses_mpi)
        take_mpi_away(profile, rank);
    join_peers(profile, rank);
    for (size_t i = 0; i < profile->touched.count; i++)
        if (!qp_fold_node(profile, profile->touched.items[i], rank->rank, host))
            return false;
    if (profile->visit_rank)
        profile->visit_rank(profile, rank, profile->visit_arg);
    profile->touched.count = profile->peers.count = 0;
    return true;
}

int qp_profile_add(struct qp_profile *profile, struct qp_block *block)
{
    if (!profile->rank_is_open || QP_LAST(profile->ranks).rank != block->process.rank) {
        if (!close_rank(profile) ||
            !QP_APPEND(profile->ranks, (struct qp_rank){.rank = block->process.rank}))
            return QUIPU_ENOMEM;
        profile->rank_is_open = true;
        profile->rank_stamp = ++profile->stamp;
    }
    profile->process_stamp = ++profile->stamp;
    describe_rank(profile, block);
    if (!add_descriptions(profile, block) || !add_totals(profile, block) ||
        !add_rows(profile, block) || profile->texts.pool.failed)
        return QUIPU_ENOMEM;
    return 0;
}

int qp_profile_complete(struct qp_profile *profile)
{
    return close_rank(profile) ? 0 : QUIPU_ENOMEM;
}

static void free_mentions(struct qp_mentions *mentions)
{
    qp_index_free(&mentions->texts);
    free(mentions->counts.items);
}

void qp_profile_free(struct qp_profile *profile)
{
    for (size_t i = 0; i < profile->measures.count; i++) {
        free(profile->measures.items[i].nodes.items);
        free(profile->measures.items[i].node_maxima.items);
        qp_index_free(&profile->measures.items[i].hosts);
    }
    free(profile->nodes.items);
    free(profile->measures.items);
    free(profile->metrics.items);
    free(profile->ranks.items);
    free(profile->touched.items);
    free(profile->peers.items);
    free(profile->measure_of_event.items);
    free_mentions(&profile->notes);
    free_mentions(&profile->unmatched);
    qp_index_free(&profile->hosts);
    qp_index_free(&profile->paths);
    qp_index_free(&profile->measure_names);
    qp_index_free(&profile->metric_names);
    qp_index_free(&profile->texts);
    *profile = (struct qp_profile){0};
}
