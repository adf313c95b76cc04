#include "framework/bare/arena.h"

#include <stdint.h>

/* A header, and the unit of length. Blocks follow each other without a gap. */
struct qp_block {
    _Alignas(uint64_t) uint32_t length; /* with the header */
    uint32_t used;
};

void qp_arena_init(struct qp_arena *arena, void *memory, size_t size)
{
    const size_t skipped = -(uintptr_t)memory % sizeof(struct qp_block);
    size_t length = size > skipped ? (size - skipped) / sizeof(struct qp_block) : 0;

    arena->first = arena->end = NULL;
    if (!memory || length == 0)
        return;
    length = length < INT32_MAX ? length : INT32_MAX;
    arena->first = (struct qp_block *)((char *)memory + skipped);
    arena->end = arena->first + length;
    *arena->first = (struct qp_block){.length = (uint32_t)length};
}

void *qp_arena_allocate(const struct qp_arena *arena, size_t size)
{
    const size_t length = size ? (size - 1) / sizeof(struct qp_block) + 2 : 1;

    for (struct qp_block *block = arena->first; block != arena->end; block += block->length) {
        if (block->used)
            continue;
        while (block + block->length != arena->end && !block[block->length].used)
            block->length += block[block->length].length;
        if (block->length < length)
            continue;
        if (block->length > length)
            block[length] = (struct qp_block){.length = block->length - (uint32_t)length};
        *block = (struct qp_block){.length = (uint32_t)length, .used = 1};
        return __builtin_memset(block + 1, 0, size);
    }
    return NULL;
}

void qp_arena_release(void *memory)
{
    if (memory)
        ((struct qp_block *)memory)[-1].used = 0;
}
