#!/bin/bash
# The verbs pin and topology, and quipu_bind.
# shellcheck source=tests/system/lib.sh
. "$SRCDIR/tests/system/lib.sh"
# shellcheck source=tests/system/locales.sh
. "$SRCDIR/tests/system/locales.sh"

unset OMP_NUM_THREADS OMP_PLACES OMP_PROC_BIND
threads=$SRCDIR/tests/system/placement/threads.c

# Sets a and b to two CPUs that we are allowed.
two_cpus() {
    IFS=, read -r a b _ < <(quipu pin --print compact)
    [ -n "$b" ] || skip "only one CPU is allowed"
    if ((a > b)); then read -r a b <<<"$b $a"; fi
}

test_pthreads_take_the_places_in_turn() {
    two_cpus
    build_program threads "$threads"
    expect_equal "$(quipu pin "$b,$a" -- ./threads main thread thread thread main)" "$a+$b $a $b $a $b "
    expect_equal "$(as_ordinary_user quipu pin "$a,$b" sh -c './threads thread main; true')" "$b $a "
    expect_equal "$(quipu pin "$b" -- ./threads main thread)" "$b $b "
}

test_a_thread_that_a_constructor_awaits_can_start_a_program() {
    cat >plugin.c <<'END'
#include <pthread.h>
#include <stdlib.h>
static void *run(void *arg) { return system("echo ran") ? NULL : arg; }
__attribute__((constructor)) static void start(void)
{ pthread_t t; pthread_create(&t, 0, run, 0); pthread_join(t, 0); }
END
    $CC -shared -fPIC -pthread plugin.c -o plugin.so
    expect_equal "$(timeout 60 quipu pin compact -- bash -c 'enable -f ./plugin.so none' 2>err)" ran
}

test_a_helper_thread_takes_no_place() {
    two_cpus
    cat >helper.c <<'END'
#include <pthread.h>
#include <unistd.h>
static void *idle(void *arg) { pause(); return arg; }
__attribute__((constructor)) static void start(void) { pthread_t t; pthread_create(&t, 0, idle, 0); }
END
    $CC -shared -fPIC -pthread helper.c -o libhelper.so
    cp libhelper.so libpmix.so.2
    $CC -pthread -o own "$threads" -Wl,--no-as-needed "$PWD/libhelper.so"
    $CC -pthread -o known "$threads" -Wl,--no-as-needed "$PWD/libpmix.so.2"
    expect_equal "$(quipu pin "$a,$b" -- ./known main thread main)" "$a+$b $b $a "
    expect_equal "$(quipu pin "$a,$b" --skip libhelp -- ./own thread main)" "$b $a "
    expect_equal "$(quipu pin --skip 1,3 "$a,$b" -- ./own thread thread thread)" "$b $a+$b $a "
    expect_equal "$(QUIPU_PIN_SKIP=1 quipu stat --pin "$a,$b" -- ./own thread 2>err)" "$b "
    expect_status 2 quipu pin "$a,$b" --skip 1-3 -- true
    expect_match err 'numbers from 1'
}

# Without sanitizers, which know nothing of such threads.
test_c11_threads_take_places_too() {
    two_cpus
    $CC -pthread -o threads "$threads"
    expect_equal "$(quipu pin "$a,$b" -- ./threads c11 thread c11 main exec)" "$b $a $b $a $a+$b "
    expect_equal "$(quipu pin "$a,$b" -- ./threads c11 execle)" "$b $a+$b $b "
}

test_a_pinned_program_hands_all_places_to_its_children() {
    two_cpus
    build_program threads "$threads"
    expect_equal "$(quipu pin "$a,$b" -- ./threads thread fork spawn main)" "$b $a+$b $a+$b $a "
}

test_a_narrower_mask_on_the_way_is_respected() {
    two_cpus
    build_program threads "$threads"
    expect_equal "$(quipu pin "$a,$b" -- taskset -c "$b" ./threads thread thread main)" "$b $b $b "
    expect_equal "$(taskset -c "$b" quipu pin --print scatter)" "$b"
    expect_equal "$(taskset -c "$b" quipu pin --print package:0.core:0)" "$b"
    expect_status 2 taskset -c "$b" quipu pin "$a" -- touch ran
    expect_match err "CPU $a is not one that this process is allowed; choose among $b$"
    [ ! -e ran ]
}

check_openmp() { # COMPILER
    two_cpus
    $1 -fopenmp -pthread -o threads "$threads" 2>/dev/null || skip "$1 has no OpenMP"
    expect_equal "$(GOMP_CPU_AFFINITY=$a quipu pin "$b,$a" -- ./threads team 2>&1)" "$b $a "
    expect_equal "$(quipu pin "$a,$b" -- ./threads thread team 2>&1)" "$b $a $b "
    expect_equal "$(OMP_NUM_THREADS=1 quipu pin "$b,$a" -- ./threads team)" "$b "
}

test_gnu_openmp_threads_get_a_place_each() {
    check_openmp gcc
}

test_llvm_openmp_threads_get_a_place_each() {
    check_openmp clang
}

test_quipu_bind_reaches_every_cpu_from_a_bound_thread() {
    two_cpus
    build_program threads "$threads" -DBIND
    expect_equal "$(taskset -c "$a,$b" ./threads bind-main bind bind)" "$a $b $a "
}

test_stat_leaves_the_mask_alone_unless_asked() {
    two_cpus
    build_program threads "$threads"
    expect_equal "$(taskset -c "$b" quipu stat -- ./threads main thread 2>err)" "$b $b "
    expect_equal "$(taskset -c "$a,$b" quipu stat -- ./threads thread main 2>err)" "$a+$b $a+$b "
    expect_equal "$(quipu stat --pin "$b,$a" -- ./threads thread main 2>err)" "$a $b "
}

test_counting_does_not_load_the_topology() {
    export HWLOC_COMPONENTS_VERBOSE=1
    expect_status 0 quipu stat --pin compact -- true
    expect_match err 'discovery component'
    expect_status 0 quipu stat -- true
    expect_no_match err 'discovery component'
}

test_ranks_get_their_own_places() {
    two_cpus
    local open_mpi=(OMPI_COMM_WORLD_SIZE=2 OMPI_COMM_WORLD_LOCAL_SIZE=2 OMPI_COMM_WORLD_RANK=1
        OMPI_COMM_WORLD_LOCAL_RANK=1)
    local slurm=(SLURM_STEP_ID=0 SLURM_NTASKS=2 SLURM_STEP_TASKS_PER_NODE=2 SLURM_PROCID=1
        SLURM_LOCALID=1)
    expect_equal "$(taskset -c "$a" env "${open_mpi[@]}" quipu pin --print "$a,$b")" "$b"
    expect_equal "$(taskset -c "$b" env "${slurm[@]}" quipu pin --print "$a,$b")" "$b"
    expect_status 2 taskset -c "$a" env "${slurm[@]}" quipu pin --print "$a,$b"
    expect_match err 'cpu-bind=none'
    expect_equal "$(PMI_RANK=3 PMI_SIZE=4 PMI_LOCAL_RANK=1 PMI_LOCAL_SIZE=2 quipu pin --print "$a,$b")" "$b"
}

test_the_preload_never_comes_from_a_folder_that_anyone_can_write_to() {
    two_cpus
    mkdir -p copy/lib/quipu
    cp -a "$STAGE/bin" copy/
    cp -a "$STAGE"/lib/libquipu.so* copy/lib/
    cp -a "$STAGE/lib/quipu/libquipu-pin.so" copy/lib/quipu/
    chmod -R go-w copy
    export LD_LIBRARY_PATH=$PWD/copy/lib
    copy/bin/quipu pin "$a,$b" -- true
    chmod 777 copy/lib/quipu
    expect_status 1 copy/bin/quipu pin "$a,$b" -- touch ran
    expect_match err 'copy/lib/quipu'
    [ ! -e ran ]
}

test_pin_exits_as_its_command_does() {
    expect_status 7 quipu pin compact -- sh -c 'exit 7'
    expect_status 127 quipu pin compact -- ./missing
    expect_match err 'cannot run ./missing'
    expect_status 2 quipu pin compact
    expect_status 2 quipu pin
}

test_nothing_is_bound_to_a_replayed_machine() {
    export HWLOC_SYNTHETIC='pack:2 [numa] core:4 pu:1'
    expect_equal "$(quipu pin numa:0-1.core:1-2 --print)" 1,2,5,6
    expect_equal "$(quipu pin --print 6-7)" 6,7
    expect_status 1 quipu pin core:0 -- true
    expect_match err "another machine's"
}

test_a_file_of_this_machine_is_used_with_the_present_cpuset() {
    two_cpus
    need lstopo-no-graphics hwloc-calc
    lstopo-no-graphics --no-io --of xml |
        sed "s/allowed_cpuset=\"[^\"]*\"/allowed_cpuset=\"$(hwloc-calc -p "pu:$a")\"/" >saved.xml
    export HWLOC_XMLFILE=saved.xml
    expect_equal "$(quipu pin --print compact)" "$a"
    expect_status 1 quipu pin compact -- true
    expect_match err HWLOC_THISSYSTEM=1
    expect_equal "$(HWLOC_THISSYSTEM=1 taskset -c "$b" quipu pin --print compact)" "$b"
    HWLOC_THISSYSTEM=1 quipu pin "$b" -- true
}

test_places_do_not_depend_on_the_locale() {
    make_locales
    export HWLOC_SYNTHETIC='PACK:2 DIE:2 CORE:2 PU:1'
    for locale in "${AWKWARD_LOCALES[@]}"; do
        expect_equal "$(in_locale "$locale" quipu pin --print 'DIE:1 MACHINE:0.PU:7')" 2,3,7
    done
}

test_a_replay_that_cannot_be_read_is_an_error() {
    echo '<topology' >broken.xml
    for setting in HWLOC_XMLFILE=broken.xml HWLOC_XMLFILE=missing.xml HWLOC_SYNTHETIC=nonsense; do
        expect_status 1 env "$setting" quipu topology
        expect_match err "${setting%=*}: hwloc cannot read"
    done
}

test_locations_agree_with_hwloc_calc() {
    need hwloc-calc
    export HWLOC_SYNTHETIC='pack:2 die:2 [numa] l3:2 core:3 pu:2(indexes=2*24:1*2)'
    for location in package:1.core:0-3 numa:odd.core:1:2 'die:1-2 ~l3:3' 'pack:0 xcore:5-' \
        'socket:all.l3:even.pu:1' 'node:0 ^core:4-8' 0x0000f001,0x00000010; do
        # shellcheck disable=SC2086 # hwloc-calc wants a word for each term
        expect_equal "$(quipu pin --print "$location" | tr , '\n' | sort -n)" \
            "$(hwloc-calc --po -I pu $location | tr , '\n' | sort -n)"
    done
}

test_topology_lists_this_machine() {
    export HWLOC_COMPONENTS=-pci # that plugin leaks, and hwloc finds the devices without it
    quipu topology --format csv >all.csv
    expect_equal "$(csv_get all.csv os_index type=pu | wc -l)" "$(getconf _NPROCESSORS_ONLN)"
    quipu topology --format json | python3 -m json.tool >/dev/null
    cpu=$(quipu pin --print compact | sed 's/.*,//')
    taskset -c "$cpu" quipu topology --format csv >one.csv
    expect_equal "$(csv_get one.csv os_index place=pu:0)" "$cpu"
}

test_topology_lists_pmus_and_folds_boxes() {
    for box in 0 1 10; do
        mkdir -p "sys/bus/event_source/devices/uncore_cha_$box"
        echo $((20 + box)) >"sys/bus/event_source/devices/uncore_cha_$box/type"
        echo 0,4 >"sys/bus/event_source/devices/uncore_cha_$box/cpumask"
    done
    export QUIPU_SYSFS_ROOT=$PWD/sys HWLOC_SYNTHETIC='pack:2 l2:4(size=1048576) core:1 pu:1'
    quipu topology >text
    expect_match text '^packages: 2, NUMA nodes: 1, cores: 8, CPUs: 8'
    expect_match text '^l2 +0-7 +1 MiB x 8$'
    expect_match text '^pmu +0 +0,4 +uncore_cha_\* +3 boxes$'
    quipu topology --format csv >all.csv
    expect_equal "$(csv_get all.csv os_index name=uncore_cha_10)" 30
    expect_equal "$(csv_get all.csv cpus type=package index=1)" 4-7
}

test_real_machines() {
    machines=$(public_data topologies) || skip "QUIPU_TEST_DATA has no topologies"
    export HWLOC_XMLFILE=$machines/raptorlake-hybrid.xml
    quipu topology --format csv >hybrid.csv
    expect_equal "$(csv_get hybrid.csv cpus type=kind description=IntelAtom)" 12-19
    expect_equal "$(quipu pin --print kind:1.core:5)" 10,11

    HWLOC_XMLFILE=$machines/snbep-8p-restricted-pci.xml
    quipu topology --format csv >restricted.csv
    expect_equal "$(csv_get restricted.csv os_index type=package | xargs)" "0 1 2 3 4 6 7 8"
    expect_equal "$(quipu pin --print package:all.core:0)" 0,8

    HWLOC_XMLFILE=$machines/skx-2p-dgx2-pci.xml
    quipu topology --format csv >gpus.csv
    expect_equal "$(csv_get gpus.csv name type=pci | wc -l)" 28
    expect_equal "$(quipu pin --print pci=0000:b7:00.0.core:1)" 25
}

run_tests
