/* quipu_bind. Each thread of a team calls it with the same text, so the last answer is kept. */
#include "hwloc_glue/node.h"
#include "hwloc_glue/topology.h"

#include <quipu/text.h>

#include <dirent.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static pthread_once_t once = PTHREAD_ONCE_INIT;
static struct qp_cpuset first_allowed;
static char *known_text;
static struct qp_places known_places;

static void take_lock(void)
{
    pthread_mutex_lock(&lock);
}

static void drop_lock(void)
{
    pthread_mutex_unlock(&lock);
}

/* A bound thread hands its narrow mask to those that it starts, so ask before any is bound. */
static void note_allowed_cpus(void)
{
    DIR *threads = opendir("/proc/self/task");
    const struct dirent *entry;
    struct qp_cpuset mask;
    int32_t thread;

    qp_cpuset_get_affinity(0, &first_allowed);
    while (threads && (entry = readdir(threads)))
        if (qp_term_number(entry->d_name, &thread) && qp_cpuset_get_affinity(thread, &mask) == 0)
            qp_cpuset_unite(&first_allowed, &mask);
    if (threads)
        closedir(threads);
    pthread_atfork(take_lock, drop_lock, drop_lock);
}

static int learn(const char *text, struct quipu_error *err)
{
    struct qp_node node;
    int rc = qp_node_load(&node, text, err);

    free(known_text);
    known_text = NULL;
    qp_places_free(&known_places);
    if (rc != 0)
        return rc;
    if (!node.topology || !(node.topology->flags & QUIPU_TOPOLOGY_REPLAYED))
        node.allowed = first_allowed;
    rc = qp_places_parse(&node, text, &known_places, err);
    known_text = rc == 0 ? strdup(text) : NULL;
    qp_topology_free(node.topology);
    return rc;
}

int quipu_bind(const char *places, int32_t index, struct quipu_error *err)
{
    int rc = 0;

    if (!places || index < QUIPU_ALL)
        return quipu_fail(err, QUIPU_EINVAL, "quipu_bind",
                          places ? "the index is negative" : "the places are NULL", NULL);
    pthread_once(&once, note_allowed_cpus);
    take_lock();
    if (!known_text || strcmp(known_text, places) != 0)
        rc = learn(places, err);
    if (rc == 0)
        rc = qp_places_bind(&known_places,
                            index == QUIPU_ALL ? index : index % (int32_t)known_places.count, err);
    drop_lock();
    return rc;
}
