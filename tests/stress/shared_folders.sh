#!/bin/bash
# What a neighbour may leave in the shared scratch space and output folder. The names of a parallel
# run follow from the job's number, so a first run here shows those of the second.
. "$SRCDIR/tests/stress/lib.sh"
build_marked

as_rank() { # COMMAND...
    SLURM_JOB_ID=7 SLURM_STEP_ID=0 SLURM_NTASKS=2 SLURM_PROCID=0 QUIPU_OUTPUT=saved timeout -k 1 60 "$@"
}

# Sets $live, $link and $result, and leaves none of them there.
learn_names() {
    use_own_scratch
    expect_status 137 as_rank marked dies 9
    link=$(echo saved/.*.live)
    live=$(readlink "$link")
    expect_equal "$(stat -c %a "$live" "$live"/marked.* | xargs)" "700 600"
    report saved
    result=$(echo saved/*.quipu)
    rm "$result"
    mkdir -m 700 precious
    echo secret >precious/marked.1
}

expect_precious_untouched() {
    expect_equal "$(ls -A precious) $(cat precious/marked.1)" "marked.1 secret"
}

expect_refusal() {
    expect_status 0 as_rank marked forks 0
    expect_match err 'the name is taken.*QUIPU_SCRATCH.*a kill would lose'
    report saved
    expect_equal "$(calls before)" 2
    expect_status 0 as_rank quipu stat true
    expect_match err 'the name is taken.*QUIPU_SCRATCH'
}

test_a_link_in_place_of_the_scratch_folder_is_refused() {
    learn_names
    ln -s "$PWD/precious" "$live"
    expect_refusal
    quipu report saved >out 2>&1 || true
    expect_precious_untouched
}

test_a_scratch_folder_that_others_can_write_to_is_refused() {
    learn_names
    mkdir -m 777 "$live"
    expect_refusal
    expect_equal "$(ls -A "$live")" ""
}

test_a_strangers_locked_scratch_folder_is_refused_at_once() {
    [ "$(id -u)" = 0 ] || skip "only root can make another user's folder"
    learn_names
    as_ordinary_user mkdir -m 755 "$live"
    exec 9<"$live"
    flock 9
    expect_refusal 9<&-
    expect_equal "$(ls -A "$live")" ""
}

test_a_link_or_a_pipe_in_place_of_the_result_is_replaced() {
    local plant
    learn_names
    for plant in "ln -s $PWD/precious/marked.1" 'ln -s /dev/zero' mkfifo; do
        $plant "$result"
        as_rank prlimit --fsize=10000000 marked recursion 1
        expect_equal "$(stat -c %F "$result")" "regular file"
        report saved
        expect_equal "$(calls f)" 1
        rm "$result"
    done
    expect_precious_untouched
}

test_a_planted_link_is_named_and_loses_no_counts() {
    learn_names
    ln -s "$PWD/precious" "$link"
    expect_status 137 as_rank marked dies 9
    expect_match err 'cannot make a link here'
    report saved
    expect_equal "$(calls 'done')" 1000
    expect_precious_untouched
}

test_a_report_follows_no_link_to_another_folder() {
    learn_names
    marked recursion 1
    ln -s "$PWD/precious" quipu-out/.run.host.live
    report quipu-out
    expect_precious_untouched
}

test_the_summary_follows_no_strangers_link() {
    [ "$(id -u)" = 0 ] || skip "only root can make another user's link"
    learn_names
    as_ordinary_user ln -s "$PWD/precious/marked.1" summary
    expect_status 1 quipu stat --summary summary true
    expect_precious_untouched
}

test_root_recovers_a_users_run_past_planted_entries() {
    [ "$(id -u)" = 0 ] || skip "only root may read another user's counts"
    use_own_scratch
    expect_status 137 as_ordinary_user marked dies 9
    live=$(readlink quipu-out/.*.live)
    mkfifo "$live/lives" "$live/marked.9999999999999999999"
    timeout 60 quipu report quipu-out --format csv >report.csv
    expect_equal "$(calls 'done')" 1000
    expect_no_litter quipu-out
}

run_tests
