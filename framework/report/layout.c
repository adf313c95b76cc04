#include "framework/report/layout.h"

#include "framework/cli/cli.h"
#include "framework/util/escape.h"

#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <unistd.h>

#define COLUMN_GAP 2
#define GRID_WIDTH 120

void qp_need_memory(bool enough)
{
    if (!enough) {
        qp_say("out of memory");
        exit(QP_EXIT_FAILED);
    }
}

/* The terminal's width, or `otherwise`. */
static size_t width_of(FILE *out, size_t otherwise)
{
    struct winsize size;

    return isatty(fileno(out)) && ioctl(fileno(out), TIOCGWINSZ, &size) == 0 && size.ws_col >= 40
               ? size.ws_col
               : otherwise;
}

void qp_print_title(FILE *out, const char *title, const char *remark)
{
    const char *terminal = getenv("TERM");
    const bool bold =
        isatty(fileno(out)) && !getenv("NO_COLOR") && terminal && strcmp(terminal, "dumb") != 0;

    fputs(bold ? "\n\033[1m" : "\n", out);
    qp_write_plain_text(out, title);
    fputs(bold ? "\033[0m" : "", out);
    if (remark && *remark)
        fprintf(out, " (%s)", remark);
    fputc('\n', out);
}

void qp_print_paragraph(FILE *out, const char *lead, const char *text)
{
    const size_t terminal = width_of(out, 0), indent = strlen(lead);
    char *copy = qp_copy_text(text), *rest = copy;
    size_t column = indent;

    fputs(lead, out);
    /* In a file or a pipe each paragraph stays on one line, for grep. */
    for (const char *word; (word = strsep(&rest, " "));) {
        if (word != copy && terminal && column + 1 + qp_write_plain_text(NULL, word) > terminal) {
            fprintf(out, "\n%*s", (int)indent, "");
            column = indent;
        } else if (word != copy) {
            fputc(' ', out);
            column++;
        }
        column += qp_write_plain_text(out, word);
    }
    fputc('\n', out);
    free(copy);
}

void qp_sheet_begin(struct qp_sheet *sheet, FILE *out, enum qp_format format,
                    const struct qp_sheet_column *columns)
{
    *sheet = (struct qp_sheet){.source = columns, .human = format == QP_FORMAT_TEXT};
    for (size_t i = 0; columns[i].name; i++)
        sheet->columns[i] = (struct qp_column){
            sheet->human && columns[i].heading ? columns[i].heading : columns[i].name,
            columns[i].type};
    qp_table_begin(&sheet->table, out, format, sheet->columns);
}

void qp_sheet_row(struct qp_sheet *sheet, const char *const *cells)
{
    const char *shown[QP_SHEET_COLUMNS_MAX];

    for (size_t i = 0; i < sheet->table.column_count; i++)
        shown[i] = sheet->human && !sheet->source[i].heading ? "" : cells[i];
    qp_table_row(&sheet->table, shown);
}

void qp_sheet_end(struct qp_sheet *sheet)
{
    qp_need_memory(qp_table_end(&sheet->table) == 0);
}

struct qp_word qp_sheet_count(const struct qp_sheet *sheet, uint64_t count)
{
    return sheet->human ? qp_human_count(count) : qp_exact_count(count);
}

struct qp_word qp_sheet_time(const struct qp_sheet *sheet, uint64_t ns)
{
    return sheet->human ? qp_human_time((double)ns) : qp_exact_seconds(ns);
}

struct qp_word qp_sheet_bytes(const struct qp_sheet *sheet, uint64_t bytes)
{
    if (!sheet->human)
        return qp_exact_count(bytes);
    return bytes ? qp_human_bytes((double)bytes) : (struct qp_word){""};
}

struct qp_word qp_sheet_share(const struct qp_sheet *sheet, double share)
{
    return sheet->human ? qp_human_share(share) : qp_word("%.6g", share);
}

void qp_grid_column(struct qp_grid *grid, const char *heading, enum qp_cell type)
{
    const struct qp_column column = {qp_pool_text(&grid->pool, heading), type};

    qp_need_memory(QP_APPEND(grid->columns, column) && QP_EXTEND(grid->attached, 1));
}

void qp_grid_attach(struct qp_grid *grid, const char *heading)
{
    qp_grid_column(grid, heading, QP_CELL_NUMBER);
    QP_LAST(grid->attached) = true;
}

void qp_grid_cell(struct qp_grid *grid, const char *text)
{
    qp_need_memory(QP_APPEND(grid->cells, qp_pool_text(&grid->pool, text)));
}

/* With its gap; 0 when it is empty, since the table then leaves it out. */
static size_t column_width(const struct qp_grid *grid, size_t column)
{
    const size_t heading = qp_write_plain_text(NULL, grid->columns.items[column].name);
    size_t widest = 0;

    for (size_t i = column; i < grid->cells.count; i += grid->columns.count) {
        const size_t width = qp_write_plain_text(NULL, grid->cells.items[i]);

        widest = width > widest ? width : widest;
    }
    return widest ? COLUMN_GAP + (heading > widest ? heading : widest) : 0;
}

/* The column after the last that fits on a page with `first`. */
static size_t page_end(const struct qp_grid *grid, size_t first, size_t page_width)
{
    size_t width = column_width(grid, 0), end = first;

    for (size_t next = first; next < grid->columns.count; end = next) {
        const size_t before = width;

        do
            width += column_width(grid, next++);
        while (next < grid->columns.count && grid->attached.items[next]);
        if (width > page_width + COLUMN_GAP && width > before && end > first)
            break;
    }
    return end;
}

static void print_page(const struct qp_grid *grid, FILE *out, size_t first, size_t end)
{
    struct qp_column *columns = qp_allocate_or_exit(end - first + 2, sizeof *columns);
    const char **cells = qp_allocate_or_exit(end - first + 1, sizeof *cells);
    struct qp_table table;

    columns[0] = grid->columns.items[0];
    memcpy(columns + 1, grid->columns.items + first, (end - first) * sizeof *columns);
    qp_table_begin(&table, out, QP_FORMAT_TEXT, columns);
    for (size_t row = 0; row < grid->cells.count; row += grid->columns.count) {
        cells[0] = grid->cells.items[row];
        memcpy(cells + 1, grid->cells.items + row + first, (end - first) * sizeof *cells);
        qp_table_row(&table, cells);
    }
    qp_need_memory(qp_table_end(&table) == 0);
    free(cells);
    free(columns);
}

void qp_grid_print(struct qp_grid *grid, FILE *out)
{
    qp_need_memory(!grid->pool.failed);
    for (size_t first = 1, end; first < grid->columns.count; first = end) {
        end = page_end(grid, first, width_of(out, GRID_WIDTH));
        fputs(first > 1 ? "\n" : "", out);
        print_page(grid, out, first, end);
    }
    free(grid->columns.items);
    free(grid->attached.items);
    free(grid->cells.items);
    qp_pool_free(&grid->pool);
    *grid = (struct qp_grid){0};
}
