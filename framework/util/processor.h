/* Which processor this is, or which one a name stands for. */
#ifndef QP_PROCESSOR_H
#define QP_PROCESSOR_H

#include <quipu/component.h>

#include <stdbool.h>

#define QP_CPUINFO "/proc/cpuinfo"

/* Takes what --cpu does: an id, with or without its last part, or an x86 CPU's short name. */
struct quipu_processor qp_processor_named(const char *name);

/* That of CPU `number`. A recorded tree has the say where it tells. */
struct quipu_processor qp_processor_here(const char *sysfs_root, uint32_t number);

/* What the kernel calls it, for people. False when it gives no name. */
bool qp_processor_brand(char *text, size_t size);

#endif
