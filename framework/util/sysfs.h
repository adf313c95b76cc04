/* Reads the small files in which the kernel describes the machine. */
#ifndef QP_SYSFS_H
#define QP_SYSFS_H

#include <limits.h>
#include <stdarg.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define QP_SYSFS_LINE_MAX 4096

/* As read_sysfs of struct quipu_host. It takes no heap, and leaves errno alone. */
__attribute__((format(printf, 4, 0))) int qp_sysfs_vline(const char *root, char *line, size_t size,
                                                         const char *format, va_list arguments);
__attribute__((format(printf, 4, 5))) int qp_sysfs_line(const char *root, char *line, size_t size,
                                                        const char *format, ...);

/* ROOT/FORMAT. A path that does not fit comes out empty, and so is not found. */
__attribute__((format(printf, 3, 0))) const char *
qp_sysfs_path(char path[PATH_MAX], const char *root, const char *format, va_list arguments);

/* The text of the first line "KEY : text" of a file in /proc. False when there is none. */
bool qp_proc_field(const char *path, const char *key, char *text, size_t size);

/* The whole number that such a text starts with, or 0. */
uint64_t qp_proc_number(const char *path, const char *key);

#endif
