#!/bin/bash
# summary.sh BUILD: after `make check`, shows the failures, the reason for each skip and the slowest
# tests, and adds up the cases inside the test programs.
set -euo pipefail

passed=0 failed=0 skipped=0 times=''
while IFS= read -r -d '' result; do
    log=${result%.trs}.log
    read -r p f s < <(sed -En 's/^([0-9]+) passed, ([0-9]+) failed(, ([0-9]+) skipped)?$/\1 \2 \4/p' \
        "$log" | tail -n 1) || p=0 f=0 s=0
    case $(sed -n 's/^:test-result: //p' "$result") in
    PASS) p=$((p ? p : 1)) ;;
    SKIP) s=$((${s:-0} ? s : 1)) ;;
    *)
        f=$((f ? f : 1))
        echo "--- $log"
        grep -v -e '^passed ' -e '\.\.\.passed$' "$log" | tail -n 80
        ;;
    esac
    grep -h '^skipped ' "$log" || true
    name=${log#"$1"/}
    times+="$(sed -En 's/^took ([0-9]+)[.,]([0-9]) s$/\1.\2/p' "$log" | tail -n 1) ${name%.log}"$'\n'
    passed=$((passed + p)) failed=$((failed + f)) skipped=$((skipped + ${s:-0}))
done < <(find "$1" -name '*.trs' -print0 | sort -z)

LC_ALL=C sort -gr <<<"$times" | awk 'NF == 2 && ++shown <= 10 { printf "%s%7.1f s  %s\n", shown == 1 ? "slowest:\n" : "", $1, $2 }'
echo "$passed passed, $failed failed, $skipped skipped"
((failed == 0 && passed > 0))
