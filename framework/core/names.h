/* The syntax of event lists, apart from what any name means. */
#ifndef QP_NAMES_H
#define QP_NAMES_H

#include <quipu/types.h>

#include <stdbool.h>

/* Walks "a, {b, c}:u, pmu/x=1,y=2/", where the end of a line is as good as a comma. Zero it, and
 * set `rest`. */
struct qp_name_reader {
    const char *rest;
    const char *name; /* the name just read, without the spaces around it; not terminated */
    size_t length;
    uint32_t group;        /* its braces, numbered from 1; 0 outside any */
    uint32_t group_domain; /* from the :u or :k after its braces */
    uint32_t groups_seen;
    bool pinned; /* its braces have :D */
};

/* 1 for a name, 0 at the end, or a negative code. */
int qp_name_next(struct qp_name_reader *reader, struct quipu_error *err);

/* Takes spaces, and any final :u and :k, out of `name`. Changes `*domain` if they name one, and
 * returns false if they leave none. */
bool qp_name_normalise(char *name, uint32_t *domain);

#endif
