"""What the benchmarks of the queue share."""

import os
import re
import statistics
import subprocess
import sys
import tempfile
import time
from contextlib import contextmanager
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "e2e"))
from harness import BIN, User

JOBCTL = str(BIN / "jobctl")


@contextmanager
def new_user():
    """With two slots, five files in the project, and one finished run."""
    with tempfile.TemporaryDirectory() as machine:
        user = User(Path(machine), "user")
        user.env["TMPDIR"] = machine
        for number in range(5):
            user.write(f"module{number}.py", f"NUMBER = {number}\n" * 100)
        try:
            user.submit("--wait", "--", "true")
            yield user
        finally:
            user.clean_up()


def call(user, *command, stdin=None):
    done = subprocess.run(command, env=user.env, cwd=user.project, input=stdin, capture_output=True)
    assert done.returncode == 0, done.stderr
    return done.stdout


def seconds(action, *arguments, **options):
    began = time.perf_counter()
    action(*arguments, **options)
    return time.perf_counter() - began


def median_ms(user, *command, times=21):
    return 1000 * statistics.median(seconds(call, user, *command) for _ in range(times))


def cpu_seconds(pid):
    fields = Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()
    return (int(fields[11]) + int(fields[12])) / os.sysconf("SC_CLK_TCK")


def memory_mib(pid, field="VmRSS"):
    return int(re.search(rf"{field}:\s+(\d+)", Path(f"/proc/{pid}/status").read_text())[1]) / 1024


def report(what, unit, ours, peers=None):
    beside = "".join(
        f"; {name} {figure:,.1f}, ratio {ours / figure:.2f}"
        for name, figure in (peers or {}).items()
    )
    print(f"{what}: {ours:,.1f} {unit}{beside}", flush=True)
