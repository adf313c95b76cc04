#!/bin/bash
# stat and a marked program want the same registers: three breakpoints, of which x86 has four.
. "$SRCDIR/tests/system/lib.sh"
. "$SRCDIR/tests/system/regions/lib.sh"
. "$SRCDIR/tests/system/mpi/lib.sh"

build_program "$programs/sharing" "$SRCDIR/tests/system/regions/sharing.c" -D_GNU_SOURCE -no-pie || exit 1
chmod 755 "$programs/sharing"
sharing=$programs/sharing share=1000

# Sets $events, and $event to the last of them.
watch_words() { # [HOW-MANY]
    use_own_scratch
    events=$(nm "$sharing" | awk '$3 ~ /^(first|second|third)_word$/ { print "mem:0x" $1 "/4:w:u" }' |
        head -n "${1:-3}" | paste -s -d ,)
    event=${events##*,}
    QUIPU_EVENTS=$events QUIPU_OUTPUT=trial "$sharing" alone 10
    report trial
    [ "$(cell quality work "$event")" = exact ] || skip "this machine has no three breakpoints"
}

stat_csv() { # ARGUMENT...
    as_ordinary_user quipu stat -e "$events" -o saved --format csv --summary stat.csv "$@"
}

expect_totals() { # SHARES QUALITY
    expect_equal "$(paste <(csv_get stat.csv value) <(csv_get stat.csv quality) | sort -u | xargs)" \
        "$(($1 * share)) $2"
}

expect_regions() { # SHARES
    report saved
    expect_equal "$(cell value work "$event" | total) $(cell quality work "$event" | sort -u)" \
        "$(($1 * share)) exact"
}

# A task that wakes just while it gets a new set may lose counts, and the total must then say so.
expect_whole_or_partial() { # SHARES
    [ "$(csv_get stat.csv quality | sort -u)" = partial ] || expect_totals "$1" exact
}

check_regions_and_totals_are_whole() { # SCENE
    local -A in_all=([alone]=3 [threads]=7 [children]=5) marked=([alone]=1 [threads]=3 [children]=2)
    watch_words
    stat_csv "$sharing" "$1" $share
    expect_totals "${in_all[$1]}" exact
    expect_regions "${marked[$1]}"
    expect_no_litter saved
}

check_totals_are_those_of_perf() { # SCENE
    need perf
    watch_words
    QUIPU_EVENTS=page-faults perf stat -x, -e "$events" -o perf.csv "$sharing" "$1" $share ||
        skip "perf cannot count here"
    stat_csv "$sharing" "$1" $share
    expect_equal "$(csv_get stat.csv value | xargs)" "$(awk -F, '/mem:/ { print $1 }' perf.csv | xargs)"
}

check_what_fits_twice_is_counted_once() { # SCENE
    local -A in_all=([alone]=3 [threads]=7 [children]=5)
    watch_words 2
    stat_csv "$sharing" "$1" $share
    expect_totals "${in_all[$1]}" exact
}

make_tests_of_checks alone threads children

test_wrappers_and_their_other_children_are_counted() {
    watch_words
    stat_csv sh -c "$sharing plain $share; taskset -c 0 $sharing alone $share
        $sharing plain $share; $sharing threads $share; true"
    expect_totals 12 exact
    expect_regions 4
}

test_each_repeat_is_whole() {
    watch_words
    stat_csv -r 3 "$sharing" children $share
    expect_totals 5 exact
    expect_equal "$(csv_get stat.csv stddev | sort -u)" 0
}

test_a_run_without_a_folder_is_whole() {
    watch_words
    quipu stat -e "$events" --format csv --summary stat.csv "$sharing" children $share
    expect_totals 5 exact
}

test_pinned_threads_are_counted() {
    watch_words
    stat_csv --pin "$(taskset -cp $$ | sed 's/.*: //')" "$sharing" threads $share
    expect_totals 7 exact
}

test_a_child_that_cannot_be_reached_makes_the_total_partial() {
    watch_words
    stat_csv "$sharing" spawned $share
    expect_totals 1 partial
    expect_regions 1
}

test_tasks_that_mark_at_once_lose_nothing_unsaid() {
    watch_words
    stat_csv "$sharing" team $share
    expect_whole_or_partial 8
    expect_regions 4
}

test_a_thread_that_runs_while_its_set_is_replaced_makes_the_total_partial() {
    watch_words
    stat_csv "$sharing" busy $share
    expect_equal "$(csv_get stat.csv quality | sort -u)" partial
    expect_regions 1
}

# As in a static program.
test_without_the_wrappers_only_new_threads_are_out_of_reach() {
    watch_words
    stat_csv env -u LD_PRELOAD "$sharing" children $share
    expect_totals 5 exact
    stat_csv env -u LD_PRELOAD "$sharing" threads $share
    expect_totals 6 partial
}

test_a_killed_program_counts_up_to_its_last_region() {
    watch_words
    expect_status 137 stat_csv "$sharing" killed $share
    expect_totals 2 partial
    expect_regions 1
}

test_regions_on_other_events_are_not_added() {
    watch_words
    stat_csv "$sharing" other_events $share page-faults,task-clock,minor-faults
    expect_totals 1 partial
}

test_each_rank_adds_only_its_own() {
    local rank
    watch_words
    for rank in 1 0; do
        OMPI_COMM_WORLD_RANK=$rank OMPI_COMM_WORLD_SIZE=2 PMIX_NAMESPACE=sharing$$ \
            stat_csv "$sharing" children $share &
    done
    wait
    expect_totals 5 exact
    expect_regions 4
}

test_a_launcher_under_stat_is_whole() {
    use_mpi mpich
    watch_words
    stat_csv --mpi none mpirun.mpich -n 2 "$sharing" alone $share
    expect_whole_or_partial 6
    expect_regions 2
}

test_on_the_whole_machine_regions_are_whole_and_the_total_partial() {
    [ "$(id -u)" = 0 ] || skip "only root may count the whole machine"
    watch_words
    quipu stat -a -e "$events" -o saved --format csv --summary stat.csv "$sharing" threads $share
    expect_totals 7 partial
    expect_regions 3
}

test_a_program_runs_on_when_stat_has_gone() {
    watch_words
    expect_status 137 stat_csv sh -c "kill -9 \$PPID; while kill -0 \$PPID 2>/dev/null; do sleep 0.1; done
        $sharing threads $share && touch finished"
    wait_until test -e finished
    expect_regions 3
}

test_another_user_is_not_served() {
    [ "$(id -u)" = 0 ] || skip "only root can be two users"
    watch_words
    quipu stat -e "$events" --format csv --summary stat.csv \
        setpriv --reuid=65534 --regid=65534 --clear-groups "$sharing" alone $share
    expect_totals 3 exact
}

test_software_events_need_no_hand_over() {
    quipu stat -e page-faults,task-clock --summary stat.txt env >variables
    expect_no_match variables '^(QUIPU_STAT_SOCKET=|LD_PRELOAD=.*quipu)'
}

run_tests
