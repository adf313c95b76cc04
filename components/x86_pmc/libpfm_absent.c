/* In place of libpfm.c, where libpfm4's header is missing or it has no x86 tables. */
#include "components/x86_pmc/libpfm.h"

const char *qp_libpfm_table(const struct quipu_host *host, const char *pmus)
{
    (void)host;
    (void)pmus;
    return NULL;
}

bool qp_libpfm_has_core(const struct quipu_host *host, const char *name)
{
    (void)host;
    (void)name;
    return false;
}

bool qp_libpfm_loads(const struct quipu_host *host)
{
    (void)host;
    return false;
}

int qp_libpfm_encode(const char *table, const char *name, struct qp_libpfm_event *event,
                     struct quipu_error *err)
{
    (void)table;
    (void)name;
    (void)event;
    (void)err;
    return QUIPU_ENOEVENT;
}

int qp_libpfm_list(const char *table, quipu_name_visitor *visit, void *arg)
{
    (void)table;
    (void)visit;
    (void)arg;
    return 0;
}
