#include "framework/util/pool.h"

#include <quipu/text.h>

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define CHUNK_SIZE 8192
#define FIRST_SLOT_COUNT 16

struct qp_chunk {
    struct qp_chunk *next;
    size_t used;
    size_t size;
    char bytes[];
};

static char *take(struct qp_pool *pool, size_t size)
{
    struct qp_chunk *chunk = pool->chunks;

    if (!chunk || chunk->size - chunk->used < size) {
        const size_t room = size > CHUNK_SIZE ? size : CHUNK_SIZE;

        if (!(chunk = malloc(sizeof *chunk + room))) {
            pool->failed = true;
            return NULL;
        }
        *chunk = (struct qp_chunk){.next = pool->chunks, .size = room};
        pool->chunks = chunk;
    }
    chunk->used += size;
    return chunk->bytes + chunk->used - size;
}

const char *qp_pool_text(struct qp_pool *pool, const char *text)
{
    const size_t size = text ? strlen(text) + 1 : 1;
    char *copy = size > 1 ? take(pool, size) : NULL;

    return copy ? memcpy(copy, text, size) : "";
}

const char *qp_pool_format(struct qp_pool *pool, const char *format, ...)
{
    va_list args;
    int length;
    char *text;

    va_start(args, format);
    length = vsnprintf(NULL, 0, format, args);
    va_end(args);
    if (length <= 0 || !(text = take(pool, (size_t)length + 1)))
        return "";
    va_start(args, format);
    vsnprintf(text, (size_t)length + 1, format, args);
    va_end(args);
    return text;
}

const char *qp_pool_lower_case(struct qp_pool *pool, const char *text)
{
    const size_t size = strlen(text) + 1;
    char *copy = take(pool, size);

    for (size_t i = 0; copy && i < size; i++)
        copy[i] = (char)quipu_text_lower(text[i]);
    return copy ? copy : "";
}

void qp_pool_free(struct qp_pool *pool)
{
    while (pool->chunks) {
        struct qp_chunk *next = pool->chunks->next;

        free(pool->chunks);
        pool->chunks = next;
    }
    pool->failed = false;
}

bool qp_extend(void *items_address, size_t *count, size_t *capacity, size_t more, size_t size)
{
    char *items;

    memcpy(&items, items_address, sizeof items);
    if (!items || more > *capacity - *count) {
        const size_t larger = *count + more + *count / 2 + 4;

        if (larger < more || !(items = reallocarray(items, larger, size)))
            return false;
        memcpy(items_address, &items, sizeof items);
        *capacity = larger;
    }
    memset(items + *count * size, 0, more * size);
    *count += more;
    return true;
}

/* FNV-1a, with the high bits folded into the low ones that pick a slot. */
static uint64_t hash_key(uint64_t number, const char *text)
{
    uint64_t hash = (number + 1) * UINT64_C(0x9e3779b97f4a7c15);

    for (; *text; text++)
        hash = (hash ^ (unsigned char)*text) * UINT64_C(0x100000001b3);
    hash = (hash ^ hash >> 32) * UINT64_C(0x9e3779b97f4a7c15);
    return hash ^ hash >> 32;
}

/* The slot that holds the key, or the empty one where it belongs. */
static uint32_t *slot_of(const struct qp_index *index, const struct qp_key *key)
{
    for (uint64_t at = key->hash;; at++) {
        uint32_t *slot = &index->slots[at & (index->slot_count - 1)];
        const struct qp_key *held = *slot ? &index->keys.items[*slot - 1] : NULL;

        if (!held || (held->hash == key->hash && held->number == key->number &&
                      strcmp(held->text, key->text) == 0))
            return slot;
    }
}

static bool make_room(struct qp_index *index)
{
    const size_t slot_count = index->slot_count ? 2 * index->slot_count : FIRST_SLOT_COUNT;
    uint32_t *slots;

    if (2 * index->keys.count < index->slot_count)
        return true;
    if (index->keys.count >= INT32_MAX || !(slots = calloc(slot_count, sizeof *slots)))
        return false;
    free(index->slots);
    index->slots = slots;
    index->slot_count = slot_count;
    for (uint32_t id = 0; id < index->keys.count; id++)
        *slot_of(index, &index->keys.items[id]) = id + 1;
    return true;
}

uint32_t qp_index_find(const struct qp_index *index, uint64_t number, const char *text)
{
    const struct qp_key key = {number, text, hash_key(number, text)};

    return index->slots ? *slot_of(index, &key) - 1 : QP_NO_ID;
}

uint32_t qp_index_add(struct qp_index *index, uint64_t number, const char *text)
{
    const uint32_t id = qp_index_find(index, number, text);
    struct qp_key key;

    if (id != QP_NO_ID)
        return id;
    key = (struct qp_key){number, qp_pool_text(&index->pool, text), hash_key(number, text)};
    if (index->pool.failed || !make_room(index) || !QP_APPEND(index->keys, key)) {
        index->pool.failed = true;
        return QP_NO_ID;
    }
    *slot_of(index, &key) = (uint32_t)index->keys.count;
    return (uint32_t)index->keys.count - 1;
}

const char *qp_index_intern(struct qp_index *index, const char *text)
{
    const uint32_t id = qp_index_add(index, 0, text ? text : "");

    return id == QP_NO_ID ? "" : index->keys.items[id].text;
}

void qp_index_free(struct qp_index *index)
{
    free(index->keys.items);
    free(index->slots);
    qp_pool_free(&index->pool);
    *index = (struct qp_index){0};
}
