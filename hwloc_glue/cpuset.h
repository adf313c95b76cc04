/* Sets of CPUs, or of other small numbers, and the kernel's list form: "0-3,8". */
#ifndef QP_CPUSET_H
#define QP_CPUSET_H

#include <quipu/types.h>

#include <limits.h>
#include <stdbool.h>

#define QP_CPUS_MAX 8192 /* the most that Linux can be built for */
#define QP_CPUSET_WORD_BITS ((int32_t)(sizeof(unsigned long) * CHAR_BIT))
#define QP_CPUSET_WORDS (QP_CPUS_MAX / QP_CPUSET_WORD_BITS)

/* Laid out as the kernel's affinity mask. */
struct qp_cpuset {
    unsigned long words[QP_CPUSET_WORDS];
};

/* A number outside 0 to QP_CPUS_MAX - 1 is never a member. */
void qp_cpuset_add(struct qp_cpuset *set, int32_t cpu);
bool qp_cpuset_has(const struct qp_cpuset *set, int32_t cpu);
struct qp_cpuset qp_cpuset_of(const int32_t *cpus, size_t count);

/* The first member above `cpu`, or -1. Start with -1. */
int32_t qp_cpuset_next(const struct qp_cpuset *set, int32_t cpu);
size_t qp_cpuset_count(const struct qp_cpuset *set);
bool qp_cpuset_includes(const struct qp_cpuset *set, const struct qp_cpuset *subset);
void qp_cpuset_unite(struct qp_cpuset *set, const struct qp_cpuset *other);
void qp_cpuset_intersect(struct qp_cpuset *set, const struct qp_cpuset *other);

/* Replaces `set` with the list that starts `text`, and returns what follows; NULL if none does. */
const char *qp_cpuset_parse(struct qp_cpuset *set, const char *text);

/* The list, for the caller to free; NULL when memory is short. */
char *qp_cpuset_text(const struct qp_cpuset *set);

/* The affinity of a thread; 0 is the caller. These return 0 or an errno. */
int qp_cpuset_get_affinity(int32_t thread, struct qp_cpuset *set);
int qp_cpuset_bind(const struct qp_cpuset *set);

#endif
