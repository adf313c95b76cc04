#!/bin/bash
# Metric groups under the real command: in stat, in watch and in regions.
. "$SRCDIR/tests/system/lib.sh"
. "$SRCDIR/tests/system/regions/lib.sh"
build_marked

# Two packages whose energy is the kernel's CPU clock: together 100 W, and 20 W for their memory.
make_power_pmu() {
    local pmu=sys/bus/event_source/devices/power event
    mkdir -p $pmu/{format,events} sys/devices/system/cpu/cpu{0,1}/topology
    echo 0 >sys/devices/system/cpu/cpu0/topology/physical_package_id
    echo 1 >sys/devices/system/cpu/cpu1/topology/physical_package_id
    echo 0-1 | tee sys/devices/system/cpu/online >$pmu/cpumask
    echo 1 >$pmu/type
    echo config:0-7 >$pmu/format/event
    for event in pkg ram; do
        echo event=0 >$pmu/events/energy-$event
        echo Joules >$pmu/events/energy-$event.unit
    done
    echo 5e-8 >$pmu/events/energy-pkg.scale
    echo 1e-8 >$pmu/events/energy-ram.scale
    export QUIPU_SYSFS_ROOT=$PWD/sys
    quipu stat -e power/energy-pkg/ --format csv --summary probe.csv true
    [ -n "$(csv_get probe.csv value)" ] || skip "$(csv_get probe.csv reason)"
}

# The wall time and the counter start apart, so the power is checked against the two of them.
expect_power() { # WATTS JOULES NANOSECONDS
    expect_between "$(awk "BEGIN { print $1 * $3 / 1e9 / $2 }")" 0.999 1.001
}

test_energy_is_scaled_and_summed_over_the_packages() {
    local joules start most
    make_power_pmu
    start=$EPOCHREALTIME
    quipu stat -g ENERGY --format csv --summary stat.csv sleep 0.2
    most=$(seconds_since "$start" 100)
    joules=$(csv_get stat.csv value event=package-energy)
    expect_between "$joules" 19.9 "$most"
    expect_between "$(csv_get stat.csv value event=memory-energy)" 3.98 "$(awk "BEGIN { print $most / 5 }")"
    expect_power "$(csv_get stat.csv value event=package-power)" "$joules" \
        "$(csv_get stat.csv wall_ns event=package-power)"
    expect_equal "$(csv_get stat.csv quality | sort -u)" shared
}

test_a_cpu_without_memory_energy_has_the_other_metrics() {
    make_power_pmu
    rm sys/bus/event_source/devices/power/events/energy-ram*
    quipu stat -g ENERGY --format csv --summary stat.csv true
    expect_equal "$(csv_get stat.csv event group=ENERGY | xargs)" "package-energy package-power"
    expect_no_match stat.csv unavailable
}

test_a_thread_without_the_nodes_energy_says_why() {
    make_power_pmu
    quipu stat -o run -g ENERGY marked crowd 4 2>err
    report run
    expect_equal "$(cell value brief power/energy-pkg/ | grep -c .)" 1
    expect_match report.csv "only the first in a region has it"
}

test_a_group_file_reaches_a_program_in_another_folder() {
    local group twice
    mkdir groups
    printf 'events minor-faults\nmetric twice = 2 * [minor-faults]\n' >groups/mine.group
    for group in groups/mine.group "os, ./groups/mine.group " mine; do
        QUIPU_GROUP_PATH=:groups quipu stat -o run -g "$group" \
            sh -c 'cd / && exec marked threads_fault' 2>err
        expect_no_match err "default events"
        report run
        twice=$(cell value touch twice | total)
        expect_faults "$(cell value touch minor-faults | total)" 3600
        expect_equal "$twice" $((2 * $(cell value touch minor-faults | total)))
        rm -r run
    done
}

run_tests
