#!/bin/bash
# How bootstrap gets its packages, against stand-ins for the system's tools.
. "$SRCDIR/tests/system/lib.sh"

stand_in() { # NAME SCRIPT
    printf '#!/bin/sh\n%s\n' "$2" >"path/$1"
    chmod +x "path/$1"
}

# A machine that lacks libhwloc-dev alone.
machine() { # UID
    local tool
    mkdir path
    for tool in dirname tr sort xargs echo env sed cat; do
        ln -s "$(type -P "$tool")" path/
    done
    stand_in id "echo $1"
    stand_in dpkg-query 'case "$*" in *libhwloc-dev) exit 1 ;; esac; echo installed'
    stand_in apt-get "echo \"\$*\" >>$PWD/calls"
}

bootstrap() {
    PATH=$PWD/path "$BASH" "$SRCDIR/bootstrap" packages build
}

test_root_installs_what_is_missing_and_names_it_first() {
    machine 0
    expect_status 0 bootstrap
    expect_match err 'missing: libhwloc-dev$'
    expect_match calls 'install .*recommends libhwloc-dev$'
}

test_a_user_goes_through_sudo() {
    machine 1000
    stand_in sudo "[ \"\$1\" = -n ] && exit; echo sudo >>$PWD/calls; exec \"\$@\""
    expect_status 0 bootstrap
    expect_match calls '^sudo$'
    expect_match calls 'install .*libhwloc-dev$'
}

test_without_sudo_it_prints_the_command() {
    machine 1000
    expect_status 1 bootstrap
    expect_match err 'apt-get install --no-install-recommends libhwloc-dev$'
    [ ! -e calls ]
}

test_elsewhere_it_lists_what_to_install() {
    machine 0
    rm path/apt-get
    expect_status 0 bootstrap
    expect_match err 'not Debian.* autoconf .*libhwloc-dev'
}

run_tests
