#include "framework/recorder/recover.h"

#include "framework/recorder/node_file.h"

#include <quipu/text.h>

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

/* How long counts wait for an output folder that has gone to be made again. */
#define KEEP_SECONDS (7 * 24 * 60 * 60)

/* Returns how many of the scratch space's entries `visit` was true for. */
static size_t visit_scratch_space(bool (*visit)(int space, const char *name, const void *arg),
                                  const void *arg)
{
    DIR *const entries = opendir(qp_scratch_space());
    size_t count = 0;

    if (!entries)
        return 0;
    for (const struct dirent *entry; (entry = readdir(entries));)
        if (quipu_text_after(entry->d_name, QP_SCRATCH_PREFIX))
            count += visit(dirfd(entries), entry->d_name, arg);
    closedir(entries);
    return count;
}

/* A kill may come before a run has made its link, or after it has taken it away. */
static bool recover_unlinked(int space, const char *name, const void *folder)
{
    struct qp_run run = {0};

    (void)space;
    return qp_run_from_scratch(&run, folder, name) && !qp_run_is_linked(&run) &&
           qp_run_publish(&run, UINT64_MAX, NULL) == 0;
}

static int is_link(const struct dirent *entry)
{
    return entry->d_name[0] == '.' && strstr(entry->d_name, QP_LINK_SUFFIX);
}

/* Another user's counts are closed to us; the report then has that run's last snapshot. */
int qp_recover(const char *folder, struct quipu_error *err)
{
    struct dirent **links = NULL;
    const int count = scandir(folder, &links, is_link, NULL);
    int result = 0;

    for (int i = 0; i < count; i++) {
        struct qp_run run;

        if (qp_run_from_link(&run, folder, links[i]->d_name) && access(run.scratch, W_OK) == 0) {
            const int rc = qp_run_publish(&run, UINT64_MAX, result ? NULL : err);

            result = result ? result : rc;
        }
        free(links[i]);
    }
    free((void *)links);
    visit_scratch_space(recover_unlinked, folder);
    return result;
}

static bool has_died(int scratch)
{
    const pid_t leader = (pid_t)qp_read_number(scratch, QP_LEADER_ENTRY);

    return (leader <= 1 || (kill(leader, 0) != 0 && errno == ESRCH)) &&
           !qp_any_member_runs(scratch);
}

static bool clear_if_dead(int space, const char *name, const void *unused)
{
    char entry[NAME_MAX + sizeof "/" QP_FOLDER_ENTRY], folder[PATH_MAX] = "";
    struct qp_run run = {.never_waits = true};
    struct stat status;
    bool dead, has_folder;
    int scratch;

    (void)unused;
    snprintf(entry, sizeof entry, "%s/" QP_FOLDER_ENTRY, name);
    if (readlinkat(space, entry, folder, sizeof folder - 1) <= 0 ||
        !qp_run_from_scratch(&run, folder, name) || (scratch = qp_run_lock(&run)) < 0)
        return false;
    dead = has_died(scratch);
    has_folder = dead && access(folder, W_OK) == 0;
    if (dead && !has_folder && fstat(scratch, &status) == 0 &&
        time(NULL) - status.st_mtime > KEEP_SECONDS)
        qp_run_remove(&run, scratch);
    qp_run_unlock(scratch);
    return has_folder && qp_run_publish(&run, UINT64_MAX, NULL) == 0;
}

void qp_clear_dead_runs(void)
{
    visit_scratch_space(clear_if_dead, NULL);
}

/* Anyone can make a folder of the right name, so it must hold the run's key. One that is closed to
 * us cannot be published either. */
static bool find_guest(const struct qp_run *run, int space, const char *name, struct qp_run *guest)
{
    char entry[NAME_MAX + QP_RUN_ID_MAX + 2];

    snprintf(entry, sizeof entry, "%s/%s", name, run->key);
    return *run->key && qp_run_from_sibling(guest, run, name) && !qp_run_is_linked(guest) &&
           (faccessat(space, entry, F_OK, AT_EACCESS) == 0 || errno == EACCES);
}

static bool is_guest(int space, const char *name, const void *run)
{
    struct qp_run guest;

    return find_guest(run, space, name, &guest);
}

static bool loses_guest(int space, const char *name, const void *run)
{
    struct qp_run guest;

    return find_guest(run, space, name, &guest) && qp_run_publish(&guest, UINT64_MAX, NULL) < 0;
}

bool qp_run_has_guests(const struct qp_run *run)
{
    return visit_scratch_space(is_guest, run) > 0;
}

bool qp_run_publish_guests(const struct qp_run *run)
{
    return visit_scratch_space(loses_guest, run) == 0;
}
