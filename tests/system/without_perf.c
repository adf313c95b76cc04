/* without-perf [EPERM|EACCES|ENOSYS] COMMAND...: runs a command as a container would, under a
 * seccomp filter that refuses perf_event_open. Exits with 77 where no filter can be set. */
#include <errno.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <stddef.h>
#include <stdio.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

static int refuse_perf_events(unsigned refusal)
{
    struct sock_filter filter[] = {
        BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
        BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_perf_event_open, 0, 1),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ERRNO | refusal),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
    };
    const struct sock_fprog program = {sizeof filter / sizeof *filter, filter};

    return prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) ||
           prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &program);
}

static unsigned errno_named(const char *name)
{
    return strcmp(name, "EPERM") == 0    ? EPERM
           : strcmp(name, "EACCES") == 0 ? EACCES
           : strcmp(name, "ENOSYS") == 0 ? ENOSYS
                                         : 0;
}

int main(int argc, char **argv)
{
    const unsigned refusal = argc > 1 ? errno_named(argv[1]) : 0;
    char **command = argv + (refusal ? 2 : 1);

    if (!*command) {
        fputs("usage: without-perf [EPERM|EACCES|ENOSYS] COMMAND...\n", stderr);
        return 2;
    }
    if (refuse_perf_events(refusal ? refusal : EPERM) != 0) {
        perror("no seccomp filter can be set");
        return 77;
    }
    execvp(*command, command);
    perror(*command);
    return 127;
}
