#!/usr/bin/env bash
# Four workers in place of one, with nothing else changed; then with a scaled learning rate.
set -euo pipefail
cd "$(dirname "$0")"
# shellcheck source=examples/explain/steps.sh
source ../steps.sh

job=(python3 data_parallel.py --batch-size 32 --lr 0.01 --seed 0)
show jobctl submit --wait --name one-worker -- "${job[@]}" --workers 1
show jobctl submit --wait --name four-workers -- "${job[@]}" --workers 4
show jobctl explain one-worker four-workers

# Whether scaling the learning rate makes up for the batch is an experiment.
show jobctl submit --wait --name scaled --lr-scaling linear,base_batch=32,workers=4 -- "${job[@]}" --workers 4
show jobctl explain one-worker scaled
