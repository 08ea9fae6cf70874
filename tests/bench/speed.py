#!/usr/bin/env python3
"""Measure the queue's overhead, beside xargs, and task-spooler and pueue if they are on PATH.

Usage: tests/bench/speed.py [latency] [throughput] [ingestion] [python] [job_cost] [history]
"""

import json
import os
import sqlite3
import statistics
import sys
import time
from contextlib import closing

from long_history import RUNS, add_runs
from queues import Jobctl, Xargs, queues_of, submit_times
from timing import JOBCTL, call, cpu_seconds, median_ms, memory_mib, new_user, report, seconds

PYTHON = "/usr/bin/python3"
BUSY_JOB = """
    import os, time
    print(os.getppid(), flush=True)
    for step in range(600):
        until = time.process_time() + 0.1
        while time.process_time() < until:
            sum(range(10000))
        print(f"step={step} loss={1 / (step + 1)}", flush=True)
    print("done", flush=True)
    time.sleep(2)
"""


def latency(user):
    with queues_of(user) as queues:
        acknowledged, started = submit_times(user, queues)
    report("submit, acknowledged", "ms", acknowledged.pop("jobctl"), acknowledged)
    report("submit to the command's first output", "ms", started.pop("jobctl"), started)


def throughput(user):
    with queues_of(user) as queues:
        rates = {queue: [] for queue in [*queues, Xargs(user)]}
        for _ in range(3):
            for queue, measured in rates.items():
                measured.append(queue.batch_size / seconds(queue.run_batch, queue.batch_size))
    medians = {queue.name: statistics.median(measured) for queue, measured in rates.items()}
    report("1,000 jobs, 5 files", "a second", medians.pop("jobctl"), medians)
    for number in range(5, 300):
        user.write(f"package/module{number}.py", f"NUMBER = {number}\n" * 100)
    report("200 jobs, 300 files", "a second", 200 / seconds(Jobctl(user).run_batch, 200))


def ingestion(user):
    log = user.root / "long.log"
    lines = 3 * 10**6
    log.write_text("".join(f"step={n} loss={1 / (n + 1):.6f} acc=0.{n}\n" for n in range(lines)))
    os.sync()  # or the first commit waits while the disk writes that file
    answers = {command: [] for command in ("list", "show last", "logs last --tail 5", "resume")}
    began = time.perf_counter()
    with user.start("submit", "--wait", "--", "cat", log) as waiting:
        while waiting.poll() is None:
            for command, times in answers.items():
                times.append(1000 * seconds(call, user, JOBCTL, *command.split()))
                time.sleep(0.05)
    took = time.perf_counter() - began
    assert user.show("last")["metrics"]["acc"] == float(f"0.{lines - 1}")
    report(f"{2 * lines:,} points from a log", "a second", 2 * lines / took)
    for command, times in answers.items():
        print(f"`{command}` meanwhile: {statistics.median(times):.0f} ms, at most {max(times):.0f}")


def python(user):
    environment = user.root / "venv"
    call(user, PYTHON, "-m", "venv", "--without-pip", environment)
    (site,) = environment.glob("lib/*/site-packages")
    for number in range(160):
        (folder := site / f"package{number}-1.0.dist-info").mkdir()
        (folder / "METADATA").write_text(f"Name: package{number}\nVersion: 1.0\n")
    job = [environment / "bin/python", "-c", "pass"]
    queued = [JOBCTL, "submit", "--wait", "--"]
    turns = [
        [seconds(call, user, *command) for command in ([*queued, "true"], job, [*queued, *job])]
        for _ in range(100)
    ]
    trivial, alone, whole = (1000 * statistics.median(times) for times in zip(*turns, strict=True))
    assert len(user.json("fingerprint", "last")["packages"]) == 160
    report("`submit --wait -- true`", "ms", trivial)
    report("added for a Python with 160 packages", "ms", whole - trivial - alone)


def job_cost(user):
    """In CPU time, since a shared machine's speed varies by more than the whole cost."""
    daemon = user.daemon_pid()
    before = cpu_seconds(daemon)
    run = user.submit("--", PYTHON, user.write("busy.py", BUSY_JOB))
    user.until(run, "running")
    log = user.home / "runs" / run / "attempt-1/log"
    while "done" not in (text := log.read_text()):
        time.sleep(0.5)
    runner = json.loads(log.with_name("events.jsonl").read_text().partition("\n")[0])["runner"]
    used = sum(map(cpu_seconds, [daemon, runner["pid"], int(text.split()[0])])) - before
    print(
        f"daemon and runner, beside 60 s of a job that reports 10 times a second: {used / 60:.2%}"
    )


def history(user):
    user.run("daemon", "stop")
    with closing(sqlite3.connect(user.home / "jobctl.db")) as database, database:
        add_runs(database, repeats=2)
    daemon = user.daemon_pid()
    print(f"With {RUNS:,} finished runs:")
    top_ten = [JOBCTL, "rank", "--metric", "val_acc", "--limit", "10"]
    report("the top ten, first time", "ms", 1000 * seconds(call, user, *top_ten))
    report("the top ten", "ms", median_ms(user, *top_ten))
    report("those of one group", "ms", median_ms(user, *top_ten, "--group", "group-7"))
    report("list", "ms", median_ms(user, JOBCTL, "list"))
    latency(user)
    user.run("pause")
    user.batch({"command": ["true"], "params": {"n": number}} for number in range(10_000))
    print("And 10,000 queued:")
    report("the top ten", "ms", median_ms(user, *top_ten))
    report("list", "ms", median_ms(user, JOBCTL, "list"))
    report("submit", "ms", median_ms(user, JOBCTL, "submit", "--", "true"))
    report("the daemon's memory", "MiB", memory_mib(daemon))
    report("its peak", "MiB", memory_mib(daemon, "VmHWM"))


def main():
    benchmarks = {
        f.__name__: f for f in (latency, throughput, ingestion, python, job_cost, history)
    }
    for name in sys.argv[1:] or benchmarks:
        with new_user() as user:
            benchmarks[name](user)


if __name__ == "__main__":
    main()
