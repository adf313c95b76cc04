# shellcheck shell=dash
# CPUs 0 and 1 are one socket, and 2 and 3 the other. Most steps count for one second.

perf_step() { # NAME ARGUMENT...
    local name="$1"
    shift
    user_step "$name" perf stat -a --per-socket -x ';' "$@" sleep 1
}

pcie_step() { # NAME [OPTION...]
    local name="$1"
    shift
    user_step "$name" quipu pcie --format csv -o "results/$name.csv" "$@" -- sleep 1
}

stat_step() { # NAME ARGUMENT...
    local name="$1"
    shift
    user_step "$name" quipu stat --format csv --summary "results/$name.csv" -o "$name.out" "$@"
}

report_step() { # FOLDER
    user_step "$1-regions.csv" quipu report --format csv "$1.out"
}

pcm_pcie=/opt/quipu/lib/quipu/compat/pcm-pcie

for level in 3 2; do
    set_kernel perf_event_paranoid $level
    user_step refused-$level quipu pcie -n 1
done
user_step refused-devices quipu pcie --devices -n 1
stat_step refused-stat -g PCIE,MEM -- sleep 0.1
set_kernel perf_event_paranoid 0

perf_step perf-requests -e "$(cat requests)"
perf_step perf-stacks -e "$(cat ports)"
perf_step perf-names -e unc_cha_tor_inserts.io_miss_rdcur,unc_cha_tor_inserts.io_miss_rfo \
    -e unc_cha_tor_inserts.io_miss_itom
perf_step perf-metrics -M memory_bandwidth_read,memory_bandwidth_write \
    -M io_bandwidth_read,io_bandwidth_write

pcie_step sockets
pcie_step detail --detail
pcie_step devices --devices
user_step bound taskset 2 quipu pcie --format csv -I 500 -n 2
user_step pcm $pcm_pcie -B -e -csv -silent -- sleep 1
user_step papi quipu papi -- ./papi-nap

stat_step groups -g PCIE,MEM -e page-faults -- sleep 1
stat_step machine -a -g MEM -- sleep 1
stat_step fitting -e pcie-PCIRdCur,pcie-in-write-bytes:device=19:00.0 \
    -e pcie-in-read-bytes:socket=1:stack=3:parts=0x3 -- sleep 1
user_step watch quipu watch --format csv -g PCIE,MEM --by package -I 1000 -n 1
user_step watch-stacks quipu watch --format csv --by package -I 1000 -n 1 \
    -e pcie-in-read-bytes,pcie-in-write-bytes

stat_step nap -g PCIE,MEM -- ./nap
report_step nap
stat_step loops -g MEM -- ./loops
report_step loops
user_step alone env QUIPU_EVENTS=pcie-in-read-bytes,pcie-in-write-bytes QUIPU_OUTPUT=alone.out \
    ./loops
report_step alone

# Another user's events, with an opcode that ours do not have, in one slice of the second socket.
rival=uncore_cha_1/event=0x35,umask=0x24,filter_opc0=0x25a/
perf stat -C 2 -e $rival sleep 1.2 2>/dev/null &
pcie_step rival
wait
perf stat -C 2 -e ${rival}D sleep 3 2>/dev/null &
sleep 0.5
pcie_step pinned
user_step pinned-text quipu pcie -I 100 -n 1
user_step pinned-pcm $pcm_pcie -csv -silent -- sleep 0.1
user_step pinned-pcm-text $pcm_pcie -silent -- sleep 0.1
wait

# The second socket's counting CPU goes offline halfway, and then its last one.
for cpu in 2 3; do
    pcie_step "offline-$cpu" &
    stat_step "offline-$cpu-stat" -g MEM -- sleep 1 &
    user_step "offline-$cpu-live" quipu pcie --format csv -I 400 -n 3 &
    sleep 0.5
    echo 0 >/sys/devices/system/cpu/cpu$cpu/online
    wait
    pcie_step "without-$cpu" --devices
done
