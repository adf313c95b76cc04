/* What the kernel writes: sysfs, /proc, and lists of CPUs.
 *
 * An input is a list of events, and then records "@KEY TEXT". Most keys name a file in machine.c,
 * which gets that text while the events are planned. The others are in take_record. */
#include "framework/util/sysfs.h"
#include "components/os/os.h"
#include "hwloc_glue/binding.h"
#include "tests/fuzz/fuzz.h"
#include "tests/fuzz/machine.h"
#include "tests/fuzz/plans.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#define DIGITS "0123456789"
#define RANGE_MAX 64

struct trial {
    struct quipu_target target;
    const char *map;    /* the whole setting */
    const char *format; /* of box's field */
};

/* A file in memory, by its name below /proc/self. */
static struct qp_os_file proc_file(const char *text)
{
    static char name[32];
    static int fd = -1;
    const size_t size = strlen(text);

    if (fd < 0)
        snprintf(name, sizeof name, "fd/%d", fd = memfd_create("proc", MFD_CLOEXEC));
    FUZZ_CHECK(pwrite(fd, text, size, 0) == (ssize_t)size && ftruncate(fd, (off_t)size) == 0);
    return (struct qp_os_file){.name = name};
}

/* A number that was read must stand in the file, which the kernel writes in decimal. */
static void check_stands_in(const char *text, uint64_t value)
{
    char digits[24];

    snprintf(digits, sizeof digits, "%llu", (unsigned long long)value);
    FUZZ_CHECK(strstr(text, digits) || strcasestr(text, "0x"));
}

static void try_procfs(const char *text)
{
    static const char *const keys[] = {"VmHWM", "rchar"};
    const struct qp_os_file file = proc_file(text);
    uint64_t values[2];
    const size_t length = qp_os_read_keys(file, keys, 2, values);

    FUZZ_CHECK(length == 0 || length == strlen(text));
    for (size_t i = 0; length && i < 2; i++) {
        FUZZ_CHECK(strcasestr(text, keys[i]));
        check_stands_in(text, values[i]);
    }
    if (qp_os_read_columns(file, 2, 2, values))
        for (size_t i = 0; i < 2; i++)
            check_stands_in(text, values[i]);
}

static void try_cpuinfo(const char *text)
{
    char path[64], value[16];
    uint64_t number;

    snprintf(path, sizeof path, "/proc/self/%s", proc_file(text).name);
    if (qp_proc_field(path, "marchid", value, sizeof value))
        FUZZ_CHECK(strstr(text, "marchid") && strstr(text, value) && !strchr(value, '\n'));
    if ((number = qp_proc_number(path, "mvendorid")))
        check_stands_in(text, number);
}

static void try_cpu_list(const char *text)
{
    struct qp_cpuset set, again;
    struct qp_binding binding;
    char *printed;

    if (!qp_cpuset_parse(&set, text))
        return;
    printed = qp_cpuset_text(&set);
    FUZZ_CHECK(printed && qp_cpuset_parse(&again, printed) == printed + strlen(printed));
    FUZZ_CHECK(qp_cpuset_count(&set) > 0 && memcmp(&set, &again, sizeof set) == 0);
    free(printed);
    if (qp_cpuset_count(&set) <= RANGE_MAX)
        qp_binding_describe(&set, fuzz_folder(), &binding);
}

/* Thousands of CPUs are valid, but each costs a counter and several files. */
static bool has_long_range(const char *text)
{
    while ((text = strchr(text, '-'))) {
        uint64_t last;

        if (quipu_text_number(++text, 10, &last) && last > RANGE_MAX && last <= UINT16_MAX)
            return true;
    }
    return false;
}

static void take_record(struct trial *trial, const char *key, char *text)
{
    if (strcmp(key, "proc") == 0)
        try_procfs(text);
    else if (strcmp(key, "cpuinfo") == 0)
        try_cpuinfo(text);
    else if (strcmp(key, "list") == 0)
        try_cpu_list(text);
    else if (strcmp(key, "set") == 0 && quipu_text_after(text, "uncore_pcie."))
        trial->map = text;
    else if (strcmp(key, "cpu") == 0)
        trial->target =
            (struct quipu_target){.kind = QUIPU_TARGET_CPU, .id = *text ? 1 : QUIPU_ALL};
    else if (!has_long_range(text) && fuzz_machine_write(key, text) && strcmp(key, "field") == 0)
        trial->format = text;
}

/* The bits of a format "config:A-B,C", as the kernel prints it; 0 for any other text. */
static uint64_t bits_of(const char *format)
{
    uint64_t bits = 0;
    char *at = strncmp(format, "config:", 7) == 0 ? strchr(format, ':') : NULL;

    while (at && strspn(at + 1, DIGITS)) {
        unsigned long first = strtoul(at + 1, &at, 10), last = first;

        if (*at == '-' && strspn(at + 1, DIGITS))
            last = strtoul(at + 1, &at, 10);
        if (first > last || last > 63 || bits >> first)
            return 0;
        bits |= (UINT64_MAX >> (63 - last)) & (UINT64_MAX << first);
        if (*at != ',')
            return strcmp(at, "\n") == 0 ? bits : 0;
    }
    return 0;
}

/* The largest value fills the field, and one more is refused. */
static void check_field(struct quipu *context, uint64_t bits)
{
    const struct quipu_target self = {.kind = QUIPU_TARGET_SELF};
    const unsigned long long most = UINT64_MAX >> (64 - __builtin_popcountll(bits));
    struct fuzz_plan plan;
    char name[64];

    snprintf(name, sizeof name, "perf_event:::box/field=%llu/", most);
    plan = fuzz_plan(context, name, self, 0);
    FUZZ_CHECK(plan.rc == 0 && (plan.terms == 0 || plan.first_config[0] == bits));
    snprintf(name, sizeof name, "perf_event:::box/field=%llu/", most + 1);
    FUZZ_CHECK(!plan.terms || bits == UINT64_MAX ||
               fuzz_plan(context, name, self, 0).rc == QUIPU_EINVAL);
}

static void try_events(const struct trial *trial, const char *events)
{
    const char *const settings[] = {trial->map, NULL};
    const struct quipu_config config = {.size = sizeof config, .settings = settings};
    const uint64_t bits = trial->format ? bits_of(trial->format) : 0;
    struct quipu *context;

    if (quipu_open(&config, &context, NULL) != 0)
        return;
    fuzz_plan(context, events, trial->target, 0);
    if (bits)
        check_field(context, bits);
    quipu_close(context);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    char *text = fuzz_text(data, size), *rest = text;
    const char *events = strsep(&rest, "@");
    struct trial trial = {0};

    fuzz_machine_reset();
    while (rest) {
        char *record = strsep(&rest, "@");
        const char *key = strsep(&record, " ");

        if (record)
            take_record(&trial, key, record);
    }
    if (*events)
        try_events(&trial, events);
    free(text);
    return 0;
}
