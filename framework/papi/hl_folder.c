/* papi_hl_output holds one run, so an earlier one is renamed out of the way. quipu's results go
 * beside it: PAPI's script takes every entry inside for one of its files. */
#include "framework/papi/hl.h"
#include "framework/recorder/launcher.h"
#include "framework/results/writer.h"
#include "framework/util/c_locale.h"

#include <quipu/text.h>

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

#define FOLDER_NAME "papi_hl_output"
#define NAME_BYTES 96

/* How much later than the first rank of a job another may start. */
#define LAUNCH_SKEW_SECONDS 60

static time_t loaded_at;

__attribute__((constructor)) static void note_start(void)
{
    loaded_at = time(NULL);
}

static int find_rank(void)
{
    const char *cray = getenv("ALPS_APP_PE");
    const int rank = qp_launch_find().rank;
    uint64_t number;

    if (rank < 0 && cray && quipu_text_number(cray, 10, &number) && number <= INT_MAX)
        return (int)number;
    return rank;
}

/* A file is written at exit, so one that this process would write too is from an earlier run. */
static bool holds_own_file(void)
{
    char own[NAME_BYTES];
    DIR *folder = opendir(qp_hl.folder);
    const struct dirent *entry;
    bool found = false;

    snprintf(own, sizeof own, "rank_%06d.json", qp_hl.rank);
    while (folder && !found && (entry = readdir(folder)))
        found = qp_hl.rank < 0 ? entry->d_name[0] != '.' : strcmp(entry->d_name, own) == 0;
    if (folder)
        closedir(folder);
    return found;
}

static void move_aside(int parent, time_t written)
{
    char stamp[NAME_BYTES / 2], name[NAME_BYTES], results[NAME_BYTES * 2];
    struct stat taken;
    struct tm date = {0};

    localtime_r(&written, &date);
    strftime(stamp, sizeof stamp, "%Y%m%d-%H%M%S", &date);
    snprintf(name, sizeof name, FOLDER_NAME "-%s", stamp);
    for (int copy = 2; fstatat(parent, name, &taken, AT_SYMLINK_NOFOLLOW) == 0; copy++)
        snprintf(name, sizeof name, FOLDER_NAME "-%s-%d", stamp, copy);
    snprintf(results, sizeof results, "%s" QP_RESULT_SUFFIX, name);
    if (renameat(parent, FOLDER_NAME, parent, name) != 0) {
        qp_hl_warn(qp_hl.folder, "an earlier run's files could not be moved aside, and stay");
        return;
    }
    renameat(parent, FOLDER_NAME QP_RESULT_SUFFIX, parent, results);
    qp_hl_chat("Info", "an earlier run is now in %s/%s", qp_hl.parent_folder, name);
}

/* Ranks take turns, or a late one would move aside what an early one has just made. Anyone who
 * can read the folder can hold its lock, so the wait has an end. */
static void wait_for_turn(int parent)
{
    for (int i = 0; i < 2000 && flock(parent, LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK; i++)
        usleep(1000);
}

static bool is_planted(const char *path)
{
    struct stat parent, entry;

    if (stat(qp_hl.parent_folder, &parent) != 0 || lstat(path, &entry) != 0 ||
        entry.st_uid == geteuid() || entry.st_uid == 0)
        return false;
    /* A group may share a folder, but a link could lead anywhere. */
    return parent.st_mode & S_IWOTH || (parent.st_mode & S_IWGRP && S_ISLNK(entry.st_mode));
}

int qp_hl_make_folder(const char *path, struct quipu_error *err)
{
    const int rc = qp_make_result_folder(path, err);

    if (is_planted(path))
        return quipu_fail(err, QUIPU_EPERM, path, "it is another user's, in a shared folder",
                          "set PAPI_OUTPUT_DIRECTORY to a folder of your own");
    if (rc != 0)
        QP_SET_TEXT(err->remedy, "set PAPI_OUTPUT_DIRECTORY to a folder that you can write to");
    return rc;
}

/* In full, because the program may change its working folder before it exits. */
static int name_folders(const char *where, struct quipu_error *err)
{
    const int rc = access(where, F_OK) == 0 ? 0 : qp_make_result_folder(where, err);

    if (rc != 0)
        return rc;
    qp_hl.parent_folder = realpath(where, NULL);
    if (qp_hl.parent_folder &&
        asprintf(&qp_hl.folder, "%s/" FOLDER_NAME, qp_hl.parent_folder) >= 0 &&
        asprintf(&qp_hl.results_folder, "%s" QP_RESULT_SUFFIX, qp_hl.folder) >= 0)
        return 0;
    return quipu_fail(err, errno == ENOMEM ? QUIPU_ENOMEM : QUIPU_ESYSTEM, where,
                      qp_os_error_text(errno), "set PAPI_OUTPUT_DIRECTORY");
}

int qp_hl_prepare_folders(struct quipu_error *err)
{
    const char *asked = secure_getenv("PAPI_OUTPUT_DIRECTORY");
    struct stat old;
    int parent, rc = name_folders(asked && *asked ? asked : ".", err);

    if (rc != 0)
        return rc;
    qp_hl.rank = find_rank();
    parent = open(qp_hl.parent_folder, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (parent >= 0) {
        wait_for_turn(parent);
        if (fstatat(parent, FOLDER_NAME, &old, 0) == 0 &&
            (holds_own_file() || old.st_mtime < loaded_at - LAUNCH_SKEW_SECONDS))
            move_aside(parent, old.st_mtime);
    }
    rc = qp_hl_make_folder(qp_hl.folder, err);
    if (rc == 0)
        rc = qp_hl_make_folder(qp_hl.results_folder, err);
    if (parent >= 0)
        close(parent);
    return rc;
}
