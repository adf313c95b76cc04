#include "tests/lab/snitch_board.h"

#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define STACK_BYTES 16384
#define TEXT(number) #number
#define NUMBER(macro) TEXT(macro)

#define LOAD_FAULT 5
#define STORE_FAULT 7
#define TIMER_INTERRUPT 0x80000007U
#define TIME ((volatile uint32_t *)0x200bff8)
#define ALARMS ((volatile uint64_t *)0x2004000)

#define READ_CSR(name, value) __asm__ volatile("csrr %0, " #name : "=r"(value))

void board_start(uint32_t hart);
void board_trap(uint32_t registers[32]);

extern char __data_start[], __data_source[], __data_end[];

_Alignas(16) char board_stacks[SNITCH_MODEL_HARTS][STACK_BYTES];

static struct snitch_model model;
static uint32_t model_address;
static atomic_uint model_locked, data_ready;

/* clang-format off */
__asm__(".section .text.init.enter, \"ax\"\n"
        ".global _start\n"
        "_start:\n"
        ".option push\n"
        ".option norelax\n"
        "    la gp, __global_pointer$\n"
        ".option pop\n"
        "    csrr a0, mhartid\n"
        "    li t0, " NUMBER(STACK_BYTES) "\n"
        "    mul t1, a0, t0\n"
        "    la sp, board_stacks\n"
        "    add sp, sp, t0\n"
        "    add sp, sp, t1\n"
        "    la t0, trap_entry\n"
        "    csrw mtvec, t0\n"
        "    tail board_start\n"
        ".macro each_register op\n"
        ".irp n, 1,3,4,5,6,7,8,9,10,11,12,13,14,15,16,17,18,19,20,21,22,23,24,25,26,27,28,29,30,31\n"
        "    \\op x\\n, 4*\\n(sp)\n"
        ".endr\n"
        ".endm\n"
        ".balign 4\n"
        "trap_entry:\n"
        "    addi sp, sp, -128\n"
        "    sw zero, 0(sp)\n"
        "    each_register sw\n"
        "    mv a0, sp\n"
        "    call board_trap\n"
        "    each_register lw\n"
        "    addi sp, sp, 128\n"
        "    mret\n"
        ".text\n");
/* clang-format on */

static void lock_model(void)
{
    while (atomic_exchange(&model_locked, 1))
        continue;
}

/* QEMU moves to another hart at each alarm, so uneven ones make the harts race. */
static void set_alarm(void)
{
    static uint32_t seed;
    uint32_t hart;

    READ_CSR(mhartid, hart);
    seed = seed * 1664525 + 1013904223;
    ALARMS[hart] = *TIME + 60 + (seed >> 25);
}

/* Carries out an lw or sw, plain or compressed. Returns its length, or 0 for anything else. */
static uint32_t emulate(const uint16_t *at, uint32_t offset, int is_load, uint32_t registers[32])
{
    const int compressed = (at[0] & 3) != 3;
    uint32_t *value = &registers[8 + (at[0] >> 2 & 7)];

    if (compressed ? (at[0] >> 13 & 3) != 2 : (at[0] >> 12 & 7) != 2 || (at[0] & 0x5f) != 0x03)
        return 0;
    if (!compressed)
        value = &registers[is_load ? at[0] >> 7 & 31 : at[1] >> 4 & 31];
    lock_model();
    if (is_load)
        *value = (uint32_t)snitch_model_read(&model, offset, 4);
    else
        snitch_model_write(&model, offset, 4, *value);
    model_locked = 0;
    return compressed ? 2 : 4;
}

void board_trap(uint32_t registers[32])
{
    uint32_t cause, address, length = 0;
    const uint16_t *at;

    READ_CSR(mcause, cause);
    READ_CSR(mtval, address);
    READ_CSR(mepc, at);
    if (cause == TIMER_INTERRUPT) {
        set_alarm();
        return;
    }
    if ((cause == LOAD_FAULT || cause == STORE_FAULT) && address - model_address < 0x200)
        length = emulate(at, address - model_address, cause == LOAD_FAULT, registers);
    if (length == 0) {
        printf("trap %u at %p, for %#x\n", (unsigned)cause, (const void *)at, (unsigned)address);
        _Exit(EXIT_FAILURE);
    }
    __asm__ volatile("csrw mepc, %0" : : "r"(at + length / 2));
}

/* QEMU's memory starts as zeros, so only the data needs setting up. */
void board_start(uint32_t hart)
{
    int status;

    if (hart == 0) {
        memcpy(__data_start, __data_source, (uintptr_t)__data_end - (uintptr_t)__data_start);
        data_ready = 1;
    }
    set_alarm();
    __asm__ volatile("csrs mie, %0; csrsi mstatus, 8" : : "r"(1 << 7));
    while (!data_ready)
        __asm__ volatile("wfi");
    status = hart_main(hart);
    if (hart == 0)
        _Exit(status);
    for (;;)
        __asm__ volatile("wfi");
}

void board_barrier(void)
{
    static atomic_uint arrivals;
    const unsigned round = arrivals++ / SNITCH_MODEL_HARTS;

    while (arrivals / SNITCH_MODEL_HARTS == round)
        __asm__ volatile("wfi");
}

/* The three places where clusters have had their counters. */
uint32_t board_power_on(uint32_t variant)
{
    snitch_model_reset(&model, variant);
    model_address = variant == 2023 ? 0x10020000 : variant == 2024 ? 0x10021000 : 0x18021000;
    return model_address;
}

void board_tick(const struct snitch_inputs *inputs, uint64_t clocks)
{
    lock_model();
    snitch_model_tick(&model, inputs, clocks);
    model_locked = 0;
}

uint64_t board_nanoseconds(void)
{
    uint64_t clocks;

    lock_model();
    clocks = model.clocks;
    model_locked = 0;
    return clocks;
}

uint32_t board_abuses(void)
{
    return model.abuses;
}
