# shellcheck shell=bash
# Sourced by each system test, which defines test_* functions and ends with run_tests.
#
# Tests use the copy that `make check` installs in $STAGE, as a user would. Each function runs in
# a subshell under `set -e`, in an empty folder that an ordinary user can write to.

: "${STAGE:?run this through make check}" "${SRCDIR:?}" "${BUILDDIR:?}"
export PATH=$STAGE/bin:$PATH PKG_CONFIG_PATH=$STAGE/lib/pkgconfig LC_ALL=C

fail() {
    echo "$*" >&2
    exit 1
}

skip() {
    echo "$*"
    exit 77
}

need() { # PROGRAM...
    local program
    for program; do
        command -v "$program" >/dev/null || skip "$program is not installed"
    done
}

# Reference data from other projects is not ours to ship. Prints the folder, if it is there.
public_data() { # SUBFOLDER
    [ -d "${QUIPU_TEST_DATA:-/nonexistent}/$1" ] && echo "$QUIPU_TEST_DATA/$1"
}

expect_equal() { # GOT WANT
    [ "$1" = "$2" ] || fail "got '$1', wanted '$2'"
}

expect_between() { # GOT LEAST MOST
    awk -v got="$1" -v least="$2" -v most="$3" \
        'BEGIN { exit !(got ~ /^-?[0-9]/ && got + 0 >= least + 0 && got + 0 <= most + 0) }' ||
        fail "got '$1', wanted $2..$3"
}

# A bound for what is timed: no interval inside a command is longer than the command took.
seconds_since() { # EPOCHREALTIME [FACTOR]
    awk "BEGIN { print ($EPOCHREALTIME - $1) * ${2:-1} }"
}

# The kernel's own account of a command and its children, as in: usage_of nvcsw+nivcsw sleep 1.
usage_of() { # FIELDS COMMAND...
    "${PYTHON:-python3}" -IS -c 'import os, sys
_, status, usage = os.wait4(os.posix_spawnp(sys.argv[2], sys.argv[2:], os.environ), 0)
print(sum(getattr(usage, "ru_" + field) for field in sys.argv[1].split("+")))
sys.exit(status != 0)' "$@"
}

expect_match() { # FILE REGEX
    grep -Eq -- "$2" "$1" || fail "no /$2/ in $1: $(head -c 3000 "$1")"
}

expect_no_match() { # FILE REGEX
    [ -e "$1" ] || fail "there is no $1"
    ! grep -Eq -- "$2" "$1" || fail "/$2/ in $1: $(head -c 3000 "$1")"
}

# Leaves the command's output in ./out and ./err.
expect_status() { # STATUS COMMAND...
    local want=$1 got=0
    shift
    "$@" >out 2>err || got=$?
    [ "$got" = "$want" ] || fail "'$*' exited with $got, not $want: $(head -c 3000 err)"
}

# Prints a column of the rows that match, through a CSV reader that is not ours.
csv_get() { # FILE COLUMN [COLUMN=VALUE]...
    "${PYTHON:-python3}" -IS "$SRCDIR/tests/system/csv_get.py" "$@"
}

as_ordinary_user() { # COMMAND...
    if [ "$(id -u)" = 0 ]; then
        setpriv --reuid=65534 --regid=65534 --clear-groups env HOME="$PWD" "$@"
    else
        "$@"
    fi
}

# Compiles against the installed library, with the build's own flags (sanitizers, say).
build_program() { # OUTPUT SOURCE [FLAG...]
    local output=$1
    shift
    # shellcheck disable=SC2046,SC2086
    ${CC:-cc} ${CFLAGS:-} -o "$output" "$@" $(pkg-config --cflags --libs quipu) -pthread
}

# TEST_ONLY=TEXT runs the functions whose name contains it.
run_tests() {
    local name folder status passed=0 failed=0 skipped=0
    scratch=$(mktemp -d)
    trap 'rm -rf "$scratch"' EXIT
    chmod 755 "$scratch"
    for name in $(compgen -A function test_ | grep -F -- "${TEST_ONLY:-}"); do
        folder=$scratch/$name
        mkdir -m 1777 "$folder"
        (
            set -eEuo pipefail
            trap '[ $? = 77 ] || echo "line $LINENO: $BASH_COMMAND failed" >&2' ERR
            cd "$folder"
            "$name"
        ) >"$scratch/log" 2>&1 </dev/null
        status=$?
        case $status in
        0) passed=$((passed + 1)) && echo "passed $name" ;;
        77) skipped=$((skipped + 1)) && echo "skipped $name: $(tail -n 1 "$scratch/log")" ;;
        *) failed=$((failed + 1)) && echo "FAILED $name" && sed 's/^/    /' "$scratch/log" ;;
        esac
    done
    echo "$passed passed, $failed failed, $skipped skipped"
    ((failed == 0 && passed + skipped > 0)) || exit 1
    ((passed > 0)) || exit 77
}
