/* Settings: given to quipu_open as component.key=value, or else found in the environment. */
#include "framework/core/setting.h"
#include "framework/host/host.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

const char *qp_setting(const struct quipu_host *host, const char *component, const char *key)
{
    char variable[256];
    const char *value;

    for (const struct qp_string *given = qp_linux_of(host)->settings; given; given = given->next)
        if ((value = qp_setting_value(given->text, component, key)))
            return value;
    snprintf(variable, sizeof variable, "QUIPU_%s_%s", component, key);
    for (char *c = variable; *c; c++)
        if (*c >= 'a' && *c <= 'z')
            *c = (char)(*c - 'a' + 'A');
        else if (*c == '-' || *c == '.')
            *c = '_';
    value = secure_getenv(variable);
    return value && *value ? value : NULL;
}

static int check_declared(const struct qp_linux *context, const char *setting,
                          struct quipu_error *err)
{
    char remedy[QUIPU_ERROR_TEXT_MAX] = "";

    if (!strchr(setting, '='))
        return quipu_fail(err, QUIPU_EINVAL, setting, "the setting has no value",
                          "write component.key=value");
    for (const struct qp_entry *entry = context->core.entries; entry; entry = entry->next) {
        const char *rest = quipu_text_after(setting, entry->info.name);

        for (const struct quipu_setting *known = entry->info.settings; known && known->key;
             known++) {
            if (qp_setting_value(setting, entry->info.name, known->key))
                return 0;
            if (rest && *rest == '.') {
                quipu_text_append(remedy, sizeof remedy, remedy[0] ? ", " : "its keys are ");
                quipu_text_append(remedy, sizeof remedy, known->key);
            }
        }
    }
    return quipu_fail(err, QUIPU_EINVAL, setting, "no such setting",
                      remedy[0] ? remedy : "'quipu doctor --settings' lists them");
}

int qp_settings_take(struct qp_linux *context, const char *const *settings, struct quipu_error *err)
{
    for (; settings && *settings; settings++) {
        const int rc = check_declared(context, *settings, err);

        if (rc)
            return rc;
        if (!qp_keep_string(&context->settings, *settings))
            return quipu_fail(err, QUIPU_ENOMEM, NULL, "out of memory", NULL);
    }
    return 0;
}
