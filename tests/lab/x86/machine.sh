# shellcheck shell=bash
# The part of tests/lab/guest that is for x86, where the guest runs this machine's own programs.
# shellcheck disable=SC2034,SC2154

intel=vendor=GenuineIntel,level=0x1a,family=6 amd=vendor=AuthenticAMD,xlevel=0x80000022
export LAB_PMU=${cpu:-icx}
case $LAB_PMU in
skx | xeon) cpu=$intel,model=0x55,stepping=4 ;;
icx) cpu=$intel,model=0x6a,stepping=6 ;;
spr) cpu=$intel,model=0x8f,stepping=8 ;;
adl) cpu=$intel,model=0x97,stepping=2 cpus=${cpus:-2} ;;
zen3) cpu=$amd,family=25,model=1 ;;
zen4) cpu=$amd,family=25,model=0x11 ;;
zen5) cpu=$amd,family=26,model=2 ;;
*) die "there is no x86 processor '$cpu'; use skx, xeon, icx, spr, adl, zen3, zen4 or zen5" ;;
esac
case $linux in
6.1) kernel_suite=bookworm ;;
6.12) kernel_suite=bookworm-backports ;;
*) die "there is no Linux $linux for x86; use 6.1 or 6.12" ;;
esac

# Under a hypervisor, Linux leaves the NMI watchdog off and loads no uncore driver. With
# mwait, an offline CPU spins in QEMU, and a second of the guest's takes many minutes.
cpu=max,$cpu,-hypervisor,-la57,-monitor
arch=amd64 suite=${suite:-bookworm} triple=x86_64-linux-gnu console=ttyS0
append=" mitigations=off$append"
modules=(msr rapl "${modules[@]}")
machine=(-M pc -m 1024 -nodefaults -L /usr/share/seabios -L /usr/share/qemu)
qemu=$("$here/x86/build-qemu")

# Two Skylake sockets with their uncore, each a NUMA node.
if [ "$LAB_PMU" = xeon ]; then
    LAB_PMU=skx cpus=${cpus:-2}
    modules+=(intel-uncore)
    machine+=(-smp sockets=2 -device lab-xeon)
    for socket in 0 1; do
        machine+=(-object "memory-backend-ram,id=ram$socket,size=512M"
            -numa "node,memdev=ram$socket" -numa "cpu,node-id=$socket,socket-id=$socket")
    done
fi

add_libraries_of() { # PATH... [FIND-TEST...]
    { find "$@" -type f \( -perm -100 -o -name '*.so*' \) -exec ldd {} + 2>/dev/null || true; } |
        sed -En 's,^\t(.* )?((/usr)?/lib[^ ]*) \(0x.*,\2,p' | sed 's,^/usr,,' | sort -u |
        xargs -r cp -L --parents -t "$root"
}

add_x86_software() {
    local path perf
    perf=$("$here/fetch" package amd64 bookworm-backports linux-perf)
    cp "$perf/usr/bin/perf" "$root/usr/bin"
    cp -R "$kernel/modules" "$root"
    for path in "${modules[@]}"; do
        [ -e "$root/modules/$path.ko" ] || die "there is no module '$path' in $kernel/modules"
    done
    for path in /usr/bin/papi_{avail,command_line,native_avail} "${host_paths[@]}"; do
        [[ $path == /* && -e $path ]] || die "$path is not the full path of a file on this machine"
        cp -RH --parents "$path" "$root"
    done

    # MPI and Fortran come only with a program that uses them.
    add_libraries_of "$root"/{usr/bin,work,opt/quipu} "${host_paths[@]/#/$root}" \
        ! -name 'libquipu-mpi*' ! -name 'libquipu-fortran*'
}
