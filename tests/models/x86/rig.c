#include "tests/models/x86/rig.h"

#include "tests/unit/harness.h"

#include <ftw.h>
#include <limits.h>
#include <sched.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

const struct quipu_component *quipu_component_x86_pmc(void);

static struct quipu *open_context;
static char sysfs[PATH_MAX / 2];
static pid_t owner;

static int remove_one(const char *path, const struct stat *status, int kind, struct FTW *walk)
{
    (void)status;
    (void)kind;
    (void)walk;
    return remove(path);
}

static void clean_up(void)
{
    if (getpid() != owner)
        return;
    quipu_close(open_context);
    open_context = NULL;
    nftw(sysfs, remove_one, 8, FTW_DEPTH | FTW_PHYS);
}

static void pin(int cpu)
{
    cpu_set_t one;

    CPU_ZERO(&one);
    CPU_SET((size_t)cpu, &one);
    REQUIRE(sched_setaffinity(0, sizeof one, &one) == 0);
}

static void put(const char *name, const char *text)
{
    char path[PATH_MAX];
    FILE *out;

    snprintf(path, sizeof path, "%s/%s", sysfs, name);
    for (char *slash = path + strlen(sysfs); (slash = strchr(slash + 1, '/')); *slash = '/') {
        *slash = '\0';
        mkdir(path, 0700);
    }
    REQUIRE((out = fopen(path, "w")));
    fprintf(out, "%s\n", text);
    fclose(out);
}

/* The host knows a recorded machine's CPU by this file. */
static void put_modalias(void)
{
    const uint32_t signature = qp_x86_cpuid(1, 0).eax, more = signature >> 20;
    char text[64];

    snprintf(text, sizeof text, "cpu:type:x86,ven%04Xfam%04Xmod%04X:feature:", more ? 2U : 0U,
             (signature >> 8 & 0xf) + more, (signature >> 4 & 0xf) | (signature >> 12 & 0xf0));
    put("devices/system/cpu/modalias", text);
}

void rig_reset(enum model_cpu cpu)
{
    const char *scratch = getenv("TMPDIR");

    clean_up();
    if (!owner) {
        owner = getpid();
        atexit(clean_up);
    }
    snprintf(sysfs, sizeof sysfs, "%s/quipu-x86.XXXXXX", scratch ? scratch : "/tmp");
    REQUIRE(mkdtemp(sysfs));
    setenv("QUIPU_SYSFS_ROOT", sysfs, 1);
    unsetenv("QUIPU_EVENT_PATH");
    model_reset(cpu);
    put_modalias();
    snprintf(model->notes_folder, sizeof model->notes_folder, "%.200s/notes", sysfs);
    REQUIRE(mkdir(model->notes_folder, 0700) == 0);
    pin(sched_getcpu());
}

void rig_pmu_file(const char *pmu, const char *file, const char *text)
{
    char name[PATH_MAX / 4];

    snprintf(name, sizeof name, "bus/event_source/devices/%s/%s", pmu, file);
    put(name, text);
}

struct quipu *rig_open(const char *setting, const struct quipu_component *other)
{
    const struct quipu_component *components[] = {quipu_component_x86_pmc(), other, NULL};
    const char *settings[] = {setting, NULL};
    const struct quipu_config config = {
        .size = sizeof config, .settings = settings, .components = components};

    quipu_close(open_context);
    REQUIRE(quipu_open(&config, &open_context, NULL) == 0);
    return open_context;
}

struct quipu_set *rig_set(struct quipu *context, const char *events, uint32_t flags)
{
    const struct quipu_set_options options = {.size = sizeof options, .flags = flags};
    struct quipu_error err = {0};
    struct quipu_set *set;

    if (quipu_set_create(context, events, &options, &set, &err) != 0)
        end_test(err.cause, events, 0);
    return set;
}
