#include "tests/fuzz/scribble.h"

#include "framework/recorder/live_reader.h"
#include "tests/fuzz/fuzz.h"

#include <quipu/regions.h>

#include <fcntl.h>
#include <glob.h>
#include <pthread.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#define SCRIBBLE_SIZE 5

/* Large enough that which pieces are in use does not depend on the counts. */
#define PIECE_WORDS 64

/* The file that the process left, and those of its words that are in use. */
static uint64_t *remains;
static size_t remains_size;
static QP_ARRAY(uint32_t) used;

static void *mark_regions(void *unused)
{
    quipu_region_begin("outer");
    for (int i = 0; i < 3; i++) {
        quipu_region_begin("inner");
        quipu_region_add_message(i, 100);
        quipu_region_end("inner");
    }
    quipu_region_end("outer");
    quipu_region_end("stray");
    quipu_region_begin("open");
    return unused;
}

static void run_and_die(void)
{
    pthread_t thread;

    clearenv();
    setenv("QUIPU_SCRATCH", fuzz_folder(), 1);
    setenv("QUIPU_OUTPUT", fuzz_folder(), 1);
    setenv("QUIPU_GROUPS", "OS", 1);
    mark_regions(NULL);
    if (pthread_create(&thread, NULL, mark_regions, NULL) == 0)
        pthread_join(thread, NULL);
    raise(SIGKILL);
}

static void read_remains(const char *path)
{
    static const uint64_t unused[PIECE_WORDS];
    struct qp_member member;

    FUZZ_CHECK(qp_member_open(&member, AT_FDCWD, path) == 0);
    remains_size = member.size;
    remains = (uint64_t *)(void *)fuzz_text(member.header, member.size);
    qp_member_close(&member);
    for (uint32_t i = 0; i < remains_size / sizeof *remains; i++)
        if (memcmp(remains + i - i % PIECE_WORDS, unused, sizeof unused) != 0)
            FUZZ_CHECK(QP_APPEND(used, i));
}

static void kill_a_process(void)
{
    char pattern[PATH_MAX];
    glob_t found;
    pid_t child;

    snprintf(pattern, sizeof pattern, "%s/" QP_SCRATCH_PREFIX "*/" QP_MARKED_MEMBER "*",
             fuzz_folder());
    if ((child = fork()) == 0)
        run_and_die();
    FUZZ_CHECK(child > 0 && waitpid(child, NULL, 0) == child);
    FUZZ_CHECK(glob(pattern, 0, NULL, &found) == 0);
    read_remains(found.gl_pathv[0]);
    globfree(&found);
}

/* The file holds pointers, which differ from run to run, so a write may copy or shift a word. */
static void scribble_on(uint64_t *words, const uint8_t scribble[SCRIBBLE_SIZE])
{
    uint64_t *const word =
        &words[used.items[(size_t)(scribble[0] << 8 | scribble[1]) % used.count]];
    const uint16_t operand = (uint16_t)(scribble[3] << 8 | scribble[4]);

    switch (scribble[2] % 4) {
    case 0:
        *word = remains[used.items[operand % used.count]];
        break;
    case 1:
        *word += (uint64_t)(int16_t)operand;
        break;
    case 2:
        *word = (uint64_t)(int16_t)operand;
        break;
    default:
        ((uint8_t *)word)[scribble[3] % sizeof *word] = scribble[4];
    }
}

static void read_life(const struct qp_life_record *life, void *sum)
{
    for (size_t i = 0; i < life->count; i++)
        *(volatile uint64_t *)sum += life->keys[i] + life->tallies[i].count;
}

void write_scribbled_process(struct qp_writer *writer, const uint8_t *scribbles, size_t size)
{
    struct qp_member member, on_heap;
    uint64_t *words;

    if (!remains)
        kill_a_process();
    words = (uint64_t *)(void *)fuzz_text(remains, remains_size);
    for (size_t at = 0; at + SCRIBBLE_SIZE <= size; at += SCRIBBLE_SIZE)
        scribble_on(words, scribbles + at);
    if (qp_member_open(&member, AT_FDCWD, fuzz_file("scribbled", words, remains_size)) == 0) {
        /* The sanitizer knows the bounds of the heap, and not those of a mapping. */
        on_heap = member;
        on_heap.header = (const struct qp_live_header *)words;
        FUZZ_CHECK(qp_member_write(&on_heap, writer) == 0);
        qp_member_visit_lives(&on_heap, read_life, &(uint64_t){0});
        qp_member_close(&member);
    }
    free(words);
}
