/* Overflow handlers, and the histograms of PAPI_profil and PAPI_sprofil. */
#include "framework/papi/sets.h"

#include <stdlib.h>
#include <string.h>

#define VECTOR_BITS 64

/* As in profil(3): a scale of 65536 gives a bucket to every two bytes of code. */
#define SCALE_SHIFT 17
#define CATCH_ALL_SCALE 2

#define PROFILE_FLAGS                                                                              \
    (PAPI_PROFIL_RANDOM | PAPI_PROFIL_WEIGHTED | PAPI_PROFIL_COMPRESS | PAPI_PROFIL_BUCKETS |      \
     PAPI_PROFIL_FORCE_SW)

struct qp_papi_histogram {
    int flags;
    size_t bucket_size;
    uint32_t random;
    size_t region_count;
    PAPI_sprofil_t regions[];
};

static void *bucket_in(const PAPI_sprofil_t *region, uintptr_t address, size_t bucket_size)
{
    const uint64_t offset = address - (uintptr_t)region->pr_off;
    uint64_t scaled;

    if (address < (uintptr_t)region->pr_off ||
        __builtin_mul_overflow(offset, (uint64_t)region->pr_scale, &scaled) ||
        scaled >> SCALE_SHIFT >= region->pr_size / bucket_size)
        return NULL;
    return (char *)region->pr_base + (size_t)(scaled >> SCALE_SHIFT) * bucket_size;
}

/* Where regions overlap, the one that starts last wins. */
static void *bucket_for(const struct qp_papi_histogram *histogram, uintptr_t address)
{
    void *best = NULL, *catch_all = NULL;
    uintptr_t best_start = 0;

    for (size_t i = 0; i < histogram->region_count; i++) {
        const PAPI_sprofil_t *region = &histogram->regions[i];
        void *bucket = bucket_in(region, address, histogram->bucket_size);

        if (!region->pr_off && region->pr_scale == CATCH_ALL_SCALE) {
            catch_all = bucket_in(region, 0, histogram->bucket_size);
        } else if (bucket && (uintptr_t)region->pr_off >= best_start) {
            best = bucket;
            best_start = (uintptr_t)region->pr_off;
        }
    }
    return best ? best : catch_all;
}

static uint16_t next_random(struct qp_papi_histogram *histogram)
{
    histogram->random = histogram->random * 1664525 + 1013904223;
    return (uint16_t)(histogram->random >> 16);
}

static uint64_t bucket_value(const void *bucket, size_t size)
{
    if (size == sizeof(uint16_t))
        return *(const uint16_t *)bucket;
    return size == sizeof(uint32_t) ? *(const uint32_t *)bucket : *(const uint64_t *)bucket;
}

/* quipu calls once for each threshold, so every sample has the same weight. */
static void add_sample(struct qp_papi_histogram *histogram, void *address)
{
    void *const bucket = bucket_for(histogram, (uintptr_t)address);
    const size_t size = histogram->bucket_size;
    const uint64_t value = bucket ? bucket_value(bucket, size) : 0;

    if (!bucket || value == UINT64_MAX >> (64 - 8 * size))
        return;
    if (histogram->flags & PAPI_PROFIL_RANDOM && next_random(histogram) <= UINT16_MAX / 4)
        return;
    if (histogram->flags & PAPI_PROFIL_COMPRESS && next_random(histogram) < value)
        return;
    if (size == sizeof(uint16_t))
        ++*(uint16_t *)bucket;
    else if (size == sizeof(uint32_t))
        ++*(uint32_t *)bucket;
    else
        ++*(uint64_t *)bucket;
}

static void on_overflow(const struct quipu_overflow *overflow, void *arg)
{
    const struct qp_papi_set *set = arg;
    size_t index = 0;

    for (size_t term = 0; term < overflow->index; index++)
        term += set->members[index].event->term_count;
    if (set->members[index].histogram)
        add_sample(set->members[index].histogram, overflow->address);
    else if (set->handler)
        set->handler(set->handle, overflow->address, (long long)(1ULL << index), overflow->context);
}

static int objection_to(const struct qp_papi_set *set, const struct qp_papi_member *member,
                        int threshold)
{
    if (!member)
        return PAPI_ENOEVNT;
    if (threshold < 0 || (threshold == 0 && !member->threshold))
        return PAPI_EINVAL;
    if (threshold && (member->event->formula.count || set->options.task))
        return PAPI_EINVAL;
    return member - set->members < VECTOR_BITS ? PAPI_OK : PAPI_ECOUNT;
}

/* Takes over `histogram`. */
static int sample(int handle, int code, int threshold, PAPI_overflow_handler_t handler,
                  struct qp_papi_histogram *histogram)
{
    QP_PAPI_LOCKED;
    int rc = PAPI_OK;
    struct qp_papi_set *set = qp_papi_changeable_set(handle, &rc);
    struct qp_papi_member *member = set ? qp_papi_member_of(set, code) : NULL;
    int objection = set ? objection_to(set, member, threshold) : rc;
    struct qp_papi_member before;
    struct quipu_error err;

    if (objection == PAPI_OK && threshold && !handler && !histogram)
        objection = PAPI_EINVAL;
    if (!member || objection != PAPI_OK) {
        free(histogram);
        return set ? qp_papi_result(objection) : rc;
    }
    before = *member;
    set->on_overflow = on_overflow;
    member->threshold = threshold;
    member->histogram = histogram;
    if (qp_papi_open_counters(set, &err) != 0) {
        *member = before;
        free(histogram);
        return qp_papi_failure(&err);
    }
    free(before.histogram);
    if (threshold && handler)
        set->handler = handler;
    return PAPI_OK;
}

/* quipu picks between interrupt and timer by itself, so PAPI_OVERFLOW_FORCE_SW changes nothing. */
int PAPI_overflow(int EventSet, int EventCode, int threshold, int flags,
                  PAPI_overflow_handler_t handler)
{
    (void)flags;
    return sample(EventSet, EventCode, threshold, handler, NULL);
}

int PAPI_get_overflow_event_index(int Eventset, long long overflow_vector, int *array, int *number)
{
    const struct qp_papi_set *set = qp_papi_set_of(Eventset);
    int found = 0;

    if (!overflow_vector || !array || !number || *number < 1)
        return qp_papi_result(PAPI_EINVAL);
    if (!set || set->count == 0)
        return qp_papi_result(set ? PAPI_EINVAL : PAPI_ENOEVST);
    for (size_t i = 0; i < set->count && i < VECTOR_BITS && found < *number; i++)
        if ((unsigned long long)overflow_vector >> i & 1)
            array[found++] = (int)i;
    *number = found;
    return PAPI_OK;
}

/* 0 for flags that make no sense. */
static size_t bucket_size_of(int flags)
{
    switch (flags & (PAPI_PROFIL_BUCKETS | ~PROFILE_FLAGS)) {
    case 0:
    case PAPI_PROFIL_BUCKET_16:
        return sizeof(uint16_t);
    case PAPI_PROFIL_BUCKET_32:
        return sizeof(uint32_t);
    case PAPI_PROFIL_BUCKET_64:
        return sizeof(uint64_t);
    default:
        return 0;
    }
}

int PAPI_sprofil(PAPI_sprofil_t *prof, int profcnt, int EventSet, int EventCode, int threshold,
                 int flags)
{
    struct qp_papi_histogram *histogram;

    if (threshold <= 0)
        return sample(EventSet, EventCode, threshold, NULL, NULL);
    if (flags & (PAPI_PROFIL_DATA_EAR | PAPI_PROFIL_INST_EAR))
        return qp_papi_result(PAPI_ENOSUPP);
    if (!prof || profcnt <= 0 || !bucket_size_of(flags))
        return qp_papi_result(PAPI_EINVAL);
    for (int i = 0; i < profcnt; i++)
        if (!prof[i].pr_base)
            return qp_papi_result(PAPI_EINVAL);

    histogram = malloc(sizeof *histogram + (size_t)profcnt * sizeof *prof);
    if (!histogram)
        return qp_papi_result(PAPI_ENOMEM);
    *histogram = (struct qp_papi_histogram){
        .flags = flags, .bucket_size = bucket_size_of(flags), .region_count = (size_t)profcnt};
    memcpy(histogram->regions, prof, (size_t)profcnt * sizeof *prof);
    return sample(EventSet, EventCode, threshold, NULL, histogram);
}

int PAPI_profil(void *buf, unsigned bufsiz, vptr_t offset, unsigned scale, int EventSet,
                int EventCode, int threshold, int flags)
{
    PAPI_sprofil_t region = {buf, bufsiz, offset, scale};

    return PAPI_sprofil(&region, 1, EventSet, EventCode, threshold, flags);
}
