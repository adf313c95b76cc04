/* A sample of quipu pcie: a table for people, or a row for each value in CSV and JSON. */
#include "framework/cli/pcie.h"

#include <quipu/text.h>

#include <inttypes.h>
#include <string.h>
#include <time.h>

#define LABEL_MAX 128

static const struct qp_column stream_columns[] = {
    QP_NUMBER("time"),
    QP_NUMBER("seconds"),
    QP_TEXT("socket"),
    QP_TEXT("port"),
    QP_TEXT("event"),
    QP_NUMBER("value"),
    QP_NUMBER("rate"),
    QP_TEXT("unit"),
    QP_TEXT("quality"),
    QP_NUMBER("coverage"),
    QP_TEXT("reason"),
    QP_TEXT("devices"),
    {0},
};

static bool is_missing(const struct qp_pcie_cell *cell)
{
    return cell->value.quality & QUIPU_UNAVAILABLE;
}

static const char *socket_label(const struct qp_pcie_row *row, char label[LABEL_MAX])
{
    snprintf(label, LABEL_MAX, "%d", (int)row->socket);
    return row->socket == QUIPU_ALL ? "total" : label;
}

/* A root port's address, or "stack=2": the socket has a column of its own. */
static const char *port_label(const struct qp_pcie_grid *grid, const struct qp_pcie_row *row)
{
    const char *name = grid->view == QP_PCIE_DEVICES && row->subject ? row->subject->name : "";
    const char *address = quipu_text_after(name, ":device=");
    const char *after_socket = *name ? strchr(name + 1, ':') : NULL;

    return address ? address : after_socket ? after_socket + 1 : "";
}

/* Without the component and the port. */
static const char *event_label(const struct qp_pcie_cell *cell, char label[LABEL_MAX])
{
    const char *name = strstr(cell->event->name, "pcie-");

    snprintf(label, LABEL_MAX, "%.*s", (int)strcspn(name, ":"), name);
    return label;
}

static void stream_cell(struct qp_pcie_run *run, const struct qp_pcie_grid *grid, const char *time,
                        const struct qp_pcie_row *row, const struct qp_pcie_cell *cell)
{
    char labels[2][LABEL_MAX];
    char seconds[QP_NUMBER_TEXT_MAX];
    char value[QP_NUMBER_TEXT_MAX];
    char rate[QP_NUMBER_TEXT_MAX];
    char coverage[QP_NUMBER_TEXT_MAX];
    char quality[QUIPU_QUALITY_TEXT_MAX];
    char reason[QUIPU_MESSAGE_MAX];

    snprintf(seconds, sizeof seconds, "%.6f", cell->seconds);
    snprintf(rate, sizeof rate, "%.0f", cell->rate);
    snprintf(coverage, sizeof coverage, "%g", (double)cell->value.coverage / QUIPU_FULL_COVERAGE);
    qp_table_row(&run->stream,
                 (const char *const[]){
                     time, seconds, socket_label(row, labels[0]), port_label(grid, row),
                     event_label(cell, labels[1]), qp_value_text(cell->event, &cell->value, value),
                     is_missing(cell) ? NULL : rate, cell->event->unit,
                     quipu_quality_text(cell->value.quality, quality, sizeof quality), coverage,
                     quipu_value_reason(cell->event, cell->value.quality, reason, sizeof reason),
                     row->subject ? row->subject->devices : NULL});
}

static void print_stream(struct qp_pcie_run *run, const struct qp_pcie_grid *grid,
                         const struct timespec *now)
{
    char time[QP_NUMBER_TEXT_MAX];

    if (run->samples == 0)
        qp_table_begin(&run->stream, run->out, run->common.format, stream_columns);
    run->stream.streams = true;
    snprintf(time, sizeof time, "%" PRId64 ".%03ld", (int64_t)now->tv_sec, now->tv_nsec / 1000000);
    for (const struct qp_pcie_row *row = grid->rows; row < grid->rows + grid->row_count; row++)
        for (size_t c = 0; c < grid->column_count; c++)
            stream_cell(run, grid, time, row, &row->cells[c]);
}

/* "12.3 GB/s", or without the "/s" for the whole of a command. */
static const char *amount_text(const struct qp_pcie_cell *cell, bool as_rate,
                               char text[QP_NUMBER_TEXT_MAX])
{
    static const char *const prefixes[] = {"", "k", "M", "G", "T", "P"};
    double amount = as_rate ? cell->rate : (double)cell->value.count;
    size_t prefix = 0;

    if (is_missing(cell))
        return "no data";
    for (; amount >= 999.5 && prefix + 1 < sizeof prefixes / sizeof *prefixes; prefix++)
        amount /= 1000;
    snprintf(text, QP_NUMBER_TEXT_MAX, "%.*f%s%s%s%s",
             prefix ? (amount < 99.95) + (amount < 9.995) : 0, amount,
             prefix || *cell->event->unit ? " " : "", prefixes[prefix],
             *cell->event->unit ? "B" : "", as_rate ? "/s" : "");
    return text;
}

static void add_text_row(struct qp_table *table, const struct qp_pcie_grid *grid,
                         const struct qp_pcie_row *row, bool as_rate)
{
    char amounts[QP_PCIE_COLUMNS_MAX][QP_NUMBER_TEXT_MAX];
    char quality_text[QUIPU_QUALITY_TEXT_MAX];
    char label[LABEL_MAX];
    const char *cells[QP_PCIE_COLUMNS_MAX + 4] = {
        socket_label(row, label),
        grid->view == QP_PCIE_DETAIL ? row->subject->name : port_label(grid, row)};
    const char **cell = cells + 2;
    uint32_t quality = 0;

    for (size_t c = 0; c < grid->column_count; c++) {
        *cell++ = amount_text(&row->cells[c], as_rate, amounts[c]);
        quality |= row->cells[c].value.quality;
    }
    *cell++ = quipu_quality_text(quality, quality_text, sizeof quality_text);
    *cell = row->subject ? row->subject->devices : NULL;
    qp_table_row(table, cells);
}

static void print_text(const struct qp_pcie_run *run, const struct qp_pcie_grid *grid,
                       const struct timespec *now)
{
    struct qp_column columns[QP_PCIE_COLUMNS_MAX + 5] = {
        QP_TEXT("socket"), QP_TEXT(grid->view == QP_PCIE_DETAIL ? "event" : "port")};
    struct qp_column *column = columns + 2;
    const double seconds = grid->rows[grid->row_count - 1].cells->seconds;
    struct qp_table table;
    char clock[LABEL_MAX];
    struct tm local;

    for (size_t c = 0; c < grid->column_count; c++)
        *column++ = (struct qp_column)QP_NUMBER(grid->columns[c]);
    *column++ = (struct qp_column)QP_TEXT("quality");
    *column = (struct qp_column)QP_TEXT("devices");
    strftime(clock, sizeof clock, "%T", localtime_r(&now->tv_sec, &local));
    fprintf(run->out, "%s%s  PCIe traffic %s %.3f s\n", run->samples ? "\n" : "", clock,
            run->interval_ns ? "in the last" : "while the command ran, for", seconds);
    qp_table_begin(&table, run->out, QP_FORMAT_TEXT, columns);
    for (size_t r = 0; r < grid->row_count; r++)
        add_text_row(&table, grid, &grid->rows[r], run->interval_ns > 0);
    qp_table_end(&table);
}

/* Says once what the table alone leaves open. */
static void explain(const struct qp_pcie_run *run, const struct qp_pcie_grid *grid)
{
    static bool told_of_missing;
    const struct qp_pcie_cell *cell = NULL;
    char reason[QUIPU_MESSAGE_MAX];
    size_t unmapped = 0;

    for (size_t s = 0; s < grid->subject_count; s++)
        unmapped +=
            grid->subjects[s].devices && strcmp(grid->subjects[s].devices, "not known") == 0;
    if (run->samples == 0 && unmapped == grid->subject_count)
        qp_say("the kernel does not say which bus each stack has, so traffic is shown by stack; "
               "to name the devices, give --set uncore_pcie.map=SOCKET:STACK=DOMAIN:BUS,...");
    for (size_t r = 0; r < grid->row_count; r++)
        for (size_t c = 0; c < grid->column_count; c++)
            cell = !cell && is_missing(&grid->rows[r].cells[c]) ? &grid->rows[r].cells[c] : cell;
    if (cell && !told_of_missing && run->common.format == QP_FORMAT_TEXT)
        qp_say("no data: %s",
               quipu_value_reason(cell->event, cell->value.quality, reason, sizeof reason));
    told_of_missing |= cell != NULL;
}

void qp_pcie_print(struct qp_pcie_run *run, const struct qp_pcie_grid *grid)
{
    struct timespec now;

    clock_gettime(CLOCK_REALTIME, &now);
    explain(run, grid);
    if (run->common.format == QP_FORMAT_TEXT)
        print_text(run, grid, &now);
    else
        print_stream(run, grid, &now);
}
