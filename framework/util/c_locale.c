#include "framework/util/c_locale.h"

#include <quipu/text.h>

#include <locale.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* For this locale glibc and musl give a static object: it cannot fail, and needs no freeing. */
static locale_t c_locale(void)
{
    return newlocale(LC_ALL_MASK, "C", (locale_t)0);
}

const char *qp_read_decimal(const char *text, double *number)
{
    const char first_digit = text[*text == '.'];
    char *rest;

    if (first_digit < '0' || first_digit > '9' || quipu_text_after(text, "0x"))
        return NULL;
    *number = strtod_l(text, &rest, c_locale());
    return isfinite(*number) ? rest : NULL;
}

void qp_spell_decimal(char *text, size_t size, int digits, double number)
{
    const locale_t chosen = uselocale(c_locale());

    snprintf(text, size, "%.*g", digits, number);
    uselocale(chosen);
}

const char *qp_os_error_text(int os_error)
{
    return strerror_l(os_error, c_locale());
}
