/* Numbers and system errors as the C locale spells them, whichever the program has chosen. */
#ifndef QP_C_LOCALE_H
#define QP_C_LOCALE_H

#include <stddef.h>

/* A limit's digits, for a message. */
#define QP_SPELLED(limit) QP_QUOTED(limit)
#define QP_QUOTED(digits) #digits

/* Reads a number such as 2.5e-3, and returns what follows it; or NULL. */
const char *qp_read_decimal(const char *text, double *number);

/* Spells it with at most `digits` significant digits, as %g does. */
void qp_spell_decimal(char *text, size_t size, int digits, double number);

/* As strerror. */
const char *qp_os_error_text(int os_error);

#endif
