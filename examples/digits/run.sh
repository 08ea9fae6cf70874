#!/usr/bin/env bash
# Tries four learning rates with three seeds each, and shows the winner. Needs jobctl on PATH,
# and the package python3-sklearn.
set -euo pipefail
cd "$(dirname "$0")"

show() {
  printf '\n$ %s\n' "$*"
  "$@"
}

group=digits-$(date +%m%d-%H%M%S)
for lr in 0.0003 0.001 0.003 0.03; do
  show jobctl submit job.yaml --group "$group" --param "lr=$lr"
done
show jobctl wait --group "$group"
show jobctl rank --group "$group" --metric val_acc

winner=$(jobctl rank --group "$group" --metric val_acc --json |
  /usr/bin/python3 -c 'import json, sys; print(json.load(sys.stdin)["rows"][0]["runs"][0])')
show jobctl fingerprint "$winner" --brief
