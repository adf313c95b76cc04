/* A complete M-mode firmware that counts with quipu. It runs on QEMU's virt board; see riscv.md. */
#include <quipu/bare.h>

#include <stdio.h>

#define NANOSECONDS_A_TICK 100 /* the board's timer runs at 10 MHz */
#define SIZE 128

static uint64_t board_clock(void)
{
    const volatile uint32_t *mtime = (const volatile uint32_t *)0x200bff8;
    uint32_t high, low;

    do {
        high = mtime[1];
        low = mtime[0];
    } while (high != mtime[1]);
    return ((uint64_t)high << 32 | low) * NANOSECONDS_A_TICK;
}

static void print(const char *text, void *arg)
{
    (void)arg;
    fputs(text, stdout);
}

static int fail(const struct quipu_error *err)
{
    char text[QUIPU_MESSAGE_MAX];

    puts(quipu_error_text(err, text, sizeof text));
    return 1;
}

static void work(struct quipu_profile *profile)
{
    static volatile uint32_t matrix[SIZE][SIZE];

    quipu_profile_begin(profile, "fill");
    for (uint32_t row = 0; row < SIZE; row++)
        for (uint32_t column = 0; column < SIZE; column++)
            matrix[row][column] = row + column;
    quipu_profile_end(profile, "fill");

    quipu_profile_begin(profile, "trace");
    for (uint32_t i = 1; i < SIZE; i++)
        matrix[0][0] += matrix[i][i];
    quipu_profile_end(profile, "trace");
}

int main(void)
{
    static char memory[8192], rows[4096];
    const struct quipu_config config = {
        .size = sizeof config,
        .memory = memory,
        .memory_size = sizeof memory,
        .clock = board_clock,
    };
    struct quipu *context;
    struct quipu_set *set;
    struct quipu_profile *profile;
    struct quipu_error err;

    if (quipu_open(&config, &context, &err) ||
        quipu_set_create(context, "cycle,instret,dTLB-store-misses", NULL, &set, &err) ||
        quipu_profile_create(set, rows, sizeof rows, &profile, &err) || quipu_set_start(set, &err))
        return fail(&err);

    quipu_profile_begin(profile, "main");
    work(profile);
    quipu_profile_end(profile, "main");

    quipu_profile_print(profile, print, NULL);
    quipu_close(context);
    return 0;
}
