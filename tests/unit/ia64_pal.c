/* The PAL file's parser, and plans from it, against the vectors in tests/data/ia64. */
#include "components/ia64_generic/pal.h"
#include "framework/core/assign.h"
#include "tests/unit/harness.h"

#include <quipu/set.h>

#include <string.h>

/* lint-flags: -DDATA="" */
#define TEXT_MAX 2048
#define APPEND(text, ...) snprintf(strchr(text, 0), TEXT_MAX - strlen(text), __VA_ARGS__)

static const char *const itanium2[] = {
    "PMC/PMD pairs                 : 4",     "Counter width                 : 47 bits",
    "Cycle event number            : 18",    "Retired event number          : 8",
    "Implemented PMC               : 0-15 ", "Implemented PMD               : 0-17 ",
    "Cycles count capable          : 4-7 ",  "Retired bundles count capable : 4-7 ",
};
#define ITANIUM2 "OK\t4\t47\t18\t8\t0-15\t0-17\t4-7\t4-7"

static void append_list(char *text, const struct qp_ia64_registers *registers)
{
    const char *separator = "";

    for (uint32_t n = 0; n < QP_IA64_REGISTERS; n++) {
        const uint32_t first = n;

        if (!qp_ia64_has(registers, n))
            continue;
        while (n + 1 < QP_IA64_REGISTERS && qp_ia64_has(registers, n + 1))
            n++;
        APPEND(text, "%s%u", separator, first);
        if (n > first)
            APPEND(text, "-%u", n);
        separator = ",";
    }
}

/* As the columns of parse.tsv, from `status` on. */
static const char *summary(const struct qp_ia64_pal *pal)
{
    const struct qp_ia64_registers *lists[] = {&pal->pmcs, &pal->pmds, &pal->capable[0],
                                               &pal->capable[1]};
    static char text[TEXT_MAX];

    sprintf(text, "OK\t%u\t%u\t%u\t%u", pal->counters, pal->width, pal->codes[0], pal->codes[1]);
    for (size_t i = 0; i < 4; i++) {
        APPEND(text, "\t");
        append_list(text, lists[i]);
    }
    return text;
}

/* Calls `check` with the cells of each row but the header. The last cell holds what is left. */
static size_t for_each_row(const char *path, size_t columns, void (*check)(char **cells))
{
    FILE *file = fopen(path, "r");
    char line[TEXT_MAX], *cells[16];
    size_t rows = 0;

    REQUIRE(file && fgets(line, sizeof line, file));
    for (; fgets(line, sizeof line, file); rows++) {
        char *rest = line;

        for (size_t i = 0; i < columns; i++)
            cells[i] = strsep(&rest, i + 1 < columns ? "\t" : "\n");
        check(cells);
    }
    fclose(file);
    return rows;
}

static void check_parse_row(char **cells)
{
    struct qp_ia64_pal pal = qp_ia64_default_pal;
    char path[TEXT_MAX] = "";
    struct quipu_error err;

    if (strcmp(cells[1], "expected") != 0)
        return;
    APPEND(path, "%s/pal/%s.txt", DATA, cells[0]);
    if (strcmp(cells[0], "forced") == 0 || qp_ia64_pal_load(path, &pal, &err) == 0)
        CHECK_TEXT(summary(&pal), cells[2]);
    else
        CHECK(err.code == QUIPU_EFORMAT && strstr(cells[2], "NOTSUPP"));
}

static void files_parse_as_expected(void)
{
    CHECK_EQUAL(for_each_row(DATA "/parse.tsv", 3, check_parse_row), 28);
}

enum column {
    ID,
    PAL,
    EVENTS,
    DEFAULT_PLM,
    SYSTEM_WIDE,
    RESERVED,
    ORIGINAL,
    EXPECTED,
    COLUMNS = 9
};

static int append_encoding(const struct quipu_encoding *encoding, void *text)
{
    APPEND((char *)text, " %d:0x%04x:%d", encoding->slot, (unsigned)encoding->config[0],
           encoding->slot);
    return 0;
}

static void spell_events(char *letters, char *events)
{
    for (const char *item; (item = strsep(&letters, ",")) != NULL;)
        APPEND(events, "ia64_generic:::%s%s%s,",
               *item == 'C'   ? "CPU_CYCLES"
               : *item == 'I' ? "IA64_INST_RETIRED"
                              : "X",
               item[1] ? ":plm=" : "", item[1] ? item + 2 : "");
}

/* In the words of the `expected` column. */
static void plan(struct quipu *context, char **cells, char *answer)
{
    const struct quipu_set_options options = {
        .size = sizeof options,
        .flags = QUIPU_SET_STRICT | QUIPU_SET_NO_ROTATION,
        .target.kind = *cells[SYSTEM_WIDE] == '1' ? QUIPU_TARGET_CPU : QUIPU_TARGET_SELF};
    char events[TEXT_MAX] = "";
    struct quipu_error err;
    struct quipu_set *set;
    int rc;

    spell_events(cells[EVENTS], events);
    rc = quipu_set_create(context, events, &options, &set, &err);
    if (rc == QUIPU_EINVAL || rc == QUIPU_ENOEVENT)
        APPEND(answer, "INVAL");
    else if (rc == QUIPU_EFULL || (rc != 0 && strstr(err.cause, "no free counter")))
        APPEND(answer, "NOASSIGN");
    else
        APPEND(answer, rc == 0 ? "OK" : strstr(err.cause, ".txt") ? "init:NOTSUPP" : "?");
    for (size_t i = 0; i < quipu_set_size(set); i++)
        quipu_set_encodings(set, i, append_encoding, answer);
}

/* A set must name an event, on any machine, so this case goes straight to the assignment. */
static void plan_nothing(struct quipu *context, char *answer)
{
    struct quipu_counter *const none[1] = {NULL};
    struct quipu_set *set;

    CHECK_EQUAL(quipu_set_create(context, "", NULL, &set, NULL), QUIPU_EINVAL);
    APPEND(answer, qp_assign(none, 0) ? "OK" : "NOASSIGN");
}

static void check_dispatch_row(char **cells)
{
    char pal[TEXT_MAX] = "ia64_generic.pal_info=", reserved[TEXT_MAX] = "", plm[TEXT_MAX] = "";
    const char *const settings[] = {pal, plm, *cells[RESERVED] == '-' ? NULL : reserved, NULL};
    const struct quipu_config config = {.size = sizeof config, .settings = settings, .cpu = "ia64"};
    char answer[TEXT_MAX] = "", wanted[TEXT_MAX] = "";
    struct quipu *context;

    if (strcmp(cells[PAL], "forced") == 0)
        APPEND(pal, "defaults");
    else
        APPEND(pal, "%s/pal/%s.txt", DATA, cells[PAL]);
    APPEND(reserved, "ia64_generic.reserved=%s", cells[RESERVED]);
    APPEND(plm, "ia64_generic.plm=%s", cells[DEFAULT_PLM]);
    APPEND(answer, "%s ", cells[ID]);
    APPEND(wanted, "%s %s", cells[ID], cells[EXPECTED]);
    REQUIRE(quipu_open(&config, &context, NULL) == 0);
    if (*cells[EVENTS] == '-')
        plan_nothing(context, answer);
    else
        plan(context, cells, answer);
    CHECK_TEXT(answer, wanted);
    quipu_close(context);
}

static void events_are_dispatched_as_expected(void)
{
    CHECK_EQUAL(for_each_row(DATA "/dispatch.tsv", COLUMNS, check_dispatch_row), 44);
}

/* The summary of a good text, or the cause of a bad one. */
static const char *parse(char *text, size_t size)
{
    static struct quipu_error err;
    FILE *file = fmemopen(text, size, "r");
    struct qp_ia64_pal pal;
    int rc;

    REQUIRE(file);
    rc = qp_ia64_pal_parse(file, "text", &pal, &err);
    fclose(file);
    CHECK(rc == 0 || rc == QUIPU_EFORMAT);
    return rc == 0 ? summary(&pal) : err.cause + strlen("text: ");
}

/* `line` counts from 1. */
static const char *parse_with(size_t line, const char *replacement)
{
    char text[TEXT_MAX] = "";

    for (size_t i = 0; i < 8; i++)
        APPEND(text, "%s\n", i + 1 == line ? replacement : itanium2[i]);
    return parse(text, strlen(text));
}

static void a_refusal_names_its_line(void)
{
    CHECK_TEXT(parse_with(1, "PMC/PMD pairs :"), "line 1: 'PMC/PMD pairs' has no value");
    CHECK_CONTAINS(parse_with(1, "PMC/PMD pairs : four"), "line 1: ");
    CHECK_CONTAINS(parse_with(2, "Counter width : 65 bits"), "line 2: ");
    CHECK_CONTAINS(parse_with(2, "Counter width : 47 bytes"), "line 2: ");
    CHECK_CONTAINS(parse_with(3, "Cycle event number : 4294967314"), "line 3: ");
    CHECK_CONTAINS(parse_with(4, itanium2[2]), "line 4: 'Cycle event number' is given twice");
    CHECK_CONTAINS(parse_with(5, "Implemented PMC : 15-0"), "line 5: ");
    CHECK_CONTAINS(parse_with(5, "Implemented PMC : 0-256"), "line 5: ");
    CHECK_CONTAINS(parse_with(6, "Implemented PMD : 0-17x"), "line 6: ");
    CHECK_CONTAINS(parse_with(6, "Implemented PMD : 0-6"), "line 7: ");
    CHECK_CONTAINS(parse_with(7, "Cycles count capable 4-7"), "line 7: ");
    CHECK_CONTAINS(parse_with(8, "Retired bundles count capable : 3-7"), "line 8: ");
    CHECK_TEXT(parse_with(8, ""), "'Retired bundles count capable' is missing");
}

static void the_kernels_quirks_are_understood(void)
{
    CHECK_CONTAINS(parse_with(5, "Implemented PMC : 0-15 200-127"), "\t0-15,200-255\t");
    CHECK_TEXT(parse_with(8, "Retired bundles count capable : -2 "),
               "OK\t4\t47\t18\t8\t0-15\t0-17\t4-7\t");
}

static void write_disguised(FILE *file, const char *line, const char *line_end)
{
    for (; *line; line++) {
        fputc(random_below(2) && *line >= 'a' ? *line - 'a' + 'A' : *line, file);
        if (*line == ' ' && random_below(8) == 0)
            fprintf(file, "%*s\t", (int)random_below(random_below(50) ? 4 : 20000), "");
    }
    for (uint64_t ends = 1 + random_below(2); ends > 0; ends--)
        fputs(line_end, file);
}

static void order_case_blanks_and_line_ends_do_not_matter(void)
{
    for (int round = 0; round < 200; round++) {
        const uint64_t start = random_below(8), stride = 2 * random_below(4) + 1;
        char *text;
        size_t size;
        FILE *file = open_memstream(&text, &size);

        REQUIRE(file);
        fputs(round % 3 ? "" : "\xef\xbb\xbf", file);
        for (uint64_t i = 0; i < 8; i++)
            write_disguised(file, itanium2[(start + i * stride) % 8], round % 2 ? "\r\n" : "\n");
        fclose(file);
        CHECK_TEXT(parse(text, size - (round % 5 == 0)), ITANIUM2);
        free(text);
    }
}

static void damage_is_parsed_or_refused_in_place(void)
{
    for (int round = 0; round < 3000; round++) {
        char text[TEXT_MAX] = "";
        const char *answer;
        size_t size;

        for (size_t i = 0; i < 8; i++)
            APPEND(text, "%s\n", itanium2[i]);
        size = strlen(text);
        for (uint64_t changes = 1 + random_below(3); changes > 0; changes--)
            text[random_below(size)] = "-:, \n019x\xff"[random_below(11)];
        answer = parse(text, size);
        CHECK(strstr(answer, "OK\t") || strstr(answer, "line ") || strstr(answer, "is missing"));
    }
}

CU_TestInfo unit_tests[] = {
    TEST(files_parse_as_expected),
    TEST(events_are_dispatched_as_expected),
    TEST(a_refusal_names_its_line),
    TEST(the_kernels_quirks_are_understood),
    TEST(order_case_blanks_and_line_ends_do_not_matter),
    TEST(damage_is_parsed_or_refused_in_place),
    CU_TEST_INFO_NULL,
};
