# shellcheck shell=bash
# What the x86 model counts for an ordinary event: see rate() in x86/pmu.c.

# Prints the count in 1,024 instructions, of a sum of perf's configs.
x86_rate() { # [WEIGHT*]CONFIG...
    local term config sum=0
    for term; do
        [[ $term == *\** ]] || term="1*$term"
        config=${term#*\*}
        sum=$((sum + ${term%\**} * (1 + ((config & 0xff | config >> 24 & 0xf00) * 31 +
            (config >> 8 & 0xff) * 7) % 97)))
    done
    echo "$sum"
}
