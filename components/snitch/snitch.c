/* The Snitch cluster's performance counters: the descriptor, and banks. See doc/snitch.md. */
#include "components/snitch/cluster.h"

struct member {
    uint32_t counter;
    struct qp_snitch_words words;
};

struct bank {
    struct qp_snitch_cluster *cluster;
    uintptr_t block;
    enum qp_snitch_variant variant;
    int counting;
    uint32_t count;
    struct member members[];
};

static uint32_t bank_read(void *self, uint64_t *reading, uint64_t now)
{
    const struct bank *bank = self;

    (void)now;
    reading[QUIPU_READING_ENABLED] = reading[QUIPU_READING_RUNNING] = 0;
    for (uint32_t i = 0; i < bank->count; i++)
        reading[QUIPU_READING_COUNTS + i] =
            qp_snitch_count(bank->block, bank->variant, bank->members[i].counter);
    return QUIPU_EXACT;
}

/* Banks that rotate share counters, so each turn programs them afresh. */
static int bank_enable(void *self, int on, struct quipu_error *err)
{
    struct bank *bank = self;
    const struct member *end = bank->members + bank->count;

    (void)err;
    if (!on == !bank->counting)
        return 0;
    for (const struct member *member = bank->members; on && member < end; member++)
        qp_snitch_prepare(bank->block, member->counter, member->words.select);
    for (const struct member *member = bank->members; member < end; member++)
        qp_snitch_set_enable(bank->block, member->counter, on ? member->words.enable : 0);
    bank->counting = on;
    return 0;
}

static void bank_free(struct bank *bank, int has_claims)
{
    struct qp_snitch_cluster *cluster = bank->cluster;

    for (uint32_t i = 0; i < bank->count; i++) {
        const uint32_t counter = bank->members[i].counter;
        struct qp_snitch_hold *hold = &cluster->holds[counter];

        if (--hold->banks == 0 && has_claims)
            qp_snitch_release(&cluster->access, counter, hold->claim);
    }
    cluster->host->release(cluster->host, bank);
}

static void bank_close(void *self)
{
    bank_enable(self, 0, NULL);
    bank_free(self, 1);
}

static void bank_abandon(void *self)
{
    bank_free(self, 0);
}

static int hold_counter(struct qp_snitch_cluster *cluster, const void *owner, int32_t slot,
                        struct quipu_error *err)
{
    struct qp_snitch_hold *hold;
    int rc = 0;

    if (slot < 0 || slot >= QP_SNITCH_COUNTERS || !(cluster->usable >> slot & 1))
        return quipu_fail(err, QUIPU_EINVAL, NULL, "there is no such counter to use", NULL);
    hold = &cluster->holds[slot];
    if (hold->banks == 0)
        rc = qp_snitch_claim(&cluster->access, (uint32_t)slot, &hold->claim, err);
    else if (hold->owner != owner)
        rc = quipu_fail(err, QUIPU_EAGAIN, NULL, "another set holds the counter", NULL);
    if (rc == 0) {
        hold->owner = owner;
        hold->banks++;
    }
    return rc;
}

static uint32_t most_in_a_clock(const struct qp_snitch_cluster *cluster, uint32_t metric)
{
    switch (qp_snitch_metrics[metric].source) {
    case QP_SNITCH_TCDM:
        return 4 * cluster->harts; /* the core's port, and three streams */
    case QP_SNITCH_DMA_BYTES:
        return 2 * cluster->dma_width; /* bursts are counted a little ahead of their data */
    default:
        return 1;
    }
}

static uint64_t wrap_interval_ns(const struct qp_snitch_cluster *cluster, uint32_t fastest)
{
    const uint64_t room = (UINT64_C(1) << qp_snitch_width(cluster->variant)) - 1;

    return room / fastest * 1000 / cluster->mhz;
}

static struct qp_snitch_words words_for(const struct qp_snitch_cluster *cluster,
                                        const struct quipu_counter *counter)
{
    return qp_snitch_encode(cluster->variant, (uint32_t)counter->config[0],
                            (uint32_t)counter->config[1]);
}

static int add_member(struct bank *bank, const void *owner, struct quipu_counter *counter,
                      struct quipu_error *err)
{
    struct qp_snitch_cluster *cluster = bank->cluster;
    int rc;

    /* Another component may have encoded it. */
    if (counter->config[0] >= QP_SNITCH_METRICS || counter->config[1] >= cluster->harts)
        return quipu_fail(err, QUIPU_EINVAL, NULL, "there is no such metric or hart", NULL);
    rc = hold_counter(cluster, owner, counter->slot, err);
    if (rc != 0)
        return rc;
    bank->members[bank->count++] =
        (struct member){.counter = (uint32_t)counter->slot, .words = words_for(cluster, counter)};
    counter->width = qp_snitch_width(cluster->variant);
    return 0;
}

static int bank_open(void *state, struct quipu_request *request, struct quipu_bank *opened,
                     struct quipu_error *err)
{
    struct qp_snitch_cluster *cluster = state;
    uint32_t fastest = 1;
    struct bank *bank;

    if (!cluster->access.block || !cluster->variant)
        return quipu_fail(err, QUIPU_EUNAVAILABLE, NULL, "no cluster is attached", NULL);
    bank = cluster->host->allocate(cluster->host,
                                   sizeof *bank + request->count * sizeof *bank->members);
    if (!bank)
        return quipu_fail(err, QUIPU_ENOMEM, NULL, "out of memory", NULL);
    bank->cluster = cluster;
    bank->block = cluster->access.block;
    bank->variant = cluster->variant;
    for (uint32_t i = 0; i < request->count; i++) {
        const int rc = add_member(bank, request->owner, request->counters[i], err);
        uint32_t rate;

        if (rc != 0) {
            request->culprit = i;
            bank_close(bank);
            return rc;
        }
        rate = most_in_a_clock(cluster, (uint32_t)request->counters[i]->config[0]);
        fastest = rate > fastest ? rate : fastest;
    }
    opened->self = bank;
    opened->read = bank_read;
    opened->max_interval_ns = wrap_interval_ns(cluster, fastest);
    return 0;
}

static void encode(void *state, const struct quipu_counter *counter, uint64_t config[4])
{
    const struct qp_snitch_words words = words_for(state, counter);

    config[0] = words.enable;
    config[1] = words.select;
}

/* Counters belong to the cluster, not the hart. The block cannot interrupt. */
static const struct quipu_component snitch = {
    .size = sizeof snitch,
    .abi = QUIPU_COMPONENT_ABI,
    .name = "snitch",
    .summary = "The performance counters of a Snitch cluster",
    .version = PACKAGE_VERSION,
    .flags = QUIPU_COMPONENT_OWNS_REGISTERS,
    .priority = 60,
    .settings = qp_snitch_settings,
    .probe = qp_snitch_probe,
    .list = qp_snitch_list,
    .resolve = qp_snitch_resolve,
    .open = bank_open,
    .enable = bank_enable,
    .close = bank_close,
    .shutdown = qp_snitch_shutdown,
    .abandon = bank_abandon,
    .encode = encode,
};
QUIPU_COMPONENT_EXPORT(snitch);
