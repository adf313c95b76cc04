/* The arguments and the layouts of Intel's pcm-pcie, for the scripts that depend on them. */
#include "framework/cli/pcie.h"

#include <quipu/text.h>

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#define DELAY_MIN 0.001
#define DELAY_MAX 1e6
#define LABEL_WIDTH 4

static const char usage[] =
    "Usage: pcm-pcie [DELAY] [OPTIONS] [-- PROGRAM...]\n"
    "quipu's stand-in for Intel's tool; 'quipu pcie' has more. Values are for each interval.\n\n"
    "  DELAY        seconds between reports; 1 unless given, and at least 1 in text\n"
    "  -B           add the estimates of bytes read and written\n"
    "  -e           three rows for a socket: total, miss and hit\n"
    "  -csv[=FILE]  CSV, to standard output or a file\n"
    "  -i=N         stop after N reports\n"
    "  -silent      no banner and no legend\n"
    "  -- PROGRAM   stop when it ends; without DELAY, report once on its whole run\n\n"
    "Example:\n"
    "  pcm-pcie 0.5 -B -csv=traffic.csv -- ./app\n";

static const char *const outcomes[] = {"(Total)", "(Miss)", "(Hit)"};

/* NULL for a subject that has no column. */
static const char *heading_of(const struct qp_pcie_run *run, const struct qp_pcie_subject *subject)
{
    if (!subject->is_sum)
        return subject->name;
    if (run->with_bytes && strcmp(subject->name, "read-bytes") == 0)
        return "PCIe Rd (B)";
    return run->with_bytes && strcmp(subject->name, "write-bytes") == 0 ? "PCIe Wr (B)" : NULL;
}

static int width_of(const char *heading)
{
    return (int)(strlen(heading) + strlen("|    "));
}

static void print_text_cell(FILE *out, const char *heading, const struct quipu_value *value)
{
    const int width = width_of(heading);
    const int end = 3 + width / 2;
    const char *unit = " KMGT";
    struct qp_word word = {"n/a  "};
    uint64_t count = value->count;

    for (; count > 9999 && unit[1]; unit++)
        count /= 1000;
    if (!(value->quality & QUIPU_UNAVAILABLE))
        word = qp_word("%4" PRIu64 " %c", count, *unit);
    fprintf(out, "%*s%*s", end, word.text, width - end, "");
}

/* `rows` are those of one socket, each subject with its outcomes. */
static void print_line(const struct qp_pcie_run *run, const struct qp_value_row *rows,
                       size_t outcome, const char *label, const char *ending)
{
    const bool csv = run->measurement.common.format == QP_FORMAT_CSV;

    fprintf(run->out, csv ? "%s" : "%2s  ", label);
    for (size_t s = 0; s < run->subjects.count; s++) {
        const struct qp_value_row *row = &rows[s * run->column_count + outcome];
        const char *heading = heading_of(run, &run->subjects.items[s]);

        if (heading && csv)
            fprintf(run->out, ",%s", qp_row_exact(row).text);
        else if (heading)
            print_text_cell(run->out, heading, &row->value);
    }
    fprintf(run->out, "%s\n", run->with_outcomes ? ending : "");
}

/* Returns the width of the line in text. */
static int print_headings(const struct qp_pcie_run *run)
{
    const bool csv = run->measurement.common.format == QP_FORMAT_CSV;
    int width = LABEL_WIDTH;

    fputs(csv ? "Skt" : "Skt ", run->out);
    for (size_t s = 0; s < run->subjects.count; s++) {
        const char *heading = heading_of(run, &run->subjects.items[s]);

        if (heading) {
            fprintf(run->out, csv ? ",%s" : "|  %s  ", heading);
            width += width_of(heading);
        }
    }
    fputc('\n', run->out);
    return width;
}

/* That tool numbers the sockets from 0, whatever gaps the kernel's numbers have. */
static void print_report(struct qp_pcie_run *run)
{
    const struct qp_value_row *const rows = run->measurement.rows.all.items;
    const size_t rows_a_socket = run->subjects.count * run->column_count;
    const size_t sockets = run->measurement.rows.all.count / rows_a_socket - 1;
    int width = print_headings(run);

    for (size_t socket = 0; socket < sockets; socket++)
        for (size_t outcome = 0; outcome < (run->with_outcomes ? run->column_count : 1); outcome++)
            print_line(run, rows + socket * rows_a_socket, outcome, qp_exact_count(socket).text,
                       outcomes[outcome % 3]);
    if (run->measurement.common.format == QP_FORMAT_CSV)
        return;
    while (width-- > 0)
        fputc('-', run->out);
    fputc('\n', run->out);
    print_line(run, rows + sockets * rows_a_socket, 0, "*", "(Aggregate)");
    fputc('\n', run->out);
}

/* The layouts have no place for quality flags, so the banner stands in for them. The legend goes
 * to standard output, as that tool's does, but never into CSV. */
static void introduce(const struct qp_pcie_run *run)
{
    fprintf(stderr, "pcm-pcie of quipu %s: counts are scaled from turns, and bytes are estimates\n",
            quipu_version());
    if (run->measurement.common.format == QP_FORMAT_CSV && !run->file)
        return;
    puts(" The columns, for each interval:");
    for (const struct qp_pcie_subject *subject = run->subjects.items;
         subject <= &QP_LAST(run->subjects); subject++)
        if (heading_of(run, subject))
            printf("   %-13s - %s\n", heading_of(run, subject), subject->summary);
    putchar('\n');
    fflush(stdout);
}

__attribute__((noreturn)) static void refuse(const char *argument)
{
    qp_say("pcm-pcie does not take '%s'; see 'pcm-pcie --help'", argument);
    exit(QP_EXIT_USAGE);
}

/* Options start with - or /. Returns what follows the name: "", or a value after "=". */
static const char *match(const char *argument, const char *name)
{
    const char *rest = *argument == '-' || *argument == '/' ? argument + 1 : NULL;

    rest = rest ? quipu_text_after(rest + (*rest == '-'), name) : NULL;
    return !rest || !*rest ? rest : *rest == '=' && rest[1] ? rest + 1 : NULL;
}

static bool is_flag(const char *argument, const char *name)
{
    const char *value = match(argument, name);

    return value && !*value;
}

static void take_option(struct qp_pcie_run *run, const char *argument)
{
    const char *value;

    if (is_flag(argument, "h") || is_flag(argument, "help")) {
        fputs(usage, stdout);
        exit(QP_EXIT_FAILED); /* as that tool does */
    }
    if (is_flag(argument, "version")) {
        printf("pcm-pcie of quipu %s\n", quipu_version());
        exit(QP_EXIT_OK);
    }
    if (is_flag(argument, "B")) {
        run->with_bytes = true;
    } else if (is_flag(argument, "e")) {
        run->with_outcomes = true;
    } else if ((value = match(argument, "csv"))) {
        run->measurement.common.format = QP_FORMAT_CSV;
        run->file = *value ? value : NULL;
    } else if ((value = match(argument, "i"))) {
        value = *value ? quipu_text_number(value, 10, &run->measurement.limit) : value;
        if (!value || *value)
            refuse(argument);
    } else if (is_flag(argument, "silent")) {
        run->introduce = NULL;
    } else {
        refuse(argument);
    }
}

static double parse_delay(const char *argument)
{
    char *rest;
    const double delay = strtod(argument, &rest);

    if (rest == argument || *rest || !(delay >= 0 && delay <= DELAY_MAX))
        refuse(argument);
    return delay > 0 && delay < DELAY_MIN ? DELAY_MIN : delay;
}

int qp_pcie_run_as_pcm(int argc, char **argv)
{
    struct qp_pcie_run run = {
        .view = QP_PCIE_DETAIL, .print = print_report, .introduce = introduce};
    double delay = 0;

    for (int i = 1; i < argc && !run.measurement.command; i++)
        if (strcmp(argv[i], "--") == 0 && i + 1 < argc)
            run.measurement.command = argv + i + 1;
        else if (argv[i][0] == '-' || argv[i][0] == '/')
            take_option(&run, argv[i]);
        else
            delay = parse_delay(argv[i]);
    if (delay == 0 ? !run.measurement.command
                   : delay < 1 && run.measurement.common.format != QP_FORMAT_CSV)
        delay = 1;
    run.measurement.ticker.interval_ns = (uint64_t)(delay * (double)QP_NS_PER_SECOND);
    return qp_pcie_measure(&run);
}
