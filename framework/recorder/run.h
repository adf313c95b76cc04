/* A run on this node: where its results go, and the scratch folder that holds them meanwhile.
 *
 * Each measured process is a member, with a file in the scratch folder. A hidden link in the output
 * folder points there, so that a report finds what a killed run left. */
#ifndef QP_RUN_H
#define QP_RUN_H

#include "framework/recorder/launcher.h"
#include "framework/results/writer.h"

#include <limits.h>
#include <sys/types.h>

#define QP_DEFAULT_OUTPUT "quipu-out"
#define QP_PART_MAX 96
#define QP_MEMBER_NAME_MAX 48
#define QP_LONG_PATH_MAX (PATH_MAX + QP_RUN_ID_MAX + QP_PART_MAX + QP_MEMBER_NAME_MAX)
#define QP_RUN_KEY_VARIABLE "QUIPU_RUN_KEY"
#define QP_LINK_SUFFIX ".live"
#define QP_SCRATCH_PREFIX "quipu-live."

/* Entries of the scratch folder. */
#define QP_COMMAND_MEMBER "command." /* and the rank: a `stat` */
#define QP_MARKED_MEMBER "marked."   /* and its start and pid: a process with regions */
#define QP_RETIRED_ENTRY "retired."  /* and a tag: a member that has a file of its own */
#define QP_STORED_ENTRY "stored"     /* the node's file has blocks of members that have left */
#define QP_LOST_ENTRY "lost"         /* some process's counts are not to be had */
#define QP_REMADE_ENTRY "remade"     /* the folder was removed during the run */
#define QP_FOLDER_ENTRY "folder"     /* a link to the output folder */
#define QP_LEADER_ENTRY "leader" /* a number: a process that will publish, and may be no member */

struct qp_run {
    char id[QP_RUN_ID_MAX];
    char key[QP_RUN_ID_MAX]; /* known only to the run's processes */
    char part[QP_PART_MAX];  /* the host's name, and a tag for its scratch space and the user */
    char folder[PATH_MAX];   /* absolute */
    char scratch[PATH_MAX];
    uid_t owner;      /* of the scratch folder */
    bool never_waits; /* for that folder's lock */
};

/* These two start a run's description. The second needs no system call to the output folder, for
 * a run that may never write there. */
void qp_run_set_folder(struct qp_run *run, const char *folder);
void qp_run_set_folder_lazily(struct qp_run *run, const char *folder);

/* Sets the id, makes up a key if there is none, and picks the scratch space. */
void qp_run_set_id(struct qp_run *run, const char *id);

/* Takes the `sequence`th run of a parallel launch. */
void qp_run_set_launch(struct qp_run *run, uint64_t key, uint32_t sequence);

/* Takes the first run of the launch, from `*sequence` on, that this rank has no part in yet.
 * Returns as qp_run_enter does. */
int qp_run_claim(struct qp_run *run, const struct qp_launch *launch, uint32_t *sequence,
                 struct quipu_error *err);

/* Both return the scratch folder's descriptor, locked. The first makes the folder if need be, and
 * the second returns -1 when there is none, or it is not its owner's alone. */
int qp_run_enter(const struct qp_run *run, struct quipu_error *err);
int qp_run_lock(const struct qp_run *run);
void qp_run_unlock(int scratch);

/* Unlocks, and takes the scratch folder away if it has no member. */
void qp_run_leave(const struct qp_run *run, int scratch);

/* Makes the output folder, and the link in it. */
int qp_run_link(const struct qp_run *run, struct quipu_error *err);
bool qp_run_is_linked(const struct qp_run *run);
void qp_run_unlink(const struct qp_run *run);

const char *qp_run_result_path(const struct qp_run *run, const char *part,
                               char path[QP_LONG_PATH_MAX]);

/* Reads the run out of `folder`'s entry `name`. False unless that links to a scratch folder. */
bool qp_run_from_link(struct qp_run *run, const char *folder, const char *name);

/* Where this node's scratch folders are. */
const char *qp_scratch_space(void);

/* Reads the run out of the scratch space's entry `name`. False unless it is ours, for `folder`. */
bool qp_run_from_scratch(struct qp_run *run, const char *folder, const char *name);

/* The same for another user's scratch folder of `run`. */
bool qp_run_from_sibling(struct qp_run *sibling, const struct qp_run *run, const char *name);

/* Whether any process has joined it on this node. */
bool qp_run_has_begun(const struct qp_run *run);

/* For a `stat` that is a member: whether a marked process is one, or any process was before. */
bool qp_run_has_regions(const struct qp_run *run);

/* Takes away the locked scratch folder, and the link. */
void qp_run_remove(const struct qp_run *run, int scratch);

/* Has the node's file say that a process is left out. Safe in a signal handler. */
void qp_run_mark_loss(const struct qp_run *run);

/* Entries that take no room in a full scratch space. The first is false if it was there, and a
 * number that is not there is 0. */
bool qp_make_mark(int scratch, const char *name);
bool qp_has_mark(int scratch, const char *name);
void qp_write_number(int scratch, const char *name, uint64_t number);
uint64_t qp_read_number(int scratch, const char *name);

/* The output folder may be shared, so a link or a pipe is no result of ours, and gives ENOENT. */
FILE *qp_open_result(const char *path);

/* False, with errno set, where a write would raise SIGXFSZ. */
bool qp_file_may_reach(uint64_t size);

/* Opens it for reading, unless it is a link, and without waiting if it is a pipe. */
FILE *qp_open_entry(int folder, const char *name);

/* Fills in `err` for a failure in the scratch space, from errno. */
int qp_fail_scratch(struct quipu_error *err, const char *path);

#endif
