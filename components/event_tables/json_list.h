/* Walks the JSON lists in a folder one entry at a time, so that a fault loses only its entry. */
#ifndef QP_TABLES_JSON_LIST_H
#define QP_TABLES_JSON_LIST_H

#include "components/event_tables/files.h"

#include <jansson.h>

struct qp_tables_walk {
    struct qp_tables_reader *reader;
    bool (*wants)(const char *file_name, size_t size); /* NULL: every *.json */

    /* The next place whose entry is worth parsing, or NULL. Without it, all are. */
    const char *(*find)(const struct qp_tables_walk *walk, const char *text);

    void (*visit)(struct qp_tables_walk *walk, json_t *object);
    void *arg;

    /* Where the walk is. */
    const char *path;
    size_t line, entry; /* a search counts no entries, */
    bool needs_numbers; /* and so must leave a fault to a walk from the start */
};

/* Takes the files in the order of their names. */
void qp_tables_walk_folder(struct qp_tables_walk *walk, const char *folder);

/* Warns that the present entry is skipped. `name` may be NULL. */
void qp_tables_skip(struct qp_tables_walk *walk, const char *name, const char *why);

#endif
