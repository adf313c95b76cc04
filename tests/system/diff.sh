#!/bin/bash
# quipu diff, on a stored run and changed copies of it.
# shellcheck source=tests/system/lib.sh
. "$SRCDIR/tests/system/lib.sh"

before=$SRCDIR/tests/results/job

change() { # SED-SCRIPT: makes ./after
    local file
    mkdir -p after
    for file in "$before"/*; do
        sed "$1" "$file" >"after/${file##*/}"
    done
}

test_equal_runs_pass() {
    expect_status 0 quipu diff "$before" "$before" --fail-above 0%
    expect_match out '^solve/compute +time +8.00 s +8.00 s +same +ok$'
}

test_the_gate_fails_above_the_limit_and_not_at_it() {
    change '/compute/s/\t8000\//\t9000\//'
    expect_status 0 quipu diff "$before" after --format csv
    expect_match out '^solve/compute,instructions,20000,21000,5,'
    expect_status 0 quipu diff "$before" after --fail-above 5%
    expect_status 1 quipu diff "$before" after --fail-above 4.9%
    expect_match err 'instructions in solve/compute: \+5.0%'
    expect_status 0 quipu diff "$before" after --fail-above 1% -e cycles,Time
    expect_status 0 quipu diff "$before" after --fail-above 1% --noise-count 1001
    expect_status 0 quipu diff after "$before" --fail-above 0
}

test_time_is_that_of_the_slowest_rank() {
    change '/compute/s/\t8000000000\t/\t8800000000\t/'
    expect_status 1 quipu diff "$before" after --fail-above 5% --format csv
    expect_equal "$(csv_get out region verdict=FAIL)" solve/compute
    expect_equal "$(csv_get out change_percent verdict=FAIL)" 10
    expect_status 0 quipu diff "$before" after --fail-above 5% --noise-ms 900
}

test_regions_that_come_and_go_are_listed() {
    change 's/\thalo\t/\tswap\t/'
    expect_status 0 quipu diff "$before" after --fail-above 5% --format csv -e time
    expect_equal "$(csv_get out region verdict=new | paste -sd ' ')" "solve/swap solve/swap/MPI_Sendrecv"
    expect_equal "$(csv_get out region verdict=gone | paste -sd ' ')" "solve/halo solve/halo/MPI_Sendrecv"
}

test_a_gate_that_cannot_see_does_not_pass() {
    change 's/\tcycles\t/\tother\t/'
    expect_status 1 quipu diff "$before" after --fail-above 5%
    expect_match err 'did not count alike'
    expect_status 0 quipu diff "$before" after --fail-above 5% -e instructions
    expect_status 1 quipu diff "$before" "$before" --fail-above 5% -e IPC
    expect_status 2 quipu diff "$before" after --fail-above 5% -e instruction
    expect_match err "neither run has 'instruction'"
    change 's/\tfinished\t0/\tkilled\t9/'
    expect_status 1 quipu diff "$before" after --fail-above 5%
    expect_match err 'cannot judge a run that is unfinished'
    expect_status 2 quipu diff "$before" after --fail-above five
}

test_a_count_that_is_partial_or_missing_in_both_runs_does_not_pass() {
    change '/compute/s|\t8000/[0-9]*|&/1/16|'
    expect_status 1 quipu diff after after --fail-above 5% --format csv
    expect_equal "$(csv_get out region verdict=partial)" solve/compute
    expect_match err 'B: instructions is partial .*could not be counted'
    expect_match err 'cannot judge 1 value that is partial'
    expect_status 0 quipu diff after after --fail-above 5% -e cycles,time
    change '/compute/s|\t[48]000/[0-9]*|\t0/9/0/0|'
    expect_status 1 quipu diff after after --fail-above 5% --format csv
    expect_equal "$(csv_get out event region=solve/compute verdict=unavailable)" instructions
    expect_status 0 quipu diff after after --fail-above 5% -e cycles
}

test_a_run_that_failed_does_not_pass() {
    change '/^process\tcommand.*\t103\t/s/\tfinished\t0/\tfinished\t3/'
    expect_status 1 quipu diff "$before" after --fail-above 5%
    expect_match err 'B: The command failed: rank 3 exited with status 3'
    expect_match err 'cannot judge a run that failed'
    expect_status 1 quipu diff after "$before" --fail-above 5%
    expect_status 0 quipu diff "$before" after
}

test_each_instance_is_compared_with_its_own() {
    mkdir after
    sed '/^sample/s|60/1000$|120/1000|' "$SRCDIR"/tests/results/series/* >after/1.quipu
    expect_status 1 quipu diff "$SRCDIR/tests/results/series" after --fail-above 5% --format csv
    expect_equal "$(csv_get out instance verdict=FAIL)" 1
    expect_equal "$(csv_get out change_percent instance=0)" 0
}

test_an_event_that_was_asked_for_and_never_counted_does_not_pass() {
    cp -r --no-preserve=mode "$SRCDIR/tests/results/threads" run
    sed -i 's/\tkilled\t9/\tfinished\t0/' run/*
    expect_status 0 quipu diff run run --fail-above 5% -e page-faults
    expect_status 1 quipu diff run run --fail-above 5% -e page-faults,branches
    expect_match err 'neither run counted branches: denied'
    expect_status 0 quipu diff run run -e page-faults,branches
    expect_match err 'neither run counted branches'
}

test_jobs_of_different_sizes_are_pointed_out() {
    expect_status 0 quipu diff "$before" "$SRCDIR/tests/results/recorded"
    expect_match err 'A has 4 ranks and B has 1;'
}

test_one_folder_compares_its_last_two_runs() {
    change '2s/job-1\t1/job-2\t2/; /compute/s/\t8000\//\t9000\//'
    expect_status 1 quipu diff after
    expect_match err 'no earlier run'
    cat "$before"/*n1* >after/1.quipu
    cat "$before"/*n2* >after/2.quipu
    expect_status 0 quipu diff after
    expect_match out '20,000 +21,000 +\+5.0%'
    expect_status 0 quipu diff after --run-a job-2 --run-b job-1
    expect_match out '21,000 +20,000 +-4.8%'
}

test_a_level_below_zero_that_stays_the_same_passes() {
    change 's/Joules\t0.5\tcounter/Celsius\t\tgauge/
        /^totals/s|[0-9/]*$|18446744073709551611/1000/1000/32768|'
    expect_status 0 quipu diff after after --fail-above 5% --format csv
    expect_match out '^,power/energy-pkg/,-5,-5,0,Celsius,.*,ok,'
}

# Rank 0's 8,000 instructions in solve/compute become each COUNT; the other ranks have 12,000.
repeats() { # FOLDER ID YEAR-DIGIT COUNT...
    local count file run=0
    mkdir -p "$1"
    for count in "${@:4}"; do
        run=$((run + 1))
        for file in "$before"/*; do
            sed "2s/job-1\t17/$2-r$run\t$3$run/; /compute/s/\t8000\//\t$count\//" "$file" \
                >"$1/$2-r$run.${file##*/}"
        done
    done
}

test_repeats_are_compared_by_their_mean_and_spread() {
    local row=(region=solve/compute event=instructions)
    repeats old old 1 7000 8000 9000
    repeats near near 2 8600 9600 10600
    repeats far far 2 10700 9700 8700
    # The standard error of a difference is 1,000 * sqrt(2/3), and twice that is 1,633.
    expect_status 0 quipu diff old near --fail-above 1% --format csv
    expect_match out '^solve/compute,instructions,20000,21600,8,,exact,exact,noise,,5,4.62963$'
    expect_match out '^solve/compute,time,8,8,0,s,exact,exact,ok,,0,0$'
    expect_status 1 quipu diff old far --fail-above 1%
    expect_match out '^B .*mean of 3, up to run far-r3'
    expect_match out ' 20,000 +21,700 +\+8.5% +FAIL +\+- 5.0% +\+- 4.6%$'
    expect_status 0 quipu diff old far --run-a old-r1 --run-b far-r1 --format csv
    expect_match out '^solve/compute,instructions,19000,22700,.*,,$'

    expect_status 0 quipu diff far --format csv
    expect_equal "$(csv_get out a "${row[@]}") $(csv_get out b "${row[@]}")" "21700 20700"
    cp old/* far
    expect_status 1 quipu diff far --fail-above 1% --format csv
    expect_equal "$(csv_get out a "${row[@]}") $(csv_get out b "${row[@]}")" "20000 21700"

    rm near/near-r1.*n2.quipu
    expect_status 1 quipu diff old near --fail-above 50%
    expect_match err 'the repeat near-r1 is incomplete'
}

run_tests
