#!/bin/sh
# A SLURM with the nodes n1 and n2, whose files are in the current folder. It prints "up", and ends with its input.
# Start it in new network, host name, process and mount namespaces: it can then reach nothing but itself.
set -eu
here=$PWD

ip link set lo up
ip address add 127.0.0.2/8 dev lo # getaddrinfo wants an address besides 127.0.0.1
printf '%s\n' '127.0.0.1 localhost login' '127.0.0.2 n1' '127.0.0.3 n2' >hosts
mount --bind hosts /etc/hosts
hostname login

mkdir state
cat >"$SLURM_CONF" <<CONF
ClusterName=test
SlurmctldHost=login
SlurmUser=root
StateSaveLocation=$here/state
SlurmdSpoolDir=$here/spool-%n
SlurmctldPidFile=$here/login.pid
SlurmdPidFile=$here/%n.pid
# A requeued job waits for its credential to expire.
AuthInfo=socket=$here/munge,cred_expire=10
SchedulerParameters=sched_interval=1,batch_sched_delay=0
MessageTimeout=60
# Signals reach every process of a job, which is the harder case.
ProctrackType=proctrack/linuxproc
TaskPlugin=task/none
MpiDefault=none
SlurmdParameters=config_overrides
NodeName=n1 Port=6821 CPUs=1
NodeName=n2 Port=6822 CPUs=1
PartitionName=all Nodes=n1,n2 Default=YES
CONF

mungekey --create --keyfile=munge.key
munged --force --key-file="$here/munge.key" --socket="$here/munge" --pid-file="$here/munge.pid" \
    --seed-file="$here/munge.seed" --log-file="$here/munge.log" >munged.out 2>&1
slurmctld -D >login.log 2>&1 &
for node in n1 n2; do
    unshare --uts sh -c "hostname $node; exec slurmd -D" >$node.log 2>&1 &
done

tries=0
until [ "$(sinfo --noheader --states=idle --format=%N 2>/dev/null)" = 'n[1-2]' ]; do
    [ $((tries += 1)) -lt 60 ]
    sleep 1
done
echo up
cat >/dev/null
