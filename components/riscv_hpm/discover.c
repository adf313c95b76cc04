/* lint-flags: -DHPM_XLEN=64 -DHPM_MODEL="tests/models/riscv_hart.h" */
/* Finds a hart's counters by trying them. Any CSR here may be absent, and trap. */
#include "hart.h"

struct trial {
    struct hpm_hart *hart;
    uint32_t n;
    bool vouched; /* the caller has said which counters can be read */
};

static enum hpm_attempt attempt(void (*body)(void *), struct trial *trial)
{
    if (trial->hart->mode == 'u')
        return HPM_ATTEMPT_IMPOSSIBLE;
    if (trial->hart->mode == 's')
        return qp_hpm_attempt_in_s_mode(body, trial);
    return qp_hpm_attempt_in_m_mode(body, trial);
}

__attribute__((noinline)) static uint64_t count_of(const struct hpm_hart *hart, uint32_t n)
{
    return qp_hpm_read(hart->readers[n]);
}

static void try_nothing(void *arg)
{
    (void)arg;
}

static void try_inhibit(void *arg)
{
    hpm_word value;

    HPM_READ(CSR_MCOUNTINHIBIT, value);
    (void)value;
    ((struct trial *)arg)->hart->can_inhibit = true;
}

/* On RV32 its bits are in CSRs of their own, which this driver leaves alone. */
static void try_sscofpmf(void *arg)
{
    hpm_word value;

    HPM_READ(CSR_SCOUNTOVF, value);
    (void)value;
    ((struct trial *)arg)->hart->sscofpmf = HPM_XLEN == 64;
}

static void try_reading(void *arg)
{
    const struct trial *trial = arg;

    trial->hart->problem[trial->n] =
        (uint8_t)qp_hpm_try_counter(trial->hart->readers[trial->n], trial->n);
}

/* The low bits stay clear at first, so that a running counter cannot wrap meanwhile. */
static void try_writing(void *arg)
{
    const struct trial *trial = arg;
    struct hpm_hart *hart = trial->hart;
    uint32_t n = trial->n;
    uint64_t before = count_of(hart, n), kept;

    qp_hpm_write(n, ~UINT64_C(0xffff));
    kept = count_of(hart, n);
    if (kept <= 0xffff) {
        qp_hpm_write(n, UINT64_MAX);
        kept = count_of(hart, n);
    }
    qp_hpm_write(n, before);

    hart->problem[n] = kept == 0 ? HPM_TIED_TO_ZERO : kept == before ? HPM_FROZEN : HPM_FINE;
    for (hart->width[n] = 0; kept; kept >>= 1)
        hart->width[n]++;
    if (hart->problem[n] == HPM_FINE) {
        (void)qp_hpm_selector(n);
        hart->programmable |= HPM_BIT(n);
    }
}

static void try_counter(struct trial *trial)
{
    struct hpm_hart *hart = trial->hart;
    bool fixed = trial->n < HPM_FIRST_PROGRAMMABLE;
    void (*body)(void *) = hart->mode == 'm' && !fixed ? try_writing : try_reading;

    if (fixed)
        qp_hpm_take(hart, trial->n);
    if (trial->vouched)
        body(trial);
    else if (attempt(body, trial) != HPM_ATTEMPT_DONE)
        hart->problem[trial->n] = HPM_TRAPS;
    if (fixed)
        qp_hpm_release(hart, trial->n);
}

/* Any core may give QEMU's ids, which are 0. QEMU's selector 2 keeps step with minstret. */
static bool behaves_as_qemu(struct hpm_hart *hart)
{
    uint32_t n = HPM_FIRST_PROGRAMMABLE, counted, retired;

    while (n < HPM_COUNTERS && (!(hart->programmable & HPM_BIT(n)) || qp_hpm_selector(n)))
        n++;
    if (n == HPM_COUNTERS || hart->problem[HPM_INSTRET])
        return false;
    qp_hpm_take(hart, HPM_INSTRET);
    qp_hpm_take(hart, n);
    qp_hpm_select(n, hpm_sbi_selector(HPM_INSTRET));
    counted = (uint32_t)count_of(hart, n);
    retired = (uint32_t)count_of(hart, HPM_INSTRET);
    qp_hpm_try_counter(hart->readers[HPM_INSTRET], HPM_INSTRET);
    counted = (uint32_t)count_of(hart, n) - counted;
    retired = (uint32_t)count_of(hart, HPM_INSTRET) - retired;
    qp_hpm_release(hart, n);
    qp_hpm_release(hart, HPM_INSTRET);
    return counted >= retired - retired / 8 && counted <= retired + retired / 8;
}

static void identify(struct hpm_hart *hart)
{
    hpm_word vendor, architecture;

    HPM_READ(CSR_MHARTID, hart->id);
    HPM_READ(CSR_MVENDORID, vendor);
    HPM_READ(CSR_MARCHID, architecture);
    if (!hart->core) {
        hart->core = qp_hpm_core_identified(vendor, architecture);
        if (hart->core->flags & HPM_QEMU && !behaves_as_qemu(hart))
            hart->core = NULL;
    }
}

static int read_mode(struct hpm_hart *hart, struct quipu_error *err)
{
    const char *mode = hart->host->setting(hart->host, "riscv_hpm", "mode");

    hart->mode = (char)(mode ? quipu_text_lower(*mode) : 'm');
    hart->readers = hart->mode == 'm' ? qp_hpm_machine_readers : qp_hpm_user_readers;
    if ((hart->mode != 'm' && hart->mode != 's' && hart->mode != 'u') || (mode && mode[1]))
        return qp_hpm_fail(err, HPM_BAD_SETTING, "mode");
    return 0;
}

/* Only M-mode can measure a width. */
static void settle_counter(struct hpm_hart *hart, uint32_t n, uint32_t idle)
{
    if (n < HPM_FIRST_PROGRAMMABLE)
        hart->width[n] = 64;
    else if (HPM_XLEN == 32 && hart->core->flags & HPM_QEMU)
        hart->width[n] = 32;
    else if (hart->mode != 'm')
        hart->width[n] = (uint8_t)hart->core->width;
    if (hart->problem[n] == HPM_IDLE && idle & HPM_BIT(n))
        hart->problem[n] = HPM_FINE;
}

int qp_hpm_discover(struct hpm_hart *hart, struct quipu_error *err)
{
    struct trial trial = {.hart = hart};
    uint32_t readable = 0, idle = 0;
    int rc;

    if ((rc = read_mode(hart, err)) || (rc = qp_hpm_core_setting(hart->host, &hart->core, err)) ||
        (rc = qp_hpm_mask_setting(hart->host, "readable", &readable, err)) ||
        (rc = qp_hpm_mask_setting(hart->host, "idle", &idle, err)))
        return rc;
    trial.vouched = readable != 0;
    if (!trial.vouched && attempt(try_nothing, &trial) != HPM_ATTEMPT_DONE)
        return qp_hpm_fail(err, HPM_CANNOT_PROBE, NULL);
    if (hart->mode == 'm') {
        attempt(try_inhibit, &trial);
        attempt(try_sscofpmf, &trial);
    }
    for (; trial.n < HPM_COUNTERS; trial.n++)
        if (trial.vouched && !(readable & HPM_BIT(trial.n)))
            hart->problem[trial.n] = HPM_TRAPS;
        else
            try_counter(&trial);
    if (hart->mode == 'm')
        identify(hart);
    if (!hart->core)
        hart->core = &qp_hpm_cores[HPM_CORE_UNKNOWN];
    for (uint32_t n = 0; n < HPM_COUNTERS; n++)
        settle_counter(hart, n, idle);
    return 0;
}
