#include "tests/unit/model_sets.h"

#include <quipu/component.h>

#include <ftw.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>

const struct quipu_component *quipu_component_perf_event(void);

struct quipu *model_context;
struct quipu_set *model_set;
struct quipu_error model_error;

static char root[PATH_MAX / 2];

void model_close(void)
{
    if (model_context)
        quipu_close(model_context);
    model_context = NULL;
    model_set = NULL;
}

static int remove_entry(const char *path, const struct stat *status, int type, struct FTW *place)
{
    (void)status, (void)type, (void)place;
    return remove(path);
}

__attribute__((destructor)) static void clean_up(void)
{
    model_close();
    if (root[0])
        nftw(root, remove_entry, 16, FTW_DEPTH | FTW_PHYS);
}

void model_file(const char *path, const char *line)
{
    char full[PATH_MAX];
    FILE *file;

    snprintf(full, sizeof full, "%s/%s", root, path);
    for (char *slash = full + strlen(root); (slash = strchr(slash + 1, '/')); *slash = '/') {
        *slash = '\0';
        mkdir(full, 0700);
    }
    file = fopen(full, "we");
    REQUIRE(file);
    fprintf(file, "%s\n", line);
    fclose(file);
}

void model_reset(void)
{
    const char *scratch = getenv("TMPDIR");

    clean_up();
    snprintf(root, sizeof root, "%s/quipu-sysfs.XXXXXX", scratch ? scratch : "/tmp");
    REQUIRE(mkdtemp(root));
    setenv("QUIPU_SYSFS_ROOT", root, 1);
    model_file("devices/system/cpu/online", "0-3");
    perf_kernel_reset();
}

int model_create(const char *events, const struct quipu_set_options *options)
{
    const struct quipu_component *const components[] = {quipu_component_perf_event(), NULL};
    const struct quipu_config config = {.size = sizeof config, .components = components};

    model_close();
    REQUIRE(quipu_open(&config, &model_context, &model_error) == 0);
    return quipu_set_create(model_context, events, options, &model_set, &model_error);
}

struct quipu_set *model_start(const char *events, const struct quipu_set_options *options)
{
    REQUIRE(model_create(events, options) == 0);
    REQUIRE(quipu_set_start(model_set, &model_error) == 0);
    return model_set;
}
