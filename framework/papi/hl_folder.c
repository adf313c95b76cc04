/* papi_hl_output holds one run, so an earlier one is renamed out of the way. */
#include "framework/papi/hl.h"
#include "framework/recorder/launcher.h"
#include "framework/results/writer.h"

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
    struct tm date;

    strftime(stamp, sizeof stamp, "%Y%m%d-%H%M%S", localtime_r(&written, &date));
    snprintf(name, sizeof name, FOLDER_NAME "-%s", stamp);
    for (int copy = 2; fstatat(parent, name, &taken, AT_SYMLINK_NOFOLLOW) == 0; copy++)
        snprintf(name, sizeof name, FOLDER_NAME "-%s-%d", stamp, copy);
    snprintf(results, sizeof results, "%s" QP_HL_RESULTS_SUFFIX, name);
    if (renameat(parent, FOLDER_NAME, parent, name) != 0) {
        qp_hl_warn(qp_hl.folder, "an earlier run's files could not be moved aside, and stay");
        return;
    }
    renameat(parent, FOLDER_NAME QP_HL_RESULTS_SUFFIX, parent, results);
    qp_hl_chat("Info", "an earlier run is now in %s/%s", qp_hl.parent_folder, name);
}

/* Ranks take turns, or a late one would move aside what an early one has just made. Anyone who
 * can read the folder can hold its lock, so the wait has an end. */
static void wait_for_turn(int parent)
{
    for (int i = 0; i < 2000 && flock(parent, LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK; i++)
        usleep(1000);
}

int qp_hl_prepare_folder(struct quipu_error *err)
{
    const char *asked = secure_getenv("PAPI_OUTPUT_DIRECTORY");
    const char *where = asked && *asked ? asked : ".";
    struct stat old;
    int parent, rc;

    /* The program may change its working folder before it exits. */
    qp_hl.rank = find_rank();
    if (access(where, F_OK) != 0 && (rc = qp_make_result_folder(where, err)) != 0)
        return rc;
    qp_hl.parent_folder = realpath(where, NULL);
    if (!qp_hl.parent_folder || asprintf(&qp_hl.folder, "%s/" FOLDER_NAME, qp_hl.parent_folder) < 0)
        return quipu_fail(err, QUIPU_ESYSTEM, where, strerror(errno), "set PAPI_OUTPUT_DIRECTORY");

    parent = open(qp_hl.parent_folder, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (parent >= 0) {
        wait_for_turn(parent);
        if (fstatat(parent, FOLDER_NAME, &old, 0) == 0 &&
            (holds_own_file() || old.st_mtime < loaded_at - LAUNCH_SKEW_SECONDS))
            move_aside(parent, old.st_mtime);
    }
    rc = qp_make_result_folder(qp_hl.folder, err);
    if (parent >= 0)
        close(parent);
    if (rc != 0)
        QP_SET_TEXT(err->remedy, "set PAPI_OUTPUT_DIRECTORY to a folder that you can write to");
    return rc;
}
