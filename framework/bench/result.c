#include "framework/bench/result.h"

#include <locale.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

struct qp_bench_result *qp_bench_result_new(size_t row_count)
{
    struct qp_bench_result *made = calloc(1, sizeof *made + row_count * sizeof *made->rows);

    if (!made || !(made->figures = calloc(row_count + 1, sizeof *made->figures))) {
        free(made);
        return NULL;
    }
    made->row_count = row_count;
    for (size_t i = 0; i < row_count; i++) {
        made->rows[i].figure = (struct quipu_bench_figure){.reason = made->rows[i].reason,
                                                           .minimum = NAN,
                                                           .median = NAN,
                                                           .overhead = NAN,
                                                           .quality = QUIPU_UNAVAILABLE};
        made->figures[i] = &made->rows[i].figure;
    }
    made->result = (struct quipu_bench_result){.time = made->figures[QP_BENCH_TIME],
                                               .ticks = made->figures[QP_BENCH_TICKS],
                                               .cycles = made->figures[QP_BENCH_CYCLES],
                                               .figures = made->figures,
                                               .core_hz = NAN,
                                               .tsc_hz = NAN};
    return made;
}

bool qp_bench_row_name(struct qp_bench_row *row, const char *name, const char *unit)
{
    row->figure.name = row->name = strdup(name);
    row->figure.unit = row->unit = strdup(unit);
    return row->name && row->unit;
}

void quipu_bench_free(struct quipu_bench_result *result)
{
    struct qp_bench_result *whole = (struct qp_bench_result *)result;

    if (!whole)
        return;
    for (size_t i = 0; i < whole->row_count; i++) {
        free(whole->rows[i].name);
        free(whole->rows[i].unit);
    }
    free(whole->figures);
    free(whole->text);
    free(whole);
}

static void print_rate(FILE *out, const char *clock, double hertz)
{
    if (isnan(hertz))
        fprintf(out, "; %s frequency not measured", clock);
    else
        fprintf(out, "; %s at %.3f GHz", clock, hertz / 1e9);
}

static void print_result(FILE *out, const struct qp_bench_result *whole)
{
    const char *heading = "each iteration";
    size_t width = strlen(heading);

    for (size_t i = 0; i < whole->row_count; i++)
        width = strlen(whole->rows[i].name) > width ? strlen(whole->rows[i].name) : width;
    fprintf(out, "%-*s %12s %12s  %-6s %s\n", (int)width, heading, "minimum", "median", "unit",
            "quality");
    for (const struct quipu_bench_figure **row = whole->figures; *row; row++) {
        const struct quipu_bench_figure *figure = *row;
        char quality[QUIPU_QUALITY_TEXT_MAX];

        if (figure->quality & QUIPU_UNAVAILABLE)
            fprintf(out, "%-*s %12s %12s  %-6s unavailable: %s\n", (int)width, figure->name, "-",
                    "-", figure->unit, figure->reason);
        else
            fprintf(out, "%-*s %12.3f %12.3f  %-6s %s\n", (int)width, figure->name, figure->minimum,
                    figure->median, figure->unit,
                    quipu_quality_text(figure->quality, quality, sizeof quality));
    }
    fprintf(out, "%u samples of %llu iterations", whole->result.samples,
            (unsigned long long)whole->result.iterations);
    print_rate(out, "core", whole->result.core_hz);
    print_rate(out, "TSC", whole->result.tsc_hz);
    fputc('\n', out);
}

bool qp_bench_result_finish(struct qp_bench_result *result)
{
    const locale_t plain = newlocale(LC_ALL_MASK, "C", (locale_t)0);
    size_t size;
    FILE *out = plain ? open_memstream(&result->text, &size) : NULL;
    bool printed = false;

    if (out) {
        const locale_t previous = uselocale(plain);

        print_result(out, result);
        uselocale(previous);
        printed = !ferror(out);
        printed &= fclose(out) == 0 && result->text;
    }
    if (plain)
        freelocale(plain);
    return printed;
}

const char *quipu_bench_text(const struct quipu_bench_result *result)
{
    return result ? ((const struct qp_bench_result *)result)->text : "";
}
