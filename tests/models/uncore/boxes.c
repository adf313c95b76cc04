/* The rules of the boxes: masks, constraints and rotation. */
#include "tests/models/uncore/model.h"

#include <string.h>

#define BITS(first, last) ((~UINT64_C(0) >> (63 - (last))) & (~UINT64_C(0) << (first)))
#define COMMON_CONFIG (BITS(0, 15) | BITS(18, 18) | BITS(23, 31))
#define TID_ENABLE BITS(19, 19)
#define TOR_INSERTS 0x35

static const struct rules {
    uint64_t config;
    uint64_t opcode_filter;
    uint64_t tid_enable;
    uint64_t tid_filter;
    uint64_t parts;
} rules[] = {
    [SNBEP_CBOX] = {COMMON_CONFIG, BITS(23, 31), TID_ENABLE, BITS(0, 4), 0},
    [IVBEP_CBOX] = {COMMON_CONFIG, BITS(52, 63), TID_ENABLE, BITS(0, 4), 0},
    [HSWEP_CBOX] = {COMMON_CONFIG, BITS(52, 63), TID_ENABLE, BITS(0, 5), 0},
    [SKX_CHA] = {COMMON_CONFIG, BITS(32, 33) | BITS(35, 37) | BITS(41, 60) | BITS(62, 63),
                 TID_ENABLE, BITS(0, 8), 0},
    [ICX_CHA] = {COMMON_CONFIG | BITS(32, 57), 0, TID_ENABLE, BITS(0, 9), 0},
    [SPR_CHA] = {COMMON_CONFIG | BITS(32, 63), 0, BITS(16, 16), BITS(0, 9), 0},
    [SKX_IIO] = {COMMON_CONFIG | BITS(32, 46), 0, 0, 0, BITS(36, 43)},
    [ICX_IIO] = {COMMON_CONFIG | BITS(32, 50), 0, 0, 0, BITS(36, 47)},
};

struct counter box_program(const struct box *box, uint64_t config, uint64_t config1)
{
    const struct rules *rule = &rules[box->driver];
    const uint64_t event = config & 0xff;
    const uint64_t umask = config >> 8 & 0xff;
    struct counter counter = {.config = config & (rule->config | rule->tid_enable), .slots = 0xf};

    if (event == TOR_INSERTS && (box->driver == SKX_CHA || umask == 0x01 || umask == 0x03))
        counter.filter |= config1 & rule->opcode_filter;
    if (config & rule->tid_enable)
        counter.filter |= config1 & rule->tid_filter;
    if (rule->parts ? event == 0x83 : event == TOR_INSERTS && box->driver <= IVBEP_CBOX)
        counter.slots = 0x3;
    if (rule->parts && event == 0xc0)
        counter.slots = 0xc;
    return counter;
}

/* The constraints are halves of the box or all of it, so counting them is enough. */
bool box_fits(const struct counter *counters, size_t count)
{
    uint64_t filter = 0;
    size_t low = 0;
    size_t high = 0;

    for (size_t i = 0; i < count; i++) {
        if (filter && counters[i].filter && counters[i].filter != filter)
            return false;
        filter |= counters[i].filter;
        low += counters[i].slots == 0x3;
        high += counters[i].slots == 0xc;
    }
    return count <= BOX_COUNTERS && low <= 2 && high <= 2;
}

/* The kernel takes groups from the head of a list until one does not fit. */
static bool runs_in_turn(const struct group *group, size_t turn)
{
    const struct box *box = group->box;
    struct counter taken[2 * BOX_COUNTERS];
    size_t count = 0;

    for (size_t i = 0; i < box->group_count; i++) {
        const struct group *next = box->groups[(turn + i) % box->group_count];

        memcpy(taken + count, next->counters, next->count * sizeof *taken);
        count += next->count;
        if (!box_fits(taken, count))
            return false;
        if (next == group)
            return true;
    }
    return false;
}

/* Each group is at the head of the list for an equal time. */
uint64_t box_running_time(const struct group *group, uint64_t time)
{
    const size_t turns = group->box->group_count;
    uint64_t running = 0;

    for (size_t turn = 0; turn < turns; turn++)
        running += runs_in_turn(group, turn) ? time : 0;
    return turns ? running / turns : 0;
}

/* An encoding that is not exactly a flow's counts nothing. */
uint64_t box_traffic(const struct box *box, const struct counter *counter)
{
    const uint64_t parts = rules[box->driver].parts;
    uint64_t count = 0;

    for (const struct flow *flow = box->flows; flow < box->flows + box->flow_count; flow++)
        if ((flow->config & ~parts) == (counter->config & ~parts) &&
            flow->filter == counter->filter && (!parts || flow->config & counter->config & parts))
            count += flow->count;
    return count;
}
