/* First-fit allocation inside the caller's memory. */
#ifndef QP_ARENA_H
#define QP_ARENA_H

#include <stddef.h>

struct qp_block;

struct qp_arena {
    struct qp_block *first, *end;
};

/* The memory needs no alignment. */
void qp_arena_init(struct qp_arena *arena, void *memory, size_t size);

/* Zeroed memory that suits a uint64_t or a pointer, or NULL. */
void *qp_arena_allocate(const struct qp_arena *arena, size_t size);
void qp_arena_release(void *memory);

#endif
