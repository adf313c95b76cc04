/* The program may close any descriptor, and open a file under its number. So each use asks first.
 */
#include "components/perf_event/bank.h"

#include <errno.h>

int qp_perf_descriptor_open(struct qp_perf_descriptor *descriptor,
                            const struct perf_event_attr *attr, int thread, int cpu, int leader)
{
    int rc;

    descriptor->fd = qp_perf_port_open(attr, thread, cpu, leader);
    if (descriptor->fd < 0)
        return descriptor->fd;
    rc = qp_perf_port_control(descriptor->fd, PERF_EVENT_IOC_ID, (uintptr_t)&descriptor->id);
    if (rc)
        qp_perf_port_close(descriptor->fd);
    return rc;
}

bool qp_perf_descriptor_is_ours(const struct qp_perf_descriptor *descriptor)
{
    uint64_t id = ~descriptor->id;

    return qp_perf_port_control(descriptor->fd, PERF_EVENT_IOC_ID, (uintptr_t)&id) == 0 &&
           id == descriptor->id;
}

/* Leader last: closing it first would turn the members into free-standing events. */
void qp_perf_descriptors_close(const struct qp_perf_descriptor *descriptors, size_t count)
{
    while (count--)
        if (qp_perf_descriptor_is_ours(&descriptors[count]))
            qp_perf_port_close(descriptors[count].fd);
}

int qp_perf_descriptor_control(const struct qp_perf_descriptor *descriptor, unsigned long request,
                               uintptr_t argument)
{
    return qp_perf_descriptor_is_ours(descriptor)
               ? qp_perf_port_control(descriptor->fd, request, argument)
               : -EBADF;
}

int qp_perf_switch_groups(struct qp_perf_bank *bank, bool on)
{
    int failure = 0;

    for (size_t i = 0; i < bank->groups; i++) {
        const int rc =
            qp_perf_descriptor_control(bank->descriptors + i * bank->members,
                                       on ? PERF_EVENT_IOC_ENABLE : PERF_EVENT_IOC_DISABLE, 0);

        failure = failure ? failure : rc;
    }
    return failure;
}
