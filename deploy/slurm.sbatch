#!/usr/bin/env bash
# Starts Ray on the nodes of an allocation, and runs one sweep on it. With the environment that
# has anneal-sweep activated:
#   sbatch --nodes=8 --cpus-per-task=32 deploy/slurm.sbatch run spec.toml --out results/big
# After the time limit or a failure, the same command resumes.
#SBATCH --job-name=sweep
#SBATCH --nodes=2
#SBATCH --ntasks-per-node=1
#SBATCH --cpus-per-task=16
#SBATCH --time=04:00:00
# Ray's agents use fixed ports, so two clusters cannot share a node.
#SBATCH --exclusive
# All of each node's memory.
#SBATCH --mem=0
# The sweep goes on when a node fails.
#SBATCH --no-kill
set -euo pipefail

if (($# == 0)); then
  echo "usage: sbatch slurm.sbatch run|tune SPEC --out DIR" >&2
  exit 2
fi

# The token lives only in this job's environment.
RAY_AUTH_TOKEN=$(python3 -c 'import secrets; print(secrets.token_hex(32))')
export RAY_AUTH_TOKEN RAY_AUTH_MODE=token
export RAY_USAGE_STATS_ENABLED=0 RAY_USAGE_STATS_REPORT_URL=
export RAY_TMPDIR=${RAY_TMPDIR:-/tmp/sweep-$SLURM_JOB_ID}

mapfile -t nodes < <(scontrol show hostnames "$SLURM_JOB_NODELIST")
head=${nodes[0]}
address=$head:6379
# Ray would count the whole node's CPUs, whatever the allocation.
cpus=$SLURM_CPUS_PER_TASK

on() {
  srun --overlap --nodes=1 --ntasks=1 --cpus-per-task="$cpus" --nodelist="$1" "${@:2}"
}

# Slurm ends these steps when the script ends. One CPU of the head is left to the driver.
on "$head" python3 -m sweep.cli.head --block --num-cpus=$((cpus > 1 ? cpus - 1 : 1)) &
head_step=$!
has_node='import ray, sys; ray.init(sys.argv[1])'
until on "$head" python3 -c "$has_node" "$address" 2>/dev/null; do
  if ! kill -0 "$head_step" 2>/dev/null || ((SECONDS > 300)); then
    echo "Ray did not start on $head" >&2
    exit 1
  fi
  sleep 1
done

# The sweep does not wait for these: each node gets work when it joins.
for node in "${nodes[@]:1}"; do
  on "$node" ray start --block --address="$address" --num-cpus="$cpus" &
done

on "$head" sweep "$@" --address="$address"
