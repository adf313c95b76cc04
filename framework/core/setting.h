/* The form of a setting, which Linux and bare metal share. */
#ifndef QP_SETTING_H
#define QP_SETTING_H

#include <quipu/text.h>

/* The value, if `setting` is component.key=value for this component and key. */
static inline const char *qp_setting_value(const char *setting, const char *component,
                                           const char *key)
{
    const char *rest = quipu_text_after(setting, component);

    rest = rest && *rest == '.' ? quipu_text_after(rest + 1, key) : NULL;
    return rest && *rest == '=' ? rest + 1 : NULL;
}

#endif
