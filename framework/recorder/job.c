/* When the process joined and left a parallel job, and how much of that time was paused. Any thread
 * may pause, also in a signal handler, so nothing here waits for another. */
#include "framework/recorder/live.h"
#include "framework/recorder/process.h"

#define STORE(word, value) __atomic_store_n(&(word), value, __ATOMIC_RELAXED)
#define TAKE(word) __atomic_exchange_n(&(word), 0, __ATOMIC_RELAXED)

static struct qp_live_header *in_job; /* NULL outside a job */

void qp_job_note_pause(bool paused)
{
    struct qp_live_header *const header = __atomic_load_n(&in_job, __ATOMIC_ACQUIRE);
    uint64_t since_ns = 0;

    if (!header || !qp_process_is_known())
        return;
    if (paused)
        __atomic_compare_exchange_n(&header->paused_since_ns, &since_ns, qp_monotonic_ns(), false,
                                    __ATOMIC_RELAXED, __ATOMIC_RELAXED);
    else if ((since_ns = TAKE(header->paused_since_ns)))
        __atomic_fetch_add(&header->paused_ns, qp_monotonic_ns() - since_ns, __ATOMIC_RELAXED);
}

int quipu_regions_join_job(int32_t rank, int32_t ranks)
{
    struct qp_live_header *header;
    uint64_t never = 0, left_ns;

    if (rank < 0 || rank >= ranks || ranks > QP_RESULT_RANKS_MAX)
        return QUIPU_EINVAL;
    if (!quipu_regions_set())
        return QUIPU_EUNAVAILABLE;
    header = qp_process_take_rank(rank, ranks);
    __atomic_compare_exchange_n(&header->joined_job_ns, &never, qp_monotonic_ns(), false,
                                __ATOMIC_RELAXED, __ATOMIC_RELAXED);
    if ((left_ns = TAKE(header->left_job_ns))) {
        const uint64_t since_ns = TAKE(header->paused_since_ns);

        __atomic_fetch_add(&header->paused_ns, qp_monotonic_ns() - (since_ns ? since_ns : left_ns),
                           __ATOMIC_RELAXED);
    }
    __atomic_store_n(&in_job, header, __ATOMIC_RELEASE);
    qp_job_note_pause(qp_regions_are_paused());
    return 0;
}

void quipu_regions_leave_job(void)
{
    struct qp_live_header *const header = __atomic_exchange_n(&in_job, NULL, __ATOMIC_ACQUIRE);

    if (!header || !qp_process_is_known())
        return;
    STORE(header->left_job_ns, qp_monotonic_ns());
    qp_process_survey();
}

void qp_job_forget(void)
{
    in_job = NULL;
}
