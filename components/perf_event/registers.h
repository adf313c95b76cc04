/* How each architecture reads the counter that a perf page's `index` names. */
#ifndef PERF_EVENT_REGISTERS_H
#define PERF_EVENT_REGISTERS_H

#include "components/perf_event/port.h"

#include <stdbool.h>

/* qp_perf_is_register is false for an `index` less 1 that is no plain counter, as when the event is
 * off the PMU. qp_perf_fence keeps the measured code on its own side of the reads.
 *
 * The caller has seen the permission. It is fixed while the event is open, except that the kernel
 * may withdraw it by making the index 0. */

/* On RISC-V the permission is for one register, and only while the event is on it. */
#ifdef __riscv
#define QP_PERF_GRANT_IS_FOR_A_TURN true
#else
#define QP_PERF_GRANT_IS_FOR_A_TURN false
#endif

#if defined(__x86_64__) || defined(__i386__)
#include <cpuid.h>

#define QP_PERF_HAS_REGISTERS 1
#define QP_PERF_HAS_CYCLES 1
#define QP_PERF_STALE_READ_IS_SAFE 1 /* the permission is for all registers, all the time */
#define INTEL_TOP_DOWN_METRICS (UINT32_C(1) << 29)
#define INTEL_FIXED (UINT32_C(1) << 30)

static inline void qp_perf_fence(void)
{
    __asm__ volatile("lfence" ::: "memory");
}

/* An index of 0 has that bit too, once 1 is taken from it. */
static inline bool qp_perf_is_register(uint32_t counter)
{
    return !(counter & INTEL_TOP_DOWN_METRICS);
}

/* It has no bits above the counter's width. */
static inline uint64_t qp_perf_read_register(uint32_t counter, uint64_t mask)
{
    unsigned long low, high;

    (void)mask;
    __asm__ volatile("rdpmc" : "=a"(low), "=d"(high) : "c"(counter));
    return (uint64_t)high << 32 | low;
}

static inline uint64_t qp_perf_cycles(void)
{
    return __builtin_ia32_rdtsc();
}

/* The registers that every kind of core has, as bits, with the fixed ones from 32. On a hybrid CPU
 * leaf 10 gives just those. */
static inline uint64_t qp_perf_common_registers(void)
{
    unsigned eax = 0, ebx, ecx, edx = 0;

    __get_cpuid(10, &eax, &ebx, &ecx, &edx);
    return ((UINT64_C(1) << (edx & 31)) - 1) << 32 | ((UINT64_C(1) << (eax >> 8 & 31)) - 1);
}

static inline bool qp_perf_is_among(uint32_t counter, uint64_t registers)
{
    return registers >> ((counter & 31) + (counter & INTEL_FIXED ? 32 : 0)) & 1;
}

#if defined(__x86_64__) && !defined(__ILP32__) && __has_include(<sys/rseq.h>)
#include <sys/rseq.h>

#define QP_PERF_HAS_GUARD 1

static inline bool qp_perf_can_guard(void)
{
    return __rseq_size > 0 &&
           (int32_t)((const struct rseq *)(const void *)((char *)__builtin_thread_pointer() +
                                                         __rseq_offset))
                   ->cpu_id >= 0;
}

/* Reads the register only if the page still has `lock`. It is a restartable sequence, so the kernel
 * abandons it when it moves the thread between the two. */
static inline bool qp_perf_read_guarded(qp_perf_page *page, uint32_t lock, uint32_t counter,
                                        uint64_t *value)
{
    uint64_t low, high, done = 0;

    __asm__ volatile(
        ".pushsection __rseq_cs, \"aw\"\n .balign 32\n"
        "3: .long 0, 0\n .quad 1f, 2f - 1f, 4f\n .popsection\n"
        "lea 3b(%%rip), %%rax\n mov %%rax, %%fs:%c[field](%[area])\n"
        "1: cmp %[lock], %[now]\n jne 4f\n rdpmc\n"
        "2: inc %[done]\n jmp 4f\n .long %c[signature]\n4:"
        : "=&a"(low), "=&d"(high), [done] "+&r"(done)
        : "c"(counter), [lock] "r"(lock), [now] "m"(page->lock), [area] "r"(__rseq_offset),
          [field] "i"(offsetof(struct rseq, rseq_cs)), [signature] "i"(RSEQ_SIG)
        : "cc", "memory");
    *value = high << 32 | low;
    return done;
}
#endif

#elif defined(__aarch64__) || (defined(__riscv) && __riscv_xlen == 64)
#define QP_PERF_HAS_REGISTERS 1
#define EACH_OF_31                                                                                 \
    ".irp n,0,1,2,3,4,5,6,7,8,9,10,11,12,13,14,15,16,17,18,19,20,21,22,23,24,25,26,27,28,29,30\n"

#ifdef __ARM_FEATURE_BTI_DEFAULT
#define LANDING "hint 36\n"
#else
#define LANDING ""
#endif

static inline void qp_perf_fence(void)
{
}

static inline bool qp_perf_is_register(uint32_t counter)
{
    return counter < 32;
}

/* The register's number is part of the instruction, so this jumps into a table of reads. */
static inline uint64_t qp_perf_read_register(uint64_t counter, uint64_t mask)
{
    uint64_t value;

#ifdef __aarch64__
    __asm__ volatile("adr %0, 1f\n add %0, %0, %1, lsl 4\n br %0\n"
                     ".balign 16\n1:\n" EACH_OF_31 LANDING
                     "mrs %0, pmevcntr\\n\\()_el0\n b 2f\n .balign 16\n .endr\n" LANDING
                     "mrs %0, pmccntr_el0\n2:"
                     : "=&r"(value)
                     : "r"(counter));
#else
    /* A jump through t2 needs no landing pad. */
    __asm__ volatile(".option push\n .option norvc\n .option norelax\n"
                     "3: auipc t2, %%pcrel_hi(1f)\n add t2, t2, %1\n jalr x0, %%pcrel_lo(3b)(t2)\n"
                     "1:\n" EACH_OF_31 "csrr %0, 0xc00 + \\n\n j 2f\n .endr\n"
                     "csrr %0, 0xc1f\n2:\n .option pop"
                     : "=r"(value)
                     : "r"(counter * 8)
                     : "t2");
#endif
    return value & mask;
}

#else
#define QP_PERF_HAS_REGISTERS 0

static inline void qp_perf_fence(void)
{
}

static inline bool qp_perf_is_register(uint32_t counter)
{
    (void)counter;
    return false;
}

static inline uint64_t qp_perf_read_register(uint32_t counter, uint64_t mask)
{
    return counter & mask;
}
#endif

#ifndef QP_PERF_HAS_GUARD
static inline bool qp_perf_can_guard(void)
{
    return false;
}

static inline bool qp_perf_read_guarded(qp_perf_page *page, uint32_t lock, uint32_t counter,
                                        uint64_t *value)
{
    (void)page, (void)lock;
    *value = counter;
    return false;
}
#endif

#ifndef QP_PERF_HAS_CYCLES
#define QP_PERF_HAS_CYCLES 0
#define QP_PERF_STALE_READ_IS_SAFE 0

static inline uint64_t qp_perf_cycles(void)
{
    return 0;
}

static inline uint64_t qp_perf_common_registers(void)
{
    return 0;
}

static inline bool qp_perf_is_among(uint32_t counter, uint64_t registers)
{
    return registers >> counter & 1;
}
#endif

#endif
