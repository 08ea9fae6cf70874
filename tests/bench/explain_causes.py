#!/usr/bin/python3
"""Runs pairs of real jobs with one planted cause each, or none, and scores `jobctl explain`.

Cards, slow storage and /dev/shm are stand-ins (explain_job/site/machine.py). The rest is real.
"""

import argparse
import json
import sys
import tempfile
from pathlib import Path

from explain_pairs import PAIRS
from explain_places import Place

sys.path.append(str(Path(__file__).resolve().parents[1] / "e2e"))


def run_pair(user, pair):
    """The ids of the pair's two runs."""
    a, b = Place(user, "first"), Place(user, "second")
    if pair.unused_packages is not None:
        b.drift(pair.unused_packages)
    tidy_up = pair.plant(a, b)
    try:
        return a.run(), b.run()
    finally:
        if tidy_up:
            tidy_up()


def is_right(pair, findings):
    if pair.cause:
        return bool(findings) and findings[0]["cause"] == pair.cause
    return all(f["confidence"] == "possible" or f["cause"] == "noise" for f in findings)


def score(pair, folder, shows_text):
    from harness import User

    user = User(folder / pair.name, "user")
    kept = user.root / "runs.json"
    try:
        if not kept.exists():
            kept.write_text(json.dumps(run_pair(user, pair)))
        runs = json.loads(kept.read_text())
        findings = user.json("explain", *runs)["findings"]
        found = ", ".join(f"{f['cause']} ({f['confidence']})" for f in findings)
        verdict = "ok" if is_right(pair, findings) else "MISS"
        print(f"{verdict:5}{pair.name:39}{pair.cause or '-':16}{found}", flush=True)
        if shows_text:
            print(user.run("explain", *runs).stdout)
        return verdict == "ok"
    finally:
        user.clean_up()


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", help="only these pairs")
    parser.add_argument(
        "--keep", type=Path, help="keep the runs here, and use those that are there"
    )
    parser.add_argument("--text", action="store_true", help="print each explanation")
    options = parser.parse_args()
    pairs = [p for p in PAIRS if p.is_possible and (p.name in options.names or not options.names)]
    with tempfile.TemporaryDirectory() as scratch:
        results = [(p, score(p, options.keep or Path(scratch), options.text)) for p in pairs]
    planted = [right for pair, right in results if pair.cause]
    clean = [right for pair, right in results if not pair.cause]
    print(f"\nThe true cause came first in {sum(planted)} of {len(planted)} pairs.")
    print(f"{clean.count(False)} of {len(clean)} clean pairs got a likely cause other than noise.")
    return 0 if sum(planted) >= 0.9 * len(planted) and all(clean) else 1


if __name__ == "__main__":
    sys.exit(main())
