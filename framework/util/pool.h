/* Memory for parsers and merges: a pool that is freed at once, arrays that grow, and an index. */
#ifndef QP_POOL_H
#define QP_POOL_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* Starts as zeros. */
struct qp_pool {
    struct qp_chunk *chunks;
    bool failed; /* some request found no memory */
};

/* These give "" and set `failed` when there is no memory, so one check at the end will do. */
const char *qp_pool_text(struct qp_pool *pool, const char *text);
__attribute__((format(printf, 2, 3))) const char *qp_pool_format(struct qp_pool *pool,
                                                                 const char *format, ...);
const char *qp_pool_lower_case(struct qp_pool *pool, const char *text);
void qp_pool_free(struct qp_pool *pool);

/* Starts as zeros; free `items`. */
#define QP_ARRAY(type)                                                                             \
    struct {                                                                                       \
        type *items;                                                                               \
        size_t count;                                                                              \
        size_t capacity;                                                                           \
    }

/* Adds `more` zeroed items. False when there is no memory. */
#define QP_EXTEND(array, more)                                                                     \
    qp_extend(&(array).items, &(array).count, &(array).capacity, more, sizeof *(array).items)

/* Adds a copy of `item`. False when there is no memory. */
#define QP_APPEND(array, item) (QP_EXTEND(array, 1) && (QP_LAST(array) = (item), true))
#define QP_LAST(array) ((array).items[(array).count - 1])
#define QP_SORT(array, compare)                                                                    \
    ((array).count > 1 ? qsort((array).items, (array).count, sizeof *(array).items, compare)       \
                       : (void)0)
#define QP_LENGTH(array) (sizeof(array) / sizeof *(array))
#define QP_COMPARE(a, b) (((a) > (b)) - ((a) < (b)))

bool qp_extend(void *items_address, size_t *count, size_t *capacity, size_t more, size_t size);

#define QP_NO_ID UINT32_MAX

struct qp_key {
    uint64_t number;
    const char *text;
    uint64_t hash;
};

/* Numbers its keys from 0, in the order that they come. Starts as zeros. */
struct qp_index {
    QP_ARRAY(struct qp_key) keys;
    uint32_t *slots; /* an id plus 1, or 0 */
    size_t slot_count;
    struct qp_pool pool;
};

/* The id of the key, which is copied if it is new; QP_NO_ID when there is no memory. */
uint32_t qp_index_add(struct qp_index *index, uint64_t number, const char *text);
uint32_t qp_index_find(const struct qp_index *index, uint64_t number, const char *text);

/* The index's own copy of `text`; "" with index->pool.failed when there is no memory. */
const char *qp_index_intern(struct qp_index *index, const char *text);
void qp_index_free(struct qp_index *index);

#endif
