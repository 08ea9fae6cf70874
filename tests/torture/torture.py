#!/usr/bin/env python3
"""Kills daemons, plugins and runners at random moments, and then checks jobctl's promises.

The seed fixes the pauses, the kinds of victim and the jobs; what a victim is doing just then is up
to the machine. A round that finds something keeps its folder.
"""

import argparse
import collections
import json
import random
import shutil
import sys
import tempfile
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

TESTS = Path(__file__).resolve().parents[1]
sys.path += [str(TESTS / "e2e"), str(TESTS / "support")]

import promises  # noqa: E402
import sabotage  # noqa: E402
import victims  # noqa: E402
from clouds.azure import AzureCloud  # noqa: E402
from clouds.google import GoogleCloud  # noqa: E402
from harness import User  # noqa: E402
from plugins import ExampleProvider  # noqa: E402
from workload import Workload  # noqa: E402

KINDS = {"daemon": 4, "plugin": 4, "runner": 1, "both runners": 1}
KILLS_IN_A_ROUND = 100


def kill_at_random(work, chance, kills):
    done = collections.Counter()
    while done.total() < kills:
        # From 5 ms, which hits a recovery, to 1.3 s, in which work gets done.
        time.sleep(0.005 * 2 ** chance.uniform(0, 8))
        (kind,) = chance.choices(list(KINDS), list(KINDS.values()))
        for victim in victims.choose(kind, chance.random()):
            if victim.kill():
                done[f"kills of a {victim.role}"] += 1
                if victim.role == "runner":
                    work.killed_runners.append(" ".join(victim.argv))
    return done


def torture(work, seed, kills):
    """Counts, and the breaches."""
    over = threading.Event()
    with ThreadPoolExecutor() as pool:
        submitter = pool.submit(work.keep_busy, random.Random(f"jobs {seed}"), over.is_set)
        try:
            counts = kill_at_random(work, random.Random(f"kills {seed}"), kills)
        finally:
            over.set()
        submitter.result()
    work.settle()
    counts.update(sweeps=len(work.sweeps), runs=len(work.runs()))
    counts.update({"commands that failed": len(work.unanswered)})
    counts.update(f"attempts {attempt['state']}" for _, _, attempt in work.attempts())
    counts.update(f"runs at {run['provider']}" for run in work.runs())
    breaches = [f"{c.__name__}: {breach}" for c in promises.CHECKS for breach in c(work, 30)]
    log = (work.user.home / "daemon.log").read_text().splitlines()
    return counts, breaches + [f"a daemon crashed: {line}" for line in log if line[:1] != "["]


def play_round(seed, kills, tests_the_checks):
    folder = Path(tempfile.mkdtemp(prefix="jobctl-torture-"))
    user = User(folder, "user")
    try:
        with GoogleCloud(folder / "gcp") as google, AzureCloud(folder / "azure") as azure:
            services = {"gcp": google, "azure": azure, "example": ExampleProvider(folder / "own")}
            for name, service in services.items():
                user.use(service, name, max_running=2)
            victims.spared.update(process.pid for process in victims.descendants())
            work = Workload(user, [google, azure])
            counts, breaches = torture(work, seed, kills)
            if tests_the_checks and not breaches:
                noticed = set(sabotage.checks_that_notice(work))
                counts["checks that noticed sabotage"] = len(noticed)
                breaches = [f"{c.__name__} cannot fail" for c in {*promises.CHECKS} - noticed]
    finally:
        victims.kill_and_reap_all()
    for message in work.unanswered:
        print(message, file=sys.stderr)
    if not breaches:
        shutil.rmtree(folder)
    return counts, [f"seed {seed}, in {folder}: {breach}" for breach in breaches]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--kills", type=int, default=1000)
    parser.add_argument("--seed", type=int, default=1, help="of the first round")
    options = parser.parse_args()
    victims.adopt_orphans()
    counts, breaches = collections.Counter(), []
    for number, done in enumerate(range(0, options.kills, KILLS_IN_A_ROUND)):
        seed, kills = options.seed + number, min(KILLS_IN_A_ROUND, options.kills - done)
        more, found = play_round(seed, kills, tests_the_checks=number == 0)
        print(f"seed {seed}: {len(found)} breaches", *found, sep="\n", file=sys.stderr, flush=True)
        counts.update(more)
        breaches += found
    print(json.dumps({**dict(sorted(counts.items())), "breaches": breaches}, indent=2))
    return 1 if breaches else 0


if __name__ == "__main__":
    sys.exit(main())
