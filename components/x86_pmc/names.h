/* The names that the component answers to: presets, raw codes, and native events. */
#ifndef QP_X86_NAMES_H
#define QP_X86_NAMES_H

#include "components/x86_pmc/machine.h"

int qp_x86_resolve(const struct qp_x86_machine *machine, struct quipu_query *query,
                   struct quipu_event *event, struct quipu_error *err);
int qp_x86_list(const struct qp_x86_machine *machine, quipu_name_visitor *visit, void *arg);

#endif
