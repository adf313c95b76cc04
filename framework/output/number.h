/* Numbers as people read them, and as scripts do. A word is returned by value, so its text lasts
 * to the end of the statement. */
#ifndef QP_NUMBER_H
#define QP_NUMBER_H

#include <quipu/set.h>

#include <stdbool.h>

#define QP_WORD_MAX 160

struct qp_word {
    char text[QP_WORD_MAX];
};

__attribute__((format(printf, 1, 2))) struct qp_word qp_word(const char *format, ...);

/* For scripts: nothing is rounded away that was counted. */
struct qp_word qp_exact_count(uint64_t count);
struct qp_word qp_exact_index(int64_t index); /* "" for none, or all: below 0 */
struct qp_word qp_exact_seconds(uint64_t ns);
struct qp_word qp_exact_value(struct quipu_value value, double scale); /* "" when unavailable */
struct qp_word qp_exact_metric(double value);
struct qp_word qp_exact_quality(uint32_t quality);
struct qp_word qp_exact_coverage(uint32_t coverage);

/* For people: 1,234,567 and 1.23 ms and 4.19 MB. */
struct qp_word qp_human_count(uint64_t count);
struct qp_word qp_human_number(double number);
struct qp_word qp_human_time(double ns);
struct qp_word qp_human_milliseconds(double ns); /* 1,234.567, without the unit */
struct qp_word qp_human_age(uint64_t ns);
struct qp_word qp_human_bytes(double bytes);
struct qp_word qp_human_capacity(uint64_t bytes); /* of memory: 32 KiB */
struct qp_word qp_human_share(double share);
struct qp_word qp_human_amount(double amount, const char *unit);
struct qp_word qp_human_quality(uint32_t quality); /* "" when exact */
struct qp_word qp_human_date(uint64_t ns);

/* These mark a value that is not a plain count with ~, and give n/a for none. */
struct qp_word qp_human_value(struct quipu_value value, double scale, const char *unit);
struct qp_word qp_human_derived(double amount, const char *unit, uint32_t quality);

/* Why a metric is unavailable, in short: the event's own reason is given elsewhere. */
struct qp_word qp_metric_lack(const char *reason);

#define QP_ROUGH_FLAGS (QUIPU_SCALED | QUIPU_ESTIMATE | QUIPU_UNCERTAIN)
#define QP_SCOPE_FLAGS (QUIPU_USER_ONLY | QUIPU_SHARED | QUIPU_PARTIAL)

#endif
