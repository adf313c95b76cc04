/* The component's state: which Xeon this is, and the boxes that the kernel offers on it. */
#ifndef UNCORE_PCIE_UNCORE_H
#define UNCORE_PCIE_UNCORE_H

#include "components/uncore_pcie/platforms.h"

#include <quipu/component.h>

#define QP_PCIE_NAME "uncore_pcie"
#define QP_PCIE_CPUS_MAX 8192
#define QP_PCIE_DIES_MAX 256
#define QP_PCIE_LINE_MAX 2048
#define QP_PCIE_ANY (-1)

/* One PMU of the kernel's. It stands for the like-numbered box of each die. */
struct qp_pcie_box {
    char name[32];
    int32_t number;
    uint32_t type;
};

struct qp_pcie_boxes {
    struct qp_pcie_box *list; /* by number */
    size_t count;
};

/* A die, and the one CPU through which its boxes are counted. */
struct qp_pcie_die {
    int32_t cpu;
    int32_t socket;
    int32_t number; /* the kernel's die_id */
};

struct qp_pcie_dies {
    size_t count;
    struct qp_pcie_die list[QP_PCIE_DIES_MAX]; /* by socket */
};

/* Some parts of one stack: a root port, or what is left of the stack without its root ports. */
struct qp_pcie_port {
    struct qp_pcie_port *next;
    const struct qp_pcie_box *box;
    struct qp_pcie_die die;
    uint32_t parts;
    const struct quipu_device *bridge; /* the root port; NULL for the rest */
    int64_t bus;                       /* domain << 8 | root bus, or QP_PCIE_ANY when unknown */
};

struct qp_pcie {
    const struct quipu_host *host;
    const struct qp_pcie_platform *platform; /* NULL: see `problem` */
    struct quipu_error problem;
    struct qp_pcie_boxes slices;
    struct qp_pcie_boxes stacks;
    struct qp_pcie_dies known_dies; /* sysfs is asked about each CPU once */
    struct qp_pcie_port *ports;     /* found when first needed */
};

/* The first line of a file in sysfs, into an array: 0, or a negated errno. */
#define qp_pcie_read_line(pcie, line, ...)                                                         \
    (pcie)->host->read_sysfs((pcie)->host, line, sizeof(line), __VA_ARGS__)

/* sysfs.c */
int qp_pcie_find_boxes(struct qp_pcie *pcie, const char *family, struct qp_pcie_boxes *boxes,
                       struct quipu_error *err);

/* Read anew each time, because the kernel picks another CPU when one goes offline. */
int qp_pcie_find_dies(struct qp_pcie *pcie, const struct qp_pcie_box *box,
                      struct qp_pcie_dies *dies, struct quipu_error *err);

/* Visits each box of each die, socket by socket: the core then finds a socket's terms together. A
 * non-zero result ends the walk, and is passed on. */
typedef int qp_pcie_box_visitor(const struct qp_pcie_box *box, const struct qp_pcie_die *die,
                                void *arg);
int qp_pcie_visit_boxes(struct qp_pcie *pcie, struct qp_pcie_boxes boxes,
                        qp_pcie_box_visitor *visit, void *arg, struct quipu_error *err);

/* identify.c: finds the platform and its boxes, or says why there are none. */
int qp_pcie_identify(struct qp_pcie *pcie, struct quipu_error *err);

/* ports.c */
int qp_pcie_find_ports(struct qp_pcie *pcie, struct quipu_error *err);
void qp_pcie_free_ports(struct qp_pcie *pcie);
bool qp_pcie_port_leads_to(const struct qp_pcie *pcie, const struct qp_pcie_port *port,
                           const struct quipu_device *device);
const struct quipu_topology *qp_pcie_topology(const struct qp_pcie *pcie);

/* socket_events.c and port_events.c. Names come without their "pcie-". */
int qp_pcie_list_socket_events(struct qp_pcie *pcie, quipu_name_visitor *visit, void *arg);
int qp_pcie_resolve_socket_event(struct qp_pcie *pcie, const char *name, struct quipu_query *query,
                                 struct quipu_event *event, struct quipu_error *err);
int qp_pcie_list_port_events(struct qp_pcie *pcie, quipu_name_visitor *visit, void *arg);
int qp_pcie_resolve_port_event(struct qp_pcie *pcie, const char *name, struct quipu_query *query,
                               struct quipu_event *event, struct quipu_error *err);

/* The kernel refuses an uncore counter that leaves out user or kernel mode. */
static inline struct quipu_counter qp_pcie_counter(const struct qp_pcie_box *box,
                                                   const struct qp_pcie_die *die)
{
    return (struct quipu_counter){.size = sizeof(struct quipu_counter),
                                  .flags = QUIPU_COUNTER_SHARED,
                                  .counted_by = "perf_event",
                                  .pmu_name = box->name,
                                  .pmu = box->type,
                                  .domain = QUIPU_DOMAIN_BOTH,
                                  .cpu = die->cpu,
                                  .instance = die->socket};
}

#endif
