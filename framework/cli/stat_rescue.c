/* Where a run goes when its folder will not take it. */
#include "framework/cli/stat.h"

#include "framework/recorder/node_file.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static void drop(struct qp_stat *stat, const struct qp_run *copy)
{
    char path[QP_LONG_PATH_MAX];

    unlink(qp_run_result_path(copy, copy->part, path));
    rmdir(copy->folder);
    *stat->rescue = '\0';
}

/* Into a new folder of `parent`. Without a scratch folder, there are still stat's own counts. */
static bool rescue_to(struct qp_stat *stat, struct qp_live *live, const char *parent,
                      struct qp_run *copy)
{
    char path[QP_LONG_PATH_MAX];
    FILE *out;
    bool done;

    *copy = stat->run;
    snprintf(copy->folder, sizeof copy->folder, "%s/quipu-unsaved.XXXXXX", parent);
    if (!mkdtemp(copy->folder))
        return false;
    memcpy(stat->rescue, copy->folder, sizeof stat->rescue);
    if (qp_live_is_detached(live)) {
        done = qp_live_save(live, copy, NULL) == 0;
    } else {
        out = fopen(qp_run_result_path(copy, copy->part, path), "we");
        done = out && qp_run_write(&stat->run, out, NULL) == 0;
        done &= out && fclose(out) == 0;
    }
    if (!done)
        drop(stat, copy);
    return done;
}

static void rescue(struct qp_stat *stat, struct qp_live *live, struct qp_run *copy)
{
    const char *const temporary = getenv("TMPDIR");

    if (!*stat->rescue &&
        !rescue_to(stat, live, temporary && *temporary ? temporary : P_tmpdir, copy))
        rescue_to(stat, live, qp_scratch_space(), copy);
}

bool qp_stat_publish_or_rescue(struct qp_stat *stat, struct qp_live *live, struct quipu_error *err)
{
    struct qp_run copy = stat->run;

    /* Without the link, the publishing lets go of the memory even if it fails. */
    if (!qp_run_is_linked(&stat->run) && !qp_live_is_detached(live))
        rescue(stat, live, &copy);
    if (qp_live_publish(live, &stat->run, qp_monotonic_ns(), err) < 0) {
        rescue(stat, live, &copy);
        return false;
    }
    if (*stat->rescue)
        drop(stat, &copy);
    return true;
}

void qp_stat_say_how_to_recover(const struct qp_stat *stat)
{
    if (*stat->rescue)
        qp_say(
            "the run is not saved; copy it from %s on this host, or see it with: quipu report %s",
            stat->rescue, stat->rescue);
    else if (qp_run_is_linked(&stat->run))
        qp_say("the run is not saved, but this host holds it in memory; mend the folder, and save "
               "it with: quipu report %s",
               stat->run.folder);
    else
        qp_say("the run is not saved, and there is no room for it anywhere; set TMPDIR, and run it "
               "again");
}
