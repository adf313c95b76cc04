/* Counts some of a command's tasks, each with a set that its later threads and children inherit.
 *
 * A breakpoint holds its register from open to close, and an inherited one cannot be closed in just
 * one thread. So when a thread wants the registers, the set that it inherited is closed, and the
 * other tasks under it get new ones. */
#ifndef QP_COVER_H
#define QP_COVER_H

#include "framework/cli/span.h"
#include "framework/util/pool.h"

struct qp_cover {
    struct quipu *context;
    const char *events;
    size_t event_count;
    uint32_t target_kind;
    QP_ARRAY(struct qp_covered) tasks;
    struct quipu_tally *closed; /* the sums of the sets that have gone */

    int32_t asker;
    QP_ARRAY(struct qp_bystander)
    bystanders; /* the tasks that may lose their set with the asker's */
    uint64_t waited_ns;
    bool has_gap; /* one of them ran without */
};

/* `events` must outlast the cover. With QUIPU_TARGET_PROCESS, a task stands for its process. */
void qp_cover_begin(struct qp_cover *cover, struct quipu *context, const char *events,
                    size_t event_count, uint32_t target_kind);

/* Does nothing when the task has a set already, or no room for one. */
void qp_cover_add(struct qp_cover *cover, int32_t tid);

/* These two take the cover off `asker` until it is added again, and keep it on the rest of `root`'s
 * tree. A task that runs in between is unwatched, and so a thousand times faster: any such gap
 * makes the counts partial. The first call waits a little for the others to sleep, or to ask too.
 */
void qp_cover_await_lull(struct qp_cover *cover, int32_t root, int32_t asker);
void qp_cover_spare_asker(struct qp_cover *cover, int32_t root);

/* Adds all that it has counted to `sums`, which has a tally for each event. */
void qp_cover_read(struct qp_cover *cover, struct quipu_tally *sums);
void qp_cover_end(struct qp_cover *cover);

#endif
