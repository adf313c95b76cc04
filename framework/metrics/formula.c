#include "framework/metrics/formula.h"

#include "framework/util/c_locale.h"

#include <quipu/text.h>

#include <math.h>
#include <string.h>

#define NESTING_MAX 64
#define STEPS_MAX 16384

/* Separate counters split a whole only this well. */
#define SHARES_SLACK 0.02

const char qp_parser_lacks_memory[] = "out of memory";

void qp_parser_refuse(struct qp_parser *parser, const char *problem)
{
    if (!parser->problem)
        parser->problem = problem;
}

void qp_parser_emit(struct qp_parser *parser, struct qp_op step)
{
    if (parser->steps->count == STEPS_MAX)
        qp_parser_refuse(parser, "it has more than " QP_SPELLED(STEPS_MAX) " steps");
    if (!parser->problem && !QP_APPEND(*parser->steps, step))
        parser->problem = qp_parser_lacks_memory;
}

bool qp_parser_take(struct qp_parser *parser, const char *word)
{
    const char *rest;

    parser->at += strspn(parser->at, " \t");
    if (parser->problem || !(rest = quipu_text_after(parser->at, word)))
        return false;
    parser->at = rest;
    return true;
}

void qp_parser_expect(struct qp_parser *parser, const char *word, const char *problem)
{
    if (!qp_parser_take(parser, word))
        qp_parser_refuse(parser, problem);
}

bool qp_parse_constant(struct qp_parser *parser)
{
    struct qp_op step = {.action = QP_PUSH_CONSTANT};
    const char *rest = qp_read_decimal(parser->at, &step.constant);

    if (rest) {
        parser->at = rest;
        qp_parser_emit(parser, step);
    }
    return rest != NULL;
}

static void parse_factor(struct qp_parser *parser)
{
    if (parser->depth > NESTING_MAX)
        qp_parser_refuse(parser, "it is nested more than " QP_SPELLED(NESTING_MAX) " deep");
    parser->depth++;
    if (qp_parser_take(parser, "-")) {
        qp_parser_emit(parser, (struct qp_op){.action = QP_PUSH_CONSTANT});
        parse_factor(parser);
        qp_parser_emit(parser, (struct qp_op){.action = '-'});
    } else if (qp_parser_take(parser, "(")) {
        qp_parse_sum(parser);
        qp_parser_expect(parser, ")", ") is missing");
    } else if (!parser->problem && !qp_parse_constant(parser)) {
        parser->parse_operand(parser);
    }
    parser->depth--;
}

/* Operands with either of two operators between them, from the left. */
static void parse_chain(struct qp_parser *parser, void (*parse)(struct qp_parser *parser),
                        const char *one, const char *other)
{
    parse(parser);
    while (qp_parser_take(parser, one) || qp_parser_take(parser, other)) {
        const struct qp_op step = {.action = parser->at[-1]};

        parse(parser);
        qp_parser_emit(parser, step);
    }
}

static void parse_product(struct qp_parser *parser)
{
    parse_chain(parser, parse_factor, "*", "/");
}

void qp_parse_sum(struct qp_parser *parser)
{
    parse_chain(parser, parse_product, "+", "-");
}

void qp_parse_infix(struct qp_parser *parser)
{
    qp_parse_sum(parser);
    if (*parser->at)
        qp_parser_refuse(parser, "one of + - * / must come");
}

static long double divide(long double value, long double divisor, unsigned *faults)
{
    if (divisor == 0)
        *faults |= QP_DIVIDED_BY_ZERO;
    return divisor == 0 || isinf(divisor) ? NAN : value / divisor;
}

static long double share(long double part, long double whole, long double rest, unsigned *faults)
{
    if (part < 0 || part > whole || fabsl(part + rest - whole) > SHARES_SLACK * whole)
        *faults |= QP_IMPOSSIBLE_SHARE;
    return divide(100 * part, whole, faults);
}

long double qp_evaluate(const qp_steps *steps, const long double *terms, unsigned *faults)
{
    long double stack[steps->count], *below = stack, top = 0;

    /* The parsers make no step that lacks an operand.
     * NOLINTBEGIN(clang-analyzer-core.*) */
    for (const struct qp_op *step = steps->items; step < steps->items + steps->count; step++)
        if (step->action == QP_PUSH_TERM || step->action == QP_PUSH_CONSTANT) {
            *below++ = top;
            top = step->action == QP_PUSH_TERM ? terms[step->term] : step->constant;
        } else if (step->action == '+') {
            top = *--below + top;
        } else if (step->action == '-') {
            top = *--below - top;
        } else if (step->action == '*') {
            top = *--below * top;
        } else if (step->action == '/') {
            top = divide(*--below, top, faults);
        } else if (step->action == QP_SHARE) {
            below -= 2;
            top = share(below[0], below[1], top, faults);
        } else if (isnan(*--below) || (step->action == QP_MIN ? *below < top : *below > top)) {
            top = *below;
        }
    /* NOLINTEND(clang-analyzer-core.*) */
    return top;
}
