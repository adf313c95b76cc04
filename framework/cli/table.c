#include "framework/cli/table.h"

#include "framework/util/escape.h"

#include <quipu/types.h>

#include <stdlib.h>
#include <string.h>

#define COLUMN_GAP 2

/* A longer cell pushes the rest of its own row aside, and leaves the other rows narrow. */
#define COLUMN_WIDTH_MAX 64

static const char *or_empty(const char *cell)
{
    return cell ? cell : "";
}

void qp_table_begin(struct qp_table *table, FILE *out, enum qp_format format,
                    const struct qp_column *columns)
{
    *table = (struct qp_table){.out = out, .format = format, .columns = columns};
    while (columns[table->column_count].name)
        table->column_count++;
    if (format == QP_FORMAT_JSON)
        fputc('[', out);
    if (format == QP_FORMAT_CSV)
        for (size_t c = 0; c < table->column_count; c++) {
            qp_write_csv_cell(out, columns[c].name);
            fputc(c + 1 < table->column_count ? ',' : '\n', out);
        }
}

static void write_csv_row(const struct qp_table *table, const char *const *cells)
{
    for (size_t c = 0; c < table->column_count; c++) {
        if (table->columns[c].type == QP_CELL_TEXT)
            qp_write_csv_cell(table->out, or_empty(cells[c]));
        else
            fputs(or_empty(cells[c]), table->out);
        fputc(c + 1 < table->column_count ? ',' : '\n', table->out);
    }
}

static void write_json_object(const struct qp_table *table, const char *const *cells)
{
    for (size_t c = 0; c < table->column_count; c++) {
        const char *cell = or_empty(cells[c]);

        fputs(c ? ", " : "{", table->out);
        qp_write_json_string(table->out, table->columns[c].name);
        fputs(": ", table->out);
        if (table->columns[c].type == QP_CELL_TEXT)
            qp_write_json_string(table->out, cell);
        else if (!*cell)
            fputs("null", table->out);
        else if (table->columns[c].type == QP_CELL_YES_NO)
            fputs(strcmp(cell, "yes") == 0 ? "true" : "false", table->out);
        else
            fputs(cell, table->out);
    }
    fputc('}', table->out);
}

static bool hold_row(struct qp_table *table, const char *const *cells)
{
    const size_t first = table->row_count * table->column_count;

    if (first + table->column_count > table->held_capacity) {
        const size_t capacity = 2 * (first + table->column_count);
        char **held = realloc(table->held, capacity * sizeof *held);

        if (!held)
            return false;
        table->held = held;
        table->held_capacity = capacity;
    }
    for (size_t c = 0; c < table->column_count; c++)
        if (!(table->held[first + c] = strdup(or_empty(cells[c])))) {
            while (c > 0)
                free(table->held[first + --c]);
            return false;
        }
    return true;
}

void qp_table_row(struct qp_table *table, const char *const *cells)
{
    switch (table->format) {
    case QP_FORMAT_TEXT:
        if (!hold_row(table, cells)) {
            table->out_of_memory = true;
            return;
        }
        break;
    case QP_FORMAT_CSV:
        write_csv_row(table, cells);
        break;
    case QP_FORMAT_JSON:
        fputs(table->row_count ? ",\n  " : "\n  ", table->out);
        write_json_object(table, cells);
        break;
    case QP_FORMAT_JSON_LINES:
        write_json_object(table, cells);
        fputc('\n', table->out);
        break;
    }
    table->row_count++;
}

/* The heading when `cells` is NULL. Padding waits for the next cell, so no line ends in spaces. */
static void write_text_row(const struct qp_table *table, const size_t *widths, char *const *cells)
{
    size_t padding = 0;

    for (size_t c = 0; c < table->column_count; c++) {
        const char *cell = cells ? cells[c] : table->columns[c].name;
        const bool right_aligned = table->columns[c].type == QP_CELL_NUMBER;
        size_t width, spare;

        if (widths[c] == 0)
            continue;
        width = qp_write_plain_text(NULL, cell);
        spare = width < widths[c] ? widths[c] - width : 0;
        padding += right_aligned ? spare : 0;
        if (*cell) {
            fprintf(table->out, "%*s", (int)padding, "");
            qp_write_plain_text(table->out, cell);
            padding = 0;
        }
        padding += COLUMN_GAP + (right_aligned ? 0 : spare);
    }
    fputc('\n', table->out);
}

static size_t column_width(const struct qp_table *table, size_t column)
{
    const size_t heading = qp_write_plain_text(NULL, table->columns[column].name);
    size_t widest = 0;

    for (size_t r = 0; r < table->row_count; r++) {
        size_t width = qp_write_plain_text(NULL, table->held[r * table->column_count + column]);

        if (width > COLUMN_WIDTH_MAX)
            width = heading;
        widest = width > widest ? width : widest;
    }
    return widest > 0 && heading > widest ? heading : widest;
}

static bool write_text(const struct qp_table *table)
{
    size_t *widths = calloc(table->column_count, sizeof *widths);

    if (!widths)
        return false;
    for (size_t c = 0; c < table->column_count; c++)
        widths[c] = column_width(table, c);
    write_text_row(table, widths, NULL);
    for (size_t r = 0; r < table->row_count; r++)
        write_text_row(table, widths, table->held + r * table->column_count);
    free(widths);
    return true;
}

int qp_table_end(struct qp_table *table)
{
    if (table->format == QP_FORMAT_JSON)
        fputs(table->row_count ? "\n]\n" : "]\n", table->out);
    if (table->format == QP_FORMAT_TEXT && table->row_count > 0) {
        if (!write_text(table))
            table->out_of_memory = true;
        for (size_t i = 0; i < table->row_count * table->column_count; i++)
            free(table->held[i]);
    }
    free(table->held);
    table->held = NULL;
    return table->out_of_memory ? QUIPU_ENOMEM : 0;
}
