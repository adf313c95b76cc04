#include "components/ia64_generic/port.h"

#include <errno.h>
#include <unistd.h>

#ifdef __ia64__

int qp_ia64_is_this_machine(void)
{
    return 1;
}

int qp_ia64_call(int fd, enum qp_perfmon_command command, void *argument, uint32_t count)
{
    const int saved = errno;
    const long rc = syscall(QP_PERFMON_SYSCALL, (long)fd, (long)command, argument, (long)count);
    const int os_error = rc == 0 ? 0 : errno;

    errno = saved;
    return os_error;
}

/* psr.up, which gates every user monitor, is bit 2 of the user mask. */
void qp_ia64_user_start(void)
{
    __asm__ volatile("sum 4;;" : : : "memory");
}

void qp_ia64_user_stop(void)
{
    __asm__ volatile("rum 4;;" : : : "memory");
}

uint64_t qp_ia64_user_read(uint32_t pmd)
{
    uint64_t value;

    __asm__ volatile("mov %0 = pmd[%1];;" : "=r"(value) : "r"((uint64_t)pmd) : "memory");
    return value;
}

#else /* The system call's number means something else here, or nothing. */

int qp_ia64_is_this_machine(void)
{
    return 0;
}

int qp_ia64_call(int fd, enum qp_perfmon_command command, void *argument, uint32_t count)
{
    (void)fd, (void)command, (void)argument, (void)count;
    return ENOSYS;
}

void qp_ia64_user_start(void)
{
}

void qp_ia64_user_stop(void)
{
}

uint64_t qp_ia64_user_read(uint32_t pmd)
{
    (void)pmd;
    return 0;
}

#endif
