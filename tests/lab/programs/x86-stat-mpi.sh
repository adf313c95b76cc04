# shellcheck shell=dash

events=instructions,r01c7,r04c7,r10c7,r40c7,r02c7
launch="env UCX_TLS=self,sm UCX_LOG_LEVEL=fatal ./mpiexec.hydra -launcher fork -iface lo -n 2"
ip link set lo up

# shellcheck disable=SC2086 # $launch is a command
{
    user_step job $launch quipu stat --format csv -e $events -o /tmp/job ./barrier
    user_step launcher quipu stat --mpi mpich --format csv -e $events -o /tmp/launcher $launch ./barrier
    user_step launcher.perf perf stat -x ';' -e $events $launch ./barrier
}
for name in job launcher; do
    quipu report --format csv /tmp/$name >results/$name.regions
done
