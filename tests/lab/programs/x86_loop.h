/* Work of a known length for the x86 guests, and what a call costs there. */
#ifndef LAB_X86_LOOP_H
#define LAB_X86_LOOP_H

#include <stdio.h>
#include <sys/syscall.h>
#include <unistd.h>
#include <x86intrin.h>

#define COST_CALLS 200

/* The time-stamp counter counts instructions, the kernel's too. The least of some rounds has no
 * timer tick in it. */
#define PRINT_COST(name, call)                                                                     \
    do {                                                                                           \
        unsigned long long least = ~0ULL;                                                          \
        for (int round = 0; round < 5; round++) {                                                  \
            const unsigned long long began = __rdtsc();                                            \
            for (int i = 0; i < COST_CALLS; i++)                                                   \
                (call);                                                                            \
            const unsigned long long taken = __rdtsc() - began;                                    \
            least = taken < least ? taken : least;                                                 \
        }                                                                                          \
        printf("%s %llu\n", name, least / COST_CALLS);                                             \
    } while (0)

static inline void run_instructions(unsigned long count)
{
    count /= 2;
    __asm__ volatile("1: dec %0\n jnz 1b" : "+r"(count) : : "cc", "memory");
}

/* The model interrupts only at a change of privilege, so this makes one after each `step`. */
static inline void run_in_steps(unsigned long count, unsigned long step)
{
    for (; count >= step; count -= step) {
        long call = SYS_getppid;

        run_instructions(step);
        __asm__ volatile("syscall" : "+a"(call) : : "rcx", "r11", "memory");
    }
}

#endif
