#!/usr/bin/env bash
# Runs every check and benchmark that needs a GPU. It builds nothing and needs no network.
# Usage: tests/gpu/run.sh [--build FOLDER] [--small] [CHECK...]; --help tells more.
set -euo pipefail
exec "${PYTHON:-python3}" -B -u "$(dirname "$0")/run_checks.py" "$@"
