#!/bin/bash
# All the tests of the drop-in libpapi, on a build for PAPI 7.2.
# shellcheck source=tests/system/lib.sh
. "$SRCDIR/tests/system/lib.sh"

test_the_drop_in_for_papi_7_2() {
    need micromamba
    bash "$SRCDIR/tests/papi/conda.sh" build tests/system/papi_programs.sh
}

run_tests
