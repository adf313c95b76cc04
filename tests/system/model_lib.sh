# shellcheck shell=bash
# For tests that put a driver and its model in place of the built-in component.

# Sets `model_flags`, for a program that is to work on the model.
use_model() { # FOLDER MODULE [COMPILER-FLAG...]
    local folder=$BUILDDIR/lib/models/$1/.libs
    [ -e "$folder/$2.so" ] || skip "this build has no shared libraries"
    export QUIPU_COMPONENT_PATH=$folder
    model_flags=(-I"$SRCDIR" "$folder/$2.so" "-Wl,-rpath,$folder" "${@:3}")
}

build_regions_program() {
    build_program regions "$SRCDIR/tests/system/model_regions.c" "${model_flags[@]}"
}

build_papi_program() {
    pkg-config --exists quipu-papi || skip "this build has no PAPI layer"
    # shellcheck disable=SC2046
    build_program papi "$SRCDIR/tests/system/model_papi.c" "${model_flags[@]}" \
        $(pkg-config --cflags --libs quipu-papi)
}

# Prints each counter of a plan as group:counter:config:config1, on one line.
plan() { # ARGUMENT...
    local column
    expect_status 0 quipu plan --format csv "$@"
    for column in group counter config config1; do
        csv_get out $column >$column.txt
    done
    paste -d : {group,counter,config,config1}.txt | paste -sd ' '
}
