/* qp_hpm_attempt_in_m_mode and qp_hpm_attempt_in_s_mode: see port.h. */

#if !defined(__clang__) && __GNUC__ >= 12
    .option arch, +zicsr
#endif

#if __riscv_xlen == 64
#define LOAD ld
#define STORE sd
#else
#define LOAD lw
#define STORE sw
#endif
#define WORD (__riscv_xlen / 8)
#define FRAME (20 * WORD)

/* The body may be abandoned with any of these changed. */
.macro each_saved_register operation
    .set .Lslot, 0
    .irp name, ra, s0, s1, s2, s3, s4, s5, s6, s7, s8, s9, s10, s11
    \operation \name, .Lslot * WORD(sp)
    .set .Lslot, .Lslot + 1
    .endr
.endm

.macro attempt mode, interrupt_enable
    .section .text.qp_hpm_attempt_in_\mode\()_mode, "ax", @progbits

    /* The strictest alignment that a core asks of its trap vector (Ibex). */
    .option push
    .option norelax
    .balign 256
    .option pop
1:  csrr sp, \mode\()scratch
    li a0, 0
    lla t0, 2f
    csrw \mode\()epc, t0
    \mode\()ret

    .globl qp_hpm_attempt_in_\mode\()_mode
    .type qp_hpm_attempt_in_\mode\()_mode, @function
qp_hpm_attempt_in_\mode\()_mode:
    addi sp, sp, -FRAME
    each_saved_register STORE
    csrrci t0, \mode\()status, \interrupt_enable
    STORE t0, 13 * WORD(sp)
    .set .Lslot, 14
    .irp name, tval, cause, epc, scratch, tvec
    csrr t0, \mode\name
    STORE t0, .Lslot * WORD(sp)
    .set .Lslot, .Lslot + 1
    .endr

    mv t2, a0
    li a0, 2
    lla t0, 1b
    csrw \mode\()tvec, t0
    csrr t1, \mode\()tvec
    andi t1, t1, -4
    bne t0, t1, 2f

    csrw \mode\()scratch, sp
    mv a0, a1
    jalr t2
    li a0, 1

2:  .set .Lslot, 18
    .irp name, tvec, scratch, epc, cause, tval, status
    LOAD t0, .Lslot * WORD(sp)
    csrw \mode\name, t0
    .set .Lslot, .Lslot - 1
    .endr
    each_saved_register LOAD
    addi sp, sp, FRAME
    ret
    .size qp_hpm_attempt_in_\mode\()_mode, . - qp_hpm_attempt_in_\mode\()_mode
.endm

    attempt m, 8
    attempt s, 2
