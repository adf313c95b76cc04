/* A sample of quipu pcie: a table for people, or a row for each value in CSV and JSON. */
#include "framework/cli/pcie.h"

#include "framework/results/writer.h"

#include <quipu/text.h>

#include <string.h>
#include <time.h>

static struct qp_word socket_label(const struct qp_value_row *row)
{
    return row->place.instance == QUIPU_ALL ? (struct qp_word){"total"}
                                            : qp_exact_count((uint64_t)row->place.instance);
}

/* A root port's address, or "stack=2": the socket has a column of its own. */
static const char *port_label(const struct qp_pcie_run *run, const struct qp_pcie_subject *subject)
{
    const char *name = run->view == QP_PCIE_DEVICES && subject ? subject->name : "";
    const char *address = quipu_text_after(name, ":device=");
    const char *after_socket = *name ? strchr(name + 1, ':') : NULL;

    return address ? address : after_socket ? after_socket + 1 : "";
}

static void print_records(struct qp_pcie_run *run, const struct qp_value_rows *rows)
{
    static const struct qp_column own[] = {QP_NUMBER("time"),
                                           QP_NUMBER("seconds"),
                                           QP_TEXT("socket"),
                                           QP_TEXT("port"),
                                           QP_TEXT("event"),
                                           QP_TEXT("devices"),
                                           {0}};
    const struct qp_word time = qp_word("%.3f", (double)qp_calendar_ns() / 1e9);

    if (run->measurement.readings == 1)
        qp_layout_begin(&run->stream, run->out, run->measurement.common.format,
                        "time,seconds,socket,port,event,value,rate,unit,quality,coverage,reason,"
                        "devices,kind,instance,place",
                        own);
    run->stream.table.streams = true;
    for (const struct qp_value_row *row = rows->all.items; row <= &QP_LAST(rows->all); row++) {
        const struct qp_pcie_subject *const subject = qp_pcie_subject_of(run, row);
        const char *const event = strstr(row->name, "pcie-"); /* without its component */

        qp_layout_row(&run->stream, row,
                      (const char *[]){time.text, qp_word("%.6f", (double)row->clock_ns / 1e9).text,
                                       socket_label(row).text, port_label(run, subject),
                                       qp_word("%.*s", (int)strcspn(event, ":"), event).text,
                                       subject ? subject->devices : ""});
    }
}

/* "12.3 GB/s", or without the "/s" for the whole of a command. */
static struct qp_word amount_text(const struct qp_value_row *row, bool as_rate)
{
    if (!qp_row_has_value(row))
        return (struct qp_word){"no data"};
    return qp_word("%s%s", qp_human_amount(as_rate ? row->rate : row->amount, row->unit).text,
                   as_rate ? "/s" : "");
}

static void print_text(const struct qp_pcie_run *run, const struct qp_value_rows *rows)
{
    const bool as_rate = run->measurement.ticker.interval_ns > 0;
    const time_t now = time(NULL);
    struct qp_table table;
    struct qp_word clock;
    struct tm local;

    strftime(clock.text, sizeof clock.text, "%T", localtime_r(&now, &local));
    fprintf(run->out, "%s%s  PCIe traffic %s %.3f s\n", run->measurement.readings > 1 ? "\n" : "",
            clock.text, as_rate ? "in the last" : "while the command ran, for",
            (double)QP_LAST(rows->all).clock_ns / 1e9);
    qp_table_begin(&table, run->out, QP_FORMAT_TEXT,
                   (struct qp_column[]){QP_TEXT("socket"),
                                        QP_TEXT(run->view == QP_PCIE_DETAIL ? "event" : "port"),
                                        {0}});
    for (size_t c = 0; c < run->column_count; c++)
        qp_table_column(&table, (struct qp_column)QP_NUMBER(run->columns[c]));
    qp_table_column(&table, (struct qp_column)QP_TEXT("quality"));
    qp_table_column(&table, (struct qp_column)QP_TEXT("devices"));
    for (const struct qp_value_row *row = rows->all.items; row <= &QP_LAST(rows->all);) {
        const struct qp_pcie_subject *const subject = qp_pcie_subject_of(run, row);
        uint32_t quality = 0;

        qp_table_cell(&table, socket_label(row).text);
        qp_table_cell(&table,
                      run->view == QP_PCIE_DETAIL ? subject->name : port_label(run, subject));
        for (size_t c = 0; c < run->column_count; c++, row++) {
            qp_table_cell(&table, amount_text(row, as_rate).text);
            quality |= row->value.quality;
        }
        qp_table_cell(&table, qp_exact_quality(quality).text);
        qp_table_cell(&table, subject ? subject->devices : "");
    }
    qp_table_end(&table);
}

/* Says once what the table alone leaves open. */
static void explain(const struct qp_pcie_run *run, const struct qp_value_rows *rows, bool human)
{
    static bool told_of_missing;
    size_t unmapped = 0;

    for (size_t s = 0; s < run->subjects.count; s++)
        unmapped += strcmp(run->subjects.items[s].devices, "not known") == 0;
    if (run->measurement.readings == 1 && unmapped == run->subjects.count)
        qp_say("the kernel does not say which bus each stack has, so traffic is shown by stack; "
               "to name the devices, give --set uncore_pcie.map=SOCKET:STACK=DOMAIN:BUS,...");
    for (size_t i = 0; human && !told_of_missing && i < rows->all.count; i++)
        if ((told_of_missing = !qp_row_has_value(&rows->all.items[i])))
            qp_say("no data: %s", rows->all.items[i].reason);
}

void qp_pcie_print(struct qp_pcie_run *run)
{
    const struct qp_value_rows *const rows = &run->measurement.rows;
    const bool human = qp_formats[run->measurement.common.format].human;

    explain(run, rows, human);
    if (human)
        print_text(run, rows);
    else
        print_records(run, rows);
}
