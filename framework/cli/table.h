/* Rows of cells, printed as aligned text, CSV or JSON. Only text is held in memory. */
#ifndef QP_TABLE_H
#define QP_TABLE_H

#include <stdbool.h>
#include <stddef.h>
#include <stdio.h>

enum qp_format {
    QP_FORMAT_TEXT,
    QP_FORMAT_CSV,
    QP_FORMAT_JSON,      /* an array of objects */
    QP_FORMAT_JSON_LINES /* an object a line, for streams */
};

enum qp_cell {
    QP_CELL_TEXT,
    QP_CELL_NUMBER, /* right-aligned, and written as it is; null in JSON when empty */
    QP_CELL_YES_NO  /* "yes" or "no"; true or false in JSON */
};

struct qp_column {
    const char *name;
    enum qp_cell type;
};

struct qp_table {
    FILE *out;
    enum qp_format format;
    const struct qp_column *columns;
    size_t column_count;
    size_t row_count;
    char **held; /* text cells, row by row, until their widths are known */
    size_t held_capacity;
    bool out_of_memory;
};

/* `columns` ends at a NULL name, and outlives the table. */
void qp_table_begin(struct qp_table *table, FILE *out, enum qp_format format,
                    const struct qp_column *columns);

/* One cell for each column; NULL is empty. Text leaves out a column that is empty throughout. */
void qp_table_row(struct qp_table *table, const char *const *cells);

/* Returns 0, or QUIPU_ENOMEM when rows are missing. */
int qp_table_end(struct qp_table *table);

#endif
