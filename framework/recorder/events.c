#include "framework/recorder/events.h"

#include <quipu/text.h>

#include <stdlib.h>
#include <string.h>

#define SOFTWARE_EVENTS "task-clock,page-faults,context-switches"
#define HARDWARE_EVENTS "cycles,instructions"

static const char *unless_blank(const char *list)
{
    return list && list[strspn(list, " \t\r\n,")] ? list : NULL;
}

static char *default_events(struct quipu *context, const struct quipu_set_options *options)
{
    char names[sizeof SOFTWARE_EVENTS + sizeof HARDWARE_EVENTS] = SOFTWARE_EVENTS;
    const struct quipu_event_info *event;
    struct quipu_set *trial;

    if (quipu_set_create(context, HARDWARE_EVENTS, options, &trial, NULL) == 0) {
        for (size_t i = 0; (event = quipu_set_describe(trial, i)); i++)
            if (!event->problem) {
                quipu_text_append(names, sizeof names, ",");
                quipu_text_append(names, sizeof names, event->name);
            }
        quipu_set_destroy(trial);
    }
    return strdup(names);
}

static int check_names(struct quipu *context, const char *events, struct quipu_set_options options,
                       struct quipu_error *err)
{
    struct quipu_set *plan;
    int rc;

    options.flags |= QUIPU_SET_PLAN_ONLY;
    rc = quipu_set_create(context, events, &options, &plan, err);
    if (rc == 0)
        quipu_set_destroy(plan);
    return rc;
}

int qp_choose_events(struct quipu *context, const char *events, const char *groups,
                     const struct quipu_set_options *options, struct qp_selection *selection,
                     struct quipu_error *err)
{
    int rc = 0;

    *selection = (struct qp_selection){0};
    events = unless_blank(events);
    groups = unless_blank(groups);
    if (events)
        rc = check_names(context, events, *options, err);
    if (rc == 0 && groups)
        rc = qp_select_groups(context, groups, events, options, selection, err);
    if (rc < 0 || unless_blank(selection->events))
        return rc;
    free(selection->events);
    selection->events = events ? strdup(events) : default_events(context, options);
    if (selection->events)
        return 0;
    qp_selection_free(selection);
    return quipu_fail(err, QUIPU_ENOMEM, NULL, "out of memory", NULL);
}
