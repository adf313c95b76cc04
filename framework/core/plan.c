/* Plans a set again and again, until whatever is left of it opens. */
#include "framework/core/set.h"

/* Each attempt but a lost race removes one obstacle, and names have few of those. */
#define ATTEMPTS_FOR_EACH_NAME 16
#define ATTEMPTS_FOR_RACES 128

void qp_plan_clear(struct quipu_set *set)
{
    qp_sites_clear(set);
    for (struct qp_name *name = set->names; name < set->names_end; name++) {
        while (name->terms) {
            struct qp_term *term = name->terms;

            name->terms = term->next;
            qp_release(set->context, term);
        }
        if (!name->crowded_out) {
            qp_release(set->context, name->problem);
            name->problem = NULL;
        }
    }
}

static int attempt(struct quipu_set *set, struct quipu_error *err)
{
    int rc = 0;

    qp_plan_clear(set);
    for (struct qp_name *name = set->names; name < set->names_end && rc == 0; name++)
        if (!name->problem)
            rc = qp_resolve(set, name, err);
    for (struct qp_site *site = set->sites; site && rc == 0; site = site->next)
        rc = qp_banks_pack(set, site, err);
    for (struct qp_site *site = set->sites; site && rc == 0; site = site->next)
        rc = qp_banks_open(set, site, err);
    return rc;
}

int qp_plan_build(struct quipu_set *set, struct quipu_error *err)
{
    size_t attempts = ATTEMPTS_FOR_RACES + ATTEMPTS_FOR_EACH_NAME * set->name_count;
    int rc = QUIPU_EAGAIN;

    while (rc == QUIPU_EAGAIN && attempts-- > 0)
        rc = attempt(set, err);
    while (set->refusals) {
        struct qp_refusal *refusal = set->refusals;

        set->refusals = refusal->next;
        qp_release(set->context, refusal);
    }
    if (rc == QUIPU_EAGAIN)
        return qp_fail(err, QUIPU_EBUSY, NULL, "others keep taking the counters", "try again");
    for (const struct qp_name *name = set->names; name < set->names_end && rc == 0; name++)
        if (name->problem && (set->options.flags & QUIPU_SET_STRICT)) {
            *err = *name->problem;
            rc = err->code;
        }
    return rc ? rc : qp_values_freeze(set, err);
}
