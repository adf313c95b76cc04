/* What the drop-in knows of the machine. Each answer is found once, and kept for good. */
#ifndef QP_PAPI_MACHINE_H
#define QP_PAPI_MACHINE_H

#include "framework/papi/library.h"
#include "framework/util/clock.h"

#include <quipu/topology.h>

const PAPI_hw_info_t *qp_papi_hardware(void);

/* The CPU's highest rate; 0 when it is not known. */
int qp_papi_cpu_mhz(void);

/* NULL when there is none. Devices take long to find. */
const struct quipu_topology *qp_papi_topology(bool with_devices);

#endif
