/* From a verb's -e and -g to a set. */
#ifndef QP_SELECTION_H
#define QP_SELECTION_H

#include "framework/cli/cli.h"
#include "framework/results/groups.h"

/* Either list may be NULL. Returns 0, or an exit status after a message. The caller frees
 * `selection` in both cases. */
int qp_create_set(struct quipu *context, const char *events, const char *groups,
                  const struct quipu_set_options *options, struct qp_selection *selection,
                  struct quipu_set **set);

#endif
