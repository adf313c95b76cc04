#include "components/snitch/cluster.h"

#define HARTS_MAX 1024 /* the 2023 variant has ten bits for a hart */

const struct quipu_setting qp_snitch_settings[] = {
    {"device", "on a Linux host, the cluster's UIO file, such as /dev/uio0"},
    {"map", "which map of that file holds the counters (0)"},
    {"base", "the counters' address; on a Linux host, their offset in the map (0)"},
    {"variant", "2023, 2024 or 2026, in place of detection"},
    {"harts", "harts in the cluster (9)"},
    {"first_hart", "the mhartid of a cluster's hart 0 (0)"},
    {"hart", "the hart for a name without :hart (the caller; on a Linux host, 0)"},
    {"dma_channels", "DMA channels (1)"},
    {"dma_width", "the DMA's bus width in bytes (64)"},
    {"mhz", "the cluster's highest clock, which sets how often to poll (1000)"},
    {"counters", "a mask of the counters that quipu may use (0xffff)"},
    {NULL, NULL},
};

static const char *setting(const struct qp_snitch_cluster *cluster, const char *key)
{
    const char *text = cluster->host->setting(cluster->host, "snitch", key);

    return text && *text ? text : NULL;
}

static int refuse_setting(const char *key, const char *text, const char *remedy,
                          struct quipu_error *err)
{
    quipu_fail(err, QUIPU_EINVAL, NULL, "snitch.", remedy);
    quipu_text_append(err->cause, sizeof err->cause, key);
    quipu_text_append(err->cause, sizeof err->cause, " cannot be ");
    quipu_text_append(err->cause, sizeof err->cause, text);
    return QUIPU_EINVAL;
}

/* Leaves `number` alone when the setting is absent. */
static int read_number(const struct qp_snitch_cluster *cluster, const char *key, uint32_t least,
                       uint32_t most, uint32_t *number, struct quipu_error *err)
{
    const char *text = setting(cluster, key);
    const char *end;
    uint64_t value;

    if (!text)
        return 0;
    end = quipu_text_number(text, 10, &value);
    if (end && !*end && value >= least && value <= most) {
        *number = (uint32_t)value;
        return 0;
    }
    refuse_setting(key, text, "give a number from ", err);
    quipu_text_append_number(err->remedy, sizeof err->remedy, least);
    quipu_text_append(err->remedy, sizeof err->remedy, " to ");
    quipu_text_append_number(err->remedy, sizeof err->remedy, most);
    return QUIPU_EINVAL;
}

static int read_base(struct qp_snitch_cluster *cluster, struct quipu_error *err)
{
    const char *text = setting(cluster, "base");
    const char *end;
    uint64_t base;

    if (!text)
        return 0;
    end = quipu_text_number(text, 10, &base);
    if (!end || *end || base % 8 != 0 || base > UINTPTR_MAX - QP_SNITCH_BLOCK_SIZE)
        return refuse_setting("base", text, "give a multiple of 8, such as 0x10021000", err);
    cluster->access.base = (uintptr_t)base;
    return 0;
}

static enum qp_snitch_variant variant_named(const char *year)
{
    if (quipu_text_equal(year, "2023"))
        return QP_SNITCH_2023;
    if (quipu_text_equal(year, "2024"))
        return QP_SNITCH_2024;
    return quipu_text_equal(year, "2026") ? QP_SNITCH_2026 : QP_SNITCH_UNKNOWN;
}

static int read_variant(struct qp_snitch_cluster *cluster, struct quipu_error *err)
{
    const char *text = setting(cluster, "variant");

    if (text && !(cluster->variant = variant_named(text)))
        return refuse_setting("variant", text, "give 2023, 2024 or 2026, or leave it out", err);
    return 0;
}

static int read_settings(struct qp_snitch_cluster *cluster, struct quipu_error *err)
{
    cluster->harts = 9;
    cluster->hart = qp_snitch_on_cluster && !cluster->host->cpu ? QP_SNITCH_CALLING_HART : 0;
    cluster->dma_channels = 1;
    cluster->dma_width = 64;
    cluster->mhz = 1000;
    cluster->usable = QP_SNITCH_ALL_COUNTERS;
    cluster->access.device = setting(cluster, "device");

    if (read_base(cluster, err) || read_variant(cluster, err) ||
        read_number(cluster, "map", 0, 255, &cluster->access.map, err) ||
        read_number(cluster, "harts", 1, HARTS_MAX, &cluster->harts, err) ||
        read_number(cluster, "first_hart", 0, UINT32_MAX, &cluster->first_hart, err) ||
        read_number(cluster, "hart", 0, cluster->harts - 1, &cluster->hart, err) ||
        read_number(cluster, "dma_channels", 1, cluster->harts, &cluster->dma_channels, err) ||
        read_number(cluster, "dma_width", 1, 128, &cluster->dma_width, err) ||
        read_number(cluster, "mhz", 1, 100000, &cluster->mhz, err) ||
        read_number(cluster, "counters", 1, QP_SNITCH_ALL_COUNTERS, &cluster->usable, err))
        return QUIPU_EINVAL;
    return 0;
}

static int refuse_as_busy(struct quipu_error *err)
{
    return quipu_fail(err, QUIPU_EBUSY, NULL, "every counter of the cluster is claimed",
                      "destroy another set, or give each hart fewer events");
}

/* From the top, where a counter is least likely to be wanted or watched. */
static int identify(struct qp_snitch_cluster *cluster, struct quipu_error *err)
{
    for (uint32_t counter = QP_SNITCH_COUNTERS; counter-- > 0;) {
        void *claim;
        int rc;

        if (!(cluster->usable >> counter & 1))
            continue;
        rc = qp_snitch_claim(&cluster->access, counter, &claim, err);
        if (rc == QUIPU_EAGAIN)
            continue;
        if (rc != 0)
            return rc;
        cluster->variant = qp_snitch_identify(cluster->access.block, counter);
        qp_snitch_release(&cluster->access, counter, claim);
        if (cluster->variant)
            return 0;
        return quipu_fail(err, QUIPU_EUNAVAILABLE, NULL,
                          "what is at snitch.base does not answer as Snitch's counters do",
                          "check it: since 2025 a 4 KiB boot ROM comes before the counters");
    }
    return refuse_as_busy(err);
}

int qp_snitch_free_counters(struct qp_snitch_cluster *cluster, uint32_t *counters,
                            struct quipu_error *err)
{
    const int rc = cluster->variant ? 0 : identify(cluster, err);

    if (rc != 0)
        return rc;
    *counters = cluster->usable;
    if (cluster->access.block)
        *counters &= ~qp_snitch_claimed(&cluster->access);
    /* A forked child has its parent's holds, without the claims. */
    for (uint32_t counter = 0; counter < QP_SNITCH_COUNTERS; counter++)
        if (cluster->holds[counter].banks)
            *counters &= ~(UINT32_C(1) << counter);
    return *counters ? 0 : refuse_as_busy(err);
}

static int describe_model(struct qp_snitch_cluster *cluster, struct quipu_error *err)
{
    const char *year = quipu_text_after(cluster->host->cpu, "snitch-");
    const enum qp_snitch_variant variant = year ? variant_named(year) : QP_SNITCH_UNKNOWN;
    int rc;

    if (!variant)
        return quipu_fail(err, QUIPU_EUNAVAILABLE, NULL, "that CPU is not a Snitch cluster",
                          "name snitch-2023, snitch-2024 or snitch-2026");
    cluster->wanted = 1;
    rc = read_settings(cluster, err);
    cluster->variant = variant;
    return rc;
}

static int reach_hardware(struct qp_snitch_cluster *cluster, struct quipu_error *err)
{
    int rc;

    cluster->wanted = qp_snitch_on_cluster || setting(cluster, "device");
    rc = read_settings(cluster, err);
    if (rc == 0)
        rc = qp_snitch_attach(&cluster->access, err);
    if (rc == 0 && !cluster->variant)
        rc = identify(cluster, err);
    /* A counter may come free before the first name is resolved. */
    return rc == QUIPU_EBUSY ? 0 : rc;
}

int qp_snitch_probe(const struct quipu_host *host, void **state, struct quipu_error *err)
{
    struct qp_snitch_cluster *cluster = host->allocate(host, sizeof *cluster);
    int rc;

    if (!cluster)
        return quipu_fail(err, QUIPU_ENOMEM, NULL, "out of memory", NULL);
    cluster->host = host;
    *state = cluster;
    rc = (host->cpu ? describe_model : reach_hardware)(cluster, &cluster->problem);
    if (rc != 0)
        *err = cluster->problem;
    cluster->problem.code = rc;
    return rc;
}

void qp_snitch_shutdown(void *state)
{
    struct qp_snitch_cluster *cluster = state;

    if (cluster->access.block)
        qp_snitch_detach(&cluster->access);
    cluster->host->release(cluster->host, cluster);
}
