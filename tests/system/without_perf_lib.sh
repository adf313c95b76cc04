# shellcheck shell=bash
# Sourced after lib.sh, by tests that run where perf_event_open is refused.

without_perf() { # [EPERM|EACCES|ENOSYS] COMMAND...
    "$BUILDDIR/bin/test/without-perf" "$@"
}

need_seccomp() {
    without_perf true 2>/dev/null || skip "no seccomp filter can be set here"
}
