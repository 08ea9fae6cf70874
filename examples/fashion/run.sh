#!/usr/bin/env bash
# Tries three learning rates with two seeds each on Fashion-MNIST, and ranks them. Then repeats the
# winner on two threads, to the same bits. Needs jobctl and jobctl-train on PATH.
set -euo pipefail
cd "$(dirname "$0")"

show() {
  printf '\n$ %s\n' "$*"
  "$@"
}

group=fashion-$(date +%m%d-%H%M%S)
for lr in 0.002 0.01 0.05; do
  show jobctl submit job.yaml --group "$group" --param "lr=$lr"
done
show jobctl wait --group "$group"
show jobctl rank --group "$group" --metric test_acc

winner=$(jobctl rank --group "$group" --metric test_acc --json |
  python3 -c 'import json, sys; print(json.load(sys.stdin)["rows"][0]["runs"][0])')
show jobctl logs "$winner" --tail 1
show jobctl rerun "$winner" --group "$group-again" --env OMP_NUM_THREADS=2 --wait
show jobctl logs last --tail 1
