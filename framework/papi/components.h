/* quipu's components, as PAPI numbers them. Everything here needs the lock. */
#ifndef QP_PAPI_COMPONENTS_H
#define QP_PAPI_COMPONENTS_H

#include "framework/papi/library.h"

#define QP_PAPI_COMPONENTS_MAX 64

/* Component 0, where programs expect all of the CPU's events. */
#define QP_PAPI_CPU_COMPONENT "perf_event"

/* What a set takes when it is bound to the component. */
struct qp_papi_defaults {
    int domain;
    int granularity;
};

#define QP_PAPI_GRANULARITIES (PAPI_GRN_THR | PAPI_GRN_PROC | PAPI_GRN_SYS | PAPI_GRN_SYS_CPU)

bool qp_papi_is_component(int index);

/* By PAPI_disable_component or PAPI_DISABLE_COMPONENTS. */
bool qp_papi_is_disabled(int index);

/* The index for the component that quipu calls `name`. */
int qp_papi_component_of(const char *name);
const char *qp_papi_component_name(int index);

const struct qp_papi_defaults *qp_papi_defaults(int index);
void qp_papi_set_defaults(int index, struct qp_papi_defaults defaults);

/* The PAPI_DOM_* bits that this user may count in. */
int qp_papi_permitted_domains(void);
uint32_t qp_papi_quipu_domain(int domain);

/* The first of the component's native events that count; 0 when there is none. */
int qp_papi_first_native(int index);

void qp_papi_forget_components(void);

#endif
