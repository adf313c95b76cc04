#include "components/event_tables/json_list.h"

#include <dirent.h>
#include <errno.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#define SPACES " \t\r\n"

void qp_tables_skip(struct qp_tables_walk *walk, const char *name, const char *why)
{
    walk->needs_numbers = true;
    if (walk->entry)
        qp_tables_warn(walk->reader, walk->path, walk->line, "entry %zu%s%.100s%s is skipped: %s",
                       walk->entry, name ? " (" : "", name ? name : "", name ? ")" : "", why);
}

static const char *advance(struct qp_tables_walk *walk, const char *from, const char *to)
{
    while ((from = memchr(from, '\n', (size_t)(to - from)))) {
        walk->line++;
        from++;
    }
    return to;
}

/* After a syntax error, goes on at the next thing that looks like the start of an entry. */
static const char *next_opening(const char *text, const char *end)
{
    while ((text = strchr(text + 1, '{')))
        if (text[1 + strspn(text + 1, SPACES)] == '"')
            return text;
    return end;
}

/* Returns what follows the entry at `text`, or `end` when nothing more can be read. */
static const char *walk_entry(struct qp_tables_walk *walk, const char *text, const char *end)
{
    json_error_t error;
    json_t *object;
    const char *rest;

    errno = 0;
    object =
        json_loadb(text, (size_t)(end - text), JSON_DISABLE_EOF_CHECK | JSON_DECODE_ANY, &error);
    /* jansson reports some failed allocations as syntax errors. */
    walk->reader->out_of_memory |= !object && errno == ENOMEM;
    rest = object ? text + error.position : next_opening(text, end);
    walk->entry++;
    if (json_is_object(object)) {
        walk->visit(walk, object);
    } else if (object) {
        qp_tables_skip(walk, NULL, "it is not an object");
    } else if (!error.text[0] || json_error_code(&error) == json_error_out_of_memory) {
        walk->reader->out_of_memory = true;
    } else {
        const size_t first_line = walk->line;

        walk->line += error.line > 1 ? (size_t)error.line - 1 : 0;
        qp_tables_skip(walk, NULL, error.text);
        walk->line = first_line;
    }
    json_decref(object);
    return advance(walk, text, rest);
}

/* Visits the entries that have a place which `find` finds. An entry is taken to start at the brace
 * before that place; false when it does not, or has a fault to report. */
static bool search_list(struct qp_tables_walk *walk, const char *text, const char *end)
{
    walk->needs_numbers = false;
    for (const char *found; !walk->needs_numbers && (found = walk->find(walk, text));) {
        const char *brace = memrchr(text, '{', (size_t)(found - text));
        json_error_t error;
        json_t *object =
            brace ? json_loadb(brace, (size_t)(end - brace), JSON_DISABLE_EOF_CHECK, &error) : NULL;

        if (!object)
            return false;
        text = brace + error.position;
        if (text > found)
            walk->visit(walk, object);
        json_decref(object);
        if (text <= found)
            return false;
    }
    return !walk->needs_numbers;
}

static void walk_list(struct qp_tables_walk *walk, const struct qp_tables_file *file)
{
    const char *end = file->text + file->length;
    const char *text = file->text + strspn(file->text, SPACES);
    unsigned faults = walk->reader->faults;

    walk->path = file->path;
    walk->line = 1;
    walk->entry = 0;
    if (*advance(walk, file->text, text) != '[') {
        qp_tables_warn(walk->reader, file->path, walk->line,
                       "the file is skipped: it is not a JSON list of events");
        return;
    }
    if (walk->find && search_list(walk, text, end))
        return;
    for (text++; !walk->reader->out_of_memory; text = walk_entry(walk, text, end)) {
        text = advance(walk, text, text + strspn(text, SPACES ","));
        if (*text == ']' && !text[1 + strspn(text + 1, SPACES)])
            return;
        if (text == end) {
            if (faults == walk->reader->faults && !walk->find)
                qp_tables_warn(walk->reader, file->path, walk->line,
                               "the file is cut short after entry %zu", walk->entry);
            return;
        }
        faults = walk->reader->faults;
    }
}

/* metricgroups.json only describes groups of metrics. */
static int is_table(const struct dirent *file)
{
    const char *dot = strrchr(file->d_name, '.');

    return file->d_name[0] != '.' && dot && quipu_text_equal(dot, ".json") &&
           !quipu_text_equal(file->d_name, "metricgroups.json");
}

static int by_name(const struct dirent **a, const struct dirent **b)
{
    return strcmp((*a)->d_name, (*b)->d_name);
}

static size_t size_of(const char *path)
{
    struct stat status;

    return stat(path, &status) == 0 ? (size_t)status.st_size : 0;
}

void qp_tables_walk_folder(struct qp_tables_walk *walk, const char *folder)
{
    struct dirent **files;
    const int count = scandir(folder, &files, is_table, by_name);

    if (count < 0) {
        walk->reader->out_of_memory |= errno == ENOMEM;
        qp_tables_warn(walk->reader, folder, 0, "the folder is skipped: %s", strerror(errno));
        return;
    }
    for (int i = 0; i < count; i++) {
        struct qp_tables_file file;
        char path[PATH_MAX];

        if (qp_tables_join(path, folder, files[i]->d_name) &&
            (!walk->wants || walk->wants(files[i]->d_name, size_of(path))) &&
            qp_tables_read(walk->reader, path, &file)) {
            walk_list(walk, &file);
            qp_tables_release(walk->reader, &file);
        }
        free(files[i]);
    }
    free(files);
    walk->path = NULL;
}
