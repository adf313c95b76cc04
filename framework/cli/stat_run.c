/* One run of the command: starts it, waits, and keeps the node's result file fresh meanwhile. */
#include "framework/cli/stat.h"

#include "framework/cli/guardian.h"
#include "framework/cli/lost_counters.h"
#include "framework/cli/preload.h"
#include "framework/cli/rank_places.h"
#include "framework/cli/stat_share.h"
#include "framework/recorder/handover.h"
#include "framework/recorder/live.h"
#include "framework/recorder/recover.h"

#include <ctype.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

/* Snapshots come after 1, 2, 4, ... seconds, so a short job has one, and a long one few. */
#define FIRST_INTERVAL_NS QP_NS_PER_SECOND
#define LONGEST_INTERVAL_NS (30 * QP_NS_PER_SECOND)

#define FOLLOW_THREADS "follow threads" /* a note for the child; any other names the socket */

struct attempt {
    struct qp_stat *stat;
    struct qp_live live;
    struct qp_guardian guardian;
    struct qp_share share;
    struct qp_live_facts facts;
    struct qp_cpuset cpus;
    uint64_t *before, *after;
    struct quipu_tally *tallies;
    uint64_t earlier_cpu_ns; /* of the children that ended before this command */
    uint64_t launch_cpu_ns;  /* the command's, just after its exec */
    bool cannot_join, complained;
};

void qp_stat_take_signals(struct qp_stat *stat)
{
    static const int taken[] = {SIGHUP,  SIGINT,  SIGQUIT, SIGTERM,        SIGUSR1,
                                SIGUSR2, SIGALRM, SIGCHLD, QP_SHARE_SIGNAL};
    sigset_t blocked;

    sigemptyset(&stat->signals);
    for (size_t i = 0; i < sizeof taken / sizeof *taken; i++)
        sigaddset(&stat->signals, taken[i]);
    blocked = stat->signals;
    sigaddset(&blocked, SIGPIPE);
    sigaddset(&blocked, SIGXFSZ);
    sigprocmask(SIG_BLOCK, &blocked, &stat->original_mask);
}

static bool export(const char *name, const char *value)
{
    return (value ? setenv(name, value, 1) : unsetenv(name)) == 0;
}

/* component.key=value becomes QUIPU_COMPONENT_KEY. */
static bool export_setting(const char *setting)
{
    const char *const value = strchr(setting, '=');
    char name[QUIPU_ERROR_TEXT_MAX];

    snprintf(name, sizeof name, "QUIPU_%.*s", (int)(value - setting), setting);
    for (char *letter = name; *letter; letter++)
        if (*letter == '.' || *letter == '-')
            *letter = '_';
        else
            *letter = (char)toupper((unsigned char)*letter);
    return export(name, value + 1);
}

/* The command may change folder before it reads these paths. With `has_names`, the list is one of
 * groups, which are not all files. */
static bool anchor_paths(const char *variable, const char *separator, bool has_names)
{
    char folder[PATH_MAX], *list, *rest, *anchored = NULL;
    const char *before = "";
    size_t size;
    FILE *out;
    bool done;

    if (!getenv(variable) || !getcwd(folder, sizeof folder) || strstr(folder, separator))
        return true;
    if (!(out = open_memstream(&anchored, &size)))
        return false;
    rest = list = qp_copy_text(getenv(variable));
    for (char *item; (item = strsep(&rest, separator)); before = separator) {
        bool is_relative;

        item += has_names ? strspn(item, " \t\r\n") : 0;
        is_relative = *item && *item != '/' && (!has_names || strpbrk(item, "/."));
        fprintf(out, "%s%s%s%s", before, is_relative ? folder : "", is_relative ? "/" : "", item);
    }
    done = fclose(out) == 0 && anchored && export(variable, anchored);
    free(anchored);
    free(list);
    return done;
}

static int prepare_environment(const struct qp_stat *stat)
{
    struct quipu_error err;
    bool done = export("QUIPU_RUN", stat->run.id) && export("QUIPU_OUTPUT", stat->run.folder) &&
                export("QUIPU_EVENTS", stat->events) && export("QUIPU_GROUPS", stat->groups) &&
                export(QP_HANDOVER_VARIABLE, NULL) && anchor_paths("QUIPU_GROUPS", ",", true) &&
                anchor_paths("QUIPU_GROUP_PATH", ":", false) &&
                anchor_paths("QUIPU_EVENT_PATH", ":", false) &&
                anchor_paths("QUIPU_COMPONENT_PATH", ":", false);

    for (const char *const *setting = stat->common.settings; done && *setting; setting++)
        done = export_setting(*setting);
    if (!done) {
        qp_say("out of memory");
        return QP_EXIT_FAILED;
    }
    if (qp_preload_adapters(stat->adapters, &err) < 0)
        return qp_say_error(&err);
    return stat->pin ? qp_enter_places(&stat->places) : 0;
}

/* A run can do without what the notes ask for: its totals then say so. */
static int prepare_child(void *stat, const char *note)
{
    if (!note)
        return prepare_environment(stat);
    if (strcmp(note, FOLLOW_THREADS) == 0)
        qp_preload_thread_wrappers(NULL);
    else
        export(QP_HANDOVER_VARIABLE, note);
    return 0;
}

static void complain(struct attempt *attempt, const struct quipu_error *err)
{
    if (!attempt->complained && attempt->stat->launch.local_rank == 0)
        qp_say_error(err);
    attempt->complained = true;
}

/* Takes the result of qp_run_enter. */
static void join(struct attempt *attempt, int scratch, struct quipu_error *err)
{
    const struct qp_run *const run = &attempt->stat->run;
    int rc =
        scratch < 0 ? scratch : qp_live_create(&attempt->live, run, scratch, &attempt->facts, err);

    attempt->cannot_join = !attempt->live.header;
    if (attempt->live.header) {
        attempt->live.header->cpus = attempt->cpus;
        rc = qp_run_link(run, err);
    }
    if (scratch >= 0)
        qp_run_leave(run, scratch);
    if (rc < 0)
        complain(attempt, err);
}

static bool is_kept(const struct qp_stat *stat)
{
    return stat->output || qp_launch_is_parallel(&stat->launch);
}

/* Returns the locked scratch folder of a run that is kept whatever it holds. */
static int name_run(struct qp_stat *stat, struct quipu_error *err)
{
    char id[QP_RUN_ID_MAX];

    if (is_kept(stat))
        qp_run_set_folder(&stat->run, stat->output ? stat->output : QP_DEFAULT_OUTPUT);
    else
        qp_run_set_folder_lazily(&stat->run, QP_DEFAULT_OUTPUT);
    if (qp_launch_is_parallel(&stat->launch)) {
        stat->sequence++;
        return qp_run_claim(&stat->run, &stat->launch, &stat->sequence, err);
    }
    qp_new_run_id(id);
    qp_run_set_id(&stat->run, id);
    return is_kept(stat) ? qp_run_enter(&stat->run, err) : -1;
}

static void offer_registers(struct attempt *attempt)
{
    struct qp_stat *const stat = attempt->stat;

    if (!qp_share_open(&attempt->share, stat->context, stat->selection.events, stat->set,
                       stat->child.pid, stat->whole_machine))
        return;
    qp_child_send_note(&stat->child, attempt->share.name);
    if (attempt->share.granted & QUIPU_EVENT_RESERVED)
        qp_child_send_note(&stat->child, FOLLOW_THREADS);
}

static int attach_counters(struct attempt *attempt, bool with_shared)
{
    struct qp_stat *const stat = attempt->stat;
    const struct quipu_target machine = {.kind = QUIPU_TARGET_CPU, .id = QUIPU_ALL};
    const struct quipu_target command = {.kind = QUIPU_TARGET_PROCESS,
                                         .flags = QUIPU_TARGET_CHILDREN | QUIPU_TARGET_FROM_EXEC,
                                         .id = stat->child.pid};
    const struct quipu_set_options options = {.size = sizeof options,
                                              .flags = with_shared ? 0 : QUIPU_SET_NO_SHARED,
                                              .target = stat->whole_machine ? machine : command};
    struct quipu_error err;
    const int rc =
        quipu_set_create(stat->context, stat->selection.events, &options, &stat->set, &err);

    if (rc == 0)
        offer_registers(attempt);
    if (rc < 0 || quipu_set_start(stat->set, &err) < 0) {
        qp_say_error(&err);
        return QP_EXIT_FAILED;
    }
    attempt->facts.set = stat->set;
    attempt->before = calloc(quipu_set_snapshot_words(stat->set), sizeof *attempt->before);
    attempt->after = calloc(quipu_set_snapshot_words(stat->set), sizeof *attempt->after);
    attempt->tallies = calloc(quipu_set_size(stat->set), sizeof *attempt->tallies);
    if (attempt->before && attempt->after && attempt->tallies)
        return 0;
    qp_say("out of memory");
    return QP_EXIT_FAILED;
}

/* Leaves the command held before exec, with its counters. */
static int set_up(struct attempt *attempt)
{
    struct qp_stat *const stat = attempt->stat;
    struct quipu_error err;
    const int scratch = name_run(stat, &err);
    int status =
        qp_child_hold(&stat->child, stat->command, &stat->original_mask, prepare_child, stat);

    attempt->facts = (struct qp_live_facts){
        .role = QP_ROLE_COMMAND,
        .pid = stat->child.pid,
        .launch = &stat->launch,
        .started_ns = qp_monotonic_ns(),
        .command = (const char *const *)stat->command,
        .pin = stat->pin,
        .note = stat->whole_machine ? "the totals are the whole machine's" : NULL,
        .selection = &stat->selection};
    if (stat->pin)
        attempt->cpus = qp_places_cpus(&stat->places, QUIPU_ALL);
    else
        qp_cpuset_get_affinity(0, &attempt->cpus);
    if (status == 0)
        status =
            attach_counters(attempt, scratch < 0 || qp_live_claim_shared(scratch, &attempt->facts));
    if (status == 0 && is_kept(stat))
        join(attempt, scratch, &err);
    else if (scratch >= 0)
        qp_run_leave(&stat->run, scratch);
    if (status && stat->child.pid > 0)
        qp_child_cancel(&stat->child);
    return status;
}

static uint64_t cpu_time_of_children(void)
{
    struct rusage usage = {0};

    getrusage(RUSAGE_CHILDREN, &usage);
    return (uint64_t)(usage.ru_utime.tv_sec + usage.ru_stime.tv_sec) * QP_NS_PER_SECOND +
           (uint64_t)(usage.ru_utime.tv_usec + usage.ru_stime.tv_usec) * 1000;
}

static uint64_t cpu_time_of(pid_t process)
{
    struct timespec time = {0};
    clockid_t clock;

    if (clock_getcpuclockid(process, &clock) == 0)
        clock_gettime(clock, &time);
    return (uint64_t)time.tv_sec * QP_NS_PER_SECOND + (uint64_t)time.tv_nsec;
}

static void flag_unseen_work(struct attempt *attempt)
{
    const uint64_t cpu_ns = cpu_time_of_children() - attempt->earlier_cpu_ns;
    bool found = false;

    for (size_t i = 0; i < quipu_set_size(attempt->stat->set); i++)
        if (qp_missed_most(quipu_set_describe(attempt->stat->set, i), attempt->tallies[i].enabled,
                           cpu_ns, attempt->launch_cpu_ns)) {
            attempt->tallies[i].quality |= QUIPU_PARTIAL;
            found = true;
        }
    if (found && attempt->stat->launch.local_rank == 0)
        qp_say_counters_missed();
}

/* While `stat` is a member, the marked processes' files stay for it to read. */
static void join_late(void *arg)
{
    struct attempt *const attempt = arg;
    struct quipu_error err;

    if (!attempt->live.header && !attempt->cannot_join)
        join(attempt, qp_run_enter(&attempt->stat->run, &err), &err);
}

/* Reads the counters. True when the run is being kept, and now holds them. */
static bool take_totals(struct attempt *attempt)
{
    struct qp_stat *const stat = attempt->stat;

    quipu_set_snapshot(stat->set, attempt->after);
    quipu_delta(stat->set, attempt->before, attempt->after, attempt->tallies);
    qp_share_complete(&attempt->share, &stat->run, attempt->tallies);
    if (stat->child.reaped && !stat->whole_machine)
        flag_unseen_work(attempt);
    if (!attempt->live.header && qp_run_has_begun(&stat->run))
        join_late(attempt);
    if (attempt->live.header)
        qp_live_set_totals(&attempt->live, attempt->after[0] - attempt->before[0],
                           attempt->tallies);
    return attempt->live.header;
}

static bool publish(struct attempt *attempt, uint64_t since_ns)
{
    struct quipu_error err;

    if (qp_run_publish(&attempt->stat->run, since_ns, &err) == 0)
        return true;
    complain(attempt, &err);
    return false;
}

static void take_snapshot(struct attempt *attempt, uint64_t allowed_age_ns)
{
    if (take_totals(attempt))
        publish(attempt, qp_monotonic_ns() - allowed_age_ns);
}

static void pass_on(struct attempt *attempt, const siginfo_t *info)
{
    struct qp_stat *const stat = attempt->stat;
    const int signal = info->si_signo;
    const bool from_keyboard =
        info->si_code == SI_KERNEL && (signal == SIGINT || signal == SIGQUIT);
    struct sigaction action;

    /* The terminal has sent it to the command too, and the command knows what it sent itself. */
    if (!from_keyboard && !(info->si_code == SI_USER && info->si_pid == stat->child.pid))
        kill(stat->child.pid, signal);
    if (signal == SIGUSR1 || signal == SIGUSR2 || signal == SIGALRM ||
        (sigaction(signal, NULL, &action) == 0 && action.sa_handler == SIG_IGN))
        return;
    stat->interrupted = true;

    /* SIGKILL may follow within a second. */
    take_snapshot(attempt, 0);
}

static void await_end(struct attempt *attempt)
{
    struct qp_stat *const stat = attempt->stat;
    const uint64_t poll_ns = quipu_set_poll_interval(stat->set) / 2;
    uint64_t interval_ns = FIRST_INTERVAL_NS, due_ns = attempt->before[0] + interval_ns;

    while (!qp_child_reap(&stat->child, false)) {
        const uint64_t now_ns = qp_monotonic_ns(), left_ns = due_ns > now_ns ? due_ns - now_ns : 0;
        const uint64_t nap_ns = poll_ns && poll_ns < left_ns ? poll_ns : left_ns;
        const struct timespec nap = {(time_t)(nap_ns / QP_NS_PER_SECOND),
                                     (long)(nap_ns % QP_NS_PER_SECOND)};
        siginfo_t info;

        if (left_ns == 0) {
            take_snapshot(attempt, interval_ns / 2);
            interval_ns =
                2 * interval_ns < LONGEST_INTERVAL_NS ? 2 * interval_ns : LONGEST_INTERVAL_NS;
            due_ns = qp_monotonic_ns() + interval_ns;
        } else if (sigtimedwait(&stat->signals, &info, &nap) > 0 && info.si_signo != SIGCHLD) {
            if (info.si_signo == QP_SHARE_SIGNAL)
                qp_share_serve(&attempt->share, join_late, attempt);
            else
                pass_on(attempt, &info);
        }
        quipu_set_poll(stat->set);
    }
}

/* The regions can still be shown, though the folder would not take them. */
static void hold_unsaved(struct qp_stat *stat)
{
    if (!stat->unsaved && stat->has_regions && (stat->unsaved = tmpfile()) &&
        qp_run_write(&stat->run, stat->unsaved, NULL) < 0) {
        fclose(stat->unsaved);
        stat->unsaved = NULL;
    }
    if (stat->unsaved)
        rewind(stat->unsaved);
}

static void save(struct attempt *attempt)
{
    struct qp_stat *const stat = attempt->stat;
    const int status = stat->child.status;

    if (WIFSIGNALED(status))
        qp_live_end(&attempt->live, QP_STATE_KILLED, WTERMSIG(status));
    else
        qp_live_end(&attempt->live, QP_STATE_FINISHED, WEXITSTATUS(status));
    stat->has_regions = stat->launch.rank <= 0 && qp_run_has_regions(&stat->run);
    if (!qp_run_is_linked(&stat->run))
        hold_unsaved(stat);
    stat->saved = publish(attempt, qp_monotonic_ns());
    if (!stat->saved)
        hold_unsaved(stat);
}

static int measure(struct attempt *attempt)
{
    struct qp_stat *const stat = attempt->stat;
    int status;

    if (attempt->live.header && qp_launch_is_parallel(&stat->launch))
        qp_guardian_start(&attempt->guardian, &stat->run);
    attempt->earlier_cpu_ns = cpu_time_of_children();
    quipu_set_snapshot(stat->set, attempt->before);
    status = qp_child_release(&stat->child);
    if (status) {
        qp_live_withdraw(&attempt->live, &stat->run);
        return status;
    }
    attempt->launch_cpu_ns = cpu_time_of(stat->child.pid);
    await_end(attempt);
    if (take_totals(attempt))
        save(attempt);
    if (!qp_stat_add_run(stat, attempt->after[0] - attempt->before[0], attempt->tallies)) {
        qp_say("out of memory");
        return QP_EXIT_FAILED;
    }
    return 0;
}

int qp_stat_run(struct qp_stat *stat)
{
    struct attempt attempt = {.stat = stat};
    int status;

    quipu_set_destroy(stat->set);
    stat->set = NULL;
    if (stat->unsaved)
        fclose(stat->unsaved);
    stat->unsaved = NULL;
    stat->saved = stat->has_regions = false;
    status = set_up(&attempt);
    if (status == 0)
        status = measure(&attempt);
    qp_share_close(&attempt.share);
    qp_guardian_dismiss(&attempt.guardian);
    qp_live_close(&attempt.live);
    free(attempt.before);
    free(attempt.after);
    free(attempt.tallies);
    return status;
}
