#!/bin/bash
# PCIe traffic, through the real command, on a model of the kernel's uncore driver: the Xeons and
# the machines that lab/x86-uncore.test.sh does not have. Most tests are functions of pcie/*.py.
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

test_this_machine_counts_or_says_why_in_one_line() {
    if quipu pcie -n 1 -I 10 >out 2>err; then
        expect_match out '^total '
    else
        expect_equal "$(wc -l <err) $(wc -c <out)" "1 0"
        expect_match err '^quipu: cannot count PCIe traffic: .+; .+'
    fi
}

run_tests
