/* The lab's measurements, as a Linux program. */
#include "measure.h"

#include <sched.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

static struct quipu_set *start_on_hart_0(const char *events)
{
    const struct quipu_set_options options = {.size = sizeof options,
                                              .target.kind = QUIPU_TARGET_CPU};
    struct quipu_set *set;

    if (quipu_set_create(lab_context, events, &options, &set, NULL) < 0)
        abort();
    lab_start(set);
    return set;
}

/* QEMU's fixed counters run only while the kernel has an event on them. */
static struct quipu_set *hold_fixed_counters(void)
{
    return start_on_hart_0("cycles,instructions");
}

static void other_hart(struct quipu_set *unused, unsigned long trips)
{
    struct quipu_value value;
    struct quipu_set *set;

    (void)unused;
    hold_fixed_counters();
    set = start_on_hart_0("instret");
    lab_loop(trips);
    quipu_set_stop(set, &value, NULL);
    lab_print(set, &value);
    lab_print_number("hart", (uint64_t)sched_getcpu());
}

static void pages(struct quipu_set *set, unsigned long count)
{
    char *first =
        mmap(NULL, count * 4096, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS | MAP_POPULATE, -1, 0);

    if (first == MAP_FAILED)
        abort();
    lab_touch_pages(set, first, count);
}

static void held(struct quipu_set *unused, unsigned long trips)
{
    (void)unused;
    hold_fixed_counters();
    lab_difference(lab_set("instret,cycle"), trips);
}

/* The same, but the kernel stops the counters half way. */
static void dropped(struct quipu_set *unused, unsigned long trips)
{
    struct quipu_set *holder = hold_fixed_counters(), *set = lab_set("instret");
    struct quipu_value values[LAB_EVENTS_MAX];

    (void)unused;
    lab_start(set);
    quipu_set_destroy(holder);
    quipu_set_read(set, values);
    lab_loop(trips);
    quipu_set_read(set, values);
    lab_print(set, values);
}

static volatile sig_atomic_t signals;

static void note_signal(int signal)
{
    (void)signal;
    signals++;
}

/* Trying a CSR that traps must leave no trace in the program. */
static void undisturbed(struct quipu_set *unused, unsigned long number)
{
    struct sigaction action = {.sa_handler = note_signal};
    struct quipu_value values[LAB_EVENTS_MAX];
    struct quipu_set *set;

    (void)unused, (void)number;
    sigaction(SIGILL, &action, NULL);
    sigaction(SIGCHLD, &action, NULL);
    set = lab_set("hpmcounter3,time");
    lab_start(set);
    lab_loop(1000000);
    quipu_set_stop(set, values, NULL);
    lab_print(set, values);
    sigaction(SIGILL, NULL, &action);
    lab_print_number("signals", (uint64_t)signals);
    lab_print_number("handler-kept", action.sa_handler == note_signal);
    lab_print_number("children", waitpid(-1, NULL, WNOHANG | __WALL) != -1);
}

/* Each is illegal, so the firmware sees it before the kernel does. */
static void skip_instruction(int signal, siginfo_t *info, void *context)
{
    (void)signal, (void)info, (void)context;
#ifdef __riscv
    ((ucontext_t *)context)->uc_mcontext.__gregs[0] += 4;
#endif
}

static void illegal(struct quipu_set *set, unsigned long times)
{
    const struct sigaction action = {.sa_sigaction = skip_instruction, .sa_flags = SA_SIGINFO};
    struct quipu_value values[LAB_EVENTS_MAX];

    sigaction(SIGILL, &action, NULL);
    lab_start(set);
    for (; times > 0; times--) {
#ifdef __riscv
        __asm__ volatile("csrr zero, mscratch");
#endif
    }
    quipu_set_stop(set, values, NULL);
    lab_print(set, values);
}

int main(int argc, char **argv)
{
    static const struct lab_scenario own[] = {{"held", held},
                                              {"other-hart", other_hart},
                                              {"pages", pages},
                                              {"dropped", dropped},
                                              {"undisturbed", undisturbed},
                                              {"illegal", illegal},
                                              {0}};

    /* For the command to count: a loop of so many million instructions. */
    if (argc == 2) {
        lab_loop(strtoul(argv[1], NULL, 10) * 500000);
        return 0;
    }
    return lab_main((struct quipu_config){.size = sizeof(struct quipu_config)}, own, argv + 1);
}
