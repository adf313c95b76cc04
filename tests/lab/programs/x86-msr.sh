# shellcheck shell=dash
# shellcheck disable=SC2154 # x86_boot sets $cpu

export QUIPU_X86_PMC_DRIVER=msr

pinned() { # NAME WORD...
    local name="$1"
    shift
    step "$name" taskset 1 ./msr "$@"
}

# The select registers, and Intel's control of its fixed counters.
print_registers() {
    local address addresses='0x186 0x187 0x188 0x189 0x38d'
    case $cpu in zen*) addresses='0xc0010200 0xc0010202 0xc0010204 0xc0010206 0xc0010208' ;; esac
    for address in $addresses; do
        dd if=/dev/cpu/0/msr bs=8 count=1 iflag=skip_bytes skip=$((address)) 2>/dev/null | od -An -tx8
    done
}

step registers-before print_registers
for access in 2 1; do
    echo $access | tee /sys/bus/event_source/devices/cpu*/rdpmc >/dev/null
    pinned counts-$access difference PAPI_TOT_INS:u,PAPI_TOT_CYC:u,x86_pmc:::r203:u 1024000
    pinned cost-$access cost PAPI_TOT_INS
    pinned back-$access stray PAPI_TOT_INS 0
done
pinned away stray PAPI_TOT_INS 1
pinned strayed strayed PAPI_TOT_INS:u 1000000
pinned domains total PAPI_TOT_INS:u,PAPI_TOT_INS:k,PAPI_TOT_INS 10
pinned turns turns "$(seq -s , 11 22 | sed 's/[0-9]\+/x86_pmc:::r&c7:u/g')" 10240000
step registers-after print_registers

pinned killed killed PAPI_L1_DCM,PAPI_BR_INS
step registers-killed print_registers
pinned recovered total PAPI_TOT_INS:u 1
step registers-recovered print_registers

step unpinned ./msr total PAPI_TOT_INS 1
user_step user taskset 1 ./msr total PAPI_TOT_INS 1
rmmod msr
pinned no-module total PAPI_TOT_INS 1
