/* Counts a piece of code through a set, and prints each value with its quality. */
#include <quipu.h>

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

#define BYTES (16 << 20)

static void print_value(const struct quipu_event_info *event, const struct quipu_value *value)
{
    char text[QUIPU_MESSAGE_MAX];

    if (value->quality & QUIPU_UNAVAILABLE)
        printf("%-12s unavailable: %s\n", event->name,
               quipu_value_reason(event, value->quality, text, sizeof text));
    else
        printf("%-12s %12" PRIu64 " %-2s  %s\n", event->name, value->count, event->unit,
               quipu_quality_text(value->quality, text, sizeof text));
}

static void work(void)
{
    volatile char *memory = malloc(BYTES);

    for (size_t at = 0; memory && at < BYTES; at += 4096)
        memory[at] = 1;
    free((void *)memory);
}

int main(void)
{
    char message[QUIPU_MESSAGE_MAX];
    struct quipu_value values[3];
    struct quipu_error err;
    struct quipu_set *set;
    struct quipu *context;

    if (quipu_open(NULL, &context, &err) ||
        quipu_set_create(context, "task-clock,page-faults,cycles", NULL, &set, &err) ||
        quipu_set_start(set, &err)) {
        fprintf(stderr, "%s\n", quipu_error_text(&err, message, sizeof message));
        quipu_close(context);
        return EXIT_FAILURE;
    }
    work();
    quipu_set_stop(set, values, NULL);
    for (size_t i = 0; i < quipu_set_size(set); i++)
        print_value(quipu_set_describe(set, i), &values[i]);
    quipu_close(context);
    return EXIT_SUCCESS;
}
