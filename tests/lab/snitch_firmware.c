/* Nine harts on the installed library, for each variant in turn.
 * lint-flags: -Icomponents/snitch */
#include "components/snitch/access.h"
#include "tests/lab/snitch_board.h"

#include <perf_cnt.h>
#include <quipu/bare.h>

#include <stdatomic.h>
#include <stdio.h>

#define ROUNDS 6
#define MEMORY_BYTES 16384
#define RETIRED (1U << SNRT_PERF_CNT_RETIRED_INSTR)
#define FPU (1U << SNRT_PERF_CNT_ISSUE_FPU)

#define EXPECT(condition) ((condition) ? (void)0 : fail(#condition))

static uint32_t block_address;
static atomic_uint failures, counted_by_snrt, refused_by_snrt, times_full;

uint32_t snrt_cluster_perf_counters_addr(void);
uint32_t snrt_cluster_perf_counters_addr(void)
{
    return block_address;
}

const struct quipu_component *quipu_default_component(void)
{
    return quipu_component_snitch();
}

static void fail(const char *what)
{
    if (failures++ == 0)
        printf("failed: %s\n", what);
}

static void work(uint32_t hart, uint32_t metrics, uint64_t clocks)
{
    struct snitch_inputs inputs = {0};

    inputs.harts[hart] = metrics;
    board_tick(&inputs, clocks);
}

static struct quipu *open_context(uint32_t hart)
{
    static uint64_t memory[SNITCH_MODEL_HARTS][MEMORY_BYTES / sizeof(uint64_t)];
    static char base[SNITCH_MODEL_HARTS][32];
    const char *const settings[] = {base[hart], NULL};
    const struct quipu_config config = {.size = sizeof config,
                                        .settings = settings,
                                        .memory = memory[hart],
                                        .memory_size = sizeof memory[hart],
                                        .clock = board_nanoseconds};
    struct quipu *context = NULL;

    snprintf(base[hart], sizeof base[hart], "snitch.base=%#x", (unsigned)block_address);
    EXPECT(quipu_open(&config, &context, NULL) == 0);
    return context;
}

/* NULL when the counters are all taken. */
static struct quipu_set *start(struct quipu *context, const char *events, uint32_t flags)
{
    const struct quipu_set_options options = {.size = sizeof options,
                                              .flags = QUIPU_SET_STRICT | flags};
    struct quipu_error err;
    struct quipu_set *set;
    int rc = quipu_set_create(context, events, &options, &set, &err);

    if (rc == 0)
        rc = quipu_set_start(set, &err);
    if (rc != 0 && rc != QUIPU_EBUSY && rc != QUIPU_EFULL)
        fail(err.cause);
    return set;
}

/* Nine harts want 27 counters, and one through perf_cnt.h. Sharing any would spoil a count. */
static void race_for_counters(struct quipu *context, uint32_t hart, uint32_t amount)
{
    struct quipu_set *set =
        start(context, "retired_instr,issue_fpu,retired_i", QUIPU_SET_NO_ROTATION);
    const int has_counter =
        snrt_start_perf_counter(SNRT_PERF_CNT15, SNRT_PERF_CNT_ISSUE_FPU, hart) == 0;
    struct quipu_value values[3];

    work(hart, RETIRED | FPU, amount);
    board_barrier();
    work(hart, RETIRED, 5);
    EXPECT(snrt_get_perf_counter(SNRT_PERF_CNT15) ==
           (has_counter ? amount : QUIPU_SNITCH_NO_COUNT));
    if (has_counter)
        EXPECT(snrt_reset_perf_counter(SNRT_PERF_CNT15) == 0);
    ++*(has_counter ? &counted_by_snrt : &refused_by_snrt);
    times_full += !set;
    if (!set)
        return;
    EXPECT(quipu_set_stop(set, values, NULL) == 0);
    EXPECT(values[0].count == amount + 5 && values[1].count == amount && values[2].count == 0);
    EXPECT(values[0].quality == QUIPU_EXACT);
    quipu_set_destroy(set);
}

/* So tight a loop that harts are interrupted at every instruction of a claim. */
static void race_for_claims(uint32_t hart)
{
    static atomic_uint holders[2];
    struct qp_snitch_access access = {.base = block_address};
    void *claim;

    EXPECT(qp_snitch_attach(&access, NULL) == 0);
    for (uint32_t i = hart; i < 5000; i++)
        if (qp_snitch_claim(&access, i % 2, &claim, NULL) == 0) {
            EXPECT(holders[i % 2]++ == 0);
            holders[i % 2]--;
            qp_snitch_release(&access, i % 2, claim);
        }
    board_barrier();
    EXPECT(qp_snitch_claimed(&access) == 0);
}

static void count_past_32_bits(struct quipu *context, uint32_t variant)
{
    struct quipu_set *set = start(context, "PAPI_TOT_INS", 0);
    struct quipu_value value = {0};

    for (int i = 0; i < 3; i++) {
        work(0, RETIRED, 4000000000);
        quipu_set_poll(set);
    }
    quipu_set_lap(set, &value);
    EXPECT(value.count == 12000000000 && value.quality == QUIPU_EXACT);

    /* With no poll, only the newest variant can know. */
    work(0, RETIRED, 5000000000);
    quipu_set_read(set, &value);
    EXPECT(variant == 2026 ? value.count == 5000000000 && value.quality == QUIPU_EXACT
                           : value.quality == QUIPU_UNCERTAIN);
    quipu_set_destroy(set);
}

static void rotate(struct quipu *context)
{
    struct quipu_set *set = start(context, "retired_instr:hart=all,issue_fpu:hart=all", 0);
    struct quipu_value values[2] = {{0}};

    for (int turn = 0; turn < 10; turn++) {
        work(4, RETIRED | FPU, 10000000);
        quipu_set_poll(set);
    }
    quipu_set_stop(set, values, NULL);
    for (int i = 0; i < 2; i++)
        EXPECT(values[i].quality == QUIPU_SCALED && values[i].count / 10000 == 10000);
    quipu_set_destroy(set);
}

static void print_text(const char *text, void *unused)
{
    (void)unused;
    fputs(text, stdout);
}

static void profile_regions(struct quipu *context, uint32_t variant)
{
    static uint64_t memory[256];
    struct quipu_set *set = start(context, "issue_fpu", 0);
    struct quipu_profile *profile = NULL;

    EXPECT(quipu_profile_create(set, memory, sizeof memory, &profile, NULL) == 0);
    quipu_profile_begin(profile, "solve");
    for (int i = 0; i < 2; i++) {
        quipu_profile_begin(profile, "dot");
        work(0, FPU, variant);
        quipu_profile_end(profile, "dot");
    }
    work(0, FPU, 1);
    quipu_profile_end(profile, "solve");
    quipu_profile_print(profile, print_text, NULL);
    quipu_set_destroy(set);
}

static void try_variant(uint32_t hart, uint32_t variant)
{
    struct quipu *context;

    if (hart == 0)
        block_address = board_power_on(variant);
    board_barrier();
    context = open_context(hart);
    for (uint32_t round = 0; round < ROUNDS; round++) {
        race_for_counters(context, hart, 1000 * hart + round);
        board_barrier();
    }
    if (hart == 0) {
        count_past_32_bits(context, variant);
        rotate(context);
        profile_regions(context, variant);
        EXPECT(board_abuses() == 0);
    }
    quipu_close(context);
    board_barrier();
}

int hart_main(uint32_t hart)
{
    try_variant(hart, 2023);
    try_variant(hart, 2024);
    try_variant(hart, 2026);
    race_for_claims(hart);
    if (hart == 0)
        printf("full %u, snrt counted %u, snrt refused %u\n", times_full, counted_by_snrt,
               refused_by_snrt);
    return failures != 0;
}
