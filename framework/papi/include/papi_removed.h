/* The calls that PAPI 6 removed, and quipu's libpapi has. To build an old program unedited, add
 * `-include papi_removed.h` to the flags of `pkg-config quipu-papi`.
 *
 * Each initialises the library if need be, and acts on one hidden event set a thread. */
#ifndef QUIPU_PAPI_REMOVED_H
#define QUIPU_PAPI_REMOVED_H

#ifdef __cplusplus
extern "C" {
#endif
#pragma GCC visibility push(default)

/* How many hardware events count at once. Software events need no counter. */
int PAPI_num_counters(void);

int PAPI_start_counters(int *events, int count);

/* Both zero the counters. The first overwrites `values`, and the second adds to them. */
int PAPI_read_counters(long long *values, int count);
int PAPI_accum_counters(long long *values, int count);

/* Also ends a rate call. `values` may be NULL. */
int PAPI_stop_counters(long long *values, int count);

/* PAPI_FP_INS and PAPI_FP_OPS. The times, in seconds, and the count are totals since the first
 * call. The rate, in millions a second, is since the call before. */
int PAPI_flips(float *real_time, float *cpu_time, long long *count, float *rate);
int PAPI_flops(float *real_time, float *cpu_time, long long *count, float *rate);

#pragma GCC visibility pop
#ifdef __cplusplus
}
#endif

#endif
