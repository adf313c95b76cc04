# shellcheck shell=dash
. ./session.sh

csrs=cycle,instret,time,hpmcounter3,PAPI_TOT_INS
five=cycles:u,instructions:u,dTLB-load-misses:u,dTLB-store-misses:u,iTLB-load-misses:u

case $1 in
usual)
    common_steps 0 1 2
    for access in 0 1 2; do
        set_kernel perf_user_access "$access"
        measure "csrs-$access" difference "$csrs" 100000
        measure "firmware-$access" illegal fw_illegal_insn 100
    done
    measure held held time 100000
    measure dropped dropped time 1000
    measure undisturbed undisturbed time
    set_kernel perf_user_access 1
    step verify-own quipu verify riscv_hpm
    step hpm timeout -s INT 1 /opt/quipu/lib/quipu/compat/hpm_counters
    measure tlb pages dTLB-load-misses:u,PAPI_TLB_DM:u,branch-misses 1000
    measure beside-unknown difference r123456:u,cycles:u 1000
    ;;
few-counters)
    measure multiplexed total "$five" 400
    measure large-group total "{$five}" 10
    ;;
no-filter)
    measure difference difference instructions 1000000
    measure user difference instructions:u 1000
    step nobody as_nobody ./measure difference instructions 1000
    measure overflow overflow cycles 10000000
    ;;
u74)
    step avail quipu avail --all --format csv
    ;;
two-harts)
    set_kernel perf_user_access 2
    step other-hart taskset 2 ./measure other-hart time 1000000
    ;;
esac
