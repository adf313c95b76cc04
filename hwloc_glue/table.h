/* What stands behind a struct quipu_topology: its memory, and the filling of it. */
#ifndef QP_TOPOLOGY_TABLE_H
#define QP_TOPOLOGY_TABLE_H

#include "hwloc_glue/topology.h"

#include <stdbool.h>

struct qp_topology_block;

struct qp_topology_table {
    struct quipu_topology topology;
    struct qp_topology_block *blocks;
    bool out_of_memory;
};

/* Zeroed memory that lasts as long as the table. NULL sets `out_of_memory`. */
void *qp_topology_allocate(struct qp_topology_table *table, size_t count, size_t size);

/* From hwloc.c, or from no_hwloc.c. */
int qp_topology_discover(struct qp_topology_table *table, bool with_devices,
                         struct quipu_error *err);

#endif
