/* count_events EVENTS: counts 1,000 fresh pages and 42 of a library's own software-defined
 * events. Prints CSV, with a last row that says whether libpapi got loaded. */
#include "tests/unit/workloads.h"

#include <link.h>
#include <stdio.h>
#include <string.h>

#ifdef WITH_SDE
#include <sde_lib.h>
#endif

static long long iterations;

static int is_papi(struct dl_phdr_info *library, size_t size, void *unused)
{
    (void)size, (void)unused;
    return strstr(library->dlpi_name, "libpapi") != NULL;
}

static void print_values(const struct quipu_set *set, const struct quipu_value *values)
{
    puts("event,component,value,unit,quality,reason");
    for (size_t i = 0; i < quipu_set_size(set); i++) {
        const struct quipu_event_info *event = quipu_set_describe(set, i);
        char quality[QUIPU_QUALITY_TEXT_MAX], reason[QUIPU_MESSAGE_MAX];

        printf("%s,%s,%.10g,%s,%s,\"%s\"\n", event->name, event->component,
               quipu_event_amount(event, values[i].count), event->unit,
               quipu_quality_text(values[i].quality, quality, sizeof quality),
               quipu_value_reason(event, values[i].quality, reason, sizeof reason));
    }
    printf("loaded,,%d,,,\n", dl_iterate_phdr(is_papi, NULL));
}

int main(int argc, char **argv)
{
    struct pages pages = pages_map(1000);
    struct quipu_value values[16];
    char message[QUIPU_MESSAGE_MAX];
    struct quipu *context;
    struct quipu_set *set;
    struct quipu_error err;

#ifdef WITH_SDE
    papi_sde_register_counter(papi_sde_init("solver"), "iterations", PAPI_SDE_DELTA,
                              PAPI_SDE_long_long, &iterations);
#endif
    if (argc != 2 || quipu_open(NULL, &context, &err) != 0)
        return 2;
    if (quipu_set_create(context, argv[1], NULL, &set, &err) || quipu_set_start(set, &err)) {
        fprintf(stderr, "%s\n", quipu_error_text(&err, message, sizeof message));
        quipu_close(context);
        return 1;
    }
    pages_touch(&pages, pages.count);
    iterations += 42;
    quipu_set_stop(set, values, NULL);
    print_values(set, values);
    quipu_close(context);
    return 0;
}
