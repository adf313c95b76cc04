/* What the uncore's counters (uncore.c) and its PCI devices (xeon.c) know of each other. */
#ifndef LAB_UNCORE_H
#define LAB_UNCORE_H

#define LAB_SOCKETS 2
#define LAB_SLICES 3
#define LAB_STACKS 6
#define LAB_CHANNELS 6

/* Whether the machine was started with `-device lab-xeon`. */
extern bool lab_is_xeon;

/* A socket's stacks' root buses; 0 for one that has none, but for the very first. */
extern const uint8_t lab_root_buses[LAB_SOCKETS][LAB_STACKS];

/* A memory channel's counters are in PCI configuration space. False: the offset is not theirs. */
bool lab_channel_read(unsigned socket, unsigned channel, uint32_t offset, uint32_t *value);
bool lab_channel_write(unsigned socket, unsigned channel, uint32_t offset, uint32_t value);

#endif
