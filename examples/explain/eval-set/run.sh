#!/usr/bin/env bash
# One checkpoint, scored on one device and then twice on four.
set -euo pipefail
cd "$(dirname "$0")"
# shellcheck source=examples/explain/steps.sh
source ../steps.sh

show jobctl submit --wait --name one-device -- python3 score_checkpoint.py --num-gpus 1 --batch-size 50
show jobctl submit --wait --name four-devices -- python3 score_checkpoint.py --num-gpus 4 --batch-size 50
show jobctl explain one-device four-devices

show jobctl submit --wait --name larger-batches -- python3 score_checkpoint.py --num-gpus 4 --batch-size 60
show jobctl explain one-device larger-batches

# The logs alone tell as much.
jobctl logs one-device >"$made/one.log"
jobctl logs four-devices >"$made/four.log"
cd "$made"
show jobctl import one.log --name one-log
show jobctl import four.log --name four-log
show jobctl explain one-log four-log
