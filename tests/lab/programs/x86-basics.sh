# shellcheck shell=dash
# shellcheck disable=SC2154 # x86_boot sets $cpu

# `counters` are those that can count cycles: the general ones, and Intel's fixed one.
pmu=cpu
case $cpu in
skx) counters=5 ;;
icx | spr) counters=9 ;;
adl) counters=9 pmu=cpu_core ;;
zen*) counters=6 ;;
esac

# The hybrid's big core.
taskset -p 1 $$ >/dev/null

copies() { # NUMBER EVENT
    yes "$2" | head -n "$1" | paste -s -d ,
}

perf_step() { # NAME ARGUMENT...
    local name="$1"
    shift
    user_step "$name" perf stat -x ';' "$@"
}

step watchdog cat /proc/sys/kernel/nmi_watchdog
perf_step all-but-one -e "{$(copies $((counters - 1)) $pmu/cpu-cycles/u)}" ./measure 1
perf_step all -e "{$(copies "$counters" $pmu/cpu-cycles/u)}" ./measure 1
set_kernel nmi_watchdog 0
perf_step all-without-watchdog -e "{$(copies "$counters" $pmu/cpu-cycles/u)}" ./measure 1
set_kernel nmi_watchdog 1
