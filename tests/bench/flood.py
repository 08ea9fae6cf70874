#!/usr/bin/env python3
"""Has a job print a lot, and watches the daemon's memory and how long a command takes meanwhile.

Usage: tests/bench/flood.py [GIGABYTES]   It needs that much room in $TMPDIR (default 10).
"""

import statistics
import sys
import tempfile
import time
from pathlib import Path

sys.path.append(str(Path(__file__).resolve().parents[1] / "e2e"))
from harness import User
from timing import memory_mib

PROSE = "The loader is still waiting for the next shard, and will try again shortly. " * 3


def watch(user, name, script):
    daemon = user.daemon_pid()
    began, answers = time.monotonic(), []
    run = user.shell(f"{script}; printf '\\nloss=7\\n'")
    while True:
        asked = time.monotonic()
        (listed,) = user.json("list")
        answers.append(time.monotonic() - asked)
        if listed["ended_at"]:
            break
        time.sleep(0.5)
    assert (listed["state"], user.show(run)["metrics"]["loss"]) == ("succeeded", 7)
    peak = memory_mib(daemon, "VmHWM")
    print(
        f"{name}: printed in {listed['duration']:.0f} s, read in {time.monotonic() - began:.0f} s; "
        f"daemon's peak {peak:.0f} MiB; `list` {1000 * statistics.median(answers):.0f} ms, "
        f"at most {1000 * max(answers):.0f} ms",
        flush=True,
    )
    user.run("rm", run)
    user.run("daemon", "stop")


def main():
    size = int(float(sys.argv[1] if sys.argv[1:] else 10) * 1e9)
    with tempfile.TemporaryDirectory() as folder:
        user = User(Path(folder), "user")
        try:
            watch(user, "a million names", "echo loss=1; seq -f 'm%.0f=1' 1000000")
            watch(user, "one line of a tenth", f"head -c {size // 10} /dev/zero | tr '\\0' x")
            watch(user, "lines of prose", f"yes '{PROSE}' | head -c {size}")
        finally:
            user.clean_up()


if __name__ == "__main__":
    main()
