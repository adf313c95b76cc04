/*
 * The uncore counters of a Skylake-SP: cache slices (CHA), PCIe stacks (IIO) and memory channels
 * (IMC). Linux's own intel_uncore driver runs on top.
 *
 * Traffic is steady on the guest's clock, and differs for each event and box: see rate().
 */
#include "qemu/osdep.h"

#include "cpu.h"
#include "lab.h"
#include "qemu/timer.h"
#include "uncore.h"

#define COUNTERS 4
#define COUNTER_BITS 48
#define PERIOD_NS 100000

/* Of a box's control. */
#define RESET_SELECTS BIT_ULL(0)
#define RESET_COUNTS BIT_ULL(1)
#define FREEZE BIT_ULL(8)

/* Of an event's select. */
#define ENABLE BIT_ULL(22)
#define PARTS_SHIFT 36
#define PARTS_BITS 8
#define STACK_PARTS 0xf
#define TOR_INSERTS 0x35
#define TOR_OCCUPANCY 0x36

#define CPU_BUS_NUMBER 0x300
#define BUS_NUMBERS_VALID BIT_ULL(63)

enum kind { SLICE, STACK, CHANNEL, KINDS };

/* A slice's and a stack's registers are MSRs, and those of the next box are `spacing` further. */
static const struct layout {
    unsigned boxes;
    uint32_t spacing;
    uint32_t control, selects, counts, filters;
    uint32_t select_step, count_step;
} layouts[KINDS] = {
    [SLICE] = {LAB_SLICES, 0x10, 0xe00, 0xe01, 0xe08, 0xe05, 1, 1},
    [STACK] = {LAB_STACKS, 0x20, 0xa40, 0xa48, 0xa41, 0, 1, 1},
    [CHANNEL] = {LAB_CHANNELS, 0, 0xf4, 0xd8, 0xa0, 0, 4, 8},
};

static struct box {
    uint64_t control, select[COUNTERS], count[COUNTERS], filter[2];
    uint64_t rest[COUNTERS];
    int64_t seen_ns;
} boxes[KINDS][LAB_SOCKETS][LAB_STACKS];

struct place {
    enum kind kind;
    unsigned socket, number;
};

static struct box *box_at(struct place place)
{
    return &boxes[place.kind][place.socket][place.number];
}

/* Counts in a period. Any one wrong bit of a select or a filter changes the first factor. No box
 * weighs twice another, so a wrong part, which doubles, cannot hide a wrong box. */
static uint64_t rate(struct place place, uint64_t select)
{
    const struct box *box = box_at(place);
    const uint64_t code = select & 0xff;
    uint64_t encoding = select & ~ENABLE;
    uint64_t weight = 16 + 8 * place.socket + place.number;

    if (place.kind == SLICE && (code == TOR_INSERTS || code == TOR_OCCUPANCY))
        encoding += box->filter[1] << 32 | box->filter[0];
    if (place.kind == STACK) {
        weight *= extract64(select, PARTS_SHIFT, PARTS_BITS) & STACK_PARTS;
        encoding = deposit64(encoding, PARTS_SHIFT, PARTS_BITS, 0);
    }
    return (1 + encoding % 227) * weight;
}

static int64_t now_ns(void)
{
    const uint32_t could_do_io = current_cpu->can_do_io;
    int64_t now;

    /* -icount aborts when the clock is read from inside a block. */
    current_cpu->can_do_io = 1;
    now = qemu_clock_get_ns(QEMU_CLOCK_VIRTUAL);
    current_cpu->can_do_io = could_do_io;
    return now;
}

static void advance(struct place place)
{
    struct box *box = box_at(place);
    const int64_t elapsed = MAX(now_ns() - box->seen_ns, 0);

    box->seen_ns += elapsed;
    for (unsigned i = 0; i < COUNTERS && !(box->control & FREEZE); i++)
        if (box->select[i] & ENABLE) {
            box->rest[i] += (uint64_t)elapsed * rate(place, box->select[i]);
            box->count[i] = extract64(box->count[i] + box->rest[i] / PERIOD_NS, 0, COUNTER_BITS);
            box->rest[i] %= PERIOD_NS;
        }
}

/* The register at an address of the first box of its kind, brought up to date; or NULL. */
static uint64_t *find(struct place place, uint32_t address)
{
    const struct layout *layout = &layouts[place.kind];
    struct box *box = box_at(place);
    uint64_t *found = address == layout->control ? &box->control : NULL;

    for (uint32_t i = 0; i < COUNTERS; i++)
        if (address == layout->selects + i * layout->select_step)
            found = &box->select[i];
        else if (address == layout->counts + i * layout->count_step)
            found = &box->count[i];
    if (layout->filters && address - layout->filters < ARRAY_SIZE(box->filter))
        found = &box->filter[address - layout->filters];
    if (found)
        advance(place);
    return found;
}

static bool store(struct place place, uint64_t *found, uint64_t value)
{
    struct box *box = box_at(place);

    if (!found)
        return false;
    *found = value;
    if (box->control & RESET_SELECTS)
        memset(box->select, 0, sizeof box->select);
    if (box->control & RESET_COUNTS)
        memset(box->count, 0, sizeof box->count);
    box->control &= ~(RESET_SELECTS | RESET_COUNTS);
    return true;
}

static unsigned socket_of(CPUX86State *env)
{
    return (unsigned)env_archcpu(env)->socket_id;
}

static uint64_t *find_msr(CPUX86State *env, uint32_t msr, struct place *place)
{
    for (enum kind kind = SLICE; lab_is_xeon && kind <= STACK; kind++) {
        const struct layout *layout = &layouts[kind];

        *place = (struct place){kind, socket_of(env), (msr - layout->control) / layout->spacing};
        if (place->number < layout->boxes)
            return find(*place, msr - place->number * layout->spacing);
    }
    return NULL;
}

bool lab_uncore_read(CPUX86State *env, uint32_t msr, uint64_t *value)
{
    struct place place;
    const uint64_t *found = find_msr(env, msr, &place);

    if (lab_is_xeon && msr == CPU_BUS_NUMBER) {
        *value = BUS_NUMBERS_VALID;
        for (unsigned stack = 0; stack < LAB_STACKS; stack++)
            *value |= (uint64_t)lab_root_buses[socket_of(env)][stack] << 8 * stack;
        return true;
    }
    if (found)
        *value = *found;
    return found;
}

bool lab_uncore_write(CPUX86State *env, uint32_t msr, uint64_t value)
{
    struct place place = {0};
    uint64_t *found = find_msr(env, msr, &place);

    return store(place, found, value);
}

/* Linux reads a count's low half and then its high half, so the first read fixes both. */
bool lab_channel_read(unsigned socket, unsigned channel, uint32_t offset, uint32_t *value)
{
    const struct place place = {CHANNEL, socket, channel};
    const uint32_t half = (offset - layouts[CHANNEL].counts) / 4;
    const uint64_t *found = find(place, offset);

    if (found)
        *value = (uint32_t)*found;
    else if (half < 2 * COUNTERS)
        *value = (uint32_t)(box_at(place)->count[half / 2] >> 32);
    return found || half < 2 * COUNTERS;
}

bool lab_channel_write(unsigned socket, unsigned channel, uint32_t offset, uint32_t value)
{
    const struct place place = {CHANNEL, socket, channel};

    return store(place, find(place, offset), value);
}
