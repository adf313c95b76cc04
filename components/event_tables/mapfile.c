#include "components/event_tables/mapfile.h"

#include <errno.h>
#include <regex.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>

#define PATTERN_MAX 256
#define MIDR_VERSION UINT64_C(0x00f0000f) /* variant and revision */
#define PADDING " \t\""

static const char *const arch_folders[] = {
    [QUIPU_ARCH_X86] = "x86", [QUIPU_ARCH_RISCV] = "riscv", [QUIPU_ARCH_ARM] = "arm64"};

struct search {
    struct qp_tables_reader *reader;
    const struct quipu_processor *core;
    struct qp_tables_place *place;
    struct quipu_error *why;
    bool saw_mapfile;
};

enum column { CPUID, VERSION_COLUMN, FOLDER, TYPE, FIRST_EXTRA, COLUMNS };

enum match { NO_MATCH, MATCH, BAD_PATTERN };

static bool matches_whole(const regex_t *regex, const char *text)
{
    regmatch_t match;

    return regexec(regex, text, 1, &match, 0) == 0 && match.rm_so == 0 && !text[match.rm_eo];
}

/* Back-references, counted or nested repeats, and anchors within a pattern can take regcomp any
 * amount of time and memory. */
static bool is_tame(const char *pattern)
{
    if (strlen(pattern) > PATTERN_MAX || strpbrk(pattern, "{\\"))
        return false;
    for (const char *at = pattern + 1; at[-1] && *at; at++)
        if ((strchr("*+?", *at) && strchr("*+?", at[-1])) || (strchr("*+", *at) && at[-1] == ')') ||
            (*at == '^' && at[-1] != '[') || at[-1] == '$')
            return false;
    return true;
}

/* An x86 row may leave out the stepping. */
static enum match match_regex(struct search *search, const char *pattern)
{
    char shorter[sizeof search->core->id];
    regex_t regex;
    bool matched;
    int rc;

    if (!is_tame(pattern))
        return BAD_PATTERN;
    rc = regcomp(&regex, pattern, REG_EXTENDED | REG_ICASE);
    search->reader->out_of_memory |= rc == REG_ESPACE;
    if (rc)
        return BAD_PATTERN;
    memcpy(shorter, search->core->id, sizeof shorter);
    *strrchr(shorter, '-') = '\0';
    errno = 0;
    matched = matches_whole(&regex, search->core->id) ||
              (search->core->architecture == QUIPU_ARCH_X86 && matches_whole(&regex, shorter));
    /* glibc reports a failed allocation as no match. */
    search->reader->out_of_memory |= !matched && errno == ENOMEM;
    regfree(&regex);
    return matched ? MATCH : NO_MATCH;
}

/* A row serves its own version of a core, and later ones. */
static enum match match_midr(const char *id, const char *pattern)
{
    uint64_t midr, listed;
    const char *rest = quipu_text_number(pattern, 16, &listed);

    if (!rest || *rest || !quipu_text_number(id, 16, &midr))
        return BAD_PATTERN;
    return !((midr ^ listed) & ~MIDR_VERSION) && midr >= listed ? MATCH : NO_MATCH;
}

static enum match match_row(struct search *search, const char *pattern, const char *table)
{
    const char *id = search->core->id;
    const char *slash = strrchr(table, '/');

    if (search->core->architecture == QUIPU_ARCH_ARM)
        return match_midr(id, pattern);
    if (search->core->architecture != QUIPU_ARCH_OTHER)
        return match_regex(search, pattern);
    return quipu_text_equal(id, table) || (slash && quipu_text_equal(id, slash + 1)) ? MATCH
                                                                                     : NO_MATCH;
}

/* Spreadsheets write semicolons or tabs too. Beside the other two, a tab is only padding. */
static char separator_of(const char *line)
{
    const char *first = strpbrk(line, ",;");

    return (char)(first ? *first : '\t');
}

/* Takes the next field off `*line`, without spaces or quotes around it; "" past the last. */
static char *take_field(char **line, char separator)
{
    char *field = *line;
    char *end = strchrnul(field, separator);

    *line = *end ? end + 1 : end;
    while (end > field && strchr(PADDING, end[-1]))
        end--;
    *end = '\0';
    return field + strspn(field, PADDING);
}

/* The table that this line gives for the core, or NULL. */
static const char *read_row(struct search *search, const char *path, size_t number, char *line)
{
    const char separator = separator_of(line);
    const char *fields[COLUMNS];
    bool misplaced = false;
    enum match match;

    for (enum column i = 0; i < COLUMNS; i++) {
        fields[i] = take_field(&line, separator);
        misplaced |= i != TYPE && quipu_text_equal(fields[i], "core");
    }
    const char *pattern = fields[CPUID], *table = fields[FOLDER];
    const bool is_core = quipu_text_equal(fields[TYPE], "core");

    if (*pattern == '#' || quipu_text_equal(fields[VERSION_COLUMN], "Version") ||
        quipu_text_after(pattern, "sep=") || (!*pattern && !*table && !misplaced))
        return NULL;
    if (!*pattern || !*table || !*fields[TYPE] || (misplaced && !is_core)) {
        qp_tables_warn(search->reader, path, number,
                       "the line is skipped: it is not CPUID,VERSION,FOLDER,TYPE");
        return NULL;
    }
    match = is_core ? match_row(search, pattern, table) : NO_MATCH;
    if (match == BAD_PATTERN)
        qp_tables_warn(search->reader, path, number,
                       "the line is skipped: \"%.80s\" is not a pattern for a CPU's id", pattern);
    return match == MATCH ? table : NULL;
}

/* Only what is surely not there is passed over in silence. A warning blames `mapfile` and `line`.
 */
static bool is_there(struct search *search, const char *path, struct stat *status,
                     const char *mapfile, size_t line)
{
    if (stat(path, status) == 0)
        return true;
    if (errno != ENOENT && errno != ENOTDIR)
        qp_tables_warn(search->reader, mapfile, line, "%s is skipped: %s",
                       line ? "its folder" : "it", strerror(errno));
    return false;
}

static bool accept_table(struct search *search, const char *mapfile, size_t line, const char *table)
{
    struct qp_tables_place *place = search->place;
    struct quipu_error *why = search->why;
    struct stat status;

    if (qp_tables_join(place->folder, place->arch_folder, table) &&
        is_there(search, place->folder, &status, mapfile, line) && S_ISDIR(status.st_mode))
        return true;
    /* The core puts the event's name in the subject. */
    quipu_fail(why, QUIPU_EUNAVAILABLE, NULL, NULL, "put that folder beside mapfile.csv");
    snprintf(why->cause, sizeof why->cause,
             "%.40s needs the table %.60s, which is not there (%.96s:%zu)", search->core->id, table,
             qp_tables_path_end(mapfile, 96), line);
    return false;
}

static bool search_folder(struct search *search, enum quipu_architecture arch)
{
    struct qp_tables_file file;
    const char *table = NULL;
    char path[PATH_MAX];
    struct stat status;
    size_t number = 0;
    bool found;

    if (!qp_tables_join(path, search->place->arch_folder, "mapfile.csv") ||
        !is_there(search, path, &status, path, 0))
        return false;
    search->saw_mapfile = true;
    if (!qp_tables_read(search->reader, path, &file))
        return false;
    for (char *line = file.text, *next; *line && !table; line = next) {
        char *end = line + strcspn(line, "\r\n");

        next = end + (*end != '\0') + (end[0] == '\r' && end[1] == '\n');
        *end = '\0';
        table = read_row(search, path, ++number, line);
    }
    search->place->arch = arch;
    found = table && accept_table(search, path, number, table);
    qp_tables_release(search->reader, &file);
    return found;
}

/* A root holds a folder for each architecture, or is one of those itself. */
static bool search_root(struct search *search, const char *root, int length)
{
    const enum quipu_architecture wanted = search->core->architecture;
    char *folder = search->place->arch_folder;

    for (enum quipu_architecture arch = QUIPU_ARCH_X86; arch <= QUIPU_ARCH_ARM; arch++) {
        /* x86_pmc has to know an x86 CPU too, and a folder's name would not tell it. */
        if (wanted == QUIPU_ARCH_OTHER ? arch == QUIPU_ARCH_X86 : arch != wanted)
            continue;
        snprintf(folder, PATH_MAX, "%.*s/%s", length, root, arch_folders[arch]);
        if (search_folder(search, arch))
            return true;
    }
    snprintf(folder, PATH_MAX, "%.*s", length, root);
    return wanted != QUIPU_ARCH_OTHER && search_folder(search, wanted);
}

bool qp_tables_locate(struct qp_tables_reader *reader, const char *search_path,
                      const struct quipu_processor *core, struct qp_tables_place *place,
                      struct quipu_error *why)
{
    struct search search = {reader, core, place, why, false};
    bool found = false;

    why->cause[0] = '\0';
    for (const char *root = search_path; *root && !found; root += strspn(root, ":")) {
        const size_t length = strcspn(root, ":");

        found = length > 0 && length < PATH_MAX && search_root(&search, root, (int)length);
        root += length;
    }
    if (found || why->cause[0])
        return found;
    quipu_fail(why, QUIPU_EUNAVAILABLE, NULL, NULL,
               search.saw_mapfile ? "get newer tables"
                                  : "point it at a copy of Linux's tools/perf/pmu-events/arch");
    snprintf(why->cause, sizeof why->cause, "QUIPU_EVENT_PATH has no %s for %s",
             search.saw_mapfile ? "table" : "mapfile.csv", core->id);
    return false;
}
