#!/usr/bin/env bash
# A "synchronous" job that takes any two gradients for an update, and whose second worker dies.
set -euo pipefail
cd "$(dirname "$0")"
# shellcheck source=examples/explain/steps.sh
source ../steps.sh

show jobctl submit --name two-workers -- python3 sync_replicas.py
# On a busy machine, worker 1 may lag and catch up again before its last batch.
until (($(jobctl logs two-workers | grep -c '^\[worker 1\]') == 5)); do
  [[ $(jobctl show two-workers --json) =~ \"failed\"|\"succeeded\" ]] && break
  sleep 0.2
done
until [[ $(jobctl show two-workers --json) =~ \"straggler\"|\"failed\"|\"succeeded\" ]]; do
  sleep 0.2
done
show jobctl show two-workers
show jobctl cancel --wait two-workers
show jobctl explain two-workers

# From elsewhere: worker 0's log shows the repeated steps, and both logs the straggler too.
for worker in 0 1; do
  jobctl logs two-workers | grep "^\[worker $worker\]" >"$made/worker-$worker.log"
done
cd "$made"
show jobctl import worker-0.log --name first-log --workers 2
show jobctl explain first-log
show jobctl import worker-0.log worker-1.log --one-run --name both-logs
show jobctl explain both-logs
