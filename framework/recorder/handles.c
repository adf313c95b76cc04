/* One handle for each name, kept for the life of the process. */
#include "framework/recorder/process.h"

#include <errno.h>
#include <pthread.h>
#include <search.h>
#include <stdlib.h>
#include <string.h>

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static void *handles;

void qp_handles_lock(void)
{
    pthread_mutex_lock(&lock);
}

void qp_handles_unlock(void)
{
    pthread_mutex_unlock(&lock);
}

static int compare(const void *left, const void *right)
{
    const struct quipu_region *const a = left, *const b = right;

    return a->kind == b->kind ? strcmp(a->name, b->name) : a->kind < b->kind ? -1 : 1;
}

static const struct quipu_region *intern(const struct quipu_region *key)
{
    struct quipu_region *const *const found = (struct quipu_region **)tfind(key, &handles, compare);
    struct quipu_region *handle;

    if (found)
        return *found;
    handle = malloc(sizeof *handle + key->length + 1);
    if (!handle)
        return NULL;
    *handle = *key;
    handle->name = memcpy(handle + 1, key->name, key->length + 1);
    if (tsearch(handle, &handles, compare))
        return handle;
    free(handle);
    return NULL;
}

const struct quipu_region *quipu_region_handle_of_kind(const char *name, uint32_t kind)
{
    const int saved_errno = errno;
    const struct quipu_region *handle;
    struct quipu_region key;

    if (!name || !*name || kind > QUIPU_REGION_MPI)
        return NULL;
    key = qp_region_named(name);
    key.kind = kind;
    if (key.length > QUIPU_REGION_NAME_MAX)
        return NULL;
    quipu_region_exclude_begin();
    qp_handles_lock();
    handle = intern(&key);
    qp_handles_unlock();
    quipu_region_exclude_end();
    errno = saved_errno;
    return handle;
}

const struct quipu_region *quipu_region_handle(const char *name)
{
    return quipu_region_handle_of_kind(name, QUIPU_REGION_USER);
}
