/* The ABI of perfmon 2.0, which Linux had on IA-64 from 2.6 to 5.9. */
#ifndef QP_IA64_PERFMON_H
#define QP_IA64_PERFMON_H

#include <stddef.h>
#include <stdint.h>

#define QP_PERFMON_SYSCALL 1175
#define QP_PERFMON_MAJOR 2
#define QP_PERFMON_REGISTERS_MAX 25 /* in one call, whose arguments may take 4096 bytes */

enum qp_perfmon_command {
    QP_PERFMON_WRITE_PMCS = 1,
    QP_PERFMON_WRITE_PMDS = 2,
    QP_PERFMON_READ_PMDS = 3,
    QP_PERFMON_STOP = 4,
    QP_PERFMON_START = 5,
    QP_PERFMON_CREATE_CONTEXT = 8,
    QP_PERFMON_GET_FEATURES = 12,
    QP_PERFMON_LOAD_CONTEXT = 16,
    QP_PERFMON_UNLOAD_CONTEXT = 17
};

#define QP_PERFMON_SYSTEM_WIDE 0x2U
#define QP_PERFMON_NO_MESSAGES 0x80U
#define QP_PERFMON_REGISTER_REFUSED (UINT64_C(3) << 30) /* as invalid, or as unavailable */

/* A PMC's fields: Intel Itanium architecture manual, volume 2, section 7.2. */
#define QP_IA64_PLM_KERNEL 0x1U
#define QP_IA64_PLM_USER 0x8U
#define QP_IA64_PLM_MASK 0xfU
#define QP_IA64_PMC_INTERRUPT 0x20U
#define QP_IA64_PMC_PRIVILEGED 0x40U
#define QP_IA64_PMC_EVENT_SHIFT 8

struct qp_perfmon_context {
    uint8_t sampling_format[16];
    uint64_t flags;
    uint32_t reserved;
    int32_t fd;
    uint64_t buffer;
    uint64_t reserved_tail[11];
};

struct qp_perfmon_register {
    uint32_t number;
    uint16_t set;
    uint16_t reserved;
    uint64_t value;
    uint64_t flags;
    uint64_t long_reset;
    uint64_t short_reset;
    uint64_t reset_pmds[4];
    uint64_t random_seed;
    uint64_t random_mask;
    uint64_t last_reset;
    uint64_t sample_pmds[4];
    uint64_t event_id;
    uint64_t reserved_tail[3];
};

struct qp_perfmon_load {
    int32_t thread;
    uint16_t set;
    uint16_t reserved;
    uint64_t reserved_tail[3];
};

struct qp_perfmon_features {
    uint32_t version; /* major << 16 | minor */
    uint32_t reserved;
    uint64_t reserved_tail[4];
};

#define QP_PERFMON_SIZE(type, size) _Static_assert(sizeof(struct type) == (size), #type)
#define QP_PERFMON_AT(type, member, offset)                                                        \
    _Static_assert(offsetof(struct type, member) == (offset), #type "." #member)

QP_PERFMON_SIZE(qp_perfmon_context, 128);
QP_PERFMON_AT(qp_perfmon_context, flags, 16);
QP_PERFMON_AT(qp_perfmon_context, fd, 28);
QP_PERFMON_AT(qp_perfmon_context, buffer, 32);
QP_PERFMON_SIZE(qp_perfmon_register, 160);
QP_PERFMON_AT(qp_perfmon_register, set, 4);
QP_PERFMON_AT(qp_perfmon_register, value, 8);
QP_PERFMON_AT(qp_perfmon_register, flags, 16);
QP_PERFMON_AT(qp_perfmon_register, long_reset, 24);
QP_PERFMON_AT(qp_perfmon_register, short_reset, 32);
QP_PERFMON_AT(qp_perfmon_register, reset_pmds, 40);
QP_PERFMON_AT(qp_perfmon_register, random_seed, 72);
QP_PERFMON_AT(qp_perfmon_register, random_mask, 80);
QP_PERFMON_AT(qp_perfmon_register, last_reset, 88);
QP_PERFMON_AT(qp_perfmon_register, sample_pmds, 96);
QP_PERFMON_AT(qp_perfmon_register, event_id, 128);
QP_PERFMON_SIZE(qp_perfmon_load, 32);
QP_PERFMON_AT(qp_perfmon_load, set, 4);
QP_PERFMON_SIZE(qp_perfmon_features, 40);

#endif
