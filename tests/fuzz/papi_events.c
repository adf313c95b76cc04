/* Each input is read as one of PAPI's event files, as a formula, and as PAPI_EVENTS. */
#include "framework/papi/event_file.h"
#include "framework/papi/events.h"
#include "framework/papi/names.h"
#include "tests/fuzz/fuzz.h"

#include <quipu/text.h>

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* Near the limit on a line's length, a BOM can make the difference. */
#define COMPARED_BYTES_MAX 16000

/* `out` may be NULL. */
static void check_formula(const qp_steps *formula, size_t term_count, FILE *out)
{
    static const long double terms[PAPI_MAX_INFO_TERMS] = {7, 1000, 0, LLONG_MAX, 1, LLONG_MIN, -3};
    const size_t size = formula->count * 40;
    char *text = malloc(size);
    qp_steps again = {0};
    long long value = 0;
    bool is_bound = true;

    FUZZ_CHECK(text);
    qp_papi_postfix_text(formula, text, size);
    FUZZ_CHECK(!qp_papi_parse_postfix(text, &again) || strstr(text, "e+308"));
    for (size_t i = 0; i < again.count; i++) {
        const struct qp_op was = formula->items[i], is = again.items[i];

        FUZZ_CHECK(is.action == was.action && is.term == was.term);
        FUZZ_CHECK(__builtin_fabs(is.constant - was.constant) <= was.constant * 1e-12);
        is_bound &= is.action != QP_PUSH_TERM || is.term < term_count;
    }
    if (out) {
        FUZZ_CHECK(is_bound);
        qp_papi_evaluate(formula, terms, &value);
        fprintf(out, "%s=%lld", text, value);
    }
    free(again.items);
    free(text);
}

static void describe_event(const struct qp_papi_event *event, FILE *out)
{
    const char *const texts[] = {event->description, event->short_description, event->note};

    FUZZ_CHECK(qp_papi_derived_event(event->symbol) == event);
    FUZZ_CHECK(strlen(event->symbol) < PAPI_MAX_STR_LEN);
    FUZZ_CHECK(event->term_count >= 1 && event->term_count <= PAPI_MAX_INFO_TERMS);
    FUZZ_CHECK(event->formula.count || event->term_count == 1);
    fprintf(out, "%x %s %s %d ", (unsigned)event->code, event->symbol, event->derivation,
            event->cpu);
    for (size_t i = 0; i < event->term_count; i++) {
        const char *term = event->terms[i];

        /* A term that is not one name would shift the counts of those after it. */
        FUZZ_CHECK(*term && qp_papi_name_length(term) == strlen(term));
        fprintf(out, "%s ", term);
    }
    if (event->formula.count)
        check_formula(&event->formula, event->term_count, out);
    for (size_t i = 0; i < QP_LENGTH(texts); i++)
        fprintf(out, " <%s>", texts[i] ? texts[i] : "");
    fputc('\n', out);
}

static void describe_events(int mask, size_t count, FILE *out)
{
    for (size_t i = 0; i < count; i++) {
        struct qp_papi_event *event;

        if (qp_papi_event_of_code(mask | (int)i, &event) == PAPI_OK && event->derivation)
            describe_event(event, out);
    }
}

static void check_complaints(const char *complaints, const char *path)
{
    for (const char *line = complaints; *line; line = strchr(line, '\n') + 1) {
        const char *place = quipu_text_after(line, "PAPI Error: ");

        place = place ? quipu_text_after(place, path) : NULL;
        FUZZ_CHECK(place && place[0] == ':' && place[1] >= '1' && place[1] <= '9');
    }
}

static void describe_file(const char *text, size_t size, FILE *out)
{
    const char *path = fuzz_file("events.csv", text, size);
    FILE *const real_stderr = stderr;
    char *complaints;
    size_t length;
    int rc;

    stderr = open_memstream(&complaints, &length);
    rc = qp_papi_load_event_file(path);
    fclose(stderr);
    stderr = real_stderr;
    FUZZ_CHECK(rc == PAPI_OK || length > 0);
    check_complaints(complaints, path);
    fputs(complaints, out);
    free(complaints);
    describe_events(PAPI_PRESET_MASK, PAPI_MAX_PRESET_EVENTS, out);
    describe_events(PAPI_UE_MASK, qp_papi_user_event_count(), out);
    qp_papi_forget_events();
}

static void describe_list(const char *text, size_t size, FILE *out)
{
    char *const copy = fuzz_text(text, size), *list = copy;
    bool instant;
    int cpu;

    for (const char *name; (name = qp_papi_take_name(&list, &instant));) {
        char *translated = qp_papi_translate_name(name, &cpu);

        FUZZ_CHECK(translated && !strpbrk(name, "\r\n") && cpu >= QUIPU_ALL);
        fprintf(out, "%s %d %d\n", translated, cpu, instant);
        free(translated);
    }
    free(copy);
}

static void check_formulas(const char *text)
{
    qp_steps formula = {0};

    if (!qp_papi_parse_infix(text, &formula))
        check_formula(&formula, PAPI_MAX_INFO_TERMS, NULL);
    formula.count = 0;
    if (!qp_papi_parse_postfix(text, &formula))
        check_formula(&formula, PAPI_MAX_INFO_TERMS, NULL);
    free(formula.items);
}

static char *meaning_of(const char *text, size_t size)
{
    char *meaning;
    size_t length;
    FILE *out = open_memstream(&meaning, &length);

    FUZZ_CHECK(out);
    describe_file(text, size, out);
    describe_list(text, size, out);
    fclose(out);
    return meaning;
}

static void check_saved_otherwise(const char *text, size_t size, const char *meaning)
{
    size_t saved_size;
    char *const saved = fuzz_saved_on_windows(text, size, &saved_size), *again;

    for (size_t i = 0; i < saved_size; i++)
        saved[i] = (char)quipu_text_lower(saved[i]);
    again = meaning_of(saved, saved_size);
    FUZZ_CHECK(quipu_text_equal(meaning, again));
    free(again);
    free(saved);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    char *const text = fuzz_text(data, size), *meaning;

    FUZZ_CHECK(PAPI_library_init(PAPI_VER_CURRENT) == PAPI_VER_CURRENT);
    check_formulas(text);
    meaning = meaning_of(text, size);
    if (size < COMPARED_BYTES_MAX)
        check_saved_otherwise(text, size, meaning);
    free(meaning);
    free(text);
    return 0;
}
