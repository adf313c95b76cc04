#ifndef QP_PAPI_COMPONENT_INFO_H
#define QP_PAPI_COMPONENT_INFO_H

/* The first of the component's native events that count; 0 when there is none. Needs the lock. */
int qp_papi_first_native(int index);

#endif
