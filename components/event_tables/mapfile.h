/* Finds a CPU's folder of tables, through the mapfile.csv of each folder on a search path. */
#ifndef QP_TABLES_MAPFILE_H
#define QP_TABLES_MAPFILE_H

#include "components/event_tables/cores.h"
#include "components/event_tables/files.h"

#include <limits.h>

struct qp_tables_place {
    enum qp_tables_arch arch;
    char arch_folder[PATH_MAX]; /* with mapfile.csv and the architecture's standard events */
    char folder[PATH_MAX];
};

/* When it finds none, it says why in `why`. */
bool qp_tables_locate(struct qp_tables_reader *reader, const char *search_path,
                      const struct qp_tables_core *core, struct qp_tables_place *place,
                      struct quipu_error *why);

#endif
