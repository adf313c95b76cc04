/* Sorts the values of a set into what is shown together: "all", "cpu3", "core1", "package0". */
#ifndef QP_INSTANCES_H
#define QP_INSTANCES_H

#include <quipu.h>

#include <stdbool.h>

#define QP_LABEL_MAX 32

struct qp_instances {
    const struct quipu_set *set;
    char (*labels)[QP_LABEL_MAX];
    size_t count;
    size_t *of_value;
};

/* CPUs are added up at scope `by`: CPU, CORE or PACKAGE. Returns 0, or an exit status after a
 * message. */
int qp_instances_find(struct qp_instances *instances, const struct quipu_set *set, uint32_t by);
void qp_instances_free(struct qp_instances *instances);

/* The values of one name are neighbours. This is the index after the last of them. */
size_t qp_end_of_name(const struct quipu_set *set, size_t first);

/* Adds up the values from `first` to `end` that belong to `instance`. False when none does. */
bool qp_instance_sum(const struct qp_instances *instances, size_t instance,
                     const struct quipu_value *values, size_t first, size_t end,
                     struct quipu_value *sum);

#endif
