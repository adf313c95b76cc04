#include "framework/papi/formula.h"

#include "framework/util/c_locale.h"

#include <quipu/text.h>

#include <string.h>

#define DIGITS_KEPT 15

static void parse_operand(struct qp_parser *parser)
{
    uint64_t term = QP_PAPI_CLOCK_RATE;
    const char *rest = *parser->at == '#' ? parser->at + 1 : NULL;

    if (quipu_text_lower(*parser->at) == 'n' && !quipu_text_after(parser->at, "n0x"))
        rest = quipu_text_number(parser->at + 1, 10, &term);
    if (rest && (*parser->at == '#' || term < QP_PAPI_CLOCK_RATE))
        parser->at = rest;
    else
        qp_parser_refuse(parser, "N0, N1, ..., # or a number must come");
    qp_parser_emit(parser, (struct qp_op){.action = QP_PUSH_TERM, .term = (uint32_t)term});
}

const char *qp_papi_parse_infix(const char *text, qp_steps *steps)
{
    struct qp_parser parser = {.at = text, .steps = steps, .parse_operand = parse_operand};

    qp_parse_infix(&parser);
    return parser.problem;
}

const char *qp_papi_parse_postfix(const char *text, qp_steps *steps)
{
    struct qp_parser parser = {.at = text, .steps = steps};
    size_t operands = 0;

    while (!parser.problem && *(parser.at += strspn(parser.at, "| \t")))
        if (!strchr("+-*/", *parser.at)) {
            if (!qp_parse_constant(&parser))
                parse_operand(&parser);
            operands++;
        } else if (operands-- < 2) {
            return "an operator lacks an operand";
        } else {
            qp_parser_emit(&parser, (struct qp_op){.action = *parser.at++});
        }
    if (operands != 1)
        qp_parser_refuse(&parser, operands ? "it lacks an operator" : "it is empty");
    return parser.problem;
}

void qp_papi_postfix_text(const qp_steps *steps, char *buffer, size_t size)
{
    buffer[0] = '\0';
    for (size_t i = 0; i < steps->count; i++) {
        const struct qp_op *step = &steps->items[i];
        char word[DIGITS_KEPT + sizeof "-.e-308"] = {step->action};

        if (step->action == QP_PUSH_CONSTANT)
            qp_spell_decimal(word, sizeof word, DIGITS_KEPT, step->constant);
        else if (step->action == QP_PUSH_TERM && step->term == QP_PAPI_CLOCK_RATE)
            word[0] = '#';
        else if (step->action == QP_PUSH_TERM)
            quipu_text_append_number(word, sizeof word, step->term);
        quipu_text_append(buffer, size, word);
        quipu_text_append(buffer, size, "|");
    }
}
