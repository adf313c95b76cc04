/* The rules of the component ABI that can be checked from outside. */
#ifndef QP_RULES_H
#define QP_RULES_H

#include <quipu.h>

enum qp_verdict { QP_PASS, QP_FAIL, QP_UNAVAILABLE };

struct qp_check {
    const char *subject; /* an event, or a rule */
    const char *expected, *measured;
    enum qp_verdict verdict;
    const char *detail;
};

typedef void qp_check_printer(const struct qp_check *check, void *arg);

/* For each rule, `measured` is the number of events that break it. */
void qp_check_rules(struct quipu *context, const struct quipu_component_info *component,
                    qp_check_printer *print, void *arg);

#endif
