#!/usr/bin/env bash
# One notebook, executed on a T4 and on half a K80. Both files are made up here.
set -euo pipefail
cd "$(dirname "$0")"
# shellcheck source=examples/explain/steps.sh
source ../steps.sh

python3 make_notebook.py 12 >"$made/t4.ipynb"
python3 make_notebook.py 120 >"$made/k80.ipynb"
cd "$made"
show jobctl import t4.ipynb --name on-t4 --gpu T4
show jobctl import k80.ipynb --name on-k80 --gpu K80
show jobctl explain on-t4 on-k80
