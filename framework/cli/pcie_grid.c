/* The events behind quipu pcie. What this machine has is learnt from the component's listing. */
#include "framework/cli/pcie.h"

#include <stdlib.h>
#include <string.h>

#define COMPONENT "uncore_pcie"
#define PREFIX COMPONENT ":::pcie-"

/* A large machine has more ports than one set has room for. */
#define SUBJECTS_IN_A_SET (QUIPU_EVENTS_MAX / QP_PCIE_COLUMNS_MAX)

struct qp_pcie_set {
    struct quipu_set *set;
    uint64_t *before;
    uint64_t *after;
    struct quipu_tally *tallies;
    struct qp_pcie_cell **cells; /* for each value */
};

static const struct view {
    size_t column_count;
    const char *headings[QP_PCIE_COLUMNS_MAX];
    const char *names[QP_PCIE_COLUMNS_MAX]; /* come before a port's name, and after a request's */
    const char *listed;                     /* a subject has one listed name with this in it */
} views[] = {
    [QP_PCIE_SOCKETS] = {2, {"read", "write"}, {"read-bytes", "write-bytes"}, NULL},
    [QP_PCIE_DETAIL] = {3, {"total", "miss", "hit"}, {"", "-miss", "-hit"}, "-hit"},
    [QP_PCIE_DEVICES] = {4,
                         {"in-read", "in-write", "out-read", "out-write"},
                         {"in-read-bytes", "in-write-bytes", "out-read-bytes", "out-write-bytes"},
                         "pcie-in-read-bytes:"},
};

static int take_subject(const struct quipu_event_info *event, void *arg)
{
    struct qp_pcie_grid *grid = arg;
    const char *devices = strstr(event->summary, ": ");
    struct qp_pcie_subject *subject;

    if (strcmp(event->component, COMPONENT) != 0)
        return 0;
    subject = reallocarray(grid->subjects, grid->subject_count + 1, sizeof *subject);
    if (!subject)
        return QUIPU_ENOMEM;
    grid->subjects = subject;
    subject += grid->subject_count++;
    *subject = (struct qp_pcie_subject){.is_sum = event->flags & QUIPU_EVENT_DERIVED};
    if (grid->view == QP_PCIE_DEVICES) {
        subject->name = qp_copy_text(strchr(event->name, ':'));
        subject->devices = devices ? qp_copy_text(devices + 2) : NULL;
    } else {
        subject->name = qp_copy_text(event->name + strlen("pcie-"));
        *strrchr(subject->name, '-') = '\0';
    }
    return 0;
}

/* Where nothing is listed, the plain events are tried, so that they say why. */
static int find_subjects(struct qp_pcie_grid *grid, struct quipu *context)
{
    const char *listed = views[grid->view].listed;

    if (listed && quipu_event_list(context, listed, QUIPU_LIST_NAMES_ONLY, take_subject, grid)) {
        qp_say("out of memory");
        return QP_EXIT_FAILED;
    }
    if (grid->subject_count == 0) {
        grid->subjects = qp_allocate_or_exit(1, sizeof *grid->subjects);
        grid->subjects->name = qp_copy_text(grid->view == QP_PCIE_DETAIL ? "read-bytes" : "");
        grid->subject_count = 1;
    }
    return 0;
}

static char *name_events(const struct qp_pcie_grid *grid, size_t first)
{
    const bool subject_first = grid->view == QP_PCIE_DETAIL;
    char name[QUIPU_NAME_MAX];
    char *events = NULL;

    for (size_t s = first; s < grid->subject_count && s < first + SUBJECTS_IN_A_SET; s++)
        for (size_t c = 0; c < grid->column_count; c++) {
            const char *parts[] = {grid->subjects[s].name, views[grid->view].names[c]};

            snprintf(name, sizeof name, PREFIX "%s%s", parts[!subject_first], parts[subject_first]);
            qp_add_to_list(&events, name);
        }
    return events;
}

static int create_set(struct qp_pcie_set *set, struct quipu *context, const char *events)
{
    const struct quipu_set_options options = {.size = sizeof options,
                                              .flags = QUIPU_SET_STRICT | QUIPU_SET_BY_INSTANCE};
    struct quipu_error err;

    if (quipu_set_create(context, events, &options, &set->set, &err) != 0) {
        snprintf(err.subject, sizeof err.subject, "cannot count PCIe traffic");
        return qp_say_error(&err);
    }
    set->before = qp_allocate_or_exit(quipu_set_snapshot_words(set->set), sizeof *set->before);
    set->after = qp_allocate_or_exit(quipu_set_snapshot_words(set->set), sizeof *set->after);
    set->tallies = qp_allocate_or_exit(quipu_set_size(set->set), sizeof *set->tallies);
    set->cells = qp_allocate_or_exit(quipu_set_size(set->set), sizeof *set->cells);
    return 0;
}

/* The row for this socket and subject, which is added in its place if it is new. */
static struct qp_pcie_row *row_for(struct qp_pcie_grid *grid, int32_t socket,
                                   const struct qp_pcie_subject *subject)
{
    struct qp_pcie_row *end = grid->rows + grid->row_count;
    struct qp_pcie_row *row = grid->rows;

    for (; row < end && (uint32_t)row->socket <= (uint32_t)socket; row++)
        if (row->socket == socket && row->subject == subject)
            return row;
    memmove(row + 1, row, (size_t)(end - row) * sizeof *row);
    *row = (struct qp_pcie_row){.subject = subject, .socket = socket};
    grid->row_count++;
    return row;
}

static struct qp_pcie_row *total_for(struct qp_pcie_grid *grid,
                                     const struct qp_pcie_subject *subject)
{
    subject = grid->view == QP_PCIE_DEVICES ? NULL : subject;
    for (size_t r = grid->row_count; r-- > 0 && grid->rows[r].socket == QUIPU_ALL;)
        if (grid->rows[r].subject == subject)
            return &grid->rows[r];
    grid->rows[grid->row_count] = (struct qp_pcie_row){.subject = subject, .socket = QUIPU_ALL};
    return &grid->rows[grid->row_count++];
}

/* A set's values go name by name, each with its sockets. */
static void link_cells(struct qp_pcie_grid *grid)
{
    size_t names = 0;

    for (struct qp_pcie_set *set = grid->sets; set < grid->sets + grid->set_count; set++)
        for (size_t v = 0; v < quipu_set_size(set->set); v++) {
            const struct quipu_event_info *event = quipu_set_describe(set->set, v);

            names += v == 0 || strcmp(event->name, quipu_set_describe(set->set, v - 1)->name) != 0;
            const struct qp_pcie_subject *subject =
                &grid->subjects[(names - 1) / grid->column_count];
            const size_t column = (names - 1) % grid->column_count;

            total_for(grid, subject)->cells[column].event = event;
            set->cells[v] = &row_for(grid, event->instance, subject)->cells[column];
            set->cells[v]->event = event;
        }
}

static void make_rows(struct qp_pcie_grid *grid)
{
    size_t most = grid->subject_count;

    for (size_t s = 0; s < grid->set_count; s++)
        most += quipu_set_size(grid->sets[s].set);
    grid->rows = qp_allocate_or_exit(most, sizeof *grid->rows);

    /* Rows move while others are added, so only a second pass leaves the right pointers. */
    link_cells(grid);
    link_cells(grid);
}

int qp_pcie_grid_open(struct qp_pcie_grid *grid, struct quipu *context, enum qp_pcie_view view)
{
    struct quipu_error err;
    int status;

    *grid = (struct qp_pcie_grid){
        .view = view, .columns = views[view].headings, .column_count = views[view].column_count};
    if ((status = find_subjects(grid, context)) != 0)
        return status;
    grid->set_count = (grid->subject_count + SUBJECTS_IN_A_SET - 1) / SUBJECTS_IN_A_SET;
    grid->sets = qp_allocate_or_exit(grid->set_count, sizeof *grid->sets);
    for (size_t s = 0; s < grid->set_count && status == 0; s++) {
        char *events = name_events(grid, s * SUBJECTS_IN_A_SET);

        status = create_set(&grid->sets[s], context, events);
        free(events);
    }
    if (status != 0)
        return status;
    make_rows(grid);
    for (struct qp_pcie_set *set = grid->sets; set < grid->sets + grid->set_count; set++) {
        if (quipu_set_start(set->set, &err) != 0)
            return qp_say_error(&err);
        quipu_set_snapshot(set->set, set->before);
    }
    return 0;
}

/* A rate is by the counters' own clock, which a late wake-up between two reads cannot skew. */
static void sample_set(struct qp_pcie_set *set)
{
    uint64_t *spare = set->before;

    quipu_delta(set->set, set->before, set->after, set->tallies);
    for (size_t v = 0; v < quipu_set_size(set->set); v++) {
        struct qp_pcie_cell *cell = set->cells[v];
        const uint64_t length = set->tallies[v].enabled;

        cell->value = quipu_tally_value(&set->tallies[v]);
        cell->seconds = (double)(length ? length : set->after[0] - set->before[0]) / 1e9;
        cell->rate = (double)cell->value.count / cell->seconds;

        /* The kernel stops a die's counters and their clock when its last CPU goes offline. */
        if (length == 0)
            cell->value = (struct quipu_value){
                QUIPU_NO_COUNT, cell->value.quality | QUIPU_UNAVAILABLE | QUIPU_READ_FAILED, 0};
    }
    set->before = set->after;
    set->after = spare;
}

static void add_cell(struct qp_pcie_cell *total, const struct qp_pcie_cell *cell)
{
    total->value.quality |= cell->value.quality;
    total->value.count += cell->value.count;
    total->rate += cell->rate;
    if (cell->value.coverage < total->value.coverage)
        total->value.coverage = cell->value.coverage;
    if (cell->seconds > total->seconds)
        total->seconds = cell->seconds;
}

void qp_pcie_grid_sample(struct qp_pcie_grid *grid)
{
    for (size_t s = 0; s < grid->set_count; s++)
        quipu_set_snapshot(grid->sets[s].set, grid->sets[s].after);
    for (size_t s = 0; s < grid->set_count; s++)
        sample_set(&grid->sets[s]);

    /* From the end, so that the totals are cleared before anything is added to them. */
    for (size_t r = grid->row_count; r-- > 0;) {
        struct qp_pcie_row *row = &grid->rows[r];
        struct qp_pcie_row *total = total_for(grid, row->subject);

        for (size_t c = 0; c < grid->column_count; c++)
            if (row == total)
                row->cells[c] = (struct qp_pcie_cell){.event = row->cells[c].event,
                                                      .value.coverage = QUIPU_FULL_COVERAGE};
            else
                add_cell(&total->cells[c], &row->cells[c]);
    }
}

void qp_pcie_grid_close(struct qp_pcie_grid *grid)
{
    for (size_t s = 0; s < grid->set_count; s++) {
        quipu_set_destroy(grid->sets[s].set);
        free(grid->sets[s].before);
        free(grid->sets[s].after);
        free(grid->sets[s].tallies);
        free(grid->sets[s].cells);
    }
    for (size_t s = 0; s < grid->subject_count; s++) {
        free(grid->subjects[s].name);
        free(grid->subjects[s].devices);
    }
    free(grid->sets);
    free(grid->subjects);
    free(grid->rows);
}
