/* Titles, paragraphs and phrases for people. */
#ifndef QP_OUTPUT_TEXT_H
#define QP_OUTPUT_TEXT_H

#include "framework/output/number.h"

#include <stdio.h>

size_t qp_terminal_width(FILE *out, size_t otherwise);

/* After a blank line; bold on a terminal. `remark` may be NULL. */
void qp_print_title(FILE *out, const char *title, const char *remark);

/* Wrapped on a terminal, with later lines indented as far as `lead` is wide. */
void qp_print_paragraph(FILE *out, const char *lead, const char *text);

/* "1 rank", "2 ranks" */
struct qp_word qp_counted(uint64_t count, const char *one, const char *several);

/* Cut to fit a column, with "..." for what is missing. */
struct qp_word qp_short_name(const char *name, size_t most);

/* Gathers rising numbers into "0-3, 8". Starts as zeros. */
struct qp_number_list {
    struct qp_word word;
    int32_t first;
    int32_t last;
    size_t count;
    size_t unlisted;
};

void qp_list_numbers(struct qp_number_list *list, int32_t first, int32_t last);

/* "rank 3", "ranks 0-3, 8" or "ranks 0, 2, 4 and 17 more" */
struct qp_word qp_listed_ranks(struct qp_number_list list);

#endif
