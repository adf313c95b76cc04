/* Writes arbitrary bytes so that they stay text in each format. Bad UTF-8 and control characters
 * that the format cannot hold are spelled \xNN. */
#ifndef QP_ESCAPE_H
#define QP_ESCAPE_H

#include <stddef.h>
#include <stdio.h>

/* Quoted if need be. A cell that a spreadsheet would run as a formula gets a leading apostrophe. */
void qp_write_csv_cell(FILE *out, const char *text);

/* On one line, and unable to steer a terminal. Returns its width; `out` may be NULL. */
size_t qp_write_plain_text(FILE *out, const char *text);

/* The length of the well-formed UTF-8 character that `text` starts with, or 0. */
size_t qp_utf8_length(const char *text);

#endif
