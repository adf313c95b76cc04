#include "framework/recorder/handover.h"

#include "framework/recorder/launcher.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#define PATIENCE_SECONDS 5

socklen_t qp_handover_address(const char *name, struct sockaddr_un *address)
{
    const size_t length = strnlen(name, sizeof address->sun_path - 1);

    *address = (struct sockaddr_un){.sun_family = AF_UNIX};
    memcpy(address->sun_path + 1, name, length);
    return (socklen_t)(offsetof(struct sockaddr_un, sun_path) + 1 + length);
}

void qp_handover_limit_waits(int channel)
{
    const struct timeval patience = {.tv_sec = PATIENCE_SECONDS};

    setsockopt(channel, SOL_SOCKET, SO_SNDTIMEO, &patience, sizeof patience);
    setsockopt(channel, SOL_SOCKET, SO_RCVTIMEO, &patience, sizeof patience);
}

int32_t qp_handover_peer(int channel)
{
    struct ucred peer;
    socklen_t size = sizeof peer;

    return getsockopt(channel, SOL_SOCKET, SO_PEERCRED, &peer, &size) == 0 && peer.uid == geteuid()
               ? peer.pid
               : -1;
}

/* Only the first CPU's terms, so that a set on all CPUs has the key of a set on a thread. */
struct digest {
    uint64_t key;
    int32_t cpu;
};

static int digest_term(const struct quipu_encoding *term, void *arg)
{
    struct digest *const digest = arg;
    char text[128];

    if (digest->key && term->cpu != digest->cpu)
        return 0;
    snprintf(text, sizeof text,
             "%" PRIx32 " %" PRId32 " %" PRIx32 " %" PRIx64 " %" PRIx64 " %" PRIx64 " %" PRIx64,
             term->type, term->weight, term->domain, term->config[0], term->config[1],
             term->config[2], term->config[3]);
    digest->key += qp_hash_text(qp_hash_text(QP_HASH_START, term->component), text);
    digest->cpu = term->cpu;
    return 0;
}

uint64_t qp_value_key(const struct quipu_set *set, size_t index)
{
    struct digest digest = {0};

    quipu_set_encodings(set, index, digest_term, &digest);
    return digest.key;
}
