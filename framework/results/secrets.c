/* Result files and pages are passed around, so the command in them must hold no password. */
#include "framework/results/writer.h"

#include <quipu/text.h>

#include <stdlib.h>
#include <string.h>

#define NAME_LETTERS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789-_."
#define INNER_QUOTE "'\\''" /* an apostrophe inside a quoted word */
#define MASK "***"

struct span {
    const char *start, *end;
};

/* In any letter case. A '-' in `ending` also stands for '_', '.' or nothing. */
static bool ends_with(struct span name, const char *ending)
{
    for (size_t i = strlen(ending); i-- > 0;)
        if (ending[i] == '-')
            name.end -= name.end > name.start && strchr("-_.", name.end[-1]);
        else if (name.end == name.start || quipu_text_lower(*--name.end) != ending[i])
            return false;
    /* "pass" and "auth" also end "bypass" and "noauth". */
    return strlen(ending) > 4 || name.end == name.start || strchr("-_.", name.end[-1]);
}

static bool names_a_secret(struct span name)
{
    static const char *const endings[] = {
        "password",   "passwd",     "passphrase",  "secret",     "token",         "api-key",
        "access-key", "secret-key", "private-key", "credential", "authorization", "credentials"};
    const char *const bare = name.start + strspn(name.start, "-");

    if (quipu_text_after(bare, "no-") || quipu_text_after(bare, "ask-"))
        return false;
    for (size_t i = 0; i < sizeof endings / sizeof *endings; i++)
        if (ends_with(name, endings[i]))
            return true;
    return ends_with(name, "pass") || ends_with(name, "auth");
}

static size_t quote_length(const char *text)
{
    return quipu_text_after(text, INNER_QUOTE) ? strlen(INNER_QUOTE)
                                               : *text && strchr("'\"", *text);
}

/* Up to the partner of `quote`, or without one to the end of the word. */
static struct span value_at(const char *value, const char *quote)
{
    const char *end;

    if (!quote && quote_length(value)) {
        quote = value;
        value += quote_length(value);
    }
    if (!quote)
        return (struct span){value, value + strcspn(value, " \t\n'\";&|")};
    for (end = value; *end && !(*end == *quote && quote_length(end) == quote_length(quote));)
        end += quote_length(end) ? quote_length(end) : 1;
    return (struct span){value, end};
}

/* As in --token VALUE, TOKEN=VALUE, 'X-Token: VALUE' and "token": VALUE. `quote` is the one just
 * before the name, if any. */
static struct span value_of(struct span name, const char *quote)
{
    const char *const rest = name.end;

    if (*rest == '=')
        return value_at(rest + 1, quote);
    if (*rest == ':' && quote)
        return value_at(rest + 1 + strspn(rest + 1, " "), quote);
    if (quipu_text_after(rest, "\":"))
        return value_at(rest + 2 + strspn(rest + 2, " "), NULL);
    if (*rest == ' ' && *name.start == '-' && !quipu_text_after(rest, " --"))
        return value_at(rest + strspn(rest, " "), NULL);
    return (struct span){rest, rest};
}

static struct span password_of_url(const char *authority)
{
    const char *const at = memrchr(authority, '@', strcspn(authority, "/ \t\n"));
    const char *const colon = at ? memchr(authority, ':', (size_t)(at - authority)) : NULL;

    return colon ? (struct span){colon + 1, at} : (struct span){authority, authority};
}

char *qp_mask_secrets(const char *command)
{
    const char *quote = NULL;
    char *text = NULL;
    size_t size;
    FILE *const out = open_memstream(&text, &size);

    if (!out)
        return NULL;
    for (const char *at = command; *at;) {
        const struct span name = {at, at + strspn(at, NAME_LETTERS)};
        const char *const next = at + (quote_length(at) ? quote_length(at) : 1);
        struct span secret = {name.end > at ? name.end : next, name.end > at ? name.end : next};

        if (quipu_text_after(at, "://"))
            secret = password_of_url(at + strlen("://"));
        else if (names_a_secret(name))
            secret = value_of(name, quote);
        fwrite(at, 1, (size_t)(secret.start - at), out);
        fputs(secret.end > secret.start ? MASK : "", out);
        quote = quote_length(at) ? at : NULL;
        at = secret.end;
    }
    if ((ferror(out) | fclose(out)) == 0)
        return text;
    free(text);
    return NULL;
}
