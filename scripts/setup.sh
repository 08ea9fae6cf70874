# shellcheck shell=bash
# What the other scripts share. Source it from the project's root.

# shellcheck disable=SC2034  # the lists are for those scripts
{
  build_packages=(
    ccache cmake g++ git make ninja-build pkg-config
    libarchive-dev libboost-dev libcli11-dev libcurl4-openssl-dev libfmt-dev libpugixml-dev
    libeigen3-dev libre2-dev zlib1g-dev
    libspdlog-dev libsqlite3-dev libssl-dev libyaml-cpp-dev nlohmann-json3-dev
  )
  example_packages=(dataset-fashion-mnist python3)
  test_packages=(
    libopenmpi-dev openmpi-bin python3-numpy python3-sklearn
    libboost-context-dev
    busybox-static catch2 patch python3-cryptography python3-pytest python3-pytest-xdist
    python3-jsonschema python3-prometheus-client python3-tqdm python3-venv python3-yaml
    libfaketime munge openssh-server slurm-client slurmctld slurmd fish tcsh zsh
    jupyter-server python3-ipykernel python3-nbclient
  )
  packaging_packages=(dpkg-dev file)
  lint_packages=(clang-format-19 clang-tidy-19 libclang-19-dev llvm-19-dev mypy shellcheck)
}

# Installs those that are missing, so it needs neither root nor a network the second time.
install_packages() {
  if ! command -v apt-get >/dev/null; then
    echo "No apt-get here, so this assumes that you have the equivalents of: $*" >&2
    return
  fi
  local package missing=() as_root=()
  for package in "$@"; do
    if [[ $(dpkg-query -W -f '${db:Status-Status}' "$package" 2>/dev/null) != installed ]]; then
      missing+=("$package")
    fi
  done
  if ((${#missing[@]} == 0)); then
    return
  fi
  echo "Installing ${missing[*]}" >&2
  if ((EUID != 0)); then
    as_root=(sudo)
  fi
  # One unreachable third-party source must not stop the rest; the install fails if it matters.
  "${as_root[@]}" apt-get update -qq || true
  "${as_root[@]}" bash -c "$(declare -f install_without_services)"'; install_without_services "$@"' \
    bash "${missing[@]}"
}

# As root, in a shell of its own. The tests start their own servers, on loopback, so the services
# of these packages must start neither now nor at the next boot.
install_without_services() {
  local policy=/usr/sbin/policy-rc.d unit
  if [[ ! -e $policy ]]; then
    trap 'rm -f /usr/sbin/policy-rc.d' EXIT
    printf '#!/bin/sh\nexit 101\n' >$policy && chmod 755 $policy || return
  fi
  DEBIAN_FRONTEND=noninteractive apt-get install -qq --yes --no-install-recommends "$@" >/dev/null ||
    return
  for unit in $(dpkg-query -L "$@" | sed -En 's#.*/systemd/system/([^/@]+\.(service|socket))$#\1#p'); do
    DPKG_MAINTSCRIPT_PACKAGE=jobctl deb-systemd-helper disable "$unit"
    [[ ! -e /etc/init.d/${unit%.*} ]] || update-rc.d "${unit%.*}" disable
  done
}

has_node() {
  local version
  version=$(node --version 2>/dev/null) && command -v npm >/dev/null || return 1
  version=${version#v}
  ((${version%%.*} >= $1))
}

# distribution_offers PACKAGE VERSION
distribution_offers() {
  local version
  version=$(LC_ALL=C apt-cache policy "$1" 2>/dev/null | sed -n 's/^ *Candidate: \([0-9]\)/\1/p')
  [[ -n $version ]] && dpkg --compare-versions "$version" ge "$2"
}

# use_node VERSION: puts that Node.js or a newer one on PATH: the machine's, the distribution's, or
# a private copy.
use_node() {
  local home=${XDG_CACHE_HOME:-$HOME/.cache}/jobctl-node
  has_node "$1" && return
  if [[ ! -x $home/bin/node ]] && distribution_offers nodejs "$1"; then
    install_packages nodejs npm
    has_node "$1" && return
  fi
  if [[ ! -x $home/bin/node ]] && command -v micromamba >/dev/null; then
    micromamba create --quiet --yes --prefix "$home" --channel conda-forge 'nodejs>=20,<23'
  fi
  PATH=$home/bin:$PATH
  has_node "$1" && return
  echo "This needs Node.js $1 or newer, with npm, and there is none on PATH." >&2
  echo "Install it, or install micromamba, with which this script fetches a private copy." >&2
  return 1
}

# Installs the npm packages of the tests and linters, unless those of each lock file are there.
install_npm_packages() {
  use_node 20
  local folder
  for folder in tests/vendors client/web; do
    if ! cmp --silent "$folder/package-lock.json" "$folder/node_modules/.installed-lock"; then
      echo "Installing the npm packages of $folder" >&2
      (cd "$folder" && npm ci --include=dev --loglevel=error >/dev/null)
      cp "$folder/package-lock.json" "$folder/node_modules/.installed-lock"
    fi
  done
}

# Where the distribution has Chromium only as a snap, as Ubuntu does, this takes Playwright's build.
use_chromium() {
  if [[ -n ${CHROMIUM:-} ]] || command -v chromium >/dev/null; then
    return
  elif distribution_offers chromium 1; then
    install_packages chromium
    return
  fi
  CHROMIUM=$(cd client/web && node -p 'require("playwright-core").chromium.executablePath()')
  export CHROMIUM
  if [[ ! -x $CHROMIUM ]]; then
    client/web/node_modules/.bin/playwright-core install --with-deps --no-shell chromium
  fi
}

# configure CMAKE_OPTION... A build folder that exists keeps its generator and its unity setting.
configure() {
  local first_time=()
  if [[ ! -f build/CMakeCache.txt ]]; then
    first_time=(-G Ninja -DCMAKE_UNITY_BUILD=ON -DJOBCTL_TESTS=OFF)
  fi
  cmake -S . -B build --log-level=WARNING "${first_time[@]}" "$@"
}

# build TARGET...
build() {
  cmake --build build --parallel "$(nproc)" --target "$@"
}
