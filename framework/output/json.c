#include "framework/output/json.h"

#include "framework/util/escape.h"

#include <inttypes.h>

static void write_string(const struct qp_json *json, const char *text)
{
    const char *plain = text; /* the start of what needs no escape */

    fputc('"', json->out);
    while (*text) {
        const unsigned char byte = (unsigned char)*text;
        const size_t length = qp_utf8_length(text);
        const bool as_code = byte < 0x20 || byte == 0x7f || (json->in_page && byte == '<');

        if (length > 0 && !as_code && byte != '"' && byte != '\\') {
            text += length;
            continue;
        }
        fwrite(plain, 1, (size_t)(text - plain), json->out);
        fprintf(json->out, length == 0 ? "\\\\x%02x" : as_code ? "\\u%04x" : "\\%c", byte);
        plain = ++text;
    }
    fputs(plain, json->out);
    fputc('"', json->out);
}

static void begin_value(struct qp_json *json, const char *key)
{
    if (json->depth > 0 && json->depth <= json->line_depth)
        fprintf(json->out, "%s\n%*s", json->has_members ? "," : "", 2 * json->depth, "");
    else if (json->depth > 0 && json->has_members)
        fputs(json->spaced ? ", " : ",", json->out);
    if (key) {
        write_string(json, key);
        fputs(json->spaced ? ": " : ":", json->out);
    }
    json->has_members = true;
}

static void open_level(struct qp_json *json, const char *key, bool is_array)
{
    begin_value(json, key);
    fputc(is_array ? '[' : '{', json->out);
    json->arrays = json->arrays << 1 | is_array;
    json->depth++;
    json->has_members = false;
}

void qp_json_object(struct qp_json *json, const char *key)
{
    open_level(json, key, false);
}

void qp_json_array(struct qp_json *json, const char *key)
{
    open_level(json, key, true);
}

void qp_json_close(struct qp_json *json)
{
    if (json->depth-- <= json->line_depth && json->has_members)
        fprintf(json->out, "\n%*s", 2 * json->depth, "");
    fputc(json->arrays & 1 ? ']' : '}', json->out);
    json->arrays >>= 1;
    json->has_members = true;
}

void qp_json_text(struct qp_json *json, const char *key, const char *text)
{
    begin_value(json, key);
    write_string(json, text);
}

void qp_json_count(struct qp_json *json, const char *key, uint64_t count)
{
    begin_value(json, key);
    fprintf(json->out, "%" PRIu64, count);
}

void qp_json_literal(struct qp_json *json, const char *key, const char *literal)
{
    begin_value(json, key);
    fputs(*literal ? literal : "null", json->out);
}
