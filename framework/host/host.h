/* The context on Linux. */
#ifndef QP_HOST_H
#define QP_HOST_H

#include "framework/core/platform.h"

#include <locale.h>
#include <pthread.h>
#include <sys/types.h>

/* A string that the context owns. */
struct qp_string {
    struct qp_string *next;
    char text[];
};

struct qp_linux {
    struct quipu core; /* first, so that each leads to the other */
    struct qp_linux *next;
    pthread_mutex_t lock;
    locale_t plain_locale, holders_locale; /* "C", and what the holder of the lock had before */
    struct qp_string *strings;
    struct qp_string *settings;              /* the last one given comes first */
    struct quipu_topology *_Atomic topology; /* it may be loaded without the lock */
    _Atomic bool topology_tried;
    int32_t *cpus;
    bool kinds_known;
    size_t kind_count;
    struct quipu_core_kind kinds[QUIPU_CORE_KINDS_MAX];
    int sysfs_failure;
};

/* The core's pointers are to the start of a struct qp_linux. */
static inline struct qp_linux *qp_linux_of(const void *context_or_host)
{
    return (struct qp_linux *)context_or_host;
}

/* Copies `text` to the front of `*list`. NULL when out of memory. */
const char *qp_keep_string(struct qp_string **list, const char *text);

/* settings.c */
int qp_settings_take(struct qp_linux *context, const char *const *settings,
                     struct quipu_error *err);
const char *qp_setting(const struct quipu_host *host, const char *component, const char *key);

/* modules.c: fails only for lack of memory; a bad module is listed with its reason. */
int qp_modules_load(struct qp_linux *context);

/* installation.c: who owns the running library; root when that is not known. */
uid_t qp_installer(void);

/* trust.c: quipu_fail, with the words for `os_error` as the cause. */
int qp_fail_on_file(struct quipu_error *err, const char *path, int os_error, const char *remedy);

/* machine.c */
void qp_offer_machine(struct quipu_host *host);
size_t qp_online_cpus(struct quipu *context, const int32_t **cpus);
size_t qp_count_cpus(struct quipu *context);

/* suggest.c */
void qp_suggest(struct quipu *context, struct quipu_error *err);

/* signals.c */
int qp_signal_attach(struct quipu_set *set, int32_t *signal, struct quipu_error *err);
void qp_signal_detach(struct quipu_set *set);
int qp_signal_tick(struct quipu_set *set, bool on, struct quipu_error *err);
void qp_signal_spare(struct quipu_set *set, const struct quipu_bank *bank);
void qp_signal_raise(struct quipu_set *set);
void qp_signals_before_fork(void);
void qp_signals_after_fork(bool in_child);

#endif
