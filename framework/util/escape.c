#include "framework/util/escape.h"

#include <stdbool.h>
#include <stdint.h>
#include <string.h>

size_t qp_utf8_length(const char *text)
{
    static const uint32_t smallest[] = {0, 0, 0x80, 0x800, 0x10000};
    const unsigned char *bytes = (const unsigned char *)text;
    size_t length;
    uint32_t code;

    if (bytes[0] < 0x80)
        return 1;
    if (bytes[0] < 0xc0 || bytes[0] >= 0xf8)
        return 0;
    length = bytes[0] >= 0xf0 ? 4 : bytes[0] >= 0xe0 ? 3 : 2;
    code = bytes[0] & (0x7fU >> length);
    for (size_t i = 1; i < length; i++) {
        if ((bytes[i] & 0xc0) != 0x80)
            return 0;
        code = code << 6 | (bytes[i] & 0x3fU);
    }
    if (code < smallest[length] || code > 0x10ffff || (code >= 0xd800 && code <= 0xdfff))
        return 0;
    return length;
}

/* 0 for bad UTF-8, and for the C0 and C1 control characters. */
static size_t printable_length(const char *text)
{
    const unsigned char *bytes = (const unsigned char *)text;

    if (bytes[0] < 0x20 || bytes[0] == 0x7f || (bytes[0] == 0xc2 && bytes[1] < 0xa0))
        return 0;
    return qp_utf8_length(text);
}

/* How many bytes of printable ASCII, other than `stop`, `text` starts with. */
static size_t simple_length(const char *text, char stop)
{
    size_t length = 0;

    while (text[length] >= ' ' && text[length] <= '~' && text[length] != stop)
        length++;
    return length;
}

void qp_write_csv_cell(FILE *out, const char *text)
{
    const char first_mark = text[strspn(text, " \t\r\n")];
    /* Spreadsheets in some locales split cells at semicolons and tabs as well. */
    const bool quoted = strpbrk(text, ",;\"\t\r\n") != NULL;

    if (quoted)
        fputc('"', out);
    if ((first_mark && strchr("=+-@", first_mark)) || *text == '\t' || *text == '\r')
        fputc('\'', out);
    while (*text) {
        size_t length = simple_length(text, '"');

        if (length == 0)
            length = strchr("\t\r\n", *text) ? 1 : printable_length(text);
        if (length == 0)
            fprintf(out, "\\x%02x", (unsigned char)*text);
        else if (*text == '"')
            fputs("\"\"", out);
        else
            fwrite(text, 1, length, out);
        text += length ? length : 1;
    }
    if (quoted)
        fputc('"', out);
}

size_t qp_write_plain_text(FILE *out, const char *text)
{
    size_t width = 0;

    while (*text) {
        size_t length = printable_length(text);

        if (out && length)
            fwrite(text, 1, length, out);
        else if (out)
            fprintf(out, "\\x%02x", (unsigned char)*text);
        width += length ? 1 : strlen("\\xNN");
        text += length ? length : 1;
    }
    return width;
}
