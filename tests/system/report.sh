#!/bin/bash
# quipu report, on the stored results and on a program that has just run.
# shellcheck source=tests/system/lib.sh
. "$SRCDIR/tests/system/lib.sh"

samples=$SRCDIR/tests/results

view() { # FOLDER VIEW: leaves the CSV in ./out
    expect_status 0 quipu report "$1" --view "$2" --format csv
}

cell() { # COLUMN [COLUMN=VALUE]...
    csv_get out "$@" | paste -sd ' '
}

copy_of() { # SAMPLE
    cp -r --no-preserve=mode "$samples/$1" .
}

test_a_recorded_file_still_opens() {
    view "$samples/recorded" regions
    expect_equal "$(cell value region=solve/touch event=page-faults)" "1000 1000"
    expect_status 0 quipu report "$samples/recorded"
    expect_match out '^page-faults +2,166$'
    expect_match out '^Machine +vm: AMD EPYC, Linux'
    expect_match out '^Overhead +107 ns'
    view "$samples/recorded" events
    expect_equal "$(cell definition event=page-faults)" "software type=1 config=0x2 user+kernel"
}

test_what_a_later_version_adds_is_skipped() {
    view "$samples/later" regions
    expect_equal "$(cell value)" 64
    [ ! -s err ]
    copy_of later
    sed -i '1s/1$/2/' later/*.quipu
    expect_status 1 quipu report later
    expect_match err 'needs a later quipu'
}

test_there_is_a_row_for_each_rank_thread_region_and_event() {
    expect_status 0 quipu report "$samples/job" --format csv
    expect_match out '^rank,thread,region,calls,event,value,quality,'
    expect_equal "$(grep -c ',event,' out)" $((1 + 4 * 6 * 3))
    expect_equal "$(cell value region=solve/compute event=instructions)" "4000 4000 8000 4000"
    expect_equal "$(cell bytes region=solve/halo/MPI_Sendrecv event=cycles)" "3000 6000 9000 12000"
    view "$samples/job" totals
    expect_equal "$(cell value event=cycles)" "5900 5900 9900 5900"
}

test_the_tree_has_exclusive_values_and_the_spread_over_ranks() {
    view "$samples/job" tree
    expect_match out '^solve/compute,1,400,time,time,,5,5,s,exact,exact,4,4,5,8,0.6,2,'
    expect_equal "$(cell exclusive region=solve event=instructions)" 200
    expect_equal "$(cell value region=solve/MPI_Allreduce event=IPC)" 0.285714286
}

test_a_shared_counter_is_added_once_for_each_node() {
    view "$samples/job" tree
    expect_match out '^solve,0,40,power/energy-pkg/,event,,2000,900,Joules,shared,'
    view "$samples/threads" tree
    expect_equal "$(cell value region=work event=read-bytes)" 900
    expect_equal "$(cell value region=work event=peak-memory)" 8192
}

test_the_slow_rank_is_found_and_not_those_that_wait() {
    expect_status 0 quipu report "$samples/job"
    expect_match out "Rank 2 on n2 is the slowest in 'solve/compute': 8.00 s.* 1.6x the instructions"
    expect_match out '^instructions +23,600 +1,400 '
    view "$samples/job" efficiency
    expect_equal "$(cell value)" "0.4 0.666667 0.9 0.6"
    view "$samples/job" ranks
    expect_equal "$(cell mpi_share)" "0.5 0.5 0.1 0.5"
    view "$samples/job" mpi
    expect_match out '^MPI_Sendrecv,800,4,2.000000000,.*,30000$'
}

test_a_rank_that_was_killed_while_it_waited_is_not_called_slow() {
    copy_of job
    sed -i -e 's/\tcompute\tuser\t100\t8000000000/\tcompute\tuser\t100\t4000000000/' \
        -e 's/\(MPI_Allreduce\tmpi\t100\t500000000\t800\t\)0/\11/' \
        -e 's/\tfinished\t0/\tkilled\t9/' job/*n2*
    expect_status 0 quipu report job --view ranks
    expect_match out 'last seen inside an MPI call.*: rank 2\.'
    expect_match out '^ +2 .* ~9.00 s +~1.00 s +~10.0% '
    expect_no_match out '^ +[013] .*~|slowest outside MPI'
}

# The reader of the rows stalls, so the merge is long on any machine.
test_a_long_merge_shows_progress_on_a_terminal_only() {
    local slowly='quipu report large --format csv | { read -r _; read -r _; sleep 0.5; cat; } >rows'
    need script
    "$BUILDDIR/bin/test/make-job" large 100
    SHELL=/bin/sh script -qec "$slowly" /dev/null >terminal
    expect_match terminal $'\rquipu: merging the results: 99%\r\e\\[K'
    expect_no_match rows merging
    sh -c "$slowly" 2>err
    expect_no_match err merging
}

test_traffic_is_added_by_peer() {
    view "$samples/job" peers
    expect_equal "$(head -n 3 out | paste -sd ' ')" "from,to,messages,bytes 0,1,100,2000 0,3,100,1000"
    expect_status 0 quipu report "$samples/job" --view peers
    expect_match out '^ +3 +8.00 kB +\. +4.00 kB +\.$'
}

test_bad_placement_is_pointed_out() {
    view "$samples/job" placement
    expect_equal "$(cell binding)" "bound bound shares-core shares-core"
    copy_of job
    sed -i 's/^placement\t[01]\t[01]/placement\t0-3\t0-3/' job/*n1*
    expect_status 0 quipu report job
    expect_match out 'share a core.*: ranks 2-3'
    expect_match out 'unbound.*: ranks 0-1'
    sed -i 's/^placement\t0\t0/placement\t0-1\t0-1/' job/*n2*
    view job placement
    expect_equal "$(cell binding)" "unbound unbound overlapping overlapping"
}

test_a_value_that_is_not_exact_says_so() {
    view "$samples/threads" regions
    expect_match out '^0,0,work,1,cycles,2000,scaled,,0.5,'
    expect_match out '^0,0,work,1,per-fault,20,scaled\+user-only,'
    expect_match out '^0,0,starved,1,cycles,,unavailable,.*never got a counter'
    expect_match out '^0,0,work,1,per-branch,,unavailable,.*branches: denied'
    expect_match out ',18446744073709551614,exact,'
    expect_status 0 quipu report "$samples/threads"
    expect_match out 'cycles is scaled .* 50.0%'
    expect_equal "$(grep -c 'denied; check' out)" 1
}

# The parent's 1000 in half the time scales to 2000. Less its child's 900 that would be 1100, but
# what is left was counted for a sixth of its time: 100 scales to 600. The other thread has 5000.
test_exclusive_values_are_subtracted_before_they_are_scaled() {
    view "$samples/threads" tree
    expect_equal "$(cell exclusive region=work event=cycles)" 5600
}

test_an_event_that_some_ranks_lack_is_partial_and_makes_no_ratio() {
    copy_of job
    sed -i 's/\tcycles\t/\tother\t/' job/*n2*
    view job tree
    expect_equal "$(cell quality region=solve)" "exact exact partial shared partial unavailable"
}

test_each_cause_of_a_partial_count_is_told() {
    copy_of job
    sed -i -e 's/\tcycles\t/\tother\t/' -e '/compute/s|\t8000/[0-9]*|&/1/2097168|' job/*n2*
    view job tree
    expect_match err 'cycles, other are partial .*some ranks, threads or samples have no value'
    expect_match err 'instructions is partial .*went offline'
    expect_match out '^solve/compute,.*,instructions,.*,partial,.*went offline'
    rm job/*n2*
    expect_status 0 quipu report job
    expect_match out 'instructions, cycles, .* are partial .*results are missing'
    copy_of job
    awk '/^process/ { outside = $2 == "command" } !outside && !/^end/' "$samples"/job/*n2* >lines
    { cat lines && echo "end"$'\t'"$(wc -l <lines)"; } >job/job-1.n2.quipu
    {
        awk '/^process/ { outside = $2 == "command" } !outside && !/^end/' "$samples"/job/*n1*
        printf 'process\tcommand\tfinished\t0\t9\t-1\t0\t1\t9\t0\t0\tmpirun\n'
        printf 'event\tcycles\tx\t\t\tcounter\tthread\t-1\t\ntotals\t5/5\n'
    } >lines
    { cat lines && echo "end"$'\t'"$(wc -l <lines)"; } >job/job-1.n1.quipu
    expect_status 0 quipu report job
    expect_match out 'cycles is partial .*around the launcher'
}

test_a_rank_that_went_on_after_an_unended_call_leaves_no_efficiency() {
    copy_of job
    sed -i 's/\(MPI_Allreduce\tmpi\t100\t500000000\t800\t\)0/\11/' job/*n2*
    view job efficiency
    expect_equal "$(cell value)" "   "
    expect_equal "$(cell quality measure=parallel-efficiency)" unavailable
    view job ranks
    expect_equal "$(cell mpi_share)" "0.5 0.5  0.5"
}

test_a_secret_that_an_earlier_release_recorded_is_masked() {
    local options
    copy_of release-1.0.0
    sed -i '2s|$| --password=hunter2 https://me:hunter3@example.org/|' release-1.0.0/*
    for options in '--format html' '--format text' '--list --format csv'; do
        # shellcheck disable=SC2086
        expect_status 0 quipu report release-1.0.0 $options
        expect_match out 'password=\*\*\* https://me:\*\*\*@'
        expect_no_match out hunter
    done
}

test_mistakes_and_a_kill_are_reported_and_spoil_nothing() {
    expect_status 0 quipu report "$samples/threads"
    expect_match out '^State +unfinished'
    expect_match out 'process 200 was killed by signal 9'
    expect_match out "'open' is unclosed"
    expect_match out "'stray' has 2 unmatched ends"
    expect_match out '2 region calls were past a limit'
    view "$samples/threads" regions
    expect_match err 'unfinished'
    expect_match out '^0,0,open/survivor,3,page-faults,7,exact,.*,killed$'
    expect_match out '^0,0,open,0,page-faults,,unavailable,'
}

test_a_snapshot_shows_its_age() {
    copy_of job
    sed -i -e 's/\tfinished\t/\trunning\t/' -e "2s/\t[0-9]*\t0.1.0/\t$(($(date +%s) - 20000))000000000\t0.1.0/" job/*n2*
    expect_status 0 quipu report job
    expect_match out 'ranks 2-3 were still running at the last snapshot, 5 h 3. min ago'
}

test_names_stay_text_in_every_format() {
    view "$samples/threads" regions
    expect_equal "$(cell calls region="'=1+1" event=cycles)" 1
    expect_equal "$(cell value region=$'a "b",\nc\t\\xff\\x1b[31m\\' event=cycles)" 2
    expect_status 0 quipu report "$samples/threads" --format json
    python3 -I -c 'import json; assert "a \"b\",\nc\t\\xff\x1b[31m\\" in [r["region"] for r in json.load(open("out"))]'
    expect_status 0 quipu report "$samples/threads"
    expect_no_match out $'[\x1b\xff\t]'
    expect_status 0 quipu report "$samples/threads" --format html
    expect_no_match out '<img'
}

test_every_view_of_every_sample_is_well_formed() {
    local sample name
    for sample in job threads series; do
        for name in regions tree threads totals ranks mpi efficiency peers placement series events; do
            expect_status 0 quipu report "$samples/$sample" --view "$name"
            expect_status 0 quipu report "$samples/$sample" --view "$name" --format json -o "$sample-$name.json"
        done
    done
    python3 -I -c 'import json, sys; assert all(type(json.load(open(f))) is list for f in sys.argv[1:])' ./*.json
}

test_a_series_keeps_its_gaps() {
    view "$samples/series" series
    expect_equal "$(cell value event=page-faults)" "100 300  50"
    expect_equal "$(cell value event=package-power)" "100 110 120 130"
    copy_of series
    sed -i '/^process/s/\t2000000000\t/\t0\t/' series/*
    expect_status 0 quipu report series
    expect_match out '^package-power \(W\) +115$'
}

test_a_damaged_file_is_named_and_the_rest_reported() {
    copy_of job
    head -c 1500 "$samples/job/job-1.n2.quipu" >job/job-1.n2.quipu
    view job regions
    expect_match err 'job/job-1.n2.quipu is damaged: it is cut short'
    expect_match err 'Of 4 ranks, 1 is missing: rank 3'
    expect_equal "$(cell rank region=solve/compute event=cycles)" "0 1 2"
    sed 's/^region\t3\t2\tcompute\tuser\t100\t8/&x/' "$samples/job/job-1.n2.quipu" >job/job-1.n2.quipu
    view job regions
    expect_match err 'job-1.n2.quipu:23 is damaged: a number is malformed'
    expect_equal "$(cell rank region=solve/compute event=cycles)" "0 1 3"
    sed 23d "$samples/job/job-1.n2.quipu" >job/job-1.n2.quipu
    view job tree
    expect_match err 'lines have been lost'
    head -c 5000000 /dev/zero >job/job-1.n2.quipu
    mkfifo job/pipe.quipu
    expect_status 0 quipu report job
    expect_match err 'job-1.n2.quipu is damaged'
    expect_match err 'pipe.quipu is passed over'
    expect_match out '^State +incomplete, 2 ranks missing, 1 damaged file'
    expect_match out '^instructions +9,800 .* partial$'
}

test_a_copy_of_a_file_is_not_added_twice() {
    copy_of job
    sed 's/$/\r/' job/job-1.n1.quipu >job/copy.quipu
    view job tree
    expect_equal "$(cell value region=solve event=instructions)" 22000
    [ ! -s err ]
}

test_runs_in_one_folder_stay_apart() {
    copy_of job
    cp "$samples"/recorded/* job
    expect_status 0 quipu report job
    expect_match out '^Command +./a 1'
    expect_match out 'newest of 2 runs'
    expect_status 0 quipu report job --run job-
    expect_match out '^Command +./app 100'
    expect_status 0 quipu report job --list --format csv
    expect_equal "$(cell files)" "1 2"
    expect_status 2 quipu report job --run 1
    expect_match err 'several runs'
}

test_a_wrong_request_gets_a_message() {
    expect_status 1 quipu report nowhere
    expect_match err "nowhere: No such file.*quipu stat -o"
    expect_status 1 quipu report .
    expect_match err 'no results here'
    expect_status 2 quipu report "$samples/job" --view rank
    expect_match err 'only regions, tree'
    expect_status 1 quipu report "$samples/job" -o /dev/full
    expect_match err 'cannot write the report'
    copy_of job
    expect_status 2 quipu report job -o job/job-1.n1.quipu
    diff -r job "$samples/job"
}

test_results_beside_a_folder_are_found() {
    mkdir papi_hl_output
    cp -r --no-preserve=mode "$samples/later" papi_hl_output.quipu
    view papi_hl_output/ regions
    expect_equal "$(cell value)" 64
}

test_a_run_without_regions_is_an_empty_list() {
    quipu stat -o results -e page-faults -- true 2>/dev/null
    expect_status 0 quipu report results --format json
    expect_equal "$(cat out)" "[]"
    expect_status 0 quipu report results
    expect_match out '^page-faults +[0-9]'
    expect_match out 'There are no regions'
}

test_a_group_from_the_path_reaches_the_report() {
    mkdir groups
    printf 'events page-faults\r\nmetric twice (x) = 2 * [page-faults]\r\n' >groups/mine.group
    echo 'not a group' >groups/broken.group
    QUIPU_GROUP_PATH=nowhere:groups quipu stat -o results -g Mine,os -- true 2>/dev/null
    view results totals
    expect_equal "$(cell value event=twice)" $((2 * $(cell value event=page-faults)))
    expect_between "$(cell value event=CPU-use)" 0.001 110
    QUIPU_GROUP_PATH=groups quipu stat -g broken -- touch ran 2>err && fail "a broken group was used"
    expect_match err "groups/broken.group:1: 'not' is not a keyword"
    quipu stat -g IPX -- touch ran 2>err && fail "an unknown group was used"
    expect_match err 'IPX: there is no such group.*IPC, BRANCH'
    [ ! -e ran ]
}

test_workers_that_run_one_after_another_add_their_times() {
    local kind sum
    cat >app.c <<'END'
#include <pthread.h>
#include <quipu.h>
#include <sys/wait.h>
#include <unistd.h>
static void *work(void *unused)
{
    quipu_region_begin("job");
    usleep(2000);
    quipu_region_end("job");
    return unused;
}
int main(int argc, char **argv)
{
    pthread_t thread;

    for (int i = 0; i < 8; i++)
        if (argv[argc - 1][0] == 't')
            pthread_create(&thread, NULL, work, NULL), pthread_join(thread, NULL);
        else if (fork() == 0)
            return work(NULL) != NULL;
        else
            wait(NULL);
}
END
    build_program app app.c -pthread
    mkdir groups
    printf 'events page-faults\nmetric twice (s) = 2 * time\n' >groups/mine.group
    for kind in threads processes; do
        QUIPU_GROUP_PATH=groups quipu stat -o $kind -g mine -- ./app $kind 2>/dev/null
        view $kind threads
        sum=$(csv_get out seconds event=page-faults | awk '{ sum += $1 } END { printf "%.0f", sum * 1e6 }')
        expect_between "$sum" 16000 60000000
        view $kind tree
        expect_equal "$(cell quality event=time) $(cell quality event=twice)" "exact exact"
        expect_between "$(cell value event=time | awk '{ print $1 * 1e6 }')" $((sum - 1)) $((sum + 1))
        expect_between "$(cell value event=twice | awk '{ print $1 * 5e5 }')" $((sum - 1)) $((sum + 1))
    done
}

test_a_ranks_threads_include_those_without_regions() {
    cat >app.c <<'END'
#include <pthread.h>
#include <quipu.h>
#include <unistd.h>
static void *idle(void *unused)
{
    pause();
    return unused;
}
int main(void)
{
    pthread_t thread;

    quipu_region_begin("all");
    for (int i = 0; i < 4; i++)
        pthread_create(&thread, NULL, idle, NULL);
    return quipu_region_end("all");
}
END
    build_program app app.c -pthread
    quipu stat -o results -e page-faults -- ./app 2>/dev/null
    view results ranks
    expect_equal "$(cell threads)" 5
}

test_a_large_job_is_merged_with_few_descriptors() {
    "$BUILDDIR/bin/test/make-job" large 3000
    ulimit -n 16
    expect_status 0 quipu report large --top 3
    expect_match out '3,000 ranks on 24 nodes'
    expect_match out '^and 97 shorter call paths'
    expect_status 0 quipu report large
    expect_match out "Rank 1000 on node7 is the slowest in 'phase-0/kernel-0'"
}

run_tests
