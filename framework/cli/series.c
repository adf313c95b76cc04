#include "framework/cli/series.h"

#include "framework/recorder/clock.h"
#include "framework/util/escape.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

#define CELL_WIDTH 12
#define LINES_UNDER_A_HEADING 24

/* hpm_counters holds this many back, because printing disturbs the counts. */
#define HPM_SNAPSHOTS_A_FLUSH 30

/* One event or metric, for one instance. */
struct cell {
    const char *name, *unit, *value, *reason;
    uint32_t quality;
};

typedef void cell_printer(struct qp_series *series, size_t instance, const struct cell *cell);

static void print_record(struct qp_series *series, size_t instance, const struct cell *cell)
{
    char quality[QUIPU_QUALITY_TEXT_MAX];

    if (cell->value)
        qp_table_row(&series->table,
                     (const char *[]){series->time, series->instances.labels[instance], cell->name,
                                      cell->value,
                                      quipu_quality_text(cell->quality, quality, sizeof quality),
                                      cell->unit, series->timestamp, cell->reason});
}

static void print_hpm_line(struct qp_series *series, size_t instance, const struct cell *cell)
{
    const char *qualifier = strstr(cell->name, ":::");

    if (!cell->value || !cell->value[0] || strcmp(cell->value, "0") == 0)
        return;
    fputs("##  ", stdout);
    qp_write_plain_text(stdout, qualifier ? qualifier + 3 : cell->name);
    if (series->instances.count > 1)
        printf("[%s]", series->instances.labels[instance]);
    printf(" = %s\n", cell->value);
    /* The lines have no room for flags, so each is said once, beside them. */
    if (cell->quality & ~series->line_quality) {
        char quality[QUIPU_QUALITY_TEXT_MAX];

        series->line_quality |= cell->quality;
        qp_say("%s, and maybe others: %s", cell->name,
               quipu_quality_text(cell->quality, quality, sizeof quality));
    }
}

static int heading_width(const struct cell *cell)
{
    const size_t unit = cell->unit[0] ? strlen(" ()") + qp_write_plain_text(NULL, cell->unit) : 0;

    return (int)(qp_write_plain_text(NULL, cell->name) + unit);
}

static void print_heading(struct qp_series *series, size_t instance, const struct cell *cell)
{
    const int width = heading_width(cell);

    (void)series;
    (void)instance;
    printf("  %*s", width < CELL_WIDTH ? CELL_WIDTH - width : 0, "");
    qp_write_plain_text(stdout, cell->name);
    if (cell->unit[0]) {
        fputs(" (", stdout);
        qp_write_plain_text(stdout, cell->unit);
        putchar(')');
    }
}

static void print_column(struct qp_series *series, size_t instance, const struct cell *cell)
{
    const int width = heading_width(cell);
    const bool flagged = cell->value && cell->value[0] && cell->quality;
    const char *text = !cell->value ? " " : cell->value[0] ? cell->value : "-";
    const int gap = (width < CELL_WIDTH ? CELL_WIDTH : width) + 1 - (int)strlen(text);

    (void)instance;
    if (flagged)
        series->line_quality |= cell->quality;
    /* The mark goes in the gap before the number, so that digits stay in line. */
    printf("%*s%c%s", gap < 1 ? 1 : gap, "", flagged ? '*' : ' ', text);
}

/* Prints the events of one instance, and leaves their sums in `one_instance`. */
static void print_events(struct qp_series *series, size_t instance,
                         const struct quipu_value *values, cell_printer *print)
{
    for (size_t first = 0, end; first < quipu_set_size(series->set); first = end) {
        const struct quipu_event_info *event = quipu_set_describe(series->set, first);
        struct quipu_value *sum = &series->one_instance[first];
        char value[QP_NUMBER_TEXT_MAX], reason[QUIPU_MESSAGE_MAX];
        struct cell cell = {event->name, event->unit, NULL, reason, 0};

        end = qp_end_of_name(series->set, first);
        for (size_t i = first + 1; i < end; i++)
            series->one_instance[i] = (struct quipu_value){.coverage = QUIPU_FULL_COVERAGE};
        if (qp_instance_sum(&series->instances, instance, values, first, end, sum))
            cell.value = qp_value_text(event, sum, value);
        else
            *sum = (struct quipu_value){QUIPU_NO_COUNT, QUIPU_UNAVAILABLE, 0};
        cell.quality = sum->quality;
        quipu_value_reason(event, sum->quality, reason, sizeof reason);
        /* A table for people leaves out what was said to be unavailable at the start. */
        if (!(event->problem && series->format == QP_FORMAT_TEXT) &&
            !(series->selection->metric_count && qp_event_repeats(series->set, first)))
            print(series, instance, &cell);
    }
}

/* A live table has no room for nine digits. */
static void shorten(char *number, size_t size)
{
    const double value = strtod(number, NULL);

    if (number[0])
        snprintf(number, size, fabs(value) < 1000 ? "%.4g" : "%.0f", value);
}

static void print_cells(struct qp_series *series, size_t instance, const struct quipu_value *values,
                        uint64_t length_ns, cell_printer *print)
{
    print_events(series, instance, values, print);
    for (size_t i = 0; i < series->selection->metric_count; i++) {
        const struct qp_metric *metric = &series->selection->metrics[i];
        struct qp_metric_value result;

        qp_metric_of_set(metric, series->set, series->one_instance, length_ns, QUIPU_ALL, &result);
        if (print == print_column)
            shorten(result.text, sizeof result.text);
        print(series, instance,
              &(struct cell){metric->name, metric->unit ? metric->unit : "", result.text,
                             result.reason, result.quality});
    }
}

static bool has_countable_event(const struct qp_series *series, size_t instance)
{
    for (size_t i = 0; i < quipu_set_size(series->set); i++)
        if (series->instances.of_value[i] == instance &&
            !quipu_set_describe(series->set, i)->problem)
            return true;
    return false;
}

static void print_line(struct qp_series *series, size_t instance, const struct quipu_value *values,
                       uint64_t length_ns)
{
    const char *label = series->instances.labels[instance];
    const bool labelled = series->instances.count > 1 || strcmp(label, "all") != 0;
    char quality[QUIPU_QUALITY_TEXT_MAX];

    if (!has_countable_event(series, instance))
        return;
    if (series->lines == 0 ||
        (series->lines % LINES_UNDER_A_HEADING == 0 && isatty(STDOUT_FILENO))) {
        printf("%10s%s", "time (s)", labelled ? "  instance " : "");
        print_cells(series, instance, values, length_ns, print_heading);
        putchar('\n');
    }
    series->lines++;
    series->line_quality = 0;
    printf("%10s", series->time);
    if (labelled)
        printf("  %-9s", label);
    print_cells(series, instance, values, length_ns, print_column);
    if (series->line_quality)
        printf("  * %s", quipu_quality_text(series->line_quality, quality, sizeof quality));
    putchar('\n');
}

static void note_time(struct qp_series *series, uint64_t time_ns)
{
    const bool for_people = series->format == QP_FORMAT_TEXT;
    struct timespec now;
    struct tm calendar;
    size_t length;

    snprintf(series->time, sizeof series->time, "%.*f", for_people ? 3 : 6,
             (double)time_ns / QP_NS_PER_SECOND);
    clock_gettime(CLOCK_REALTIME, &now);
    length = strftime(series->timestamp, sizeof series->timestamp, "%Y-%m-%dT%H:%M:%S",
                      gmtime_r(&now.tv_sec, &calendar));
    snprintf(series->timestamp + length, sizeof series->timestamp - length, ".%03ldZ",
             now.tv_nsec / 1000000);
}

bool qp_series_print(struct qp_series *series, const struct quipu_value *values, uint64_t time_ns,
                     uint64_t length_ns)
{
    note_time(series, time_ns);
    for (size_t instance = 0; instance < series->instances.count; instance++)
        if (series->hpm_format)
            print_cells(series, instance, values, length_ns, print_hpm_line);
        else if (series->format == QP_FORMAT_TEXT)
            print_line(series, instance, values, length_ns);
        else
            print_cells(series, instance, values, length_ns, print_record);
    series->samples++;
    if (!series->hpm_format || series->samples % HPM_SNAPSHOTS_A_FLUSH == 0)
        fflush(stdout);
    return !ferror(stdout);
}

/* Gives stdout room for all that is held back. The buffer lasts as long as stdout. */
static void make_room_for_snapshots(const struct qp_series *series)
{
    static char *buffer;
    size_t size = series->selection->metric_count * series->instances.count * 256;

    for (size_t i = 0; i < quipu_set_size(series->set); i++)
        size +=
            strlen(quipu_set_describe(series->set, i)->name) + QP_LABEL_MAX + QP_NUMBER_TEXT_MAX;
    size *= HPM_SNAPSHOTS_A_FLUSH;
    buffer = qp_allocate_or_exit(size, 1);
    setvbuf(stdout, buffer, _IOFBF, size);
}

int qp_series_begin(struct qp_series *series)
{
    static const struct qp_column columns[] = {
        QP_NUMBER("time"),    QP_TEXT("instance"), QP_TEXT("event"),
        QP_NUMBER("value"),   QP_TEXT("quality"),  QP_TEXT("unit"),
        QP_TEXT("timestamp"), QP_TEXT("reason"),   {0}};
    const int status = qp_instances_find(&series->instances, series->set, series->by);

    if (status)
        return status;
    series->one_instance =
        qp_allocate_or_exit(quipu_set_size(series->set), sizeof *series->one_instance);
    if (series->hpm_format)
        make_room_for_snapshots(series);
    qp_table_begin(&series->table, stdout, series->format, columns);
    series->table.streams = true;
    qp_table_flush(&series->table);
    /* Before the command that is watched can write to the same place. */
    fflush(stdout);
    return QP_EXIT_OK;
}

void qp_series_end(struct qp_series *series)
{
    if (series->one_instance)
        qp_table_end(&series->table);
    qp_instances_free(&series->instances);
    free(series->one_instance);
}
