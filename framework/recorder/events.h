/* What `stat`, `watch`, `plan` and regions count. */
#ifndef QP_EVENTS_H
#define QP_EVENTS_H

#include "framework/metrics/groups.h"

/* `events` and `groups` may be NULL or blank, and both so means the default events. An unknown
 * name fails the call. Free the result with qp_selection_free. */
int qp_choose_events(struct quipu *context, const char *events, const char *groups,
                     const struct quipu_set_options *options, struct qp_selection *selection,
                     struct quipu_error *err);

#endif
