/* snitch-replay VARIANT TRACE: holds the model to a trace that was recorded from the RTL.
 *
 * Exits with 0 when every row matches, 1 at a mismatch, and 2 when the trace cannot be read.
 * tests/data/snitch/README.md describes the columns. */
#include "tests/models/snitch.h"

#include <quipu/text.h>

#include <errno.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum outcome { MATCH, MISMATCH, UNREADABLE };
enum column { STEP, OP, SIZE, OFFSET, VALUE, RESULT, CLOCKS, HARTS, DMA, TCDM, BURST, COLUMNS };

struct replay {
    struct snitch_model model;
    const char *path;
    unsigned long line, rows, answers;
    char *cells[COLUMNS];
};

static enum outcome refuse(const struct replay *replay, const char *why)
{
    fprintf(stderr, "%s:%lu: %s\n", replay->path, replay->line, why);
    return UNREADABLE;
}

static enum outcome mismatch(const struct replay *replay, const char *got)
{
    fprintf(stderr, "%s:%lu: mismatch at step %s: the model gives %s, and the trace %s\n",
            replay->path, replay->line, replay->cells[STEP], got, replay->cells[RESULT]);
    return MISMATCH;
}

static int parse_number(const char *cell, uint64_t *number)
{
    const char *end = quipu_text_number(cell, 10, number);

    return end && !*end;
}

/* Exactly `count` numbers, with commas between them. */
static int parse_list(const char *cell, uint32_t *numbers, size_t count)
{
    for (size_t i = 0; i < count; i++, cell++) {
        uint64_t number;

        cell = quipu_text_number(cell, 10, &number);
        if (!cell || number > UINT32_MAX || *cell != (i + 1 < count ? ',' : '\0'))
            return 0;
        numbers[i] = (uint32_t)number;
    }
    return 1;
}

static enum outcome replay_tick(struct replay *replay)
{
    char *const *cells = replay->cells;
    struct snitch_inputs inputs;
    uint32_t tcdm[2], burst[5];
    uint64_t clocks;

    if (!parse_number(cells[CLOCKS], &clocks) ||
        !parse_list(cells[HARTS], inputs.harts, SNITCH_MODEL_HARTS) ||
        !parse_list(cells[DMA], &inputs.dma, 1) || !parse_list(cells[TCDM], tcdm, 2) ||
        !parse_list(cells[BURST], burst, 5) || burst[1] > 7 || burst[3] > 7)
        return refuse(replay, "a tick needs clocks, 9 harts, dma, 2 tcdm and 5 burst numbers");
    inputs.tcdm_accessed = tcdm[0];
    inputs.tcdm_congested = tcdm[1];
    inputs.aw_len = burst[0];
    inputs.aw_size = burst[1];
    inputs.ar_len = burst[2];
    inputs.ar_size = burst[3];
    inputs.written_bytes = burst[4];
    snitch_model_tick(&replay->model, &inputs, clocks);
    return MATCH;
}

static enum outcome replay_access(struct replay *replay, int is_write)
{
    char *const *cells = replay->cells;
    uint32_t size, offset;
    uint64_t number, got;
    char text[32];

    if (!parse_list(cells[SIZE], &size, 1) || !parse_list(cells[OFFSET], &offset, 1) ||
        !parse_number(cells[is_write ? VALUE : RESULT], &number) || size == 0 || 8 % size != 0)
        return refuse(replay, "an access needs a size of 1, 2, 4 or 8, an offset and a value");
    replay->answers++;
    if (is_write) {
        const char *answer =
            snitch_model_write(&replay->model, offset, size, number) ? "err" : "ok";

        return quipu_text_equal(answer, cells[RESULT]) ? MATCH : mismatch(replay, answer);
    }
    got = snitch_model_read(&replay->model, offset, size);
    snprintf(text, sizeof text, "0x%" PRIx64, got);
    return got == number ? MATCH : mismatch(replay, text);
}

static enum outcome replay_line(struct replay *replay, char *line)
{
    const char *op;

    line[strcspn(line, "\r\n")] = '\0';
    if (!line[strspn(line, " \t")])
        return MATCH;
    for (size_t i = 0; i < COLUMNS; i++)
        if (!(replay->cells[i] = strsep(&line, "\t")))
            return refuse(replay, "a row needs 11 columns, with tabs between them");
    op = replay->cells[OP];
    if (replay->rows == 0 && quipu_text_equal(op, "op"))
        return MATCH;
    replay->rows++;
    if (quipu_text_equal(op, "tick"))
        return replay_tick(replay);
    if (quipu_text_equal(op, "read") || quipu_text_equal(op, "write"))
        return replay_access(replay, quipu_text_equal(op, "write"));
    if (!quipu_text_equal(op, "reset"))
        return refuse(replay, "the op is none of reset, tick, read and write");
    snitch_model_reset(&replay->model, replay->model.variant);
    return MATCH;
}

static enum outcome replay_file(struct replay *replay, FILE *file)
{
    enum outcome outcome = MATCH;
    char *line = NULL;
    size_t size = 0;

    while (outcome == MATCH && getline(&line, &size, file) >= 0) {
        replay->line++;
        outcome = replay_line(replay, line);
    }
    free(line);
    if (outcome == MATCH && !feof(file))
        return refuse(replay, strerror(errno));
    if (outcome == MATCH && replay->answers == 0)
        return refuse(replay, "the trace has no read or write to compare");
    return outcome;
}

int main(int argc, char **argv)
{
    const char *year = argc == 3 ? quipu_text_after(argv[1], "snitch-") : NULL;
    struct replay replay = {0};
    enum outcome outcome;
    uint32_t variant;
    FILE *file;

    if (argc != 3 || !parse_list(year ? year : argv[1], &variant, 1) ||
        (variant != 2023 && variant != 2024 && variant != 2026)) {
        fputs("usage: snitch-replay 2023|2024|2026 TRACE\n", stderr);
        return UNREADABLE;
    }
    replay.path = argv[2];
    file = fopen(replay.path, "r");
    if (!file) {
        perror(replay.path);
        return UNREADABLE;
    }
    snitch_model_reset(&replay.model, variant);
    outcome = replay_file(&replay, file);
    fclose(file);
    if (outcome == MATCH)
        printf("all %lu rows match, with %lu answers\n", replay.rows, replay.answers);
    return (int)outcome;
}
