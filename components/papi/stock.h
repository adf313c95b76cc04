/* The site's own libpapi, opened when it is first needed. */
#ifndef PAPI_STOCK_H
#define PAPI_STOCK_H

#include <quipu/component.h>

#include <papi.h>
#include <stdbool.h>

#define QP_PAPI_CALLS(X)                                                                           \
    X(add_event)                                                                                   \
    X(assign_eventset_component)                                                                   \
    X(cleanup_eventset)                                                                            \
    X(create_eventset)                                                                             \
    X(destroy_eventset)                                                                            \
    X(enum_cmp_event)                                                                              \
    X(event_name_to_code)                                                                          \
    X(get_component_info)                                                                          \
    X(get_event_component)                                                                         \
    X(get_event_info)                                                                              \
    X(is_initialized)                                                                              \
    X(library_init)                                                                                \
    X(num_components)                                                                              \
    X(read)                                                                                        \
    X(set_opt)                                                                                     \
    X(start)                                                                                       \
    X(stop)                                                                                        \
    X(strerror)                                                                                    \
    X(thread_init)

struct qp_papi {
    const struct quipu_host *host;
    const char *path;
    bool tried;
    struct quipu_error problem; /* why it is not loaded, once tried */
    struct qp_papi_event *events;
#define QP_PAPI_MEMBER(name) __typeof__ (&PAPI_##name)(name);
    QP_PAPI_CALLS(QP_PAPI_MEMBER)
#undef QP_PAPI_MEMBER
};

/* What config[1] says of a counter; config[0] is PAPI's code, and `pmu` PAPI's component. */
enum qp_papi_traits {
    QP_PAPI_GAUGE = 1 << 0,
    QP_PAPI_REAL = 1 << 1, /* a double, which is passed on in millionths */
    QP_PAPI_HAS_DOMAIN = 1 << 2
};

/* stock.c. The first finds what stands in the way without loading anything. */
int qp_papi_check(const struct qp_papi *papi, struct quipu_error *err);
int qp_papi_load(struct qp_papi *papi, struct quipu_error *err);
int qp_papi_fail(const struct qp_papi *papi, int papi_error, struct quipu_error *err);

/* bank.c */
int qp_papi_open(void *state, struct quipu_request *request, struct quipu_bank *opened,
                 struct quipu_error *err);
int qp_papi_enable(void *self, int on, struct quipu_error *err);
void qp_papi_close(void *self);
void qp_papi_abandon(void *self);

#endif
