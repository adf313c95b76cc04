/* The formats in which a table can be written. A new one is a row of qp_formats. */
#ifndef QP_FORMATS_H
#define QP_FORMATS_H

#include <stdbool.h>

/* The rows that other code has to name. */
enum qp_format { QP_FORMAT_TEXT, QP_FORMAT_CSV, QP_FORMAT_JSON };

/* A writer gets one heading, once the columns are known; then the cells, row by row, with any
 * number of flushes between the rows; and one end. */
enum qp_step { QP_STEP_HEADING, QP_STEP_CELL, QP_STEP_FLUSH, QP_STEP_END };

struct qp_table;

/* `cell` is that of table->column, for QP_STEP_CELL. */
typedef void qp_table_writer(struct qp_table *table, enum qp_step step, const char *cell);

struct qp_format_info {
    const char *name; /* after --format */
    bool human;       /* it gets headings and rounded numbers */
    qp_table_writer *write;
};

/* Ends at a NULL name. */
extern const struct qp_format_info qp_formats[];

qp_table_writer qp_write_text_table;

#endif
