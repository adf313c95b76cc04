/* The lab's measurements, as RISC-V firmware for QEMU's virt board. */
/* lint-flags: --target=riscv64 -isystem /usr/lib/picolibc/riscv64-unknown-elf/include */
#include "measure.h"

#include <semihost.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define READ(csr)                                                                                  \
    ({                                                                                             \
        unsigned long value;                                                                       \
        __asm__ volatile("csrr %0, " #csr : "=r"(value));                                          \
        value;                                                                                     \
    })
#define WRITE(csr, value) __asm__ volatile("csrw " #csr ", %0" : : "r"((unsigned long)(value)))

enum { ILLEGAL_INSTRUCTION = 2, OVERFLOW_INTERRUPT = 13, MSTATUS_MIE = 8, MSTATUS_MPP_SHIFT = 11 };

/* The board's timer, at 10 MHz. Its low half lasts for seven minutes. */
static uint64_t board_clock(void)
{
    return *(const volatile uint32_t *)0x200bff8 * UINT64_C(100);
}

__attribute__((interrupt("machine"), aligned(4))) static void on_trap(void)
{
    if (READ(mcause) != (1UL << (__riscv_xlen - 1) | OVERFLOW_INTERRUPT)) {
        WRITE(mstatus, 0);
        printf("error trap %lu at %#lx\n", READ(mcause), READ(mepc));
        exit(3);
    }
    quipu_set_interrupt(lab_interrupting, (void *)READ(mepc), NULL);
}

static void pages(struct quipu_set *set, unsigned long count)
{
    lab_touch_pages(set, (const char *)0x81080000, count);
}

static unsigned long trap_state(void)
{
    return READ(mtvec) + 3 * READ(mstatus) + 5 * READ(mepc) + 7 * READ(mcause) + 11 * READ(mtval) +
           13 * READ(mscratch) + 17 * READ(mie) + 19 * READ(mcountinhibit) + 23 * READ(mhpmevent3);
}

static unsigned long state_at_boot;

/* Probing has trapped by now, on each absent counter. */
static void restored(struct quipu_set *set, unsigned long trips)
{
    lab_difference(set, trips);
    quipu_set_stop(set, NULL, NULL);
    lab_print_number("restored", trap_state() == state_at_boot);
}

static void two_sets(struct quipu_set *set, unsigned long trips)
{
    struct quipu_set *other = lab_set("r1,r2");

    lab_start(other);
    lab_difference(set, trips);
    quipu_set_destroy(set);
    quipu_set_stop(other, NULL, NULL);
    lab_difference(other, trips);
}

/* At 1,024 counts an instruction, the low half carries every four million. Each round meets the
 * carry one instruction later, so some rounds have it between the reads of the two halves. */
static void carries(struct quipu_set *set, unsigned long rounds)
{
    struct quipu_value last, value = {0};
    uint64_t longest_step = 0;

    lab_start(set);
    for (unsigned long round = 0; round < rounds; round++) {
        uint32_t distance = -(uint32_t)READ(mcycle) / 1024 - 400 - round;

        __asm__ volatile("beqz %0, 1f\n nop\n 1:" : : "r"(distance % 2));
        lab_loop(distance / 2);
        quipu_set_read(set, &last);
        for (int i = 0; i < 16; i++, last = value) {
            quipu_set_read(set, &value);
            if (value.count - last.count > longest_step)
                longest_step = value.count - last.count;
        }
    }
    lab_print_number("carries", value.count >> 32);
    lab_print_number("longest-step", longest_step / 1024);
}

/* As boot firmware might: instructions on counter 4, and counters 0 to 5 open but for cycle. */
static void program_counters(void)
{
    WRITE(mhpmevent4, 2);
    WRITE(mcounteren, 0x3e);
    WRITE(scounteren, 0x3e);
}

static void drop_to(unsigned long mode)
{
    WRITE(pmpaddr0, -1);
    WRITE(pmpcfg0, 0x1f);
    WRITE(medeleg, 1 << ILLEGAL_INSTRUCTION);
    WRITE(mstatus, mode << MSTATUS_MPP_SHIFT);
    __asm__ volatile("lla t0, 1f\n csrw mepc, t0\n mret\n 1:" : : : "t0", "memory");
}

/* Words before the usual ones prepare the hart. */
static char **prepare(char **words)
{
    WRITE(mtvec, on_trap);
    WRITE(mepc, 0x1234);
    WRITE(mscratch, 0x5678);
    WRITE(mstatus, MSTATUS_MIE);
    for (; *words && **words == '+'; words++)
        if (strcmp(*words, "+programmed") == 0)
            program_counters();
        else if (strcmp(*words, "+inhibited") == 0)
            WRITE(mcountinhibit, -1);
        else if (strcmp(*words, "+noted") == 0)
            state_at_boot = trap_state();
        else
            drop_to(strcmp(*words, "+supervisor") == 0);
    return words;
}

int main(void)
{
    static const struct lab_scenario own[] = {{"pages", pages},
                                              {"restored", restored},
                                              {"two-sets", two_sets},
                                              {"carries", carries},
                                              {0}};
    static char line[512], *words[16], memory[32768];

    sys_semihost_get_cmdline(line, sizeof line);
    for (size_t i = 0; i < 15; i++)
        words[i] = strtok(i ? NULL : line, " ");
    return lab_main((struct quipu_config){.size = sizeof(struct quipu_config),
                                          .memory = memory,
                                          .memory_size = sizeof memory,
                                          .clock = board_clock},
                    own, prepare(words));
}
