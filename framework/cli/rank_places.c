#include "framework/cli/rank_places.h"

#include "framework/cli/cli.h"
#include "framework/cli/preload.h"

/* mpirun may have bound this rank already, so the ranks share out what mpirun itself has. A
 * daemon is no such guide: it can have the CPUs of other people's jobs. */
static bool take_launchers_cpus(const struct qp_launch *launch)
{
    struct qp_cpuset own;
    struct qp_cpuset launchers;

    return launch->rank >= 0 && !launch->has_daemon && qp_cpuset_get_affinity(0, &own) == 0 &&
           qp_cpuset_get_affinity(qp_launch_starter(launch), &launchers) == 0 &&
           qp_cpuset_includes(&launchers, &own) && qp_cpuset_bind(&launchers) == 0;
}

int qp_choose_places(const char *text, const struct qp_launch *launch, struct qp_places *places)
{
    const bool widened = take_launchers_cpus(launch);
    struct quipu_error err;

    if (qp_places_resolve(text, (size_t)launch->local_rank, (size_t)launch->local_ranks, places,
                          &err) != 0)
        return qp_say_error(&err);
    if (widened)
        qp_places_bind(places, QUIPU_ALL, NULL);
    if (places->crowded && launch->local_rank == 0)
        qp_say("%s: this node has %d ranks and fewer places, so some share one", text,
               (int)launch->local_ranks);
    return 0;
}

int qp_enter_places(const struct qp_places *places)
{
    struct quipu_error err;

    if (qp_places_apply(places, &err) < 0 ||
        (places->count > 1 && qp_preload_thread_wrappers(&err) < 0))
        return qp_say_error(&err);
    return 0;
}
