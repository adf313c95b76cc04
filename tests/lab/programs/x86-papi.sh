# shellcheck shell=dash
# shellcheck disable=SC2046,SC2086 # the names are single words

# On so slow a processor, the kernel would allow ever fewer interrupts.
set_kernel perf_cpu_time_max_percent 0
chmod a+w ./*tests

user_step ours quipu papi -- sh run-programs.sh 120 $(cat list)
tar -c ./*tests/*.log | tar -x -C results
wanted=$(awk '$2 != "PASS" { print $1 }' results/ours)
[ ! -e all-on-stock ] || wanted=$(cat list)
user_step stock sh run-programs.sh 120 $wanted
