#include "framework/recorder/family.h"

#include "framework/recorder/life.h"
#include "framework/results/escape.h"

#include <quipu/text.h>

#include <stdlib.h>
#include <string.h>

void qp_complain(const struct quipu_error *err, const char *consequence)
{
    char text[QUIPU_MESSAGE_MAX];

    flockfile(stderr);
    fputs("quipu: ", stderr);
    qp_write_plain_text(stderr, quipu_error_text(err, text, sizeof text));
    fprintf(stderr, "%s\n", consequence);
    funlockfile(stderr);
}

static const char *setting(const char *variable)
{
    const char *const value = secure_getenv(variable);

    return value && *value ? value : NULL;
}

bool qp_is_under_stat(void)
{
    return setting("QUIPU_RUN") != NULL;
}

static bool replace_text(char **copy, const char *text)
{
    free(*copy);
    *copy = text ? strdup(text) : NULL;
    return *copy || !text;
}

int qp_family_configure(struct qp_family *family, const struct quipu_regions_config *config,
                        struct quipu_error *err)
{
    if (!replace_text(&family->events, config->events) ||
        !replace_text(&family->output, config->output))
        return quipu_fail(err, QUIPU_ENOMEM, NULL, "out of memory", NULL);
    family->domain = config->domain;
    return 0;
}

static struct quipu_set_options set_options(const struct qp_family *family, uint32_t flags)
{
    return (struct quipu_set_options){
        .size = sizeof(struct quipu_set_options), .flags = flags, .domain = family->domain};
}

/* A mistyped name must not cost a long run all its results. */
static int choose_events(struct qp_family *family, struct quipu_error *err)
{
    const struct quipu_set_options options = set_options(family, 0);
    const char *const events = family->events ? family->events : setting("QUIPU_EVENTS");
    const char *const groups = family->events ? NULL : setting("QUIPU_GROUPS");
    const char *const consequence = " (the default events are counted instead)";
    const int rc =
        qp_choose_events(family->context, events, groups, &options, &family->selection, err);

    if (rc == 0 || rc == QUIPU_ENOMEM)
        return rc;
    qp_complain(err, consequence);
    quipu_error_text(err, family->note, sizeof family->note);
    quipu_text_append(family->note, sizeof family->note, consequence);
    return qp_choose_events(family->context, NULL, NULL, &options, &family->selection, err);
}

int qp_family_open(struct qp_family *family, struct quipu_error *err)
{
    int rc = quipu_open(NULL, &family->context, err);

    if (rc == 0)
        rc = choose_events(family, err);
    if (rc < 0) {
        quipu_close(family->context);
        family->context = NULL;
    }
    return rc;
}

void qp_family_name_run(struct qp_family *family)
{
    if (!family->named)
        qp_new_run_id(family->run_id);
    family->named = true;
}

int qp_family_enter_run(struct qp_family *family, struct quipu_error *err)
{
    const char *const given_id = setting("QUIPU_RUN");
    const char *folder = family->output && !given_id ? family->output : setting("QUIPU_OUTPUT");
    uint32_t sequence = 1;

    if (family->placed)
        return qp_run_enter(&family->run, err);
    family->placed = true;
    family->launch = qp_launch_find();
    folder = folder ? folder : QP_DEFAULT_OUTPUT;
    if (given_id) {
        qp_run_set_folder_lazily(&family->run, folder);
        qp_run_set_id(&family->run, given_id);
        return qp_run_enter(&family->run, err);
    }
    qp_run_set_folder(&family->run, folder);
    qp_family_name_run(family);
    if (!qp_launch_is_parallel(&family->launch))
        qp_run_set_id(&family->run, family->run_id);
    else if (family->forked)
        qp_run_set_launch(&family->run, qp_launch_key(&family->launch), sequence);
    else
        return qp_run_claim(&family->run, &family->launch, &sequence, err);
    return qp_run_enter(&family->run, err);
}

int qp_family_start_set(const struct qp_family *family, uint32_t flags, struct quipu_set **set,
                        struct quipu_error *err)
{
    const struct quipu_set_options options = set_options(family, flags | qp_life_set_flags());
    int rc = quipu_set_create(family->context, family->selection.events, &options, set, err);

    if (rc == 0 && (rc = quipu_set_start(*set, err)) == 0)
        qp_life_begin(*set);
    return rc;
}
