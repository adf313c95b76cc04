#!/bin/bash
# Marked programs on their own: right numbers, and nothing lost.
. "$SRCDIR/tests/system/lib.sh"
. "$SRCDIR/tests/system/without_perf_lib.sh"
. "$SRCDIR/tests/system/regions/lib.sh"
build_marked

expect_faults_of_threads() {
    local want=100 got
    report quipu-out
    for got in $(cell value touch page-faults | sort -n); do
        expect_faults "$got" $want
        want=$((want + 100))
    done
    expect_equal $want 900
}

test_each_thread_counts_its_own_faults_in_its_first_call() {
    marked threads_fault
    expect_faults_of_threads
}

test_faults_are_exact_without_root() {
    as_ordinary_user marked threads_fault
    expect_faults_of_threads
}

test_faults_are_exact_without_perf_events() {
    need_seccomp
    without_perf marked threads_fault
    expect_faults_of_threads
}

test_growth_adds_no_fault_to_an_open_region() {
    marked growth 3000
    report quipu-out
    expect_faults "$(cell value outer page-faults)" 50
    expect_equal "$(grep -c '^[^,]*,[^,]*,outer/inner [0-9]*,1,page-faults,' report.csv)" 3000
}

test_an_end_takes_no_fault_on_the_stack() {
    marked descends
    report quipu-out
    expect_faults "$(cell value deep page-faults)" $((64 * 50))
}

test_set_up_stays_out_of_96_brief_regions() {
    marked crowd 96
    report quipu-out
    expect_equal "$(calls brief)" 96
    expect_faults "$(cell value brief page-faults | total)" $((96 * 3))
}

test_sleeps_are_switches_without_root() {
    local most
    export -f as_ordinary_user
    most=$(usage_of nvcsw+nivcsw bash -c 'as_ordinary_user marked sleeps')
    report quipu-out
    expect_between "$(cell value sleep context-switches)" 100 "$most"
}

test_writes_under_a_breakpoint_are_exact() {
    local event
    need nm
    event=mem:0x$(nm "$programs/marked" | awk '$3 == "watched" { print $1 }')/4:w:u
    QUIPU_EVENTS=$event marked writes
    report quipu-out
    [ "$(cell quality write "$event")" != unavailable ] || skip "there are no breakpoints here"
    expect_equal "$(cell value write "$event")" 1000
}

test_recursion_has_a_path_for_each_level() {
    marked recursion 3
    report quipu-out
    expect_equal "$(calls f) $(calls f/f) $(calls f/f/f) $(calls after)" "1 1 1 1"
}

test_recursion_past_the_limit_is_refused_and_reported() {
    marked recursion 5000
    quipu report quipu-out >report.txt
    expect_match report.txt '3976 region calls were refused'
    expect_equal "$(grep -c '^region' quipu-out/*)" 1025
    expect_match quipu-out/* $'^region\t1025\t0\tafter\tuser\t1\t'
}

test_mistakes_are_reported_and_spoil_nothing() {
    marked mistakes
    report quipu-out
    expect_faults "$(cell value sound page-faults)" 20
    expect_equal "$(calls outer)" 1
    expect_match report.txt stray
    expect_match quipu-out/* $'^unmatched\tstray\t1$'
    expect_match quipu-out/* $'\tforgotten\tuser\t0\t0\t0\t1\t'
    expect_match quipu-out/* $'\tleft open\tuser\t0\t0\t0\t1\t'
}

test_odd_names_stay_text() {
    marked odd_names
    report quipu-out
    expect_equal "$(calls 'say "hi", twice') $(calls "'=1+1")" "1 1"
    expect_equal "$(csv_get report.csv calls event=page-faults | total)" 5
    expect_no_match report.txt $'\x1b'
    quipu report quipu-out --format json | python3 -m json.tool >/dev/null
}

test_a_slash_in_a_name_is_no_step_of_a_path() {
    marked slashes
    report quipu-out
    expect_equal "$(calls 'a\x2fb') $(calls a/b)" "2 3"
}

test_a_name_past_the_limit_is_refused_and_reported() {
    marked long_names
    report quipu-out
    expect_equal "$(calls "$(printf 'x%.0s' {1..4096})") $(calls after)" "1 1"
    expect_match report.txt '1 region calls were refused.*4096 bytes a name'
}

test_the_smallest_stack_is_enough() {
    local scene
    ! sanitized || skip "a sanitizer needs more stack itself"
    for scene in 'small_stack 0' 'small_stack 1' 'coroutine 1'; do
        rm -rf quipu-out
        # shellcheck disable=SC2086
        QUIPU_GROUPS=OS QUIPU_EVENTS=page-faults,PAPI_TOT_INS marked $scene
        expect_match quipu-out/*.quipu $'^process\tmarked\tfinished'
        report quipu-out
        expect_equal "$(cell value small page-faults) $(calls deep/deep)" "10 1"
    done
}

test_calls_for_libraries() {
    marked library_calls
    report chosen
    expect_equal "$(calls handled)" 2
}

test_scope_guards_end_their_regions() {
    need "${CXX%% *}"
    CC=$CXX build_program guard "$SRCDIR/tests/system/regions/guard.cpp" -std=c++11 -Wall -Werror
    ./guard
    report quipu-out
    expect_equal "$(calls main) $(calls main/fail) $(calls 'main/step 2/handled')" "1 3 1"
    expect_equal "$(calls "main/$(printf 'x%.0s' {1..100})")" 1
    expect_no_match quipu-out/* '^(unmatched|note)'
}

test_a_mistyped_event_is_named_and_the_run_is_kept() {
    expect_status 0 env QUIPU_EVENTS=page-faultss marked forks 2
    expect_equal "$(grep -c page-faultss err)" 1
    report quipu-out
    expect_equal "$(calls before)" 2
    expect_match report.txt page-faultss
}

test_a_mistyped_name_costs_only_itself() {
    local list
    for list in minor-faults,cpu-migration,major-faults '{cpu-migration, minor-faults}:u,major-faults' \
        $'minor-faults\r\ncpu-migration\r\nmajor-faults\r\nfaultz' \
        software/cpu-migration,minor-faults,major-faults,software/config=2/; do
        expect_status 0 env QUIPU_EVENTS="$list" QUIPU_GROUPS='OZ, os' marked threads_fault
        expect_match err 'cpu-migration.*left out.* OZ: .*left out'
        expect_equal "$(wc -l <err)" 1
        report quipu-out
        expect_faults "$(cell value touch minor-faults | total)" 3600
        expect_equal "$(cell quality touch major-faults | grep -c .)" 8
        expect_equal "$(cell quality touch fault-rate | grep -c .)" 8
        expect_match report.txt cpu-migration
        rm -r quipu-out
    done
}

test_under_stat_too_a_mistyped_name_in_the_environment_costs_only_itself() {
    QUIPU_EVENTS=cpu-migration,minor-faults QUIPU_GROUPS=OZ expect_status 0 \
        quipu stat -o run marked threads_fault
    expect_equal "$(grep -c 'cpu-migration:.* OZ: ' err)" 1
    report run
    expect_faults "$(cell value touch minor-faults | total)" 3600
}

test_a_stray_brace_leaves_the_groups() {
    expect_status 0 env QUIPU_EVENTS='{minor-faults' QUIPU_GROUPS=OS marked threads_fault
    expect_match err 'braces are not right'
    report quipu-out
    expect_equal "$(cell quality touch fault-rate | grep -c .)" 8
}

test_groups_give_metrics_by_region() {
    QUIPU_GROUPS=os marked sleeps
    report quipu-out
    expect_match report.txt switch-rate
}

test_a_forked_child_has_its_own_results() {
    use_own_scratch
    marked forks 3
    expect_no_litter quipu-out
    report quipu-out
    expect_equal "$(calls before) $(calls child)" "2 3"
    expect_faults "$(cell value child page-faults | total)" 1500
    expect_faults "$(cell value after page-faults)" 30
}

test_threads_of_a_forked_child_count_their_own() {
    marked threads_in_a_child
    expect_faults_of_threads
    expect_equal "$(calls before) $(calls after)" "1 1"
}

test_a_fork_before_the_first_region_is_in_the_same_run() {
    marked forks_first
    report quipu-out
    expect_equal "$(calls parent) $(calls child)" "2 3"
}

test_a_fork_during_a_flush_spoils_no_file() {
    ! sanitized || skip "ASan's own allocator can stay locked in the child of a threaded program"
    marked forks_during_flushes 300
}

test_finished_calls_outlive_each_signal() {
    local signal
    use_own_scratch
    ulimit -c 0
    for signal in 6 9 15; do
        expect_status $((128 + signal)) env QUIPU_OUTPUT=run$signal marked dies $signal
        report run$signal
        expect_equal "$(calls 'done')" 1000
        expect_match report.txt '[Uu]nfinished'
        expect_no_litter run$signal
    done
}

test_a_report_of_a_running_program_leaves_it_running() {
    use_own_scratch
    marked lingers &
    wait_until test -e ready
    report quipu-out
    expect_equal "$(calls 'done')" 7
    expect_match quipu-out/*.quipu $'^process\tmarked\trunning'
    kill -9 $!
    wait $! || true
    report quipu-out
    expect_match quipu-out/*.quipu $'^process\tmarked\tkilled'
    expect_no_litter quipu-out
}

test_a_flush_publishes_at_once() {
    use_own_scratch
    marked lingers 1 &
    wait_until test -e ready
    kill -9 $!
    expect_match quipu-out/*.quipu $'\tdone\tuser\t7\t'
}

test_two_runs_into_one_folder_stay_apart() {
    marked recursion 1 &
    marked recursion 1
    wait
    expect_equal "$(find quipu-out -name '*.quipu' | wc -l)" 2
    report quipu-out
    expect_equal "$(calls f)" 1
}

test_an_unwritable_folder_is_said_once_and_the_program_runs_on() {
    use_own_scratch
    mkdir -m 555 closed
    expect_status 0 as_ordinary_user env QUIPU_OUTPUT=closed/out marked mistakes
    expect_equal "$(grep -c 'closed/out: cannot write' err) $(wc -l <err)" "1 1"
    expect_no_litter closed
}

test_a_limit_on_file_size_kills_nobody() {
    use_own_scratch
    expect_status 0 prlimit --fsize=400 marked sleeps
    expect_match err 'cannot write the results'
    expect_status 0 prlimit --fsize=10000 marked sleeps
    report quipu-out
    expect_equal "$(calls sleep)" 1
    expect_status 0 prlimit --fsize=100000 marked growth 3000
    report quipu-out
    expect_equal "$(calls outer)" 1
    expect_match report.txt refused
}

test_counts_wait_in_memory_while_the_disk_is_full() {
    use_own_scratch
    mkdir small
    unshare -rm mount -t tmpfs none small || skip "cannot mount a small file system"
    unshare -rm bash -ec '
        mount -t tmpfs -o size=64k none small
        ! cat /dev/zero >small/filler 2>/dev/null
        QUIPU_OUTPUT=small marked recursion 2 2>err
        rm small/filler
        quipu report small --format csv >report.csv'
    expect_match err 'No space left'
    expect_equal "$(calls f/f)" 1
}

test_regions_in_a_signal_handler_spoil_no_other() {
    marked is_interrupted 100000
    report quipu-out
    expect_equal "$(calls step)" 100000
    expect_no_match report.txt 'unclosed|unmatched'
}

test_exit_handlers_count_and_the_folder_stays_put() {
    marked wanders
    report quipu-out
    expect_equal "$(calls here) $(calls 'at exit')" "1 1"
}

# A module is loaded by the dynamic linker, so the program must then set regions up beforehand.
test_a_constructor_under_dlopen_may_wait_for_a_region() {
    use_own_scratch
    build_program plugin.so "$SRCDIR/tests/system/regions/plugin.c" -shared -fPIC
    build_program host "$SRCDIR/tests/system/regions/plugin_host.c" -ldl
    QUIPU_OUTPUT=first timeout -s KILL 60 ./host ./plugin.so
    report first
    expect_equal "$(calls in_constructor)" 1

    mkdir -m 755 modules
    build_program modules/uptime.so "$SRCDIR/doc/examples/component/uptime.c" -shared -fPIC
    chmod 755 modules/uptime.so
    QUIPU_OUTPUT=second QUIPU_COMPONENT_PATH=$PWD/modules QUIPU_EVENTS=page-faults,seconds-up \
        timeout -s KILL 60 ./host ./plugin.so prepared
    report second
    expect_equal "$(calls in_constructor)" 1
}

test_a_constructor_may_use_quipu_while_another_thread_has_it_load_a_library() {
    local source=$SRCDIR/tests/system/regions/slow_plugin.c
    use_own_scratch
    build_program plugin.so "$source" -shared -fPIC -DAS_LIBRARY
    build_program host "$source" -rdynamic -pthread -ldl
    QUIPU_OUTPUT=out QUIPU_EVENTS=page-faults,task-clcok timeout -s KILL 60 ./host ./plugin.so
    report out
    expect_equal "$(calls in_constructor) $(calls in_main)" '1 1'
    timeout -s KILL 60 ./host ./plugin.so sets
}

test_damaged_live_counts_do_not_crash_the_report() {
    local seed
    use_own_scratch
    for seed in 1 2 3 4 5 6; do
        expect_status 137 env QUIPU_OUTPUT=run$seed marked dies 9
        python3 - $seed "$(readlink run$seed/.*.live)"/marked.* <<'EOF'
import random, sys
random.seed(sys.argv[1])
with open(sys.argv[2], "r+b") as file:
    for _ in range(150):
        file.seek(random.randrange(8, 7000))
        file.write(random.randbytes(1))
EOF
        quipu report run$seed >out 2>&1 || expect_equal $? 1
    done
}

run_tests
