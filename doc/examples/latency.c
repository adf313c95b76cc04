/* The latency of a multiplication, and of a load from each level of the memory hierarchy.
 *
 *   cc -O2 latency.c -o latency $(pkg-config --cflags --libs quipu)
 *   quipu pin 0 -- ./latency [EVENTS]
 */
#include <quipu.h>

#include <stdio.h>
#include <stdlib.h>

struct line {
    _Alignas(64) struct line *next;
};

/* Each product waits for the one before. The empty asm keeps the compiler from folding them. */
static void multiply(void *arg, uint64_t iterations)
{
    uint64_t product = *(uint64_t *)arg;

    while (iterations--) {
        product *= product;
        __asm__ volatile("" : "+r"(product));
    }
}

static void chase(void *arg, uint64_t iterations)
{
    struct line **position = arg;
    struct line *line = *position;

    while (iterations--)
        line = line->next;
    *position = line;
}

/* One cycle through all the lines, in an order that no prefetcher guesses (Sattolo's shuffle). */
static struct line *make_ring(size_t count)
{
    struct line *lines = aligned_alloc(sizeof *lines, count * sizeof *lines);

    for (size_t i = 0; lines && i < count; i++)
        lines[i].next = &lines[i];
    for (size_t i = count - 1; lines && i > 0; i--) {
        struct line *other = &lines[(size_t)rand() % i], *next = lines[i].next;

        lines[i].next = other->next;
        other->next = next;
    }
    return lines;
}

static int show(const char *title, quipu_bench_body *body, void *arg, const char *events)
{
    const struct quipu_bench_options options = {.size = sizeof options, .events = events};
    struct quipu_bench_result *result;
    struct quipu_error err;
    char message[QUIPU_MESSAGE_MAX];

    if (quipu_bench(body, arg, &options, &result, &err) != 0) {
        fprintf(stderr, "%s\n", quipu_error_text(&err, message, sizeof message));
        return EXIT_FAILURE;
    }
    printf("%s\n%s\n", title, quipu_bench_text(result));
    quipu_bench_free(result);
    return EXIT_SUCCESS;
}

int main(int argc, char **argv)
{
    const char *events = argc > 1 ? argv[1] : NULL;
    uint64_t factor = 3;
    int status = show("64-bit multiplication", multiply, &factor, events);

    for (size_t kib = 16; kib <= 65536 && status == EXIT_SUCCESS; kib *= 16) {
        struct line *ring = make_ring(kib * 1024 / sizeof *ring), *position = ring;
        char title[64];

        snprintf(title, sizeof title, "load from %zu KiB", kib);
        status = ring ? show(title, chase, &position, events) : EXIT_FAILURE;
        free(ring);
    }
    return status;
}
