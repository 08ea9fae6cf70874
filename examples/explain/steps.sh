# shellcheck shell=bash
# What the five examples share: a folder for the files that they make, and `show`.

made=$(mktemp -d)
trap 'rm -rf "$made"' EXIT

show() {
  printf '\n$ %s\n' "$*"
  "$@"
}
