# shellcheck shell=bash
# Checks on the lines that tests/lab/programs/measure.c prints.

number_of() { # FILE KEY
    awk -v key="$2" '$1 == key { print $2 }' "$1"
}

# Holds for every line with this key, and there must be one.
expect_count() { # FILE KEY LEAST MOST [QUALITY]
    awk -v key="$2" -v least="$3" -v most="$4" -v quality="${5:-}" '
        $1 == key { seen = 1; wrong += $2 !~ /^[0-9]+$/ || $2 < least + 0 || $2 > most + 0 || $3 != quality }
        END { exit wrong || !seen }' "$1" || fail "wanted $2 in $3..$4 ${5:-}; got: $(cat "$1")"
}

expect_exactly() { # FILE COUNT QUALITY KEY...
    local key
    for key in "${@:4}"; do
        expect_count "$1" "$key" "$2" "$2" "$3"
    done
}

expect_unavailable() { # FILE KEY REGEX
    expect_match "$1" "^$2 unavailable .*$3"
}

# Keeps a figure for the table that the lab ends with, and fails when it is above the target.
report_figure() { # NAME FIGURE [TARGET]
    printf '%-60s %6s%s\n' "$1" "$2" "${3:+  (at most $3)}" >>"$LAB_BUILD/logs/figures"
    expect_between "$2" 1 "${3:-$2}"
}
