#include "tests/unit/papi_sets.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

static void insist(int rc)
{
    if (rc < 0) {
        PAPI_perror("a test's set-up failed");
        abort();
    }
}

bool restart_papi(void)
{
    PAPI_shutdown();
    insist(PAPI_library_init(PAPI_VER_CURRENT));
    return PAPI_query_named_event(CLOCK) == PAPI_OK;
}

int set_of(const char *name, ...)
{
    int set = PAPI_NULL;
    va_list names;

    insist(PAPI_create_eventset(&set));
    insist(PAPI_assign_eventset_component(set, 0));
    va_start(names, name);
    for (; name; name = va_arg(names, const char *))
        insist(PAPI_add_named_event(set, name));
    va_end(names);
    return set;
}

int code_of(const char *name)
{
    int code = 0;

    insist(PAPI_event_name_to_code(name, &code));
    return code;
}

void take_faults(size_t count)
{
    struct pages pages = pages_map(count);

    pages_touch(&pages, count);
    pages_unmap(&pages);
}

int warmed(int set)
{
    long long values[VALUES_MAX] = {0};

    insist(PAPI_start(set));
    take_faults(1);
    PAPI_read(set, values);
    PAPI_accum(set, values);
    insist(PAPI_reset(set));
    PAPI_stop(set, values);
    return set;
}

long long count_faults(int set, size_t count)
{
    long long values[VALUES_MAX] = {0};

    if (PAPI_start(set) != PAPI_OK)
        return -1;
    take_faults(count);
    return PAPI_stop(set, values) == PAPI_OK ? values[0] : -1;
}

int define_events(const char *text)
{
    const int file = memfd_create("events", 0);
    char path[32];
    int rc;

    insist(file);
    insist((int)write(file, text, strlen(text)));
    snprintf(path, sizeof path, "/proc/self/fd/%d", file);
    rc = PAPI_set_opt(PAPI_USER_EVENTS_FILE, &(PAPI_option_t){.events_file = path});
    close(file);
    return rc;
}
