#include "framework/papi/event_file.h"

#include "framework/papi/events.h"
#include "framework/papi/machine.h"
#include "framework/papi/names.h"
#include "framework/papi/pmus.h"
#include "framework/papi/sets.h"
#include "framework/util/c_locale.h"
#include "framework/util/escape.h"

#include <quipu/text.h>

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define LINE_BYTES_MAX 16384
#define FIELDS_MAX (PAPI_MAX_INFO_TERMS + 10)
#define STEPS_MAX 128
#define COMPLAINTS_MAX 20
#define BLANKS " \t"

static const char out_of_memory[] = "out of memory";
static const char too_many_terms[] = "the event has more than 12 base events";

struct line {
    char *fields[FIELDS_MAX];
    size_t count;
};

struct reader {
    const char *path;
    size_t line_number, complaints;
    bool applies;      /* the CPU lines above name this machine, or there are none */
    bool reading_cpus; /* the line before was a CPU line too */
};

struct derivation {
    const char *name;
    size_t least, most; /* base events */
    char joiner;        /* the operator between them, or 0 */
    const char *formula;
    const char *(*parse)(const char *text, qp_steps *steps);
};

static const struct derivation derivations[] = {
    {"NOT_DERIVED", 1, 1, .formula = "N0"},
    {"DERIVED_CMPD", 1, PAPI_MAX_INFO_TERMS, .formula = "N0"},
    {"DERIVED_ADD", 1, PAPI_MAX_INFO_TERMS, .joiner = '+'},
    {"DERIVED_SUB", 1, PAPI_MAX_INFO_TERMS, .joiner = '-'},
    {"DERIVED_PS", 2, 2, .formula = "N1*#/N0"},
    {"DERIVED_ADD_PS", 3, 3, .formula = "(N1+N2)*#/N0"},
    {"DERIVED_POSTFIX", 1, PAPI_MAX_INFO_TERMS, .parse = qp_papi_parse_postfix},
    {"DERIVED_INFIX", 1, PAPI_MAX_INFO_TERMS, .parse = qp_papi_parse_infix},
};

/* Takes the quotation marks off in place; two in a row stand for one, as spreadsheets write them.
 * Returns what follows, or NULL when the last is missing. */
static char *unquote(char *text)
{
    const char mark = *text;
    char *to = text;

    for (text++; *text != mark || *++text == mark; text++) {
        if (!*text)
            return NULL;
        *to++ = *text;
    }
    *to = '\0';
    return text;
}

/* Ends the field at `*text`, and moves on to the next; NULL there after the last. */
static const char *take_field(char **text, char **field)
{
    char *start = *text + strspn(*text, BLANKS), *next;

    if (*start == '"' || *start == '\'') {
        next = unquote(start);
        if (!next)
            return "a quotation mark is not closed";
        next += strspn(next, BLANKS);
        if (*next && *next != ',')
            return "there is text after a closing quotation mark";
    } else {
        next = start + strcspn(start, ",");
    }
    *text = *next ? next + 1 : NULL;
    *next = '\0';
    *field = qp_papi_trim(start);
    return NULL;
}

static const char *split(char *text, struct line *line)
{
    /* The manual page writes "CPU nhm" as well. */
    if (quipu_text_after(text, "CPU") && text[3] && strchr(BLANKS, text[3]) &&
        text[3 + strspn(text + 3, BLANKS)] != ',')
        text[3] = ',';
    for (line->count = 0; text && text[strspn(text, BLANKS ",")]; line->count++) {
        const char *problem = line->count == FIELDS_MAX
                                  ? too_many_terms
                                  : take_field(&text, &line->fields[line->count]);

        if (problem)
            return problem;
    }
    return NULL;
}

static char **text_slot(struct qp_papi_event *event, const char *keyword)
{
    if (quipu_text_equal(keyword, "LDESC"))
        return &event->description;
    if (quipu_text_equal(keyword, "SDESC"))
        return &event->short_description;
    return quipu_text_equal(keyword, "NOTE") ? &event->note : NULL;
}

static const char *take_texts(char *const *fields, size_t count, struct qp_papi_event *event)
{
    for (size_t i = 0; i < count; i += 2) {
        char **slot = text_slot(event, fields[i]);

        if (!slot || i + 1 == count)
            return "only LDESC, SDESC and NOTE, each with its text, may follow the base events";
        free(*slot);
        *slot = strdup(fields[i + 1]);
        if (!*slot)
            return out_of_memory;
    }
    return NULL;
}

static bool is_plain_name(const char *name)
{
    for (; *name; name++)
        if ((unsigned char)*name <= ' ' || (unsigned char)*name > '~' || *name == '#')
            return false;
    return true;
}

/* The terms of a set become one list, so each must be exactly one name. */
static const char *check_term(const char *term)
{
    if (!*term)
        return "the name of a base event is empty";
    if (!is_plain_name(term) || term[qp_papi_name_length(term)])
        return "a base event has a space, a comma, a # or something other than ASCII in it";
    return NULL;
}

static const char *add_step(struct qp_papi_event *event, struct qp_op step)
{
    if (event->formula.count == STEPS_MAX)
        return "the formula is too long";
    return QP_APPEND(event->formula, step) ? NULL : out_of_memory;
}

/* Takes over `term`. Terms that come twice share a counter. */
static const char *add_term(struct qp_papi_event *event, char *term)
{
    const char *problem = term ? check_term(term) : out_of_memory;
    size_t index = 0;

    if (problem) {
        free(term);
        return problem;
    }
    while (index < event->term_count && !quipu_text_equal(event->terms[index], term))
        index++;
    if (index == event->term_count && index < PAPI_MAX_INFO_TERMS)
        event->terms[event->term_count++] = term;
    else
        free(term);
    if (index == PAPI_MAX_INFO_TERMS)
        return too_many_terms;
    return add_step(event, (struct qp_op){QP_PUSH_TERM, .term = (uint32_t)index});
}

static const char *add_clock_rate(struct qp_papi_event *event)
{
    const struct qp_op step = {QP_PUSH_CONSTANT, .constant = qp_papi_cpu_mhz() * 1e6};

    return step.constant > 0 ? add_step(event, step) : "the CPU's clock rate is not known";
}

/* A base event that a file has defined brings its own formula along. */
static const char *add_base(struct qp_papi_event *event, const char *name)
{
    const struct qp_papi_event *base = qp_papi_derived_event(name);
    const char *problem = NULL;
    int cpu = base ? base->cpu : QUIPU_ALL;

    if (!base || !base->derivation)
        problem = add_term(event, qp_papi_translate_name(name, &cpu));
    else if (base->formula.count == 0)
        problem = add_term(event, strdup(base->terms[0]));
    for (size_t i = 0; base && i < base->formula.count && !problem; i++) {
        const struct qp_op step = base->formula.items[i];

        problem = step.action == QP_PUSH_TERM ? add_term(event, strdup(base->terms[step.term]))
                                              : add_step(event, step);
    }
    if (cpu != QUIPU_ALL && event->cpu != QUIPU_ALL && cpu != event->cpu)
        return "the base events are on different CPUs";
    if (cpu != QUIPU_ALL)
        event->cpu = cpu;
    return problem;
}

/* The formula over the line's base events. */
static const char *outline(const struct derivation *how, const char *text, size_t bases,
                           qp_steps *steps)
{
    static char message[PAPI_MAX_STR_LEN]; /* under the lock */
    char joined[PAPI_MAX_STR_LEN] = "N0", *end = joined + strlen(joined);
    const char *problem;

    if (bases < how->least || bases > how->most)
        return bases > PAPI_MAX_INFO_TERMS ? too_many_terms
                                           : "the number of base events does not suit the type";
    for (size_t i = 1; how->joiner && i < bases; i++)
        end += snprintf(end, sizeof "+N11", "%cN%d", how->joiner, (int)i % 100);
    problem = how->parse ? how->parse(text, steps)
                         : qp_papi_parse_infix(how->formula ? how->formula : joined, steps);
    if (problem)
        snprintf(message, sizeof message, "the formula is malformed: %s", problem);
    return problem ? message : NULL;
}

/* The fields are: PRESET or EVENT, name, type, perhaps a formula, base events, texts. */
static const char *build(const struct line *line, const struct derivation *how, qp_steps *written,
                         struct qp_papi_event *event)
{
    const size_t first = how->parse ? 4 : 3;
    const char *problem;
    size_t end = first;

    while (end < line->count && !text_slot(event, line->fields[end]))
        end++;
    problem = outline(how, line->fields[3], end - first, written);
    for (size_t i = 0; !problem && i < written->count; i++) {
        const struct qp_op step = written->items[i];

        if (step.action != QP_PUSH_TERM)
            problem = add_step(event, step);
        else if (step.term == QP_PAPI_CLOCK_RATE)
            problem = add_clock_rate(event);
        else if (step.term < end - first)
            problem = add_base(event, line->fields[first + step.term]);
        else
            problem = "the formula uses more events than the line names";
    }
    if (problem)
        return problem;
    if (event->term_count == 0)
        return "the formula uses no event";

    if (event->formula.count == 1) {
        event->formula.count = 0;
        event->derivation = "NOT_DERIVED";
    } else {
        const bool as_written = !how->parse && event->formula.count == written->count &&
                                event->term_count == end - first;

        event->derivation = as_written ? how->name : "DERIVED_POSTFIX";
    }
    return take_texts(line->fields + end, line->count - end, event);
}

/* A slip in a preset's name would otherwise make a user event, and leave the preset undefined. */
static const char *check_name(const char *command, const char *name)
{
    if (strlen(name) >= PAPI_MAX_STR_LEN)
        return "the name is longer than 127 bytes";
    if (!is_plain_name(name))
        return "the name has a space, a # or something other than ASCII in it";
    if (quipu_text_equal(command, "PRESET") && quipu_text_after(name, "PAPI_") &&
        !qp_papi_derived_event(name))
        return "no preset has this name, and a new event takes EVENT";
    return NULL;
}

static const char *define(const struct line *line)
{
    const struct derivation *how = derivations;
    struct qp_papi_event event = {.cpu = QUIPU_ALL};
    qp_steps written = {0};
    const char *problem;
    int rc;

    if (line->count < 4 || !*line->fields[1])
        return "a definition needs a name, a type and a base event";
    problem = check_name(line->fields[0], line->fields[1]);
    if (problem)
        return problem;
    while (!quipu_text_equal(how->name, line->fields[2]))
        if (++how == derivations + QP_LENGTH(derivations))
            return "the type is none of NOT_DERIVED, DERIVED_ADD, _SUB, _PS, _ADD_PS, _CMPD, "
                   "_POSTFIX and _INFIX";
    if (qp_papi_is_in_a_set(qp_papi_derived_event(line->fields[1])))
        return "the event is in a set already, and cannot change";

    event.symbol = strdup(line->fields[1]);
    problem = event.symbol ? build(line, how, &written, &event) : out_of_memory;
    free(written.items);
    if (problem) {
        qp_papi_clear_event(&event);
        return problem;
    }
    rc = qp_papi_define_event(&event);
    if (rc == PAPI_ECNFLCT)
        return "a native event has this name";
    return rc == PAPI_OK ? NULL : out_of_memory;
}

/* A spreadsheet quotes a comment that has a comma in it. */
static bool is_comment(const char *text)
{
    return text[*text == '"'] == '#';
}

/* A faulty line still ends a run of CPU lines, or a section, so that no definition for another CPU
 * is taken for this one's. */
static const char *obey(struct reader *reader, char *text)
{
    struct line line = {.count = 0};
    const char *problem = is_comment(text) ? NULL : split(text, &line);
    const char *command = line.count ? line.fields[0] : "";

    if (!problem && line.count == 0)
        return NULL;
    if (quipu_text_equal(command, "CPU")) {
        reader->applies = (reader->reading_cpus && reader->applies) ||
                          (line.count > 1 && qp_papi_has_pmu(line.fields[1]));
        reader->reading_cpus = true;
        return problem || line.count > 1 ? problem : "CPU needs the name of a PMU";
    }
    reader->reading_cpus = false;
    if (!quipu_text_equal(command, "PRESET") && !quipu_text_equal(command, "EVENT"))
        return "a line starts with CPU, PRESET, EVENT or #, and has commas between its fields";
    if (!reader->applies)
        return NULL;
    return problem ? problem : define(&line);
}

static void complain(struct reader *reader, const char *problem, const char *outcome)
{
    reader->complaints++;
    fputs("PAPI Error: ", stderr);
    qp_write_plain_text(stderr, reader->path);
    if (reader->line_number)
        fprintf(stderr, ":%zu", reader->line_number);
    fprintf(stderr, ": %s; %s\n", problem, outcome);
}

/* Takes LF, CRLF or CR. Returns false at the end of the file, or with a fault in `*problem`. */
static bool read_line(FILE *file, char text[LINE_BYTES_MAX], const char **problem)
{
    size_t length = 0;
    int c;

    while ((c = getc(file)) != EOF && c != '\n' && c != '\r') {
        if (c == '\0' || length + 1 == LINE_BYTES_MAX) {
            *problem = c ? "the line is longer than 16383 bytes" : "this is not ASCII or UTF-8";
            return false;
        }
        text[length++] = (char)c;
    }
    text[length] = '\0';
    if (c == '\r' && (c = getc(file)) != '\n' && c != EOF)
        ungetc(c, file);
    if (ferror(file))
        *problem = qp_os_error_text(errno);
    return !*problem && (length > 0 || !feof(file));
}

int qp_papi_load_event_file(const char *path)
{
    struct reader reader = {.path = path, .applies = true};
    FILE *file = fopen(path, "re");
    const char *fault = file ? NULL : qp_os_error_text(errno);
    char text[LINE_BYTES_MAX];

    while (file && !fault && (reader.line_number++, read_line(file, text, &fault))) {
        const char *problem = obey(&reader, qp_papi_trim(text));

        if (problem)
            complain(&reader, problem, "the line is skipped");
        if (reader.complaints == COMPLAINTS_MAX)
            fault = "there are too many mistakes";
    }
    if (file)
        fclose(file);
    if (fault)
        complain(&reader, fault, "mend the event file, or name another");
    return fault ? PAPI_ESYS : PAPI_OK;
}

int qp_papi_load_event_files(void)
{
    const char *presets = secure_getenv("PAPI_CSV_EVENT_FILE");
    const char *user_events = secure_getenv("PAPI_USER_EVENTS_FILE");
    int rc = PAPI_OK;

    if (presets && *presets) {
        qp_papi_drop_builtin_presets();
        rc = qp_papi_load_event_file(presets);
    }
    if (rc == PAPI_OK && user_events && *user_events)
        rc = qp_papi_load_event_file(user_events);
    return rc;
}
