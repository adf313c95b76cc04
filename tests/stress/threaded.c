/* threaded METER SCENE NUMBER: what threaded programs do to a library. It links to no part of
 * quipu, so that unloading the meter lets go of the library too. */
#include "tests/stress/meter.h"
#include "tests/system/regions/scenes.h"
#include "tests/unit/workloads.h"

#include <dirent.h>
#include <dlfcn.h>
#include <fcntl.h>
#include <malloc.h>
#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/wait.h>

#if __has_include(<valgrind/valgrind.h>)
#include <valgrind/valgrind.h>
#endif

#define THREADS_MAX 256
#define FEW 4
#define STACK_BYTES ((size_t)2 << 20)
#define DESCRIPTORS_MAX 256
#define OWN_TEXT "the program's own\n"

static const char *meter_path;
static void *plugin;
static const struct meter *counter;
static size_t number;
static bool checker_takes_faults;

static pthread_t threads[THREADS_MAX];
static pthread_barrier_t together; /* of the threads and main */

static void load(void)
{
    plugin = dlopen(meter_path, RTLD_NOW);
    if (!plugin)
        fprintf(stderr, "%s\n", dlerror());
    EXPECT(plugin && (counter = dlsym(plugin, "meter")));
    counter->open();
}

static void unload(void)
{
    counter->close();
    EXPECT(dlclose(plugin) == 0 && !dlopen(meter_path, RTLD_NOW | RTLD_NOLOAD));
}

static void start_threads(size_t count, void *(*body)(void *))
{
    pthread_attr_t attributes;

    EXPECT(count <= THREADS_MAX && pthread_barrier_init(&together, NULL, (unsigned)count + 1) == 0);
    pthread_attr_init(&attributes);
    pthread_attr_setstacksize(&attributes, STACK_BYTES);
    for (size_t i = 0; i < count; i++)
        EXPECT(pthread_create(&threads[i], &attributes, body, (void *)i) == 0);
    pthread_attr_destroy(&attributes);
}

static void meet(void)
{
    pthread_barrier_wait(&together);
}

static void join_threads(size_t count)
{
    for (size_t i = 0; i < count; i++)
        EXPECT(pthread_join(threads[i], NULL) == 0);
    pthread_barrier_destroy(&together);
}

/* The first round leaves no page of code or stack for the second to fault in. */
static int64_t faults_of(void *started, size_t count)
{
    struct pages pages = pages_map(2 * count);
    int64_t before = 0, after = 0;

    for (int round = 0; round < 2; round++) {
        before = counter->read(started);
        pages_touch(&pages, count);
        after = counter->read(started);
    }
    pages_unmap(&pages);
    return before == NO_COUNT || after == NO_COUNT ? NO_COUNT : after - before;
}

static bool is_right(int64_t faults, size_t pages)
{
    return faults == (int64_t)pages || (checker_takes_faults && faults > (int64_t)pages);
}

static void count_once(size_t pages)
{
    void *const started = counter->start();

    EXPECT(is_right(faults_of(started, pages), pages));
    counter->stop(started);
}

static void *count_in_crowd(void *index)
{
    const size_t pages = 1 + (size_t)index % 16;
    void *const started = counter->start();

    meet();
    EXPECT(is_right(faults_of(started, pages), pages));
    meet();
    counter->stop(started);
    return NULL;
}

static void crowd(void)
{
    start_threads(number, count_in_crowd);
    meet();
    meet();
    join_threads(number);
}

/* Leaves out the three standard ones, and those that a checker keeps above the limit. */
static size_t list_descriptors(int found[DESCRIPTORS_MAX])
{
    DIR *const entries = opendir("/proc/self/fd");
    struct rlimit limit;
    size_t count = 0;

    EXPECT(entries && getrlimit(RLIMIT_NOFILE, &limit) == 0);
    for (const struct dirent *entry; (entry = readdir(entries));) {
        const int fd = (int)strtol(entry->d_name, NULL, 10);

        EXPECT(count < DESCRIPTORS_MAX);
        if (fd > STDERR_FILENO && fd != dirfd(entries) && (rlim_t)fd < limit.rlim_cur)
            found[count++] = fd;
    }
    closedir(entries);
    return count;
}

static void *count_briefly(void *unused)
{
    count_once(1);
    return unused;
}

/* Threads that have ended must keep no descriptor, and less than a set's worth of heap. */
static void procession(void)
{
    int found[DESCRIPTORS_MAX];
    size_t descriptors = 0, heap = 0;

    for (size_t ended = 0; ended < number; ended += FEW) {
        start_threads(FEW, count_briefly);
        join_threads(FEW);
        if (ended == 0) {
            descriptors = list_descriptors(found);
            heap = mallinfo2().uordblks;
        }
    }
    EXPECT(list_descriptors(found) == descriptors);
    EXPECT(mallinfo2().uordblks <= heap + 65536);
}

static atomic_bool enough;

static void *keep_busy(void *unused)
{
    meet();
    do {
        counter->stop(counter->start());
        counter->use_the_rest();
    } while (!enough);
    return unused;
}

static void *use_everything(void *unused)
{
    meet();
    for (size_t i = 0; i < number; i++) {
        counter->use_the_rest();
        count_once(2);
    }
    return unused;
}

static void everything_at_once(void)
{
    start_threads(FEW, use_everything);
    meet();
    join_threads(FEW);
}

/* The child leaves by exit, which writes out any stream that it has inherited. */
static void in_a_child(bool counts)
{
    const pid_t child = fork();
    int status;

    if (child == 0) {
#ifdef VALGRIND_CLO_CHANGE
        /* Fork itself loses whatever only the other threads pointed to. */
        VALGRIND_CLO_CHANGE("--leak-check=no");
#endif
        if (counts)
            count_once(20);
        exit(0);
    }
    EXPECT(child > 0 && waitpid(child, &status, 0) == child && status == 0);
}

static void forks(void)
{
    start_threads(2, keep_busy);
    meet();
    for (size_t i = 0; i < number; i++)
        in_a_child(true);
    enough = true;
    join_threads(2);
    count_once(5);
}

static void *outlive_the_meter(void *unused)
{
    for (size_t i = 0; i < number; i++) {
        count_once(3);
        counter->use_the_rest();
        meet();
        meet();
    }
    return unused;
}

/* The threads count again each time that the meter is back, and end while it is gone. */
static void unloading(void)
{
    start_threads(FEW, outlive_the_meter);
    for (size_t i = 1; i <= number; i++) {
        meet();
        unload();
        in_a_child(false);
        if (i < number)
            load();
        meet();
    }
    join_threads(FEW);
    load();
}

static _Thread_local void *interrupted;
static _Thread_local volatile int64_t least;
static _Thread_local volatile size_t handler_reads;
static atomic_int finished;

static void read_in_handler(int signal)
{
    const int64_t faults = interrupted ? counter->read(interrupted) : NO_COUNT;

    (void)signal;
    if (faults == NO_COUNT)
        return;
    if (faults < least || (!checker_takes_faults && faults > least + 100))
        abort();
    handler_reads++;
}

static void *read_while_interrupted(void *unused)
{
    struct pages pages = pages_map(1000);

    interrupted = counter->start();
    for (size_t i = 0; handler_reads < number; i++) {
        int64_t faults;

        if (i % 64 == 0 && pages.touched < pages.count)
            pages_touch(&pages, 1);
        faults = counter->read(interrupted);
        EXPECT(faults >= least && faults >= (int64_t)pages.touched);
        least = faults;
        /* ThreadSanitizer holds signals back until calls such as this one. */
        if (i % 256 == 0)
            usleep(1);
    }
    finished++;
    meet();
    counter->stop(interrupted);
    pages_unmap(&pages);
    return unused;
}

static void signals(void)
{
    const struct sigaction action = {.sa_handler = read_in_handler, .sa_flags = SA_RESTART};

    EXPECT(sigaction(SIGUSR1, &action, NULL) == 0);
    start_threads(2, read_while_interrupted);
    for (size_t i = 0; finished < 2; i++) {
        pthread_kill(threads[i % 2], SIGUSR1);
        usleep(20);
    }
    meet();
    join_threads(2);
}

static void *lose_descriptors(void *unused)
{
    void *const started = counter->start();
    int64_t faults;

    EXPECT(is_right(faults_of(started, 3), 3));
    meet();
    meet();
    sleep_often(1);
    faults = faults_of(started, 50);
    EXPECT(faults == NO_COUNT || is_right(faults, 50));
    counter->stop(started);
    counter->use_the_rest();
    return unused;
}

/* Every number that was open becomes one file of the program's. A read or a write would move its
 * offset. */
static void reuses_descriptors(void)
{
    int numbers[DESCRIPTORS_MAX], file;
    struct stat own, found;
    struct rlimit limit;
    size_t count;

    start_threads(FEW, lose_descriptors);
    meet();
    count = list_descriptors(numbers);
    getrlimit(RLIMIT_NOFILE, &limit);
    setrlimit(RLIMIT_NOFILE,
              &(struct rlimit){limit.rlim_max, limit.rlim_max}); /* ours lie past it */
    for (size_t i = 0; i < count; i++)
        close(numbers[i]);
    file = open("own", O_RDWR | O_CREAT | O_TRUNC, 0666);
    EXPECT(pwrite(file, OWN_TEXT, strlen(OWN_TEXT), 0) > 0 && fstat(file, &own) == 0);
    for (size_t i = 0; i < count; i++)
        EXPECT(dup2(file, numbers[i]) == numbers[i]);
    meet();
    join_threads(FEW);
    count_once(7);
    in_a_child(true);
    unload();
    load();
    EXPECT(lseek(file, 0, SEEK_CUR) == 0);
    for (size_t i = 0; i < count; i++)
        EXPECT(fstat(numbers[i], &found) == 0 && found.st_ino == own.st_ino &&
               found.st_size == own.st_size);
}

int main(int argc, char **argv)
{
    static const struct scene scenes[] = {
        SCENE(crowd),     SCENE(procession), SCENE(everything_at_once), SCENE(forks),
        SCENE(unloading), SCENE(signals),    SCENE(reuses_descriptors), {0}};

    EXPECT(argc == 4);
    meter_path = argv[1];
    number = strtoul(argv[3], NULL, 10);
    checker_takes_faults = SANITIZED || getenv("UNDER_VALGRIND");
    load();
    EXPECT(play_scene(scenes, argv[2]));
    unload();
    return 0;
}
