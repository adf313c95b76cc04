/* The uncore of an x86 package. These processors have none. */
#include "qemu/osdep.h"

#include "cpu.h"
#include "lab.h"

bool lab_uncore_read(CPUX86State *env, uint32_t msr, uint64_t *value)
{
    return false;
}

bool lab_uncore_write(CPUX86State *env, uint32_t msr, uint64_t value)
{
    return false;
}
