/* The kernel takes perf events off a process that runs a setuid or unreadable program, and does
 * not say so. They have then been enabled for far less than its CPU time. */
#ifndef QP_LOST_COUNTERS_H
#define QP_LOST_COUNTERS_H

#include <quipu.h>

#include <stdbool.h>

/* Follows the CPU time of a process beside the set that counts it, sample after sample. */
struct qp_loss_check {
    struct quipu_set *cpu_time; /* NULL: there is no check, and the calls do nothing */
    int32_t pid;
    uint64_t launch_ns;
    struct qp_sighting *sightings; /* for each value of the set */
    bool has_said;
};

/* Call this just before the set starts, and the next once a command has been let go. */
void qp_loss_check_begin(struct qp_loss_check *check, struct quipu *context,
                         const struct quipu_set *set, struct quipu_target target);
void qp_loss_check_note_launch(struct qp_loss_check *check);

/* Reads the CPU time. Call it just before the set is read, so that a delay looks like no loss. */
uint64_t qp_loss_check_read(const struct qp_loss_check *check);

/* `totals` are the set's since its start. Once an event is lost, it stays so. */
void qp_loss_check_judge(struct qp_loss_check *check, const struct quipu_set *set,
                         const struct quipu_tally *totals, uint64_t cpu_ns);

/* Flags the lost events as partial. */
void qp_loss_check_flag(const struct qp_loss_check *check, const struct quipu_set *set,
                        struct quipu_tally *tallies);
void qp_loss_check_end(struct qp_loss_check *check);

#endif
