#include "framework/output/text.h"

#include "framework/output/message.h"
#include "framework/util/escape.h"

#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <unistd.h>

#define LIST_TEXT_MAX 80

size_t qp_terminal_width(FILE *out, size_t otherwise)
{
    struct winsize size;

    return isatty(fileno(out)) && ioctl(fileno(out), TIOCGWINSZ, &size) == 0 && size.ws_col >= 40
               ? size.ws_col
               : otherwise;
}

void qp_print_title(FILE *out, const char *title, const char *remark)
{
    const char *terminal = getenv("TERM");
    const bool bold =
        isatty(fileno(out)) && !getenv("NO_COLOR") && terminal && strcmp(terminal, "dumb") != 0;

    fputs(bold ? "\n\033[1m" : "\n", out);
    qp_write_plain_text(out, title);
    fputs(bold ? "\033[0m" : "", out);
    if (remark && *remark)
        fprintf(out, " (%s)", remark);
    fputc('\n', out);
}

void qp_print_paragraph(FILE *out, const char *lead, const char *text)
{
    const size_t terminal = qp_terminal_width(out, 0), indent = strlen(lead);
    char *copy = qp_copy_text(text), *rest = copy;
    size_t column = indent;

    fputs(lead, out);
    /* In a file or a pipe each paragraph stays on one line, for grep. */
    for (const char *word; (word = strsep(&rest, " "));) {
        if (word != copy && terminal && column + 1 + qp_write_plain_text(NULL, word) > terminal) {
            fprintf(out, "\n%*s", (int)indent, "");
            column = indent;
        } else if (word != copy) {
            fputc(' ', out);
            column++;
        }
        column += qp_write_plain_text(out, word);
    }
    fputc('\n', out);
    free(copy);
}

struct qp_word qp_counted(uint64_t count, const char *one, const char *several)
{
    return qp_word("%s %s", qp_human_count(count).text, count == 1 ? one : several);
}

/* The end of a long name tells it from its neighbours as often as the start does. */
struct qp_word qp_short_name(const char *name, size_t most)
{
    const size_t length = strlen(name);
    size_t head = most / 2, tail = length - (most - head - strlen("..."));

    if (length <= most)
        return qp_word("%s", name);
    while (head > 0 && (name[head] & 0xc0) == 0x80)
        head--;
    while ((name[tail] & 0xc0) == 0x80)
        tail++;
    return qp_word("%.*s...%s", (int)head, name, name + tail);
}

static void flush_numbers(struct qp_number_list *list)
{
    const char *separator = *list->word.text ? ", " : "";

    if (strlen(list->word.text) > LIST_TEXT_MAX)
        list->unlisted += (size_t)(list->last - list->first) + 1;
    else if (list->first == list->last)
        list->word = qp_word("%s%s%d", list->word.text, separator, list->first);
    else
        list->word = qp_word("%s%s%d-%d", list->word.text, separator, list->first, list->last);
}

void qp_list_numbers(struct qp_number_list *list, int32_t first, int32_t last)
{
    if (last < first)
        return;
    if (list->count == 0 || first != list->last + 1) {
        if (list->count > 0)
            flush_numbers(list);
        list->first = first;
    }
    list->last = last;
    list->count += (size_t)(last - first) + 1;
}

struct qp_word qp_listed_ranks(struct qp_number_list list)
{
    flush_numbers(&list);
    if (list.unlisted)
        return qp_word("ranks %s and %s more", list.word.text, qp_human_count(list.unlisted).text);
    return qp_word("%s %s", list.count == 1 ? "rank" : "ranks", list.word.text);
}
