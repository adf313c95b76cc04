/* The shortest way to one counter, where every instruction of a read shows in the counts. */
#include "framework/core/set.h"

/* In memory, the arguments take fewer instructions than saved registers would. */
struct frame {
    struct quipu_set *volatile set;
    struct quipu_value *volatile values;
    uint64_t now[QP_FLAT_COUNTS + 1];
};

/* Standing in for a reader spares the usual read a test for NULL. */
uint32_t qp_read_not_lone(void *self, uint64_t *reading, uint64_t now)
{
    (void)self, (void)reading, (void)now;
    return QUIPU_UNAVAILABLE;
}

__attribute__((noinline)) static int give_flagged(struct frame *frame, uint32_t quality)
{
    if (frame->set->lone_read == qp_read_not_lone)
        return qp_set_read(frame->set, frame->values);
    frame->now[QP_FIRST_BANK_WORD] = quality;
    return qp_set_give_values(frame->set, frame->now, frame->values);
}

/* Optimising for size would put the rare cases in the way. */
#if __has_attribute(optimize)
__attribute__((optimize("O2")))
#endif
int quipu_set_read(struct quipu_set *set, struct quipu_value *values)
{
    struct frame frame;
    uint32_t quality;

    frame.set = set;
    frame.values = values;
    if (__builtin_expect(!set || !values, 0))
        return QUIPU_EINVAL;
    quality = set->lone_read(set->flat_self, frame.now + QP_FIRST_BANK_WORD + 1, 0);
    if (__builtin_expect(quality != 0, 0))
        return give_flagged(&frame, quality);
    /* The compiler must forget that this is 0, or it loads another 0 to return. */
    __asm__("" : "+r"(quality));
    qp_flat_value(&frame.set->lone_base, frame.now[QP_FLAT_COUNTS], frame.values);
    return (int)quality;
}
