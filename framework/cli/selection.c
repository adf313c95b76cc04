#include "framework/cli/selection.h"

int qp_create_set(struct quipu *context, const char *events, const char *groups,
                  const struct quipu_set_options *options, struct qp_selection *selection,
                  struct quipu_set **set)
{
    struct quipu_error err;

    if (groups && qp_select_groups(context, groups, events, options, selection, &err))
        return qp_say_error(&err);

    if (quipu_set_create(context, groups ? selection->events : events, options, set, &err))
        return qp_say_error(&err);
    return QP_EXIT_OK;
}
