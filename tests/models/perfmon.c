/* Arguments are taken apart by byte offset, so that the model does not lean on the driver's
 * structs. */
#include "tests/models/perfmon.h"

#include "components/ia64_generic/port.h"

#include <errno.h>
#include <pthread.h>
#include <sched.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#define CONTEXTS 1024
#define REGISTERS 64
#define REGISTER_SIZE 160
#define CYCLES_CODE 18
#define RETIRED_CODE 8

enum command {
    WRITE_PMCS = 1,
    WRITE_PMDS = 2,
    READ_PMDS = 3,
    STOP = 4,
    START = 5,
    CREATE_CONTEXT = 8,
    GET_FEATURES = 12,
    LOAD_CONTEXT = 16,
    UNLOAD_CONTEXT = 17
};

struct context {
    ino_t inode; /* 0: a free entry */
    int fd;
    int system_wide;
    int counting;
    int cpu;
    pid_t thread; /* 0 while unloaded */
    int self_loaded;
    uint64_t used;
    uint64_t pmc[REGISTERS];
    uint64_t total[REGISTERS];
};

static struct perfmon_machine machine = {.counters = 4, .width = 47, .version = 0x20000};
static struct context contexts[CONTEXTS];
static struct context *contexts_end = contexts;
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;

struct perfmon_machine *perfmon_model_machine(void)
{
    return &machine;
}

static uint64_t get(const unsigned char *argument, size_t offset, size_t size)
{
    uint64_t value = 0;

    while (size-- > 0)
        value = value << 8 | argument[offset + size];
    return value;
}

static void put(unsigned char *argument, size_t offset, size_t size, uint64_t value)
{
    for (size_t i = 0; i < size; i++)
        argument[offset + i] = (unsigned char)(value >> 8 * i);
}

/* The letter in /proc/TID/stat; 'X' when there is no such thread. */
static char thread_state(pid_t thread)
{
    char text[512], *name_end = NULL;
    FILE *file;

    if (thread == gettid())
        return 'R';
    snprintf(text, sizeof text, "/proc/%d/stat", (int)thread);
    file = fopen(text, "re");
    if (file && fgets(text, sizeof text, file))
        name_end = strrchr(text, ')');
    if (file)
        fclose(file);
    if (!name_end || name_end[2] == 'Z')
        return 'X';
    return name_end[2];
}

static int is_running_elsewhere(pid_t thread)
{
    return thread != gettid() && !strchr("Tt", thread_state(thread));
}

static void unload(struct context *context)
{
    context->thread = 0;
    context->counting = context->self_loaded = 0;
}

static int is_open(struct context *context)
{
    struct stat status;

    if (context->inode && (fstat(context->fd, &status) != 0 || status.st_ino != context->inode))
        *context = (struct context){0};
    return context->inode != 0;
}

/* Catches up with the descriptors that were closed, and the threads that ended. */
static void enter(void)
{
    pthread_mutex_lock(&lock);
    for (struct context *context = contexts; context < contexts_end; context++)
        if (is_open(context) && context->thread && thread_state(context->thread) == 'X')
            unload(context);
}

static int create(unsigned char *argument)
{
    struct context *context = contexts;
    struct stat status;
    int fd;

    while (context < contexts_end && context->inode)
        context++;
    if (context == contexts + CONTEXTS)
        return ENOMEM;
    if (get(argument, 0, 8) || get(argument, 8, 8) || get(argument, 16, 8) & ~UINT64_C(0x82))
        return EINVAL;
    fd = memfd_create("perfmon", 0);
    if (fd < 0 || fstat(fd, &status) != 0)
        return errno;
    *context = (struct context){
        .inode = status.st_ino, .fd = fd, .system_wide = (get(argument, 16, 8) & 2) != 0};
    contexts_end += context == contexts_end;
    put(argument, 28, 4, (uint64_t)fd);
    return 0;
}

static int load(struct context *context, const unsigned char *argument)
{
    const pid_t thread = (pid_t)get(argument, 0, 4);
    const int cpu = sched_getcpu();

    if (context->thread)
        return EBUSY;
    if (context->system_wide && thread != gettid())
        return EINVAL;
    if (thread < 2 && thread != gettid())
        return EPERM;
    if (thread_state(thread) == 'X')
        return ESRCH;
    if (is_running_elsewhere(thread))
        return EBUSY;
    /* One context a thread, one a CPU, and never the two kinds at once. */
    for (const struct context *other = contexts; other < contexts_end; other++)
        if (other->thread &&
            (other->thread == thread || other->system_wide != context->system_wide ||
             (other->system_wide && other->cpu == cpu)))
            return EBUSY;
    context->thread = thread;
    context->cpu = cpu;
    context->self_loaded = thread == gettid();
    return 0;
}

static uint64_t low_bits(uint64_t value, uint32_t width)
{
    return width < 64 ? value & ((UINT64_C(1) << width) - 1) : value;
}

static int access_register(struct context *context, int command, unsigned char *entry)
{
    const uint64_t number = get(entry, 0, 4), value = get(entry, 8, 8);
    const uint32_t pm_bit = machine.unknown_to_kernel ? 0 : 6;

    if (number < 4 || number >= 4 + (machine.unknown_to_kernel ? 4 : machine.counters))
        return EINVAL;
    if (command == WRITE_PMCS && (int)(value >> pm_bit & 1) != context->system_wide)
        return EINVAL;
    if (command == READ_PMDS && !(context->used >> number & 1))
        return EINVAL;
    context->used |= UINT64_C(1) << number;
    if (command == READ_PMDS)
        put(entry, 8, 8, low_bits(context->total[number], machine.unknown_to_kernel ? 32 : 64));
    else
        (command == WRITE_PMCS ? context->pmc : context->total)[number] = value;
    return 0;
}

static int access_registers(struct context *context, int command, unsigned char *entry,
                            uint32_t count)
{
    if (count == 0)
        return EINVAL;
    if (count * REGISTER_SIZE > 4096)
        return E2BIG;
    for (; count > 0; count--, entry += REGISTER_SIZE)
        if (access_register(context, command, entry) != 0) {
            put(entry, 16, 8, get(entry, 16, 8) | UINT64_C(1) << 30);
            return EINVAL;
        }
    return 0;
}

static int act_on(struct context *context, int command, unsigned char *argument, uint32_t count)
{
    if (command == LOAD_CONTEXT)
        return load(context, argument);
    if (context->thread && (context->system_wide ? context->cpu != sched_getcpu()
                                                 : is_running_elsewhere(context->thread)))
        return EBUSY;
    switch (command) {
    case WRITE_PMCS:
    case WRITE_PMDS:
    case READ_PMDS:
        return access_registers(context, command, argument, count);
    case START:
    case STOP:
        context->counting = context->thread && command == START;
        return context->thread ? 0 : EINVAL;
    case UNLOAD_CONTEXT:
        unload(context);
        return 0;
    default:
        return EINVAL;
    }
}

static int dispatch(int fd, int command, unsigned char *argument, uint32_t count)
{
    const int takes_one =
        command == CREATE_CONTEXT || command == GET_FEATURES || command == LOAD_CONTEXT;

    machine.calls++;
    if (command == machine.failing_command && machine.grace == 0)
        return machine.failure;
    machine.grace -= command == machine.failing_command;
    if (takes_one && count != 1)
        return EINVAL;
    if (!argument && (takes_one || command <= READ_PMDS))
        return EFAULT;
    if (command == CREATE_CONTEXT)
        return create(argument);
    if (command == GET_FEATURES) {
        put(argument, 0, 4, machine.version);
        return 0;
    }
    for (struct context *context = contexts; context < contexts_end; context++)
        if (context->inode && context->fd == fd)
            return act_on(context, command, argument, count);
    return EBADF;
}

int qp_ia64_is_this_machine(void)
{
    return 1;
}

int qp_ia64_call(int fd, enum qp_perfmon_command command, void *argument, uint32_t count)
{
    const int saved = errno;
    int os_error;

    enter();
    os_error = dispatch(fd, (int)command, argument, count);
    pthread_mutex_unlock(&lock);
    errno = saved;
    return os_error;
}

/* The context that lets the calling thread's user-level instructions work, or NULL. */
static struct context *own_context(void)
{
    const pid_t thread = gettid();

    for (struct context *context = contexts; context < contexts_end; context++)
        if (context->thread == thread && context->self_loaded && !context->system_wide &&
            is_open(context))
            return context;
    return NULL;
}

static void set_user_monitors(int on)
{
    struct context *context;

    pthread_mutex_lock(&lock);
    context = own_context();
    if (context)
        context->counting = on;
    pthread_mutex_unlock(&lock);
}

void qp_ia64_user_start(void)
{
    set_user_monitors(1);
}

void qp_ia64_user_stop(void)
{
    set_user_monitors(0);
}

uint64_t qp_ia64_user_read(uint32_t pmd)
{
    const struct context *context;
    uint64_t value = 0;

    pthread_mutex_lock(&lock);
    context = own_context();
    if (context && pmd < REGISTERS)
        value = low_bits(context->total[pmd], machine.width);
    pthread_mutex_unlock(&lock);

    /* As on the models that copy the top bit upwards. */
    return value >> (machine.width - 1) ? value | ~low_bits(UINT64_MAX, machine.width) : value;
}

void perfmon_model_work_on(pid_t thread, int cpu, uint32_t level, uint64_t cycles,
                           uint64_t instructions)
{
    pthread_mutex_lock(&lock);
    for (struct context *context = contexts; context < contexts_end; context++) {
        if (!context->counting ||
            (context->system_wide ? context->cpu != cpu : context->thread != thread))
            continue;
        for (uint32_t n = 0; n < REGISTERS; n++) {
            const uint64_t code = context->pmc[n] >> 8 & 0xff;

            if (context->pmc[n] >> level & 1 && (code == CYCLES_CODE || code == RETIRED_CODE))
                context->total[n] += code == CYCLES_CODE ? cycles : instructions;
        }
    }
    pthread_mutex_unlock(&lock);
}

void perfmon_model_work(uint32_t level, uint64_t cycles, uint64_t instructions)
{
    perfmon_model_work_on(gettid(), sched_getcpu(), level, cycles, instructions);
}

uint32_t perfmon_model_contexts(void)
{
    uint32_t open = 0;

    enter();
    for (const struct context *context = contexts; context < contexts_end; context++)
        open += context->inode != 0;
    pthread_mutex_unlock(&lock);
    return open;
}
