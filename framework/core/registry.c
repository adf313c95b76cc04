#include "framework/core/registry.h"

#include "framework/core/set.h"

#define REQUIRED_DESCRIPTOR_SIZE offsetof(struct quipu_component, shutdown)

static const struct quipu_error no_memory = {.code = QUIPU_ENOMEM, .cause = "out of memory"};

struct qp_entry *qp_registry_find(struct quipu *context, const char *name)
{
    struct qp_entry *entry = context->entries;

    while (entry && !(entry->ops.resolve && quipu_text_equal(entry->ops.name, name)))
        entry = entry->next;
    return entry;
}

static void remove_entry(struct quipu *context, struct qp_entry *entry)
{
    struct qp_entry **link = &context->entries;

    while (*link != entry)
        link = &(*link)->next;
    *link = entry->next;
    if (entry->probed && entry->ops.shutdown && (entry->state || !entry->info.problem))
        entry->ops.shutdown(entry->state);
    qp_release(context, entry->note);
    qp_release(context, entry);
}

static struct qp_entry *insert_entry(struct quipu *context, const struct quipu_component *ops,
                                     const char *origin)
{
    struct qp_entry *entry = qp_allocate(context, sizeof *entry);
    struct qp_entry **link = &context->entries;

    if (!entry)
        return NULL;
    entry->ops = *ops;
    entry->info.name = ops->name;
    entry->info.summary = ops->summary ? ops->summary : "";
    entry->info.version = ops->version ? ops->version : "";
    entry->info.origin = origin;
    entry->info.settings = ops->settings;
    while (*link && (*link)->ops.priority >= ops->priority)
        link = &(*link)->next;
    entry->next = *link;
    *link = entry;
    return entry;
}

static const char *descriptor_fault(const struct quipu_component *ops)
{
    if (ops->abi != QUIPU_COMPONENT_ABI || ops->size < REQUIRED_DESCRIPTOR_SIZE)
        return "it was built for another component ABI";
    if (!ops->name || !ops->name[0] || !ops->probe || !ops->list || !ops->resolve)
        return "it lacks a name, probe, list or resolve";
    if (ops->open && !ops->close)
        return "it has open, but lacks close";
    return NULL;
}

int qp_registry_add(struct quipu *context, const struct quipu_component *component,
                    const char *origin, struct quipu_error *err)
{
    struct quipu_component ops;
    struct qp_entry *replaced;
    const char *fault;

    qp_copy_sized(&ops, sizeof ops, component);
    fault = descriptor_fault(&ops);
    if (fault)
        return qp_fail(err, QUIPU_EINVAL, origin, fault, "build it against this quipu/component.h");
    replaced = qp_registry_find(context, ops.name);
    if (!insert_entry(context, &ops, origin))
        return qp_out_of_memory(err);
    if (replaced)
        remove_entry(context, replaced);
    return 0;
}

static void keep_note(struct quipu *context, struct qp_entry *entry, const struct quipu_error *note,
                      bool fatal)
{
    entry->note = qp_duplicate(context, note, sizeof *note, 0);
    if (fatal)
        entry->info.problem = entry->note ? entry->note : &no_memory;
    else
        entry->info.limitation = entry->note;
}

int qp_registry_refuse(struct quipu *context, const char *name, const char *origin,
                       const struct quipu_error *problem)
{
    const struct quipu_component ops = {.name = name, .priority = INT32_MIN};
    struct qp_entry *entry = insert_entry(context, &ops, origin);

    if (!entry)
        return QUIPU_ENOMEM;
    entry->probed = true;
    keep_note(context, entry, problem, true);
    return 0;
}

/* A probe that ran out of memory may know only some of its names, so it is undone. */
static bool starves(struct qp_entry *entry, int probe_result)
{
    entry->info.problem = NULL;
    if (probe_result != QUIPU_ENOMEM)
        return false;
    if (entry->state && entry->ops.shutdown)
        entry->ops.shutdown(entry->state);
    entry->state = NULL;
    entry->info.problem = &no_memory;
    return true;
}

bool qp_registry_probe(struct quipu *context, struct qp_entry *entry)
{
    if (!entry->probed) {
        struct quipu_error note = {0};
        const int rc = entry->ops.probe(&context->host, &entry->state, &note);

        if (!QP_BARE_METAL && starves(entry, rc))
            return false;
        entry->probed = true;
        if (rc)
            qp_complete_error(&note, rc);
        if (note.cause[0])
            keep_note(context, entry, &note, rc != 0);
    }
    return entry->state || !entry->info.problem;
}

const struct quipu_component_info *quipu_component_describe(struct quipu *context, size_t index)
{
    struct qp_entry *entry = context ? context->entries : NULL;

    for (; entry && index > 0; index--)
        entry = entry->next;
    if (!entry)
        return NULL;
    qp_lock(context);
    qp_registry_probe(context, entry);
    qp_unlock(context);
    return &entry->info;
}

void qp_registry_clear(struct quipu *context)
{
    while (context->sets)
        quipu_set_destroy(context->sets);
    while (context->entries)
        remove_entry(context, context->entries);
}
