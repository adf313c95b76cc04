/* Writes JSON as it goes. It takes no memory and ignores the locale, so a library may use it. */
#ifndef QP_JSON_H
#define QP_JSON_H

#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>

#define QP_JSON_DEPTH_MAX 64

/* Set the first members, and leave the rest as zeros. */
struct qp_json {
    FILE *out;
    int line_depth; /* a value this deep, or less, starts an indented line */
    bool spaced;    /* a space follows each colon, and each comma within a line */
    bool in_page;   /* no text can end the script element of a web page */

    int depth;
    uint64_t arrays; /* a bit for each open level */
    bool has_members;
};

/* `key` is NULL in an array, and for the outermost value. */
void qp_json_object(struct qp_json *json, const char *key);
void qp_json_array(struct qp_json *json, const char *key);
void qp_json_close(struct qp_json *json);

/* Takes any bytes, and spells bad UTF-8 as \xNN. */
void qp_json_text(struct qp_json *json, const char *key, const char *text);
void qp_json_count(struct qp_json *json, const char *key, uint64_t count);

/* A number that is already spelled, "true" or "false". "" is null. */
void qp_json_literal(struct qp_json *json, const char *key, const char *literal);

#endif
