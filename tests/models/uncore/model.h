/* A model of Linux's intel_uncore driver and of the boxes under it. machine.py describes a machine
 * in the file $UNCORE_MODEL, a line for each of:
 *
 *   step NS                                 the length of a step
 *   cpu CPU DIE                             an online CPU
 *   box TYPE DIE DRIVER                     a PMU's box on one die
 *   flow CONFIG CONFIG1 COUNT               the last box sees so many of these in each step
 *
 * Time passes by one step whenever a group is read. If the file $UNCORE_MODEL_CLOCK exists, it
 * holds the time in nanoseconds instead, so that a measured command can cause the traffic. */
#ifndef UNCORE_MODEL_H
#define UNCORE_MODEL_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define BOX_COUNTERS 4
#define BOX_GROUPS_MAX 64
#define BOX_FLOWS_MAX 32

enum driver { SNBEP_CBOX, IVBEP_CBOX, HSWEP_CBOX, SKX_CHA, ICX_CHA, SPR_CHA, SKX_IIO, ICX_IIO };

/* An event as the driver keeps it. */
struct counter {
    uint64_t config;
    uint64_t filter;
    unsigned slots;
    uint64_t id;
};

struct group {
    struct box *box;
    struct counter counters[BOX_COUNTERS + 1];
    size_t count;
    bool enabled;
    uint64_t since; /* when its times were last brought up to date */
    uint64_t time;
    uint64_t running;
};

struct box {
    enum driver driver;
    struct group *groups[BOX_GROUPS_MAX]; /* those that are enabled */
    size_t group_count;
    struct flow {
        uint64_t config;
        uint64_t filter;
        uint64_t count;
    } flows[BOX_FLOWS_MAX];
    size_t flow_count;
};

/* Drops the bits that the driver drops, without a word. */
struct counter box_program(const struct box *box, uint64_t config, uint64_t config1);

/* Whether these can be on the box's counters together. */
bool box_fits(const struct counter *counters, size_t count);

/* How much of `time` the group gets, among those that are on the box now. */
uint64_t box_running_time(const struct group *group, uint64_t time);

/* How much a counter sees in a step. */
uint64_t box_traffic(const struct box *box, const struct counter *counter);

#endif
