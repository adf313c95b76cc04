#include "framework/recorder/recover.h"

#include <quipu/text.h>

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

/* Entries of the scratch folder. They only save work or tidy up, so no failure with them matters.
 */
#define PUBLISHED_ENTRY "published" /* a link that says when the last snapshot was begun */
#define DRAFTING_ENTRY "drafting"   /* there while a snapshot is written under a hidden name */

/* How a `stat` saw its command end, which the command cannot say if it was killed. */
struct exit_record {
    int32_t pid;
    uint32_t state;
    int32_t status;
    uint64_t ended_ns;
};

struct gathering {
    const struct qp_run *run;
    int scratch;
    struct dirent **names; /* commands first */
    size_t count;
    struct exit_record *exits;
    size_t exit_count;
    bool any_running;
    char *command;
    struct qp_run_record record;
};

static int is_member(const struct dirent *entry)
{
    return quipu_text_after(entry->d_name, QP_COMMAND_MEMBER) ||
           quipu_text_after(entry->d_name, QP_MARKED_MEMBER);
}

static int fail_member(const struct gathering *all, int rc, struct quipu_error *err)
{
    if (rc == QUIPU_EFORMAT)
        return quipu_fail(err, rc, all->run->scratch,
                          "these counts are damaged, or from another version of quipu",
                          "report with the version that measured them, or remove the folder");
    return qp_fail_scratch(err, all->run->scratch);
}

static void note_member(struct gathering *all, const struct qp_member *member)
{
    const struct qp_live_header *const header = member->header;

    if (!all->command)
        all->record.command = all->command = strdup(qp_member_text(member, header->command));
    if (!all->record.started_ns || header->started_date_ns < all->record.started_ns)
        all->record.started_ns = header->started_date_ns;
    if (header->role == QP_ROLE_COMMAND && member->ended_ns)
        all->exits[all->exit_count++] =
            (struct exit_record){header->pid, member->state, member->status, member->ended_ns};
}

static bool list_members(struct gathering *all)
{
    const int count = scandirat(all->scratch, ".", &all->names, is_member, versionsort);

    all->count = count < 0 ? 0 : (size_t)count;
    return count >= 0;
}

static int gather(struct gathering *all, struct quipu_error *err)
{
    all->record.id = all->run->id;
    all->exits = list_members(all) ? calloc(all->count + 1, sizeof *all->exits) : NULL;
    if (!all->exits)
        return qp_fail_scratch(err, all->run->scratch);
    for (size_t i = 0; i < all->count; i++) {
        struct qp_member member;

        if (qp_member_open(&member, all->scratch, all->names[i]->d_name) == 0) {
            note_member(all, &member);
            qp_member_close(&member);
        }
    }
    return 0;
}

static void release(struct gathering *all)
{
    for (size_t i = 0; i < all->count; i++)
        free(all->names[i]);
    free((void *)all->names);
    free(all->exits);
    free(all->command);
}

static void apply_exit_records(const struct gathering *all, struct qp_member *member)
{
    for (size_t i = 0; i < all->exit_count && !member->running; i++)
        if (all->exits[i].pid == member->header->pid) {
            member->state = all->exits[i].state;
            member->status = all->exits[i].status;
            if (!member->ended_ns)
                member->ended_ns = all->exits[i].ended_ns;
        }
}

static int write_earlier(const struct gathering *all, struct qp_writer *writer)
{
    FILE *const in = qp_open_entry(all->scratch, QP_EARLIER_ENTRY);
    int rc;

    if (!in)
        return errno == ENOENT ? 0 : QUIPU_ESYSTEM;
    rc = qp_write_processes_of(writer, in) == 0 || feof(in) ? 0 : QUIPU_ESYSTEM;
    fclose(in);
    return rc;
}

static int write_members(struct gathering *all, struct qp_writer *writer, struct quipu_error *err)
{
    int rc = write_earlier(all, writer);

    for (size_t i = 0; i < all->count && rc == 0; i++) {
        struct qp_member member;

        rc = qp_member_open(&member, all->scratch, all->names[i]->d_name);
        if (rc == 0) {
            all->any_running |= member.running;
            apply_exit_records(all, &member);
            rc = qp_member_write(&member, writer);
            qp_member_close(&member);
        } else if (rc == QUIPU_EAGAIN) {
            rc = 0;
        } else if (rc == QUIPU_EFORMAT && all->command) {
            qp_write_note(writer, "one process damaged its counts, and is left out");
            rc = 0;
        }
    }
    return rc < 0 ? fail_member(all, rc, err) : 0;
}

/* A member that is killed while it publishes leaves half a file, for the next one to remove. */
static void remove_drafts(const struct qp_run *run)
{
    DIR *const entries = opendir(run->folder);
    char prefix[NAME_MAX + 1];

    if (!entries)
        return;
    snprintf(prefix, sizeof prefix, ".%s.%s" QP_RESULT_SUFFIX ".", run->id, run->part);
    for (const struct dirent *entry; (entry = readdir(entries));)
        if (quipu_text_after(entry->d_name, prefix))
            unlinkat(dirfd(entries), entry->d_name, 0);
    closedir(entries);
}

static int write_file(struct gathering *all, struct quipu_error *err)
{
    struct qp_writer writer;
    int rc;

    if (mknodat(all->scratch, DRAFTING_ENTRY, S_IFREG | 0600, 0) != 0)
        remove_drafts(all->run);
    rc = qp_writer_create(&writer, all->run->folder, all->run->part, &all->record, err);
    if (rc == 0)
        rc = write_members(all, &writer, err);
    if (rc == 0)
        rc = qp_writer_finish(&writer, err);
    else
        qp_writer_abandon(&writer);
    unlinkat(all->scratch, DRAFTING_ENTRY, 0);
    return rc;
}

/* A limit on the size of files must fail the write, and not kill the program. */
static int write_file_within_limit(struct gathering *all, struct quipu_error *err)
{
    sigset_t too_large, old;
    int rc;

    sigemptyset(&too_large);
    sigaddset(&too_large, SIGXFSZ);
    pthread_sigmask(SIG_BLOCK, &too_large, &old);
    rc = write_file(all, err);
    if (rc < 0 && !sigismember(&old, SIGXFSZ))
        sigtimedwait(&too_large, NULL, &(struct timespec){0});
    pthread_sigmask(SIG_SETMASK, &old, NULL);
    return rc;
}

static bool any_running(const struct gathering *all)
{
    for (size_t i = 0; i < all->count; i++)
        if (qp_live_is_running(all->scratch, all->names[i]->d_name))
            return true;
    return false;
}

static uint64_t last_published_ns(int scratch)
{
    char text[24] = "";
    uint64_t time_ns = 0;

    if (readlinkat(scratch, PUBLISHED_ENTRY, text, sizeof text - 1) > 0)
        quipu_text_number(text, 10, &time_ns);
    return time_ns;
}

static bool note_published(int scratch, uint64_t time_ns)
{
    char text[24] = "";

    quipu_text_append_number(text, sizeof text, time_ns);
    unlinkat(scratch, PUBLISHED_ENTRY, 0);
    return symlinkat(text, scratch, PUBLISHED_ENTRY) == 0;
}

static int publish(struct gathering *all, struct quipu_error *err)
{
    const uint64_t begun_ns = qp_monotonic_ns();
    int rc = gather(all, err);

    if (rc < 0)
        return rc;
    if (all->count)
        rc = write_file_within_limit(all, err);
    if (rc == 0 && all->any_running)
        note_published(all->scratch, begun_ns);
    else if (rc == 0 || !(qp_run_is_linked(all->run) || any_running(all)))
        qp_run_remove(all->run, all->scratch);
    return rc;
}

int qp_run_publish(const struct qp_run *run, uint64_t since_ns, struct quipu_error *err)
{
    struct gathering all = {.run = run, .scratch = qp_run_lock(run)};
    int rc = 0;

    if (all.scratch < 0)
        return errno == ENOENT ? 0 : qp_fail_scratch(err, run->scratch);
    if (last_published_ns(all.scratch) <= since_ns)
        rc = publish(&all, err);
    release(&all);
    qp_run_unlock(all.scratch);
    return rc;
}

int qp_run_write(const struct qp_run *run, FILE *out, struct quipu_error *err)
{
    struct gathering all = {.run = run, .scratch = qp_run_lock(run)};
    struct qp_writer writer;
    int rc;

    if (all.scratch < 0)
        return qp_fail_scratch(err, run->scratch);
    rc = gather(&all, err);
    if (rc == 0) {
        qp_writer_begin(&writer, out, &all.record);
        rc = write_members(&all, &writer, err);
    }
    if (rc == 0)
        rc = qp_writer_finish(&writer, err);
    release(&all);
    qp_run_unlock(all.scratch);
    return rc;
}

void qp_run_visit_lives(const struct qp_run *run, uint64_t stat_key, qp_life_visitor *visit,
                        void *arg)
{
    struct gathering all = {.run = run, .scratch = qp_run_lock(run)};

    if (all.scratch < 0)
        return;
    list_members(&all);
    for (size_t i = 0; i < all.count; i++) {
        struct qp_member member;

        if (qp_member_open(&member, all.scratch, all.names[i]->d_name) != 0)
            continue;
        if (member.header->stat_key == stat_key)
            qp_member_visit_lives(&member, visit, arg);
        qp_member_close(&member);
    }
    release(&all);
    qp_run_unlock(all.scratch);
}

static int is_link(const struct dirent *entry)
{
    return entry->d_name[0] == '.' && strstr(entry->d_name, QP_LINK_SUFFIX);
}

/* A kill may come before a run has made its link, or after it has taken it away. */
static void recover_unlinked(const char *folder)
{
    DIR *const entries = opendir(qp_scratch_space());
    struct qp_run run;

    if (!entries)
        return;
    for (const struct dirent *entry; (entry = readdir(entries));)
        if (qp_run_from_scratch(&run, folder, entry->d_name) && !qp_run_is_linked(&run))
            qp_run_publish(&run, UINT64_MAX, NULL);
    closedir(entries);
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
    recover_unlinked(folder);
    return result;
}
