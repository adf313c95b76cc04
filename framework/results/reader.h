/* Reads a result file line by line, and each line field by field. */
#ifndef QP_READER_H
#define QP_READER_H

#include "framework/results/records.h"

#include <stdio.h>
#include <sys/types.h>

/* Starts as zeros, with `in` set. */
struct qp_reader {
    FILE *in;
    char *line;
    size_t capacity;
    uint64_t line_number;
    off_t offset; /* of this line */
    off_t next_offset;
    const char *record;  /* this line's name; "" when the line is damaged */
    char *fields;        /* those not yet taken; NULL past the last */
    const char *problem; /* what is wrong with this line, or NULL */
    bool out_of_memory;
    char nothing; /* the text of a missing field */
};

/* False at the end of the file. A last line without its newline was cut short, and is left out. */
bool qp_reader_next(struct qp_reader *reader);
bool qp_reader_seek(struct qp_reader *reader, FILE *in, off_t offset, uint64_t line_number);
bool qp_reader_is_at(const struct qp_reader *reader, const char *record);
void qp_reader_free(struct qp_reader *reader);

/* Says what is wrong with this line. The first problem stands, and NULL is none. */
void qp_reader_refuse(struct qp_reader *reader, const char *problem);

/* Each takes one field. A missing or malformed one sets `problem`. Text lasts as long as the
 * line. A word that is not in `words` gives `count`. */
const char *qp_field_text(struct qp_reader *reader);
uint64_t qp_field_number(struct qp_reader *reader, uint64_t most);
int32_t qp_field_signed(struct qp_reader *reader, int32_t least, int32_t most);
void qp_field_tallies(struct qp_reader *reader, struct quipu_tally *tallies, size_t count);

/* Takes a field that earlier versions did not write: 0 unless it is a number. */
uint64_t qp_field_if_there(struct qp_reader *reader);

/* Reads the first two lines. Returns what is wrong, or NULL. */
const char *qp_read_heading(struct qp_reader *reader, struct qp_run_record *run);

/* Takes the fields of a process record. A role from a later version gives QP_ROLE_COUNT. */
void qp_read_process(struct qp_reader *reader, struct qp_process_record *process);

#endif
