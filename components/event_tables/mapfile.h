/* Finds a CPU's folder of tables, through the mapfile.csv of each folder on a search path. */
#ifndef QP_TABLES_MAPFILE_H
#define QP_TABLES_MAPFILE_H

#include "components/event_tables/files.h"

#include <limits.h>

struct qp_tables_place {
    enum quipu_architecture arch;
    char arch_folder[PATH_MAX]; /* with mapfile.csv and the architecture's standard events */
    char folder[PATH_MAX];
};

/* A core of no known architecture is taken for the name of a folder. When it finds none, it says
 * why in `why`. */
bool qp_tables_locate(struct qp_tables_reader *reader, const char *search_path,
                      const struct quipu_processor *core, struct qp_tables_place *place,
                      struct quipu_error *why);

#endif
