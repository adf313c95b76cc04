/* Hardware breakpoints, as mem:ADDRESS[/LENGTH][:ACCESS]. */
#include "components/perf_event/names.h"
#include "components/perf_event/port.h"

#include <linux/hw_breakpoint.h>

enum { ADDRESS = 1, LENGTH, ACCESS }; /* places in config */

static uint64_t parse_access(const char *letters)
{
    uint64_t access = 0;

    for (; *letters; letters++) {
        switch (quipu_text_lower(*letters)) {
        case 'r':
            access |= HW_BREAKPOINT_R;
            break;
        case 'w':
            access |= HW_BREAKPOINT_W;
            break;
        case 'x':
            access |= HW_BREAKPOINT_X;
            break;
        default:
            return HW_BREAKPOINT_EMPTY;
        }
    }
    return access > HW_BREAKPOINT_X ? HW_BREAKPOINT_EMPTY : access;
}

/* The defaults are perf's: four bytes, read or written. */
static bool parse(const char *text, uint64_t config[4])
{
    text = quipu_text_number(text, 10, &config[ADDRESS]);
    if (text && *text == '/') {
        text = quipu_text_number(text + 1, 10, &config[LENGTH]);
        if (config[LENGTH] < 1 || config[LENGTH] > HW_BREAKPOINT_LEN_8)
            return false;
    }
    if (!text || (*text && *text != ':'))
        return false;
    config[ACCESS] = *text ? parse_access(text + 1) : HW_BREAKPOINT_RW;
    if (!config[LENGTH])
        config[LENGTH] = config[ACCESS] == HW_BREAKPOINT_X ? sizeof(long) : HW_BREAKPOINT_LEN_4;
    return config[ACCESS] != HW_BREAKPOINT_EMPTY;
}

int qp_perf_resolve_breakpoint(struct qp_perf *perf, struct quipu_query *query,
                               struct quipu_event *event, struct quipu_error *err)
{
    struct quipu_counter counter = {
        .size = sizeof counter, .pmu = PERF_TYPE_BREAKPOINT, .pmu_name = "breakpoint"};
    const char *text = quipu_text_after(query->name, "mem:");

    (void)perf;
    if (!text)
        return QUIPU_ENOEVENT;
    if (!parse(text, counter.config))
        return quipu_fail(err, QUIPU_EINVAL, NULL, "a breakpoint is mem:ADDRESS[/LENGTH][:ACCESS]",
                          "give 1 to 8 bytes and r, w, rw or x, as in mem:0x601040/8:w");
    event->summary = "Accesses to one address";
    return query->add_counter(query, &counter, 1, err);
}

int qp_perf_list_breakpoints(struct qp_perf *perf, quipu_name_visitor *visit, void *arg)
{
    (void)perf;
    return visit(arg, "mem:ADDRESS[/LENGTH][:ACCESS]", "Accesses (r, w, rw or x) to one address",
                 QUIPU_EVENT_PATTERN);
}
