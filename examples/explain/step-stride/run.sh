#!/usr/bin/env bash
# A framework release that counts each update twice: first as live runs, then from their logs.
set -euo pipefail
cd "$(dirname "$0")"
# shellcheck source=examples/explain/steps.sh
source ../steps.sh

# The variable stands in for the cloud's release. An inherited variable is not recorded.
show jobctl submit --wait --name at-home -- python3 estimator_job.py
COUNTS_PER_UPDATE=2 show jobctl submit --wait --name in-the-cloud -- python3 estimator_job.py
show jobctl explain at-home in-the-cloud

# The same for someone who has only the two logs, and `pip freeze` from both machines.
jobctl logs at-home >"$made/local.log"
jobctl logs in-the-cloud | sed 's/^/INFO\t2018-09-05 10:11:12 +0200\tmaster-replica-0\t\t/' >"$made/cloud.log"
printf 'numpy==1.14.5\ntensorflow==1.9.0\n' >"$made/local.txt"
printf 'numpy==1.14.5\ntensorflow==1.10.0\n' >"$made/cloud.txt"
cd "$made"
show jobctl import local.log --name local-log --packages local.txt
show jobctl import cloud.log --name cloud-log --packages cloud.txt
show jobctl explain local-log cloud-log
