#!/bin/bash
# Jobs under a real Slurm of one node. It asks for no credentials, so it runs in a network of its
# own, which has only a loopback.
. "$SRCDIR/tests/system/lib.sh"
PATH=$PATH:/usr/sbin

need slurmctld slurmd srun ip
if [ "${1:-}" != --inside ]; then
    [ "$(id -u)" = 0 ] || skip "slurmd must run as root"
    unshare -nu true || skip "namespaces cannot be made here"
    exec unshare -nu bash "$0" --inside
fi
. "$SRCDIR/tests/system/regions/lib.sh"
. "$SRCDIR/tests/system/mpi/lib.sh"
unset "${!SLURM_@}"
ip link set lo up
ip address add 127.0.0.2/8 dev lo # or getaddrinfo takes the machine for one without IPv4
hostname localhost

stop_slurm() {
    kill "${daemons[@]}"
    wait "${daemons[@]}"
    rm -rf "$QUIPU_SCRATCH"
}

node_is_idle() {
    [ "$(timeout 5 sinfo -h -o %t 2>/dev/null)" = idle ]
}

# Call it after use_mpi, whose trap it takes over.
start_slurm() {
    export SLURM_CONF=$PWD/slurm.conf
    mkdir state spool
    cat >slurm.conf <<END
ClusterName=test
SlurmctldHost=localhost(127.0.0.1)
SlurmUser=root
AuthType=auth/none
CredType=cred/none
CommunicationParameters=NoInAddrAny,NoCtldInAddrAny
ProctrackType=proctrack/linuxproc
SlurmdParameters=config_overrides
StateSaveLocation=$PWD/state
SlurmdSpoolDir=$PWD/spool
SlurmctldPidFile=$PWD/slurmctld.pid
SlurmdPidFile=$PWD/slurmd.pid
TmpFS=$PWD
KillWait=5
NodeName=localhost NodeAddr=127.0.0.1 CPUs=4
PartitionName=all Nodes=localhost Default=YES
END
    slurmctld -D >slurmctld.log 2>&1 &
    daemons=($!)
    slurmd -D >slurmd.log 2>&1 &
    daemons+=($!)
    trap stop_slurm EXIT
    wait_until node_is_idle
}

test_each_step_is_one_run_with_all_its_ranks() {
    use_known openmpi
    start_slurm
    timeout 120 salloc -n 4 sh -ec "
        srun --mpi=pmix quipu stat -o job -- $known collectives
        srun -n 2 quipu stat -o steps -- true
        srun -n 2 quipu stat -o steps -- true"
    expect_equal "$(states)" "0:finished 1:finished 2:finished 3:finished"
    expect_mpi Bcast 4 160
    report steps
    expect_match report.txt 'newest of 2 runs'
    expect_no_match report.txt missing
    expect_no_litter job
}

test_tasks_are_pinned_apart() {
    (($(nproc) > 1)) || skip "there is only one CPU"
    use_own_scratch
    start_slurm
    timeout 120 srun -n 2 --cpu-bind=none quipu pin compact grep Cpus_allowed_list /proc/self/status >masks
    expect_equal "$(sort -u masks | wc -l)" 2
}

test_stat_around_srun_does_not_take_its_totals_for_the_tasks() {
    use_own_scratch
    start_slurm
    timeout 120 quipu stat -e page-faults --format csv --summary direct -- srun -n 2 true 2>err
    expect_match direct partial
    timeout 120 quipu stat -e page-faults --summary script -- sh -c 'srun -n 2 sleep 3; true' 2>err
    cat err >>script
    expect_match script partial
    expect_match script 'after the launcher'
}

test_a_cancelled_job_keeps_what_was_measured() {
    use_known openmpi
    start_slurm
    srun -n 4 --mpi=pmix quipu stat -o job -- "$known" hangs >said &
    wait_until grep -q met said
    scancel --user=root
    wait $! && fail "the job did not fail"
    report_once_all_have_died
    expect_mpi Barrier 4 0
    expect_match report.txt '[Uu]nfinished'
}

run_tests
