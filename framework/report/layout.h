/* Tables and paragraphs for reports, on top of table.h. */
#ifndef QP_LAYOUT_H
#define QP_LAYOUT_H

#include "framework/cli/table.h"
#include "framework/report/words.h"
#include "framework/util/pool.h"

#define QP_SHEET_COLUMNS_MAX 24

/* Exits with a message unless `enough`. */
void qp_need_memory(bool enough);

/* After a blank line; bold on a terminal. `remark` may be NULL. */
void qp_print_title(FILE *out, const char *title, const char *remark);

/* Wrapped on a terminal, with later lines indented as far as `lead` is wide. */
void qp_print_paragraph(FILE *out, const char *lead, const char *text);

struct qp_sheet_column {
    const char *name;    /* in CSV and JSON */
    const char *heading; /* in text; NULL leaves the column out */
    enum qp_cell type;
};

/* A table whose text is for people, and whose CSV and JSON are for scripts. */
struct qp_sheet {
    struct qp_table table;
    const struct qp_sheet_column *source;
    struct qp_column columns[QP_SHEET_COLUMNS_MAX + 1];
    bool human;
};

void qp_sheet_begin(struct qp_sheet *sheet, FILE *out, enum qp_format format,
                    const struct qp_sheet_column *columns);
void qp_sheet_row(struct qp_sheet *sheet, const char *const *cells);
void qp_sheet_end(struct qp_sheet *sheet);

struct qp_word qp_sheet_count(const struct qp_sheet *sheet, uint64_t count);
struct qp_word qp_sheet_time(const struct qp_sheet *sheet, uint64_t ns);
struct qp_word qp_sheet_bytes(const struct qp_sheet *sheet, uint64_t bytes);
struct qp_word qp_sheet_share(const struct qp_sheet *sheet, double share);

/* A text table whose columns are not known in advance. Starts as zeros. */
struct qp_grid {
    QP_ARRAY(struct qp_column) columns;
    QP_ARRAY(bool) attached;
    QP_ARRAY(const char *) cells;
    struct qp_pool pool;
};

void qp_grid_column(struct qp_grid *grid, const char *heading, enum qp_cell type);

/* A column of numbers that stays beside the one before it. */
void qp_grid_attach(struct qp_grid *grid, const char *heading);

/* Cells fill the rows in turn. */
void qp_grid_cell(struct qp_grid *grid, const char *text);

/* Prints and frees it. What is too wide for the page goes on below, with the first column again. */
void qp_grid_print(struct qp_grid *grid, FILE *out);

#endif
