/* Event names from libpfm4, which a call with the host loads, and which then stays.
 * `pmus` is a table's name, "a/b" for table a or else b, or "" for the one that it detects. */
#ifndef QP_X86_LIBPFM_H
#define QP_X86_LIBPFM_H

#include <quipu/component.h>

#include <stdbool.h>

struct qp_libpfm_event {
    uint64_t select; /* with neither domain's bit, unless the name asks for one */
    uint64_t extra;
    const char *summary;
};

/* The name of the table that it has for `pmus`, or NULL. */
const char *qp_libpfm_table(const struct quipu_host *host, const char *pmus);
bool qp_libpfm_has_core(const struct quipu_host *host, const char *name);
bool qp_libpfm_loads(const struct quipu_host *host);

/* QUIPU_ENOEVENT, with `err` left alone, when the table has no such event or unit mask. */
int qp_libpfm_encode(const char *table, const char *name, struct qp_libpfm_event *event,
                     struct quipu_error *err);

int qp_libpfm_list(const char *table, quipu_name_visitor *visit, void *arg);

#endif
