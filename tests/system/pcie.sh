#!/bin/bash
# PCIe traffic, through the real command, on a model of the kernel's uncore driver. The tests are
# the test_* functions of pcie/*.py, and those below.
# shellcheck source=tests/system/lib.sh
. "$SRCDIR/tests/system/lib.sh"

export PYTHONPATH=$SRCDIR/tests/models/uncore:$SRCDIR/tests/system/pcie PYTHONDONTWRITEBYTECODE=1

for module in sockets devices pcm; do
    while read -r name; do
        eval "$name() { need_model; python3 -Sc 'import $module; $module.$name()'; }"
    done < <(grep -o '^def test_\w*' "$SRCDIR/tests/system/pcie/$module.py" | cut -c5-)
done

need_model() {
    [ -e "$BUILDDIR/lib/uncore_model/.libs/perf_event.so" ] || skip "the build has no modules"
}

# Two sockets of three boxes. In each step of the clock, devices read 64 * 840 * 3 * (1 + 2) bytes
# on the first socket, and twice that on the second.
ice_lake() {
    need_model
    eval "$(python3 -S "$SRCDIR/tests/models/uncore/machine.py" icx 2 3)"
    echo 0 >clock
}
read_in_a_step=$((64 * 840 * 3 * 3 * 3))
two_steps='echo 1680000000 >clock'

test_stat_counts_it_beside_other_events() {
    ice_lake
    quipu stat -e page-faults -g PCIE --format csv --summary stat.csv -- sh -c "$two_steps"
    expect_equal "$(csv_get stat.csv value event=pcie-read-bytes)" $((2 * read_in_a_step))
    expect_equal "$(csv_get stat.csv unit event=pcie-read-bytes)" bytes
    expect_between "$(csv_get stat.csv value event=pcie-read-miss-ratio)" 33.3 33.4
    expect_between "$(csv_get stat.csv value event=page-faults)" 10 100000
}

test_watch_shows_each_socket() {
    ice_lake
    quipu watch -e pcie-read-bytes --by package --totals --format csv -- sh -c "$two_steps" >watch.csv
    expect_equal "$(csv_get watch.csv value instance=package1)" $((4 * read_in_a_step / 3))
}

test_a_region_has_its_own_traffic() {
    ice_lake
    build_program region "$SRCDIR/tests/system/pcie/region.c"
    QUIPU_EVENTS=pcie-read-bytes QUIPU_OUTPUT=results ./region
    quipu report results --format csv >report.csv
    expect_equal "$(csv_get report.csv value region=copy event=pcie-read-bytes)" $read_in_a_step
}

test_papi_reads_it() {
    ice_lake
    [ -d "$STAGE/lib/quipu/papi" ] || skip "the build has no PAPI"
    build_program region "$SRCDIR/tests/system/pcie/region.c" -DWITH_PAPI -lpapi
    expect_equal "$(quipu papi -- ./region)" $read_in_a_step
}

test_this_machine_counts_or_says_why_in_one_line() {
    if quipu pcie -n 1 -I 10 >out 2>err; then
        expect_match out '^total '
    else
        expect_equal "$(wc -l <err) $(wc -c <out)" "1 0"
        expect_match err '^quipu: cannot count PCIe traffic: .+; .+'
    fi
}

run_tests
