#include "framework/recorder/process.h"

#include "framework/core/platform.h"
#include "framework/recorder/life.h"
#include "framework/recorder/recover.h"
#include "framework/recorder/setup.h"

#include <quipu/text.h>

#include <errno.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

#define FIRST_PATHS 2 /* a short thread is given little, since there may be thousands */
#define USUAL_NAME_LENGTH 32
#define BLOCK_MAX ((size_t)64 << 10)

enum stage { UNUSED, RECORDING, FAILED, ENDED };

struct growth {
    struct quipu_profile *profile;
    size_t size;
    bool done;
};

struct flush {
    struct quipu_error *err;
    int rc;
};

QP_THREAD_LOCAL struct quipu_profile *qp_thread_profile;

/* Set during set-up, when a marked malloc might call back, and for good if that failed. */
static QP_THREAD_LOCAL bool thread_barred;

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;

/* Taken before `lock`. A child that was forked in the middle of publishing would write its copy of
 * the stream's buffer into the result file when it exits. */
static pthread_mutex_t publishing = PTHREAD_MUTEX_INITIALIZER;

static struct qp_setup setup;
static pthread_key_t thread_key; /* made with the setup's context */
static bool in_use, complained_of_folder;

static struct {
    enum stage stage;
    pid_t pid;
    uint64_t started_ns;
    int exit_status;
    bool complained_of_memory;
    char parent_member[QP_MEMBER_NAME_MAX];
    struct quipu_error failure;
    struct qp_live live;
} process;

static void complain_once(bool *done, const struct quipu_error *err)
{
    if (!*done)
        qp_complain(err, "");
    *done = true;
}

static void destroy_set(void *set)
{
    qp_thread_profile = NULL;
    if (!qp_life_has_begun()) {
        quipu_set_destroy(set);
        return;
    }
    pthread_mutex_lock(&lock);
    qp_life_end(set);
    pthread_mutex_unlock(&lock);
}

/* Regions used after this, by another key's destructor, set the thread up again. */
static void end_thread(void *set)
{
    if (!qp_run_uninterrupted(destroy_set, set))
        destroy_set(set);
}

static void note_exit_status(int status, void *unused)
{
    (void)unused;
    process.exit_status = status & 0xff;
}

static int prepare_setup(struct quipu_error *err)
{
    int rc;

    if (setup.context)
        return 0;
    if (pthread_key_create(&thread_key, end_thread) != 0)
        return quipu_fail(err, QUIPU_ELIMIT, NULL, "the program has used up its thread keys", NULL);
    rc = qp_setup_open(&setup, err);
    if (rc < 0)
        pthread_key_delete(thread_key);
#ifdef __GLIBC__
    on_exit(note_exit_status, NULL);
#endif
    return rc;
}

static int become_member(int scratch, struct quipu_set **set, struct quipu_error *err)
{
    char **const words = qp_read_strings("/proc/self/cmdline");
    const char *const name_alone[] = {program_invocation_name, NULL};
    struct qp_live_facts facts = {.role = QP_ROLE_MARKED,
                                  .pid = process.pid,
                                  .launch = &setup.launch,
                                  .started_ns = process.started_ns,
                                  .command = words ? (const char *const *)words : name_alone,
                                  .note = *setup.note ? setup.note : NULL,
                                  .selection = &setup.selection};
    int rc = qp_setup_start_set(
        &setup, qp_live_claim_shared(scratch, &facts) ? 0 : QUIPU_SET_NO_SHARED, set, err);

    facts.set = *set;
    if (rc == 0)
        rc = qp_live_create(&process.live, &setup.run, scratch, &facts, err);
    free((void *)words);
    return rc;
}

/* `stat` has spoken of a folder that it was given, and speaks of the default one at its end. */
static void link_run(void)
{
    struct quipu_error err;

    if (qp_run_link(&setup.run, &err) < 0 && !qp_is_under_stat())
        complain_once(&complained_of_folder, &err);
}

/* Gives the calling thread's set, which alone may have the node's shared counters. */
static int start_process(struct quipu_set **set, struct quipu_error *err)
{
    int rc = prepare_setup(err);
    const int scratch = rc < 0 ? rc : qp_setup_enter_run(&setup, err);

    if (scratch < 0)
        return scratch;
    rc = become_member(scratch, set, err);
    if (rc == 0)
        link_run();
    qp_run_leave(&setup.run, scratch);
    if (rc < 0)
        return rc;
    process.live.header->forked = setup.forked;
    process.live.header->overhead_ns = qp_warm_process(*set);
    return 0;
}

static void *allocate(size_t size)
{
    struct quipu_error err;
    void *const memory = qp_live_allocate(&process.live, size, &err);

    if (!memory)
        complain_once(&process.complained_of_memory, &err);
    return memory;
}

static void grow(void *arg)
{
    struct growth *const growth = arg;
    char *memory;

    pthread_mutex_lock(&lock);
    memory = allocate(growth->size);
    pthread_mutex_unlock(&lock);
    if (memory) {
        growth->profile->free = memory;
        growth->profile->room = growth->size;
        growth->done = true;
    }
}

static bool grow_profile(struct quipu_profile *profile, size_t least)
{
    const size_t in_proportion =
        profile->row_count * qp_profile_path_size(profile, USUAL_NAME_LENGTH);
    struct growth growth = {.profile = profile,
                            .size =
                                least + (in_proportion < BLOCK_MAX ? in_proportion : BLOCK_MAX)};

    return qp_run_uninterrupted(grow, &growth) && growth.done;
}

static const char *note_thread_cpus(void)
{
    struct qp_cpuset cpus = {0};
    const char *copy;
    char *text;

    qp_cpuset_get_affinity(0, &cpus);
    qp_cpuset_unite(&process.live.header->cpus, &cpus);
    text = qp_cpuset_text(&cpus);
    copy = qp_live_copy_text(&process.live, text, NULL);
    free(text);
    return copy;
}

static struct quipu_profile *add_thread(struct quipu_set *set)
{
    const size_t size = qp_profile_size(set, FIRST_PATHS, USUAL_NAME_LENGTH);
    struct qp_live_thread *const thread = allocate(sizeof *thread + size);

    if (!thread || quipu_set_size(set) != process.live.header->value_count ||
        quipu_profile_create(set, thread + 1, size, &thread->profile, NULL) < 0 ||
        pthread_setspecific(thread_key, set) != 0)
        return NULL;
    thread->profile->grow = grow_profile;
    thread->tid = (int32_t)syscall(SYS_gettid);
    thread->cpus = note_thread_cpus();
    qp_life_record(&process.live, thread);
    qp_live_add_thread(&process.live, thread);
    return thread->profile;
}

static struct quipu_profile *set_up(void)
{
    struct quipu_profile *profile = NULL;
    struct quipu_set *set = NULL;
    struct quipu_error err;

    in_use = true;
    if (process.stage != UNUSED && process.stage != RECORDING)
        return NULL;
    qp_life_ask();
    if (process.stage == UNUSED) {
        process.stage = start_process(&set, &process.failure) < 0 ? FAILED : RECORDING;
        if (process.stage == FAILED)
            qp_complain(&process.failure, " (regions are not recorded)");
    } else if (qp_setup_start_set(&setup, QUIPU_SET_NO_SHARED, &set, &err) < 0) {
        complain_once(&process.complained_of_memory, &err);
        quipu_set_destroy(set);
        set = NULL;
    }
    if (process.stage == RECORDING) {
        profile = set ? add_thread(set) : NULL;
        process.live.header->lost_threads += !profile;
    }
    if (!profile)
        qp_life_end(set);
    return profile;
}

static void set_up_under_lock(void *unused)
{
    (void)unused;
    pthread_mutex_lock(&lock);
    qp_thread_profile = set_up();
    pthread_mutex_unlock(&lock);
}

static void count_lost_thread(void)
{
    pthread_mutex_lock(&lock);
    if (process.stage == RECORDING)
        process.live.header->lost_threads++;
    pthread_mutex_unlock(&lock);
}

struct quipu_profile *qp_thread_set_up(void)
{
    if (thread_barred)
        return NULL;
    thread_barred = true;
    if (!qp_run_uninterrupted(set_up_under_lock, NULL))
        count_lost_thread();
    if (qp_thread_profile) {
        qp_warm_stack();
        thread_barred = false;
    }
    return qp_thread_profile;
}

int quipu_regions_configure(const struct quipu_regions_config *config, struct quipu_error *err)
{
    struct quipu_regions_config whole = {0};
    int rc = 0;

    if (config)
        memcpy(&whole, config, config->size < sizeof whole ? config->size : sizeof whole);
    if (!config || !qp_size_is_valid(config, sizeof *config) || whole.flags || whole.reserved ||
        whole.domain > QUIPU_DOMAIN_BOTH)
        return quipu_fail(err, QUIPU_EINVAL, NULL, "the config is not valid",
                          "zero it, then set its size");
    pthread_mutex_lock(&lock);
    if (in_use)
        rc = quipu_fail(err, QUIPU_ESTATE, NULL, "regions are in use already",
                        "configure them before the first one");
    else
        rc = qp_setup_configure(&setup, &whole, err);
    pthread_mutex_unlock(&lock);
    return rc;
}

struct qp_live_header *qp_process_take_rank(int32_t rank, int32_t ranks)
{
    struct qp_live_header *header;

    pthread_mutex_lock(&lock);
    header = process.live.header;
    header->rank = setup.launch.rank = rank;
    header->ranks = setup.launch.ranks = ranks;
    pthread_mutex_unlock(&lock);
    return header;
}

static void publish_now(void *arg)
{
    const struct quipu_error *const failure = &process.failure;
    struct flush *const flush = arg;
    enum stage stage;

    pthread_mutex_lock(&publishing);
    pthread_mutex_lock(&lock);
    stage = process.stage;
    pthread_mutex_unlock(&lock);
    if (stage == RECORDING)
        flush->rc = qp_run_publish(&setup.run, qp_monotonic_ns(), flush->err);
    if (stage == FAILED)
        flush->rc = quipu_fail(flush->err, failure->code, failure->subject, failure->cause,
                               failure->remedy);
    pthread_mutex_unlock(&publishing);
}

int quipu_regions_flush(struct quipu_error *err)
{
    struct flush flush = {.err = err};

    quipu_region_exclude_begin();
    if (!qp_run_uninterrupted(publish_now, &flush))
        flush.rc = quipu_fail(err, QUIPU_ENOMEM, NULL, "out of memory", NULL);
    quipu_region_exclude_end();
    return flush.rc;
}

/* A `stat` or a parent that is still running will publish later. Were each of a thousand short
 * processes to do it, each would write all the others again. */
static bool another_will_publish(void)
{
    char name[QP_MEMBER_NAME_MAX];
    const int scratch = qp_run_lock(&setup.run);
    const bool will =
        scratch >= 0 &&
        (qp_live_is_running(scratch, qp_live_command_name(setup.launch.rank, name)) ||
         qp_live_is_running(scratch, qp_live_command_name(QP_NO_RANK, name)) ||
         (*process.parent_member && qp_live_is_running(scratch, process.parent_member)));

    if (scratch >= 0)
        qp_run_unlock(scratch);
    return will;
}

/* A `stat` that has yet to join would find nothing to show, if the folder is not to be had. */
static bool stat_needs_the_counts(void)
{
    return qp_is_under_stat() && !qp_run_is_linked(&setup.run);
}

static void publish_at_exit(void *unused)
{
    struct quipu_error err;

    (void)unused;
    if (!another_will_publish() && !stat_needs_the_counts() &&
        qp_run_publish(&setup.run, qp_monotonic_ns(), &err) < 0)
        complain_once(&complained_of_folder, &err);
}

static void end_lives(void *unused)
{
    (void)unused;
    qp_lives_end();
}

/* Runs after the program's own exit handlers and destructors, which may have regions. The mapping
 * stays, since other threads may run on. */
__attribute__((destructor(101))) static void end_process(void)
{
    bool recording;

    if (process.pid != getpid())
        return;
    pthread_mutex_lock(&publishing);
    pthread_mutex_lock(&lock);
    recording = process.stage == RECORDING;
    if (recording) {
        qp_run_with_room(end_lives, NULL);
        qp_live_end(&process.live, QP_STATE_FINISHED, process.exit_status);
    }
    process.stage = ENDED;
    pthread_mutex_unlock(&lock);
    if (recording)
        qp_run_with_room(publish_at_exit, NULL);
    pthread_mutex_unlock(&publishing);
}

/* Children that are forked before the first region belong to the same run too. */
static void before_fork(void)
{
    pthread_mutex_lock(&publishing);
    pthread_mutex_lock(&lock);
    qp_setup_name_run(&setup);
}

static void after_fork(void)
{
    pthread_mutex_unlock(&lock);
    pthread_mutex_unlock(&publishing);
}

/* The child has none of the parent's mappings, and starts afresh at its own first region. */
static void after_fork_in_child(void)
{
    if (process.live.header)
        snprintf(process.parent_member, sizeof process.parent_member, "%s", process.live.name);
    if (setup.context)
        pthread_setspecific(thread_key, NULL);
    qp_job_forget();
    qp_lives_forget();
    setup.forked = true;
    process.live.header = NULL;
    process.stage = UNUSED;
    process.pid = getpid();
    process.started_ns = qp_monotonic_ns();
    qp_thread_profile = NULL;
    thread_barred = false;
    after_fork();
}

__attribute__((constructor(102))) static void begin_process(void)
{
    process.pid = getpid();
    process.started_ns = qp_monotonic_ns();
    pthread_atfork(before_fork, after_fork, after_fork_in_child);
}
