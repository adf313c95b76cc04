#include "framework/util/sysfs.h"

#include <quipu/text.h>

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

const char *qp_sysfs_path(char path[PATH_MAX], const char *root, const char *format,
                          va_list arguments)
{
    const int at = snprintf(path, PATH_MAX, "%s/", root);

    return at < PATH_MAX &&
                   vsnprintf(path + at, (size_t)(PATH_MAX - at), format, arguments) < PATH_MAX - at
               ? path
               : "";
}

int qp_sysfs_vline(const char *root, char *line, size_t size, const char *format, va_list arguments)
{
    char path[PATH_MAX];
    const int saved = errno;
    const int fd =
        open(qp_sysfs_path(path, root, format, arguments), O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    const ssize_t length = fd < 0 ? -1 : read(fd, line, size);
    const int failure = length < 0 ? -errno : (size_t)length == size ? -EFBIG : 0;

    if (fd >= 0)
        close(fd);
    line[failure ? 0 : length] = '\0';
    line[strcspn(line, "\r\n")] = '\0';
    errno = saved;
    return failure;
}

int qp_sysfs_line(const char *root, char *line, size_t size, const char *format, ...)
{
    va_list arguments;
    int rc;

    va_start(arguments, format);
    rc = qp_sysfs_vline(root, line, size, format, arguments);
    va_end(arguments);
    return rc;
}

bool qp_proc_field(const char *path, const char *key, char *text, size_t size)
{
    FILE *file = fopen(path, "re");
    const size_t length = strlen(key);
    char line[QP_SYSFS_LINE_MAX], *rest = NULL;

    while (file && !rest && fgets(line, sizeof line, file))
        if (strncmp(line, key, length) == 0 && line[length + strspn(line + length, " \t")] == ':')
            rest = line + length + strspn(line + length, " \t:");
    if (file)
        fclose(file);
    if (rest)
        snprintf(text, size, "%.*s", (int)strcspn(rest, "\n"), rest);
    return rest;
}

uint64_t qp_proc_number(const char *path, const char *key)
{
    char text[32];
    uint64_t number;

    return qp_proc_field(path, key, text, sizeof text) && quipu_text_number(text, 10, &number)
               ? number
               : 0;
}
