#!/usr/bin/env bash
# Usage: check_ptx.sh NVCC ARGUMENT... The stand-in card runs g++'s code, so this looks at nvcc's.
# An operation without .rn may be fused by ptxas or the driver, and the others are not IEEE's.
set -euo pipefail
ptx=$(mktemp)
trap 'rm -f "$ptx"' EXIT
"$@" -ptx -o "$ptx"
grep -q 'fma\.rn\.f32' "$ptx"
if grep -E '\b(add|sub|mul|mad|fma|div|rcp|sqrt)\.[a-z.]*f32|\.approx|\.ftz|\b(atom|red)\.' "$ptx" |
  grep -vE '\b(add|sub|mul|fma|div|rcp|sqrt)\.rn\.f32\b'; then
  echo "These instructions could give other bits than the CPU's." >&2
  exit 1
fi
