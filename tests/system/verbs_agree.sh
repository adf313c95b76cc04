#!/bin/bash
# stat, watch, pcie and report show one run alike, and take the same choice of events.
. "$SRCDIR/tests/system/lib.sh"

# Prints the columns that every verb has, sorted.
values_in() { # FILE [COLUMN=VALUE]...
    local column
    for column in event value unit quality coverage reason kind place; do
        csv_get "$1" "$column" "${@:2}" >"column.$column"
    done
    paste -d , column.{event,value,unit,quality,coverage,reason,kind,place} | sort
}

json_to_csv() {
    python3 -ISc 'import csv, json, sys
text = sys.stdin.read()
read = lambda text: json.loads(text, parse_float=str, parse_int=str)
rows = read(text) if text.startswith("[") else [read(line) for line in text.splitlines()]
out = csv.DictWriter(sys.stdout, rows[0], lineterminator="\n")
out.writeheader()
out.writerows(rows)'
}

# The model's counters move only with its clock, so verbs inside one another see the same traffic.
test_four_verbs_on_one_run() {
    local events=pcie-read-bytes,pcie-write-bytes step want
    [ -e "$BUILDDIR/lib/uncore_model/.libs/perf_event.so" ] || skip "the build has no modules"
    export PYTHONPATH=$SRCDIR/tests/models/uncore PYTHONDONTWRITEBYTECODE=1
    eval "$(python3 -Sm machine icx 2 3)"
    step=$(python3 -Sc 'import machine; print(machine.STEP_NS)')
    echo "$step" >clock
    quipu stat -e $events -o stat --format csv --summary stat.csv -- \
        quipu watch -e $events --totals -I 100000 -o watch --format csv -- \
        quipu pcie --format csv -o pcie.csv -- sh -c "echo $((3 * step)) >clock" >watch.csv
    quipu report stat --view totals --format csv >totals.csv
    quipu report stat --view totals --format json | json_to_csv >totals.json.csv
    quipu report watch --view series --format csv >series.csv

    # Two steps of 3 slices on sockets 1 and 2, with 840 hits and 1,680 misses of 64 bytes.
    want=$(values_in stat.csv)
    expect_equal "$(csv_get stat.csv value event=pcie-read-bytes)" $((2 * 3 * 3 * 2520 * 64))
    expect_equal "$(values_in pcie.csv socket=total)" "$want"
    for file in watch.csv totals.csv totals.json.csv series.csv; do
        expect_equal "$(values_in "$file")" "$want"
    done
}

test_a_saved_run_has_the_events_and_metrics_that_stat_printed() {
    quipu stat -g OS,IPC -e duration_time -o saved --format json -- true 2>&1 | json_to_csv >stat.csv
    quipu report saved --view totals --format csv >totals.csv
    expect_equal "$(values_in totals.csv)" "$(values_in stat.csv)"
    expect_equal "$(csv_get stat.csv kind | sort -u | xargs)" "event metric"
}

test_a_saved_series_has_the_places_that_watch_printed() {
    local scope
    quipu watch -a -n 1 -I 1 -e cpu-clock >/dev/null 2>err || skip "$(head -n 1 err)"
    for scope in cpu core package; do
        quipu watch --by $scope -n 2 -I 5 -g OS -e duration_time -o $scope --format csv >watch.csv
        quipu report $scope --view series --format csv >series.csv
        expect_equal "$(values_in series.csv)" "$(values_in watch.csv)"
        expect_equal "$(csv_get watch.csv instance)" "$(csv_get watch.csv place)"
        quipu report $scope --view series >series.txt
        expect_match series.txt "switch-rate.* ${scope}0$"
    done
}

events_of() { # VERB OPTION...
    quipu "$@" --format csv -- true >out 2>&1
    csv_get out event | xargs
}

test_stat_and_watch_choose_the_same_events() {
    local verb
    expect_equal "$(events_of watch --totals)" "$(events_of stat)"
    expect_equal "$(QUIPU_GROUPS=OS events_of watch --totals)" "$(events_of stat -g OS)"
    for verb in stat "watch --totals"; do
        # shellcheck disable=SC2086
        {
            expect_equal "$(QUIPU_EVENTS=minor-faults events_of $verb)" minor-faults
            expect_equal "$(QUIPU_EVENTS=minor-faults events_of $verb -e cs)" cs
            expect_status 2 quipu $verb -e '' -- true
            expect_status 2 quipu $verb -g ' ,' -- true
        }
    done
}

# Scripts that count columns go on working.
test_released_columns_stay_in_their_places() {
    quipu stat --format csv -- true 2>out
    expect_match out '^event,value,unit,quality,coverage,reason,group,runs,stddev,min,max,wall_ns,'
    quipu watch --format csv -- true >out
    expect_match out '^time,instance,event,value,quality,unit,timestamp,reason,'
}

run_tests
