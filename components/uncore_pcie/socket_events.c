/* Events of a whole socket: requests in all its cache slices, and sums of them. */
#include "components/uncore_pcie/uncore.h"

#include <stdio.h>

#define LINE_BYTES 64

enum outcome { ANY_OUTCOME, MISS, HIT, OUTCOMES };

static const char *const suffixes[OUTCOMES] = {"", "-miss", "-hit"};
static const char *const qualifiers[OUTCOMES] = {"", " (L3 misses)", " (L3 hits)"};

static const struct sum {
    const char *name;
    const char *summary;
    enum qp_pcie_sum member;
    int32_t weight;
} sums[] = {
    {"read-bytes", "Bytes that devices read from memory, at 64 a request", QP_PCIE_READ,
     LINE_BYTES},
    {"write-bytes", "Bytes that devices write to memory, at 64 a request", QP_PCIE_WRITE,
     LINE_BYTES},
    {"cpu-accesses", "Uncached and streaming accesses by CPUs", QP_PCIE_CPU, 1},
    {0},
};

static int list_outcomes(const char *name, const char *summary, uint32_t flags,
                         quipu_name_visitor *visit, void *arg)
{
    char whole_name[64];
    char whole_summary[128];
    int rc = 0;

    for (enum outcome outcome = ANY_OUTCOME; outcome < OUTCOMES && rc == 0; outcome++) {
        snprintf(whole_name, sizeof whole_name, "pcie-%s%s", name, suffixes[outcome]);
        snprintf(whole_summary, sizeof whole_summary, "%s%s", summary, qualifiers[outcome]);
        rc = visit(arg, whole_name, whole_summary, flags | QUIPU_EVENT_UNVERIFIED);
    }
    return rc;
}

static bool has_members(const struct qp_pcie_platform *platform, const struct sum *sum)
{
    for (const struct qp_pcie_request *request = platform->requests; request->name; request++)
        if (request->sums & sum->member)
            return true;
    return false;
}

int qp_pcie_list_socket_events(struct qp_pcie *pcie, quipu_name_visitor *visit, void *arg)
{
    const struct qp_pcie_platform *platform = pcie->platform;
    int rc = 0;

    for (size_t i = 0; platform && platform->requests[i].name && rc == 0; i++)
        rc =
            list_outcomes(platform->requests[i].name, platform->requests[i].summary, 0, visit, arg);
    for (const struct sum *sum = sums; sum->name && rc == 0; sum++)
        if (!platform || has_members(platform, sum))
            rc = list_outcomes(sum->name, sum->summary, QUIPU_EVENT_DERIVED, visit, arg);
    return rc;
}

static bool is_outcome_of(const char *name, const char *stem, enum outcome *outcome)
{
    const char *suffix = quipu_text_after(name, stem);

    for (*outcome = ANY_OUTCOME; suffix && *outcome < OUTCOMES; ++*outcome)
        if (quipu_text_equal(suffix, suffixes[*outcome]))
            return true;
    return false;
}

static const struct qp_pcie_request *find_request(const struct qp_pcie_platform *platform,
                                                  const char *name, enum outcome *outcome)
{
    for (const struct qp_pcie_request *request = platform->requests; request->name; request++)
        if (is_outcome_of(name, request->name, outcome))
            return request;
    return NULL;
}

/* What a name asks for: one request, or all the members of a sum. */
struct selection {
    const struct qp_pcie_request *request;
    const struct sum *sum;
    enum outcome outcome;
    const struct qp_pcie_platform *platform;
    struct quipu_query *query;
    struct quipu_error *err;
};

/* Two of total, miss and hit are counted, and the third follows. An uncached access never hits, so
 * its hits are its misses with weight 0: no data when those are no data. */
static int add_request(struct quipu_query *query, struct quipu_counter counter,
                       const struct qp_pcie_request *request, enum outcome outcome, int32_t weight,
                       struct quipu_error *err)
{
    const uint64_t other = request->total ? request->total : request->hit;
    int32_t miss_weight = weight;
    int rc = 0;

    if (outcome == HIT)
        miss_weight = request->total ? -weight : 0;
    else if (outcome == ANY_OUTCOME && request->total)
        miss_weight = 0;
    counter.config[0] = request->miss;
    counter.config[1] = counter.filter = request->filter;
    if (miss_weight || !other)
        rc = query->add_counter(query, &counter, miss_weight, err);
    counter.config[0] = other;
    return rc == 0 && other && outcome != MISS ? query->add_counter(query, &counter, weight, err)
                                               : rc;
}

static int add_box(const struct qp_pcie_box *box, const struct qp_pcie_die *die, void *arg)
{
    const struct selection *selection = arg;
    const struct sum *sum = selection->sum;
    struct quipu_counter counter = qp_pcie_counter(box, die);
    int rc = 0;

    counter.slots = selection->platform->slots;
    for (const struct qp_pcie_request *request = selection->platform->requests;
         rc == 0 && request->name; request++)
        if (sum ? request->sums & sum->member : request == selection->request)
            rc = add_request(selection->query, counter, request, selection->outcome,
                             sum ? sum->weight : 1, selection->err);
    return rc;
}

/* Another platform's request is known too, so that one event list serves a mixed cluster. */
static bool select_requests(const struct qp_pcie *pcie, const char *name,
                            struct selection *selection, bool *is_here)
{
    for (const struct sum *sum = sums; sum->name; sum++)
        if (is_outcome_of(name, sum->name, &selection->outcome)) {
            selection->sum = sum;
            *is_here = pcie->platform && has_members(pcie->platform, sum);
            return true;
        }
    if (pcie->platform)
        selection->request = find_request(pcie->platform, name, &selection->outcome);
    *is_here = selection->request;
    for (const struct qp_pcie_platform *other = qp_pcie_platforms;
         other->name && !selection->request; other++)
        selection->request = find_request(other, name, &selection->outcome);
    return selection->request;
}

int qp_pcie_resolve_socket_event(struct qp_pcie *pcie, const char *name, struct quipu_query *query,
                                 struct quipu_event *event, struct quipu_error *err)
{
    struct selection selection = {.platform = pcie->platform, .query = query, .err = err};
    bool is_here;

    if (!select_requests(pcie, name, &selection, &is_here))
        return QUIPU_ENOEVENT;
    event->scope = QUIPU_SCOPE_PACKAGE;
    event->summary = selection.sum ? selection.sum->summary : selection.request->summary;
    if (selection.sum && selection.sum->weight == LINE_BYTES) {
        event->unit = "bytes";
        event->quality |= QUIPU_ESTIMATE;
    }
    if (!pcie->platform) {
        *err = pcie->problem;
        return err->code;
    }
    if (!is_here)
        return quipu_fail(err, QUIPU_EUNAVAILABLE, NULL, "it belongs to another generation of Xeon",
                          "see 'quipu avail pcie'");
    return qp_pcie_visit_boxes(pcie, pcie->slices, add_box, &selection, err);
}
