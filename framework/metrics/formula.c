/* Evaluates a formula as it parses it. */
#include "framework/metrics/formula.h"

#include "framework/results/records.h"
#include "framework/util/c_locale.h"

#include <quipu/text.h>

#include <math.h>
#include <string.h>

#define NESTING_MAX 64
#define DIGITS_SHOWN 9

/* Separate counters split a whole only this well. */
#define SHARES_SLACK 0.02

struct parser {
    const char *at;
    const char *problem;
    unsigned depth;
    const struct qp_inputs *inputs; /* NULL to check the syntax alone */
    struct qp_metric_value *result;
    const char *sought; /* an event; it becomes NULL where the value needs it */
};

const char *qp_formula_next_event(const char *text, char name[QUIPU_NAME_MAX + 1])
{
    const char *first = strchr(text, '[');
    const char *close = first ? strchr(first, ']') : NULL;
    size_t length;

    if (!close)
        return NULL;
    first += 1 + strspn(first + 1, " ");
    for (length = (size_t)(close - first); length > 0 && first[length - 1] == ' ';)
        length--;
    if (length == 0 || length > QUIPU_NAME_MAX)
        return NULL;
    memcpy(name, first, length);
    name[length] = '\0';
    return close + 1;
}

static double refuse(struct parser *parser, const char *problem)
{
    if (!parser->problem)
        parser->problem = problem;
    return 0;
}

/* The first reason stands. It is made of up to three pieces. */
static double lack(struct parser *parser, const char *first, const char *second, const char *third)
{
    struct qp_metric_value *result = parser->result;

    if (!(result->quality & QUIPU_UNAVAILABLE)) {
        quipu_text_append(result->reason, sizeof result->reason, first);
        quipu_text_append(result->reason, sizeof result->reason, second);
        quipu_text_append(result->reason, sizeof result->reason, third);
    }
    result->quality |= QUIPU_UNAVAILABLE;
    return 0;
}

static bool take(struct parser *parser, const char *word)
{
    const char *rest;

    parser->at += strspn(parser->at, " ");
    if (parser->problem || !(rest = quipu_text_after(parser->at, word)))
        return false;
    parser->at = rest;
    return true;
}

static double use_input(struct parser *parser, const struct qp_input *input)
{
    const bool explained = input->reason && *input->reason;

    if (input->value.quality & QUIPU_UNAVAILABLE)
        return lack(parser, input->name, explained ? ": " : " is unavailable", input->reason);
    parser->result->quality |= input->value.quality;
    if (input->value.coverage < parser->result->coverage)
        parser->result->coverage = input->value.coverage;
    return (double)input->value.count * input->scale;
}

static bool is_named(const struct qp_input *input, const char *name, uint64_t occurrence)
{
    return input->occurrence == occurrence && quipu_text_equal(input->name, name);
}

static double event_value(struct parser *parser, const char *name, uint64_t occurrence)
{
    const struct qp_inputs *inputs = parser->inputs;
    double sum = 0;
    bool found = false;

    for (size_t i = 0; i < inputs->count; i++)
        if (inputs->items[i].instance == inputs->instance &&
            is_named(&inputs->items[i], name, occurrence))
            return use_input(parser, &inputs->items[i]);
    for (size_t i = 0; i < inputs->count && inputs->instance == QUIPU_ALL; i++)
        if (is_named(&inputs->items[i], name, occurrence)) {
            sum += use_input(parser, &inputs->items[i]);
            found = true;
        }
    return found ? sum : lack(parser, name, ": no such event was counted here", NULL);
}

static double parse_event(struct parser *parser)
{
    char name[QUIPU_NAME_MAX + 1];
    const char *rest = qp_formula_next_event(parser->at, name);
    uint64_t occurrence = 1;

    if (!rest || strchr(name, '['))
        return refuse(parser, "an event's name and a closing ] must follow [");
    if (*rest == '@' && !(rest = quipu_text_number(rest + 1, 10, &occurrence)))
        return refuse(parser, "a number must follow @");
    parser->at = rest;
    if (parser->sought && quipu_text_equal(name, parser->sought))
        parser->sought = NULL;
    return parser->inputs ? event_value(parser, name, occurrence) : 0;
}

static double seconds(struct parser *parser)
{
    if (!parser->inputs)
        return 0;
    if (parser->inputs->wall_quality & QUIPU_UNAVAILABLE)
        return lack(parser, "the time is unknown", NULL, NULL);
    parser->result->quality |= parser->inputs->wall_quality;
    return (double)parser->inputs->wall_ns / 1e9;
}

static double parse_sum(struct parser *parser);

/* An opening parenthesis and one value, or two if `second` is given. */
static double open_arguments(struct parser *parser, double *second)
{
    double first;

    if (!take(parser, "("))
        return refuse(parser, "( is missing");
    first = parse_sum(parser);
    if (second)
        *second = take(parser, ",") ? parse_sum(parser) : refuse(parser, "a comma is missing");
    return first;
}

static double close_arguments(struct parser *parser, double value)
{
    return take(parser, ")") ? value : refuse(parser, ") is missing");
}

static double parse_arguments(struct parser *parser, double *second)
{
    return close_arguments(parser, open_arguments(parser, second));
}

static double divide(struct parser *parser, double value, double divisor)
{
    return divisor != 0 ? value / divisor : lack(parser, "its divisor is 0", NULL, NULL);
}

/* The rest only checks a share, and passes no flag on. One that was counted for less of the time
 * proves nothing. */
static bool rest_adds_up(struct parser *parser, double part, double whole)
{
    const uint32_t gaps = QUIPU_UNAVAILABLE | QUIPU_SCALED | QUIPU_PARTIAL;
    struct qp_metric_value rest = {0};
    struct parser inner = *parser;

    inner.result = &rest;
    rest.value = parse_sum(&inner);
    parser->at = inner.at;
    parser->problem = inner.problem;
    return (rest.quality & gaps & ~parser->result->quality) ||
           fabs(part + rest.value - whole) <= SHARES_SLACK * whole;
}

static double parse_share(struct parser *parser)
{
    double whole = 0;
    const double part = open_arguments(parser, &whole);

    if ((take(parser, ",") && !rest_adds_up(parser, part, whole)) || part < 0 || part > whole) {
        parser->result->impossible = true;
        parser->result->quality |= QUIPU_ESTIMATE;
    }
    return close_arguments(parser, divide(parser, 100 * part, whole));
}

static double parse_operand(struct parser *parser)
{
    const char *rest;
    double first, second = 0;

    if (take(parser, "time"))
        return seconds(parser);
    if (take(parser, "min")) {
        first = parse_arguments(parser, &second);
        return first < second ? first : second;
    }
    if (take(parser, "max")) {
        first = parse_arguments(parser, &second);
        return first > second ? first : second;
    }
    if (take(parser, "estimate")) {
        parser->result->quality |= QUIPU_ESTIMATE;
        return parse_arguments(parser, NULL);
    }
    if (take(parser, "share"))
        return parse_share(parser);
    if (*parser->at == '(')
        return parse_arguments(parser, NULL);
    if (*parser->at == '[')
        return parse_event(parser);
    if (!(rest = qp_read_decimal(parser->at, &first)))
        return refuse(parser, "a number, time or an [event] in square brackets must come");
    parser->at = rest;
    return first;
}

static double parse_factor(struct parser *parser)
{
    double value;

    if (parser->problem || parser->depth > NESTING_MAX)
        return refuse(parser, "it is nested more than " QP_SPELLED(NESTING_MAX) " deep");
    parser->depth++;
    value = take(parser, "-") ? -parse_factor(parser) : parse_operand(parser);
    parser->depth--;
    return value;
}

static double finite_only(struct parser *parser, double value)
{
    return isfinite(value) ? value : lack(parser, "the result is too large", NULL, NULL);
}

static double parse_product(struct parser *parser)
{
    double value = parse_factor(parser);

    for (;;) {
        if (take(parser, "*"))
            value *= parse_factor(parser);
        else if (take(parser, "/"))
            value = divide(parser, value, parse_factor(parser));
        else
            return value;
        value = finite_only(parser, value);
    }
}

static double parse_sum(struct parser *parser)
{
    double value = parse_product(parser);

    for (;;) {
        if (take(parser, "+"))
            value += parse_product(parser);
        else if (take(parser, "-"))
            value -= parse_product(parser);
        else
            return finite_only(parser, value);
    }
}

static double parse_formula(struct parser *parser)
{
    double value;

    parser->result->quality = QUIPU_EXACT;
    parser->result->coverage = QUIPU_FULL_COVERAGE;
    parser->result->impossible = false;
    parser->result->text[0] = parser->result->reason[0] = '\0';
    value = parse_sum(parser);
    return *parser->at ? refuse(parser, "one of + - * / must come") : value;
}

const char *qp_formula_problem(const char *formula, const char **place)
{
    struct qp_metric_value result;
    struct parser parser = {.at = formula, .result = &result};

    parse_formula(&parser);
    *place = parser.at;
    return parser.problem;
}

bool qp_formula_needs(const char *formula, const char *event)
{
    struct qp_metric_value result;
    struct parser parser = {.at = formula, .result = &result, .sought = event};

    parse_formula(&parser);
    return !parser.sought;
}

void qp_formula_value(const char *formula, const struct qp_inputs *inputs,
                      struct qp_metric_value *result)
{
    struct parser parser = {.at = formula, .inputs = inputs, .result = result};

    /* Adding zero turns -0 into 0. */
    result->value = parse_formula(&parser) + 0.0;
    if (parser.problem)
        lack(&parser, "the formula is malformed: ", parser.problem, NULL);
    if (result->quality & QUIPU_UNAVAILABLE) {
        result->value = NAN;
        result->quality = QUIPU_UNAVAILABLE;
        result->coverage = 0;
        result->impossible = false;
    } else {
        qp_spell_decimal(result->text, sizeof result->text, DIGITS_SHOWN, result->value);
    }
}
