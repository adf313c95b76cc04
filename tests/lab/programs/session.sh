# shellcheck shell=dash
# Sourced inside a guest by the script for its processor. Each step leaves a file in results/.

step() { # NAME COMMAND...
    local name="$1"
    shift
    "$@" >"results/$name" 2>&1 || echo "status $?" >>"results/$name"
}

measure() { # NAME WORD...
    local name="$1"
    shift
    step "$name" ./measure "$@"
}

as_nobody() { # COMMAND...
    su nobody -c "PATH=$PATH $*"
}

set_kernel() { # NAME VALUE
    echo "$2" >"/proc/sys/kernel/$1"
}

common_steps() { # USER-ACCESS-SETTING...
    local access level
    for access; do
        set_kernel perf_user_access "$access"
        measure "difference-$access" difference instructions:u,cycles:u 1000000
        measure "cost-$access" cost instructions
    done
    set_kernel perf_user_access 1
    measure cost-of-two cost instructions,cycles
    measure overflow overflow cycles:u 1000000
    for level in 2 3; do
        set_kernel perf_event_paranoid "$level"
        step "paranoid-$level" as_nobody ./measure difference instructions 1000
    done
    set_kernel perf_event_paranoid 2
}
