/* Event sets for the tests of the drop-in libpapi. They use PAPI's API alone. */
#ifndef UNIT_PAPI_SETS_H
#define UNIT_PAPI_SETS_H

#include "tests/unit/live_sets.h"

#include <papi.h>

#define FAULTS "perf::PAGE-FAULTS"
#define MINOR_FAULTS "perf::MINOR-FAULTS"
#define CLOCK "perf::TASK-CLOCK"

#define OK(call) CHECK_EQUAL(call, PAPI_OK)

/* Each test starts on a fresh library. */
#define FRESH_LIBRARY()                                                                            \
    if (!restart_papi())                                                                           \
    SKIP("perf events are refused here")

/* False when software events do not count. */
bool restart_papi(void);

/* These abort on failure, so any thread or child may call them. Names end at NULL. */
int set_of(const char *name, ...);
int code_of(const char *name);

/* Runs each call once, so that its own first faults stay out of a measurement. Returns `set`. */
int warmed(int set);

void take_faults(size_t count);

/* The set's first value over `count` page faults; negative on failure. */
long long count_faults(int set, size_t count);

/* Loads user events from `text`, and returns PAPI's result. */
int define_events(const char *text);

#endif
