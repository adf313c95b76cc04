/* What the core needs from Linux or bare metal, and what it offers them. */
#ifndef QP_PLATFORM_H
#define QP_PLATFORM_H

#include <quipu/component.h>
#include <quipu/set.h>

#include <stdbool.h>

/* Firmware has one CPU and no threads, and no room for the code that would serve more. */
#ifdef __linux__
#define QP_BARE_METAL 0
#else
#define QP_BARE_METAL 1
#endif

/* Any member may be NULL. Bare metal has none. */
struct qp_platform {
    void (*lock)(struct quipu *context);
    void (*unlock)(struct quipu *context);
    void (*adopt_child)(void);

    /* Gives the number of online CPUs, and a list that the context owns. */
    size_t (*online_cpus)(struct quipu *context, const int32_t **cpus);

    /* The same number as it is now; 0 when that is not known. Safe in a signal handler. */
    size_t (*count_cpus)(struct quipu *context);

    /* Adds a better remedy to the error about an unknown name. Called without the lock. */
    void (*suggest)(struct quipu *context, struct quipu_error *err);

    /* Between attach and detach, signal `*signal` on this thread calls quipu_set_interrupt. */
    int (*attach)(struct quipu_set *set, int32_t *signal, struct quipu_error *err);
    void (*detach)(struct quipu_set *set);

    /* Raises that signal regularly, for counters that cannot. */
    int (*tick)(struct quipu_set *set, bool on, struct quipu_error *err);

    /* Has the signal's handler suspend this bank before all else; NULL: none. */
    void (*spare)(struct quipu_set *set, const struct quipu_bank *bank);

    /* Raises the signal now. */
    void (*raise)(struct quipu_set *set);
};

/* A component, or a module that was refused. */
struct qp_entry {
    struct qp_entry *next;
    struct quipu_component ops; /* a copy, with zeros where the component's own is shorter */
    struct quipu_component_info info;
    struct quipu_error *note; /* behind info.problem or info.limitation */
    void *state;
    bool probed;
};

/* The platform zeroes this, perhaps as the start of a larger struct, and fills in `host` and
 * `platform`. */
struct quipu {
    struct quipu_host host; /* first, so that a service can find the context */
    const struct qp_platform *platform;
    struct qp_entry *entries; /* highest priority first */
    struct quipu_set *sets;
};

/* Checks a descriptor and adds it, in place of any with its name. `origin` may be NULL, and must
 * outlive the context. */
int qp_registry_add(struct quipu *context, const struct quipu_component *component,
                    const char *origin, struct quipu_error *err);

/* Lists a module that cannot be used. Both strings must outlive the context. */
int qp_registry_refuse(struct quipu *context, const char *name, const char *origin,
                       const struct quipu_error *problem);

/* Destroys the sets, then shuts the components down. */
void qp_registry_clear(struct quipu *context);

/* In a forked child: lets go of every set's counters, without touching the parent's. */
void qp_sets_abandon(struct quipu *context);

/* Linux only. The kernel wipes the middle page of this array in every child, and fork handlers set
 * their marks again. So those are blank in a child of _Fork or clone, which runs no handlers and
 * has none of its parent's mappings. */
#define QP_LARGEST_PAGE 65536
enum { QP_MARK_OF_SETS = QP_LARGEST_PAGE, QP_MARK_OF_REGIONS };
extern __attribute__((visibility("hidden"), aligned(2))) bool qp_fork_marks[2 * QP_LARGEST_PAGE];

/* Does the work of the host's fork handler, if that has not run. */
void qp_adopt_child(void);

const struct quipu_target *qp_set_target(const struct quipu_set *set);

/* Copies a struct that starts with its uint32_t size, and zeroes what the source lacks. */
void qp_copy_sized(void *to, size_t size, const void *from);

/* False when its size is not set, or when it uses a member from a later version, whose wish would
 * be ignored. NULL is valid. */
bool qp_size_is_valid(const void *from, size_t known_size);

/* In any letter case. */
bool qp_text_contains(const char *text, const char *part);

#endif
