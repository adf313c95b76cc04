#include "framework/core/names.h"

#include "framework/core/registry.h"

#define BYTE_ORDER_MARK "\xef\xbb\xbf"

static bool is_space(char c)
{
    return c == ' ' || (c >= '\t' && c <= '\r');
}

static const char *skip_spaces(const char *text)
{
    for (;;)
        if (!QP_BARE_METAL && quipu_text_after(text, BYTE_ORDER_MARK))
            text += sizeof BYTE_ORDER_MARK - 1;
        else if (is_space(*text) && (QP_BARE_METAL || !qp_is_separator(*text)))
            text++;
        else
            return text;
}

/* Reads a run of u and k, and returns what follows it. */
static const char *read_domain(const char *text, uint32_t *domain)
{
    for (*domain = 0;; text++) {
        if (quipu_text_lower(*text) == 'u')
            *domain |= QUIPU_DOMAIN_USER;
        else if (quipu_text_lower(*text) == 'k')
            *domain |= QUIPU_DOMAIN_KERNEL;
        else
            return text;
    }
}

/* What follows the closing brace at `text`, and its :u, :k or :D. */
static const char *after_group(const char *text, struct qp_name_reader *reader)
{
    text = skip_spaces(text + 1);
    reader->group_domain = 0;
    if (*text != ':')
        return text;
    text = read_domain(text + 1, &reader->group_domain);
    if (!QP_BARE_METAL && quipu_text_lower(*text) == 'd') {
        reader->pinned = true;
        text = reader->group_domain ? text + 1 : read_domain(text + 1, &reader->group_domain);
    }
    return skip_spaces(text);
}

static int refuse(const char *text, struct quipu_error *err)
{
    return qp_fail(err, QUIPU_EINVAL, text, "the braces are not right",
                   "write a group as {a,b}, between commas");
}

static int enter_group(struct qp_name_reader *reader, const char *opening, struct quipu_error *err)
{
    const char *closing = opening + 1;

    while (*closing && *closing != '{' && *closing != '}')
        closing++;
    if (*closing != '}')
        return refuse(opening, err);
    closing = after_group(closing, reader);
    if (*closing && !qp_is_separator(*closing))
        return refuse(opening, err);
    reader->group = ++reader->groups_seen;
    return 0;
}

int qp_name_next(struct qp_name_reader *reader, struct quipu_error *err)
{
    const char *text = skip_spaces(reader->rest);
    const char *end;

    while (qp_is_separator(*text) || *text == '{' || *text == '}') {
        if (*text == '}' && !reader->group)
            return refuse(text, err);
        if (*text == '{' && enter_group(reader, text, err))
            return QUIPU_EINVAL;
        if (*text == '}') {
            text = after_group(text, reader);
            reader->group = reader->group_domain = 0;
            if (!QP_BARE_METAL)
                reader->pinned = false;
        } else {
            text = skip_spaces(text + 1);
        }
    }
    if (!*text)
        return 0;
    reader->rest = end = qp_name_end(text, &(bool){false});
    if (*end == '{')
        return refuse(text, err);
    while (is_space(end[-1]))
        end--;
    reader->name = text;
    reader->length = (size_t)(end - text);
    if (reader->length > QUIPU_NAME_MAX)
        return qp_fail(err, QUIPU_ELIMIT, text, "the name is longer than 1024 bytes",
                       "put commas between names");
    return 1;
}

bool qp_name_normalise(char *name, uint32_t *domain)
{
    uint32_t wanted = 0, unwanted = 0;
    char *end = name;

    for (const char *from = name; *from; from++)
        if (!is_space(*from))
            *end++ = *from;
    for (;;) {
        char *suffix = end;
        const char *rest;
        uint32_t named;

        *end = '\0';
        while (suffix > name && suffix[-1] != ':' && suffix[-1] != '/')
            suffix--;
        rest = read_domain(suffix, &named);
        if (suffix <= name + 1 || !named || suffix[-2] == ':')
            break;
        if (quipu_text_equal(rest, "=0"))
            unwanted |= named;
        else if (!*rest || quipu_text_equal(rest, "=1"))
            wanted |= named;
        else
            break;
        end = suffix[-1] == ':' ? suffix - 1 : suffix;
    }
    if (!wanted && !unwanted)
        return true;
    *domain = (wanted ? wanted : QUIPU_DOMAIN_BOTH) & ~unwanted;
    return *domain != 0;
}
