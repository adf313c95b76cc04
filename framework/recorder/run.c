#include "framework/recorder/run.h"

#include "framework/recorder/recover.h"
#include "framework/util/c_locale.h"

#include <quipu/text.h>

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/utsname.h>
#include <unistd.h>

#define ID_LETTERS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789-_"
#define CLAIM_PREFIX "rank."
#define CLAIMS_ENTRY "claims" /* those of the ranks in the node's file have been made */
#define ENTER_ATTEMPTS 1000

int qp_fail_scratch(struct quipu_error *err, const char *path)
{
    const int os_error = errno;
    char cause[QUIPU_ERROR_TEXT_MAX];

    snprintf(cause, sizeof cause, "cannot keep the counts here: %s", qp_os_error_text(os_error));
    quipu_fail(err, QUIPU_ESYSTEM, path, cause,
               os_error == EMFILE ? "close some files, or raise 'ulimit -n'"
                                  : "make room, or set QUIPU_SCRATCH to a folder in memory");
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
    char identity[96];
    uint64_t tag;

    uname(&system);
    stat(space, &status);
    run->owner = geteuid();
    snprintf(identity, sizeof identity, "%ju %ju %ju %ju", (uintmax_t)status.st_dev,
             (uintmax_t)status.st_ino, (uintmax_t)status.st_uid, (uintmax_t)run->owner);
    tag = qp_hash_text(qp_hash_text(QP_HASH_START, boot ? boot[0] : NULL), identity);
    free((void *)boot);
    if (!*run->key)
        qp_new_run_id(run->key);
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

const char *qp_run_result_path(const struct qp_run *run, const char *part,
                               char path[QP_LONG_PATH_MAX])
{
    snprintf(path, QP_LONG_PATH_MAX, "%s/%s.%s" QP_RESULT_SUFFIX, run->folder, run->id, part);
    return path;
}

static const char *link_path(const struct qp_run *run, char path[QP_LONG_PATH_MAX])
{
    snprintf(path, QP_LONG_PATH_MAX, "%s/.%s.%s" QP_LINK_SUFFIX, run->folder, run->id, run->part);
    return path;
}

bool qp_run_has_begun(const struct qp_run *run)
{
    char path[QP_LONG_PATH_MAX];

    return access(run->scratch, F_OK) == 0 ||
           access(qp_run_result_path(run, run->part, path), F_OK) == 0 || qp_run_has_guests(run);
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
    while (!refusal && flock(scratch, LOCK_EX | (run->never_waits ? LOCK_NB : 0)) != 0)
        refusal = errno == EINTR ? 0 : errno;
    if (!refusal && (fstat(scratch, &status) != 0 || status.st_nlink == 0))
        refusal = ENOENT;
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

FILE *qp_open_result(const char *path)
{
    struct stat status;
    const bool found = lstat(path, &status) == 0;

    if (found && S_ISREG(status.st_mode))
        return qp_open_entry(AT_FDCWD, path);
    if (found || errno == ENOTDIR || errno == EACCES || errno == ENAMETOOLONG)
        errno = ENOENT;
    return NULL;
}

bool qp_file_may_reach(uint64_t size)
{
    struct rlimit limit;

    errno = EFBIG;
    return getrlimit(RLIMIT_FSIZE, &limit) != 0 || size <= limit.rlim_cur;
}

bool qp_make_mark(int scratch, const char *name)
{
    return mknodat(scratch, name, S_IFREG | 0600, 0) == 0 || errno != EEXIST;
}

bool qp_has_mark(int scratch, const char *name)
{
    return faccessat(scratch, name, F_OK, 0) == 0;
}

void qp_write_number(int scratch, const char *name, uint64_t number)
{
    char text[24] = "";

    quipu_text_append_number(text, sizeof text, number);
    unlinkat(scratch, name, 0);
    (void)!symlinkat(text, scratch, name);
}

uint64_t qp_read_number(int scratch, const char *name)
{
    char text[24] = "";
    uint64_t number = 0;

    if (readlinkat(scratch, name, text, sizeof text - 1) > 0)
        quipu_text_number(text, 10, &number);
    return number;
}

void qp_run_mark_loss(const struct qp_run *run)
{
    const int scratch = open(run->scratch, O_PATH | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);

    if (scratch >= 0) {
        qp_make_mark(scratch, QP_LOST_ENTRY);
        close(scratch);
    }
}

/* False only when the rank has been claimed before. */
static bool claim_rank(int scratch, uint64_t rank)
{
    char name[QP_MEMBER_NAME_MAX];

    snprintf(name, sizeof name, CLAIM_PREFIX "%" PRIu64, rank);
    return qp_make_mark(scratch, name);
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

/* Ranks that started early may have published and left. */
static bool claim_earlier_ranks(const struct qp_run *run, int scratch)
{
    char path[QP_LONG_PATH_MAX], *line = NULL;
    size_t capacity = 0;
    bool whole;
    FILE *in;

    if (qp_has_mark(scratch, CLAIMS_ENTRY))
        return true;
    in = qp_open_result(qp_run_result_path(run, run->part, path));
    while (in && getline(&line, &capacity, in) > 0)
        claim_rank_of_line(scratch, line);
    whole = in ? feof(in) : errno == ENOENT;
    if (in)
        fclose(in);
    free(line);
    if (whole)
        qp_make_mark(scratch, CLAIMS_ENTRY);
    return whole;
}

static void furnish(const struct qp_run *run, int scratch)
{
    char path[QP_LONG_PATH_MAX];
    struct stat status;

    (void)!symlinkat(run->folder, scratch, QP_FOLDER_ENTRY);
    if (qp_run_is_linked(run))
        qp_make_mark(scratch, QP_REMADE_ENTRY);
    if (lstat(qp_run_result_path(run, run->part, path), &status) == 0 && S_ISREG(status.st_mode))
        qp_make_mark(scratch, QP_STORED_ENTRY);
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
    if (scratch >= 0 && made)
        furnish(run, scratch);
    if (scratch >= 0)
        return scratch;
    rc = fail_to_enter(run, err);
    if (made)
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
static bool has_member(int scratch, bool or_command)
{
    DIR *const entries = list_entries(scratch);
    bool found = !entries;

    for (struct dirent *entry; !found && (errno = 0, entry = readdir(entries));)
        found = quipu_text_after(entry->d_name, QP_MARKED_MEMBER) ||
                quipu_text_after(entry->d_name, QP_RETIRED_ENTRY) ||
                (or_command && quipu_text_after(entry->d_name, QP_COMMAND_MEMBER));
    found |= errno != 0;
    if (entries)
        closedir(entries);
    return found;
}

void qp_run_leave(const struct qp_run *run, int scratch)
{
    if (!has_member(scratch, true))
        qp_run_remove(run, scratch);
    qp_run_unlock(scratch);
}

bool qp_run_has_regions(const struct qp_run *run)
{
    const int scratch = qp_run_lock(run);
    bool found;

    if (scratch < 0)
        return errno == ENOENT; /* it was removed, so only the results can tell */
    found = has_member(scratch, false) || qp_has_mark(scratch, QP_STORED_ENTRY);
    qp_run_unlock(scratch);
    return found || qp_run_has_guests(run);
}

int qp_run_claim(struct qp_run *run, const struct qp_launch *launch, uint32_t *sequence,
                 struct quipu_error *err)
{
    const uint64_t key = qp_launch_key(launch);

    for (;; ++*sequence) {
        int scratch;

        qp_run_set_launch(run, key, *sequence);
        scratch = qp_run_enter(run, err);
        if (scratch >= 0 && !claim_earlier_ranks(run, scratch)) {
            const int rc = qp_fail_scratch(err, run->scratch);

            qp_run_leave(run, scratch);
            return rc;
        }
        if (scratch < 0 || claim_rank(scratch, (uint64_t)launch->rank))
            return scratch;
        qp_run_leave(run, scratch);
    }
}

int qp_run_link(const struct qp_run *run, struct quipu_error *err)
{
    char path[QP_LONG_PATH_MAX];
    const int rc = qp_make_result_folder(run->folder, err);

    if (rc < 0 || symlink(run->scratch, link_path(run, path)) == 0 || qp_run_is_linked(run))
        return rc;
    return quipu_fail(err, QUIPU_ESYSTEM, run->folder,
                      "cannot make a link here, so a kill may lose the latest counts",
                      "make room, or choose another folder");
}

void qp_run_unlink(const struct qp_run *run)
{
    char path[QP_LONG_PATH_MAX];

    unlink(link_path(run, path));
}

bool qp_run_is_linked(const struct qp_run *run)
{
    char path[QP_LONG_PATH_MAX];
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
    char path[QP_LONG_PATH_MAX], wanted[QP_LONG_PATH_MAX];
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

bool qp_run_from_sibling(struct qp_run *sibling, const struct qp_run *run, const char *name)
{
    const char *const own = basename(run->scratch), *const hash = strrchr(own, '.');
    const size_t start = strlen(QP_SCRATCH_PREFIX) + strlen(run->id) + 1;
    const char *const end = strrchr(name, '.');
    struct stat status;

    if (!hash || strncmp(name, own, start) != 0 || strcmp(end, hash) != 0 || end < name + start)
        return false;
    *sibling = *run;
    snprintf(sibling->part, sizeof sibling->part, "%.*s", (int)(end - name - (ptrdiff_t)start),
             name + start);
    sibling->scratch[own - run->scratch] = '\0';
    quipu_text_append(sibling->scratch, sizeof sibling->scratch, name);
    if (lstat(sibling->scratch, &status) != 0)
        return false;
    sibling->owner = status.st_uid;
    return sibling->owner != run->owner && is_private_folder(sibling, &status);
}

/* If this is cut short, the next result file carries over what is no longer here. */
void qp_run_remove(const struct qp_run *run, int scratch)
{
    DIR *const entries = list_entries(scratch);
    const struct dirent *entry;
    bool whole = true;

    if (!entries)
        return;
    unlinkat(scratch, CLAIMS_ENTRY, 0);
    while ((errno = 0, entry = readdir(entries)))
        if (*entry->d_name != '.')
            whole &= unlinkat(scratch, entry->d_name, 0) == 0;
    whole &= errno == 0;
    closedir(entries);

    /* The link first: a newcomer may make both again as soon as the folder has gone. */
    if (whole) {
        qp_run_unlink(run);
        rmdir(run->scratch);
    }
}
