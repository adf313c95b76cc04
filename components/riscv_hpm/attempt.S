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
#define FRAME (8 * WORD)

.macro trap_handler mode
.Ltrap_\mode:
    csrr sp, \mode\()scratch
    li a0, 0
    lla t0, .Lrestore_\mode
    csrw \mode\()epc, t0
    \mode\()ret
.endm

.macro attempt mode, interrupt_enable
    .globl qp_hpm_attempt_in_\mode\()_mode
    .type qp_hpm_attempt_in_\mode\()_mode, @function
qp_hpm_attempt_in_\mode\()_mode:
    /* The body may be abandoned with any saved register changed. The compiler's runtime has these. */
    call t0, __riscv_save_12
    addi sp, sp, -FRAME
    csrrci a2, \mode\()status, \interrupt_enable
    STORE a2, 0(sp)
    .set .Lslot, 1
    .irp name, tval, cause, epc, scratch, tvec
    csrr a2, \mode\name
    STORE a2, .Lslot * WORD(sp)
    .set .Lslot, .Lslot + 1
    .endr

    mv a4, a0
    li a0, 2
    lla a2, .Ltrap_\mode
    csrw \mode\()tvec, a2
    csrr a3, \mode\()tvec
    andi a3, a3, -4
    bne a2, a3, .Lrestore_\mode

    csrw \mode\()scratch, sp
    mv a0, a1
    jalr a4
    li a0, 1

.Lrestore_\mode:
    .irp name, tvec, scratch, epc, cause, tval, status
    .set .Lslot, .Lslot - 1
    LOAD a2, .Lslot * WORD(sp)
    csrw \mode\name, a2
    .endr
    addi sp, sp, FRAME
    tail __riscv_restore_12
    .size qp_hpm_attempt_in_\mode\()_mode, . - qp_hpm_attempt_in_\mode\()_mode
.endm

    /* The specification asks a trap vector for 4-byte alignment, and some cores for 64. */
    .option push
    .option norelax
    .option norvc
    .section .text.qp_hpm_attempt, "ax", @progbits
    .p2align 6
    trap_handler m
    .option pop
    attempt m, 8

    .balign 4
    trap_handler s
    attempt s, 2
