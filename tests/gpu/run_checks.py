"""Run the checks and benchmarks that need a GPU, on programs that are built already.

The exit status is 1 if one fails. Without a card, all are skipped.
"""

import argparse
import sys
import time
import traceback
from collections import Counter
from pathlib import Path

import queue_checks
import trainer_checks
from machine import ROOT, Machine, Skipped

CHECKS = {
    name.removeprefix("check_").replace("_", "-"): check
    for module in (trainer_checks, queue_checks)
    for name, check in vars(module).items()
    if name.startswith("check_")
}


def outcome_of(check, machine):
    try:
        if not machine.cards():
            raise Skipped("nvidia-smi shows no card")
        return "ok", check(machine) or ""
    except Skipped as reason:
        return "SKIPPED", str(reason)
    except Exception:
        return "FAILED", "\n" + traceback.format_exc(limit=-3)


def main():
    parser = argparse.ArgumentParser(prog="tests/gpu/run.sh", description=__doc__)
    parser.add_argument("checks", nargs="*", help=f"only these, of: {', '.join(CHECKS)}")
    parser.add_argument("--build", type=Path, default=ROOT / "build", help="the folder with bin")
    parser.add_argument("--small", action="store_true", help="tiny models, and no benchmark")
    options = parser.parse_args()
    if unknown := [name for name in options.checks if name not in CHECKS]:
        parser.error(f"there is no check {unknown[0]}; --help lists them")
    machine = Machine(options.build.resolve(), options.small)
    if not (machine.bin / "jobctl-train-cuda").exists():
        parser.error(f"{machine.bin} has no jobctl-train-cuda; tests/gpu/pack.sh builds it")

    counts = Counter()
    for name in options.checks or CHECKS:
        began = time.monotonic()
        outcome, remark = outcome_of(CHECKS[name], machine)
        counts[outcome] += 1
        print(f"{outcome:8}{name} ({time.monotonic() - began:.0f} s) {remark}".rstrip())
    print(f"{counts['ok']} ok, {counts['FAILED']} failed, {counts['SKIPPED']} skipped")
    return 1 if counts["FAILED"] else 0


if __name__ == "__main__":
    sys.exit(main())
