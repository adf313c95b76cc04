/* Known-answer measurements, the same on Linux and on bare metal. Each prints lines of the form
 * "KEY NUMBER QUALITY", or "KEY unavailable REASON". */
#ifndef LAB_MEASURE_H
#define LAB_MEASURE_H

#include <quipu.h>

#define LAB_EVENTS_MAX 32

/* Exactly two instructions a trip. */
static inline void lab_loop(unsigned long trips)
{
#if defined(__aarch64__)
    __asm__ volatile("1: subs %0, %0, 1\n b.ne 1b" : "+r"(trips) : : "cc", "memory");
#elif defined(__riscv)
    __asm__ volatile("1: addi %0, %0, -1\n bnez %0, 1b" : "+r"(trips) : : "memory");
#elif defined(__x86_64__)
    __asm__ volatile("1: dec %0\n jnz 1b" : "+r"(trips) : : "cc", "memory");
#else
    (void)trips;
#endif
}

struct lab_scenario {
    const char *name;
    void (*run)(struct quipu_set *set, unsigned long number);
};

/* Words: [SETTING...] SCENARIO EVENTS [NUMBER]. `own` are the platform's scenarios. */
int lab_main(struct quipu_config config, const struct lab_scenario *own, char **words);

extern struct quipu *lab_context;

/* The set of the overflow scenario, for a trap handler. */
extern struct quipu_set *volatile lab_interrupting;

/* These end the program when they fail. */
struct quipu_set *lab_set(const char *events);
void lab_start(struct quipu_set *set);

void lab_print(const struct quipu_set *set, const struct quipu_value *values);
void lab_print_number(const char *key, uint64_t number);
void lab_difference(struct quipu_set *set, unsigned long trips);

/* One load from each of `count` pages, which the TLB should not know. */
void lab_touch_pages(struct quipu_set *set, const volatile char *first, unsigned long count);

#endif
