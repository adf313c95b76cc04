/* The events behind quipu pcie. What this machine has is learnt from the component's listing. */
#include "framework/cli/pcie.h"

#include <stdlib.h>
#include <string.h>

#define COMPONENT "uncore_pcie"
#define PREFIX COMPONENT ":::pcie-"

/* A large machine has more ports than one set has room for. */
#define SUBJECTS_IN_A_SET (QUIPU_EVENTS_MAX / QP_PCIE_COLUMNS_MAX)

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
    struct qp_pcie_run *const run = arg;
    const char *const devices = strstr(event->summary, ": ");
    const char *const request = event->name + strlen("pcie-");
    struct qp_pcie_subject subject = {.devices = "", .is_sum = event->flags & QUIPU_EVENT_DERIVED};

    if (strcmp(event->component, COMPONENT) != 0)
        return 0;
    if (run->view == QP_PCIE_DEVICES) {
        subject.name = qp_pool_text(&run->pool, strchr(event->name, ':'));
        subject.devices = qp_pool_text(&run->pool, devices ? devices + 2 : "");
    } else {
        subject.name =
            qp_pool_format(&run->pool, "%.*s", (int)(strrchr(request, '-') - request), request);
    }
    return QP_APPEND(run->subjects, subject) && !run->pool.failed ? 0 : QUIPU_ENOMEM;
}

/* Where nothing is listed, the plain events are tried, so that they say why. */
static void find_subjects(struct qp_pcie_run *run)
{
    const char *const listed = views[run->view].listed;
    const struct qp_pcie_subject plain = {run->view == QP_PCIE_DETAIL ? "read-bytes" : "",
                                          .devices = ""};

    qp_need_memory(!listed || quipu_event_list(run->measurement.context, listed,
                                               QUIPU_LIST_NAMES_ONLY, take_subject, run) == 0);
    qp_need_memory(run->subjects.count > 0 || QP_APPEND(run->subjects, plain));
}

static char *name_events(const struct qp_pcie_run *run, size_t first)
{
    const bool subject_first = run->view == QP_PCIE_DETAIL;
    char name[QUIPU_NAME_MAX];
    char *events = NULL;

    for (size_t s = first; s < run->subjects.count && s < first + SUBJECTS_IN_A_SET; s++)
        for (size_t c = 0; c < run->column_count; c++) {
            const char *parts[] = {run->subjects.items[s].name, views[run->view].names[c]};

            snprintf(name, sizeof name, PREFIX "%s%s", parts[!subject_first], parts[subject_first]);
            qp_add_to_list(&events, name);
        }
    return events;
}

/* A set's values go name by name, each with its sockets. */
static void link_subjects(struct qp_pcie_run *run, const struct quipu_set *set, size_t first)
{
    const struct quipu_event_info *event;
    const char *name = NULL;
    size_t names = 0;

    for (size_t i = 0; (event = quipu_set_describe(set, i)); i++) {
        names += name && event->name != name;
        name = event->name;
        qp_need_memory(QP_APPEND(run->subject_of, first + names / run->column_count));
        if (names % run->column_count == 0)
            run->subjects.items[QP_LAST(run->subject_of)].summary = event->summary;
    }
}

int qp_pcie_count(struct qp_pcie_run *run)
{
    struct qp_measurement *const measurement = &run->measurement;
    struct quipu_error err;

    run->columns = views[run->view].headings;
    run->column_count = views[run->view].column_count;
    measurement->by = QUIPU_SCOPE_PACKAGE;
    find_subjects(run);
    for (size_t first = 0; first < run->subjects.count; first += SUBJECTS_IN_A_SET) {
        char *const events = name_events(run, first);
        const int rc = qp_measurement_count(measurement, events, QUIPU_SET_STRICT, &err);

        free(events);
        if (rc < 0) {
            snprintf(err.subject, sizeof err.subject, "cannot count PCIe traffic");
            return qp_say_error(&err);
        }
        link_subjects(run, QP_LAST(measurement->sets).set, first);
    }
    return 0;
}

void qp_pcie_make_rows(struct qp_pcie_run *run)
{
    struct qp_value_rows *const rows = qp_measurement_rows(&run->measurement, false);
    const size_t count = rows->all.count;
    const size_t totals =
        run->column_count * (run->view == QP_PCIE_DEVICES ? 1 : run->subjects.count);

    for (size_t i = 0, total = 0; i < count; i++, total = total + 1 == totals ? 0 : total + 1) {
        struct qp_value_row row = rows->all.items[i];

        row.place.instance = QUIPU_ALL;
        if (i < totals)
            qp_need_memory(QP_APPEND(rows->all, row));
        else
            qp_row_add(&rows->all.items[count + total], &row);
    }
}

const struct qp_pcie_subject *qp_pcie_subject_of(const struct qp_pcie_run *run,
                                                 const struct qp_value_row *row)
{
    return run->view == QP_PCIE_DEVICES && row->place.instance == QUIPU_ALL
               ? NULL
               : &run->subjects.items[run->subject_of.items[row->index]];
}
