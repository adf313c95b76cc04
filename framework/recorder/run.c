#include "framework/recorder/run.h"

#include "framework/util/c_locale.h"

#include <quipu/text.h>

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <sys/utsname.h>
#include <unistd.h>

#define ID_LETTERS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789-_"
#define LONG_PATH_MAX (PATH_MAX + QP_RUN_ID_MAX + QP_PART_MAX + 16)
#define CLAIM_PREFIX "rank."
#define SEALED_ENTRY "sealed"
#define ENTER_ATTEMPTS 1000

int qp_fail_scratch(struct quipu_error *err, const char *path)
{
    const int os_error = errno;
    char cause[QUIPU_ERROR_TEXT_MAX];

    snprintf(cause, sizeof cause, "cannot keep the counts here: %s", qp_os_error_text(os_error));
    quipu_fail(err, QUIPU_ESYSTEM, path, cause,
               "make room, or set QUIPU_SCRATCH to a folder in memory");
    if (err)
        err->os_error = os_error;
    return QUIPU_ESYSTEM;
}

void qp_run_set_folder_lazily(struct qp_run *run, const char *folder)
{
    if (*folder == '/' || !getcwd(run->folder, sizeof run->folder))
        run->folder[0] = '\0';
    else if (run->folder[1])
        quipu_text_append(run->folder, sizeof run->folder, "/");
    quipu_text_append(run->folder, sizeof run->folder, folder);
}

/* Ranks that spell one folder in two ways must still find each other. */
void qp_run_set_folder(struct qp_run *run, const char *folder)
{
    qp_make_result_folder(folder, NULL);
    if (!realpath(folder, run->folder))
        qp_run_set_folder_lazily(run, folder);
}

static void keep_letters(char *text, const char *letters)
{
    while (*(text += strspn(text, letters)))
        *text = '_';
}

/* A mapping on a disk faults again after each writeback, so /tmp is the last resort. */
const char *qp_scratch_space(void)
{
    const char *const spaces[] = {secure_getenv("QUIPU_SCRATCH"), "/dev/shm", "/run/shm"};

    for (size_t i = 0; i < sizeof spaces / sizeof *spaces; i++)
        if (spaces[i] && *spaces[i] == '/' && access(spaces[i], W_OK | X_OK) == 0)
            return spaces[i];
    return "/tmp";
}

/* The tag keeps apart containers that have one host name and their own shared memory. */
void qp_run_set_id(struct qp_run *run, const char *id)
{
    struct stat status = {0};
    struct utsname system = {0};
    const char *const space = qp_scratch_space();
    char **const boot = qp_read_strings("/proc/sys/kernel/random/boot_id");
    char identity[64];
    uint64_t tag;

    uname(&system);
    stat(space, &status);
    run->owner = geteuid();
    snprintf(identity, sizeof identity, "%ju %ju %ju", (uintmax_t)status.st_dev,
             (uintmax_t)status.st_ino, (uintmax_t)status.st_uid);
    tag = qp_hash_text(qp_hash_text(QP_HASH_START, boot ? boot[0] : NULL), identity);
    free((void *)boot);
    snprintf(run->id, sizeof run->id, "%s", id);
    keep_letters(run->id, ID_LETTERS);
    snprintf(run->part, sizeof run->part, "%s-%06" PRIx64, system.nodename, tag >> 40);
    keep_letters(run->part, ID_LETTERS ".");
    snprintf(run->scratch, sizeof run->scratch, "%s/" QP_SCRATCH_PREFIX "%s.%s.%08" PRIx64, space,
             run->id, run->part, qp_hash_text(QP_HASH_START, run->folder) >> 32);
}

void qp_run_set_launch(struct qp_run *run, uint64_t key, uint32_t sequence)
{
    char id[QP_RUN_ID_MAX];

    snprintf(id, sizeof id, "job-%016" PRIx64 "-%" PRIu32, key, sequence);
    qp_run_set_id(run, id);
}

static const char *result_path(const struct qp_run *run, char path[LONG_PATH_MAX])
{
    snprintf(path, LONG_PATH_MAX, "%s/%s.%s" QP_RESULT_SUFFIX, run->folder, run->id, run->part);
    return path;
}

static const char *link_path(const struct qp_run *run, char path[LONG_PATH_MAX])
{
    snprintf(path, LONG_PATH_MAX, "%s/.%s.%s" QP_LINK_SUFFIX, run->folder, run->id, run->part);
    return path;
}

bool qp_run_has_begun(const struct qp_run *run)
{
    char path[LONG_PATH_MAX];

    return access(run->scratch, F_OK) == 0 || access(result_path(run, path), F_OK) == 0;
}

static bool is_private_folder(const struct qp_run *run, const struct stat *status)
{
    return S_ISDIR(status->st_mode) && status->st_uid == run->owner &&
           !(status->st_mode & (S_IWGRP | S_IWOTH));
}

/* The owner is checked first: a stranger could hold the lock of their own folder for ever. */
int qp_run_lock(const struct qp_run *run)
{
    const int scratch = open(run->scratch, O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
    struct stat status;
    int refusal = 0;

    if (scratch < 0)
        return -1;
    if (fstat(scratch, &status) != 0 || !is_private_folder(run, &status))
        refusal = EACCES;
    while (!refusal && flock(scratch, LOCK_EX) != 0)
        refusal = errno == EINTR ? 0 : errno;
    if (!refusal && (fstat(scratch, &status) != 0 || status.st_nlink == 0))
        refusal = ENOENT;
    if (!refusal && faccessat(scratch, SEALED_ENTRY, F_OK, 0) == 0) {
        qp_run_remove(run, scratch);
        refusal = ENOENT;
    }
    if (!refusal)
        return scratch;
    qp_run_unlock(scratch);
    errno = refusal;
    return -1;
}

/* Closing is not enough: a child that another thread forked meanwhile shares the lock. */
void qp_run_unlock(int scratch)
{
    flock(scratch, LOCK_UN);
    close(scratch);
}

FILE *qp_open_entry(int folder, const char *name)
{
    const int fd = openat(folder, name, O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC);
    FILE *const in = fd < 0 ? NULL : fdopen(fd, "r");

    if (fd >= 0 && !in)
        close(fd);
    return in;
}

/* False only when the rank has been claimed before. */
static bool claim_rank(int scratch, uint64_t rank)
{
    char name[QP_MEMBER_NAME_MAX];

    snprintf(name, sizeof name, CLAIM_PREFIX "%" PRIu64, rank);
    return mknodat(scratch, name, S_IFREG | 0600, 0) == 0 || errno != EEXIST;
}

static void claim_rank_of_line(int scratch, const char *line)
{
    uint64_t rank;

    line = quipu_text_after(line, "process\t");
    for (int field = 0; line && field < 4; field++)
        line = strchr(line + 1, '\t');
    if (line && quipu_text_number(line + 1, 10, &rank))
        claim_rank(scratch, rank);
}

/* The output folder may be shared, so a link or a pipe under this name is no result of ours. */
static bool copy_results(const struct qp_run *run, int scratch, FILE *out)
{
    char path[LONG_PATH_MAX], *line = NULL;
    size_t capacity = 0;
    struct stat status;
    bool whole;
    FILE *in;

    if (lstat(result_path(run, path), &status) != 0 || !S_ISREG(status.st_mode))
        return true;
    in = qp_open_entry(AT_FDCWD, path);
    if (!in)
        return false;
    while (getline(&line, &capacity, in) > 0) {
        claim_rank_of_line(scratch, line);
        fputs(line, out);
    }
    whole = feof(in);
    fclose(in);
    free(line);
    return whole;
}

/* Ranks that started early may have published and left. The node's next file must hold them too. */
static bool adopt_earlier_results(const struct qp_run *run, int scratch)
{
    FILE *out = NULL;
    bool whole;
    int fd;

    if (faccessat(scratch, QP_EARLIER_ENTRY, F_OK, 0) == 0)
        return true;
    fd = openat(scratch, "partial", O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0600);
    if (fd >= 0 && !(out = fdopen(fd, "w")))
        close(fd);
    if (!out)
        return false;
    whole = copy_results(run, scratch, out);
    return (ferror(out) | fclose(out)) == 0 && whole &&
           renameat(scratch, "partial", scratch, QP_EARLIER_ENTRY) == 0;
}

static int fail_to_enter(const struct qp_run *run, struct quipu_error *err)
{
    const int rc = qp_fail_scratch(err, run->scratch);
    struct stat status;

    if (lstat(run->scratch, &status) != 0 || is_private_folder(run, &status))
        return rc;
    return quipu_fail(err, rc, run->scratch,
                      "cannot keep the counts here: the name is taken, and not by a folder that is "
                      "yours alone",
                      "set QUIPU_SCRATCH to a folder of your own in memory");
}

int qp_run_enter(const struct qp_run *run, struct quipu_error *err)
{
    int scratch = -1, rc;
    bool made = false;

    /* The last member to leave removes the folder, perhaps between these two steps. */
    for (int attempt = 0; attempt < ENTER_ATTEMPTS && scratch < 0; attempt++) {
        made = mkdir(run->scratch, 0700) == 0;
        if (!made && errno != EEXIST)
            break;
        scratch = qp_run_lock(run);
        if (scratch < 0 && errno != ENOENT)
            break;
    }
    if (scratch >= 0 && adopt_earlier_results(run, scratch))
        return scratch;
    rc = fail_to_enter(run, err);
    if (scratch >= 0)
        qp_run_leave(run, scratch);
    else if (made)
        rmdir(run->scratch);
    return rc;
}

static DIR *list_entries(int scratch)
{
    const int fd = openat(scratch, ".", O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    DIR *const entries = fd < 0 ? NULL : fdopendir(fd);

    if (fd >= 0 && !entries)
        close(fd);
    return entries;
}

/* In doubt it has. */
static bool has_entry(int scratch, const char *prefix)
{
    DIR *const entries = list_entries(scratch);
    bool found = !entries;

    for (struct dirent *entry; !found && (errno = 0, entry = readdir(entries));)
        found = quipu_text_after(entry->d_name, prefix);
    found |= errno != 0;
    if (entries)
        closedir(entries);
    return found;
}

void qp_run_leave(const struct qp_run *run, int scratch)
{
    if (!has_entry(scratch, QP_COMMAND_MEMBER) && !has_entry(scratch, QP_MARKED_MEMBER))
        qp_run_remove(run, scratch);
    qp_run_unlock(scratch);
}

bool qp_run_has_regions(const struct qp_run *run)
{
    const int scratch = qp_run_lock(run);
    struct stat earlier;
    bool found;

    if (scratch < 0)
        return false;
    found = has_entry(scratch, QP_MARKED_MEMBER) ||
            (fstatat(scratch, QP_EARLIER_ENTRY, &earlier, 0) == 0 && earlier.st_size > 0);
    qp_run_unlock(scratch);
    return found;
}

int qp_run_claim(struct qp_run *run, const struct qp_launch *launch, uint32_t *sequence,
                 struct quipu_error *err)
{
    const uint64_t key = qp_launch_key(launch);

    for (;; ++*sequence) {
        int scratch;

        qp_run_set_launch(run, key, *sequence);
        scratch = qp_run_enter(run, err);
        if (scratch < 0 || claim_rank(scratch, (uint64_t)launch->rank))
            return scratch;
        qp_run_leave(run, scratch);
    }
}

int qp_run_link(const struct qp_run *run, struct quipu_error *err)
{
    char path[LONG_PATH_MAX];
    const int rc = qp_make_result_folder(run->folder, err);

    if (rc < 0 || symlink(run->scratch, link_path(run, path)) == 0 || qp_run_is_linked(run))
        return rc;
    return quipu_fail(err, QUIPU_ESYSTEM, run->folder,
                      "cannot make a link here, so a kill may lose the latest counts",
                      "make room, or choose another folder");
}

bool qp_run_is_linked(const struct qp_run *run)
{
    char path[LONG_PATH_MAX];
    struct stat linked, own;

    return stat(link_path(run, path), &linked) == 0 && lstat(run->scratch, &own) == 0 &&
           linked.st_dev == own.st_dev && linked.st_ino == own.st_ino;
}

/* Whoever can write to the folder may have made the link, so it must lead to a scratch folder of
 * its own name and owner. */
bool qp_run_from_link(struct qp_run *run, const char *folder, const char *name)
{
    const size_t length = strlen(name), suffix = strlen(QP_LINK_SUFFIX);
    const char *const dot = *name == '.' ? strchr(name + 1, '.') : NULL;
    char path[LONG_PATH_MAX], wanted[LONG_PATH_MAX];
    struct stat link, target;
    const char *base;

    if (!dot || dot + suffix >= name + length ||
        strcmp(name + length - suffix, QP_LINK_SUFFIX) != 0)
        return false;
    memset(run, 0, sizeof *run);
    qp_run_set_folder_lazily(run, folder);
    snprintf(run->id, sizeof run->id, "%.*s", (int)(dot - name - 1), name + 1);
    snprintf(run->part, sizeof run->part, "%.*s", (int)(name + length - suffix - dot - 1), dot + 1);
    snprintf(wanted, sizeof wanted, "/" QP_SCRATCH_PREFIX "%s.%s.", run->id, run->part);
    if (readlink(link_path(run, path), run->scratch, sizeof run->scratch - 1) <= 0)
        return false;
    base = strrchr(run->scratch, '/');
    if (!base || !quipu_text_after(base, wanted) || lstat(path, &link) != 0)
        return false;
    run->owner = link.st_uid;
    return lstat(run->scratch, &target) == 0 && is_private_folder(run, &target);
}

static bool has_scratch_name(struct qp_run *run, const char *id, const char *name)
{
    struct stat status;

    qp_run_set_id(run, id);
    return strcmp(basename(run->scratch), name) == 0 && lstat(run->scratch, &status) == 0 &&
           is_private_folder(run, &status);
}

bool qp_run_from_scratch(struct qp_run *run, const char *folder, const char *name)
{
    const char *const rest = quipu_text_after(name, QP_SCRATCH_PREFIX);
    char id[QP_RUN_ID_MAX];

    if (!rest)
        return false;
    snprintf(id, sizeof id, "%.*s", (int)strcspn(rest, "."), rest);
    if (realpath(folder, run->folder) && has_scratch_name(run, id, name))
        return true;
    qp_run_set_folder_lazily(run, folder);
    return has_scratch_name(run, id, name);
}

static bool remove_all_but_seal(int scratch)
{
    DIR *const entries = list_entries(scratch);
    const struct dirent *entry;
    bool whole = true;

    if (!entries)
        return false;
    while ((errno = 0, entry = readdir(entries)))
        if (*entry->d_name != '.' && strcmp(entry->d_name, SEALED_ENTRY) != 0)
            whole &= unlinkat(scratch, entry->d_name, 0) == 0;
    whole &= errno == 0;
    closedir(entries);
    return whole;
}

void qp_run_remove(const struct qp_run *run, int scratch)
{
    char path[LONG_PATH_MAX];

    /* Should this be cut short, the result file must not be made again from what is left. */
    mknodat(scratch, SEALED_ENTRY, S_IFREG | 0600, 0);
    if (!remove_all_but_seal(scratch))
        return;
    unlinkat(scratch, SEALED_ENTRY, 0);

    /* The link first: a newcomer may make both again as soon as the folder has gone. */
    unlink(link_path(run, path));
    rmdir(run->scratch);
}
