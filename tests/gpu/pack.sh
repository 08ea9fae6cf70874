#!/usr/bin/env bash
# Builds what run.sh needs, and packs it for a machine with a card but no compiler or network:
#   tar xzf jobctl-gpu-tests.tar.gz && jobctl-gpu-tests/tests/gpu/run.sh
# Usage: tests/gpu/pack.sh [BUILD]. A BUILD folder that is named is packed as it is.
set -euo pipefail
built=${1:+$(realpath "$1")}
cd "$(dirname "$0")/../.."

if [[ -z $built ]]; then
  source scripts/setup.sh
  install_packages "${build_packages[@]}" catch2 libboost-context-dev dataset-fashion-mnist
  configure -DJOBCTL_TESTS=ON
  build jobctl jobctld jobctl-runner jobctl-train
  [[ ! -e build/bin/jobctl-train-cuda ]] || build test-on-card
  built=$PWD/build
fi
if [[ ! -e $built/bin/jobctl-train-cuda ]]; then
  echo "$built/bin has no jobctl-train-cuda; install the CUDA Toolkit, and build again." >&2
  exit 1
fi

staging=$(mktemp -d)
trap 'rm -rf "$staging"' EXIT
pack=$staging/jobctl-gpu-tests
mkdir -p "$pack"/build/{bin,lib,tests}
install -s "$built"/bin/{jobctl,jobctld,jobctl-runner,jobctl-train*} "$pack/build/bin"
install -s "$built/tests/test-on-card" "$pack/build/tests"
cp --parents tests/gpu/{run.sh,*.py} tests/e2e/harness.py tests/bench/trainer*.py "$pack"

# The C and C++ libraries, CUDA's and MPI's must be the other machine's own.
ldd "$built/bin/jobctld" | awk '$3 ~ /^\// && $1 !~ /^lib(c|m|dl|rt|pthread|gcc_s|stdc\+\+)\.so/ {
  print $3
}' | xargs --no-run-if-empty cp --dereference --target-directory "$pack/build/lib"

if [[ -d /usr/share/datasets/fashion-mnist ]]; then
  cp -r /usr/share/datasets/fashion-mnist "$pack/build"
  cp /usr/share/doc/dataset-fashion-mnist/copyright "$pack/build/fashion-mnist.copyright" || true
else
  echo "There is no Fashion-MNIST here, so the checks of accuracy will be skipped." >&2
fi

tar czf "$built/jobctl-gpu-tests.tar.gz" -C "$staging" jobctl-gpu-tests
du -h "$built/jobctl-gpu-tests.tar.gz"
