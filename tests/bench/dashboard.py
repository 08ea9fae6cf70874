#!/usr/bin/env python3
"""Time the dashboard's requests on a database with 100,000 runs and a curve of a million points.

Usage: tests/bench/dashboard.py
"""

import sqlite3
import statistics
import struct
import sys
import tempfile
import time
from contextlib import closing
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "e2e"))
from harness import User
from long_history import RUNS, add_runs
from port import Port
from timing import cpu_seconds

POINTS, CHUNK = 1_000_000, 1000
SPIKE = 654_321
REQUESTS = [
    ("runs", {"sort": "submitted_at", "order": "desc"}),
    ("runs", {"sort": "submitted_at", "order": "desc", "offset": RUNS - 100}),
    ("runs", {"sort": "duration"}),
    ("runs", {"sort": "params.lr"}),
    ("runs", {"sort": "metrics.val_acc", "order": "desc"}),
    ("runs", {"sort": "metrics.val_acc", "order": "desc", "group": "group-7"}),
    ("runs", {"q": "model-12"}),
    ("runs", {"q": "lr<0.01 val_acc>0.5", "sort": "metrics.val_loss"}),
    ("columns", {}),
    ("spending", {}),
    ("runs/long/curves", {"name": "loss"}),
    ("runs/long/curves", {"name": "loss", "x": "time"}),
]


def add_curve(database):
    database.execute("INSERT INTO series VALUES (1, 'loss', 1, 0, 'log', 0, ?, 0, 0, 9)", [POINTS])
    began = time.time()
    for first in range(0, POINTS, CHUNK):
        points = b"".join(
            struct.pack(
                "<qdqd", step, began + step / 10, step, 9 if step == SPIKE else 1 / (step + 1)
            )
            for step in range(first, first + CHUNK)
        )
        database.execute(
            "INSERT INTO chunks VALUES (1, 'loss', 1, 0, 'log', ?, ?)", (first, points)
        )


def seconds_for(port, route, query):
    began = time.perf_counter()
    assert port.get(route, **query)
    return time.perf_counter() - began


def measure(user):
    user.finished("true", "--name", "long")
    user.run("daemon", "stop")
    with closing(sqlite3.connect(user.home / "jobctl.db")) as database, database:
        add_runs(database)
        add_curve(database)
    port = Port(user)
    assert port.answer("runs").headers["jobctl-total"] == str(RUNS)
    curve = port.get("runs/long/curves")["loss"]
    assert curve["count"] == POINTS and curve["y"][curve["x"].index(SPIKE)] == 9
    print("  first   median  daemon's CPU")
    for route, query in REQUESTS:
        # A new daemon, since it keeps in memory what a search has read.
        user.kill_daemon()
        pid = user.daemon_pid()
        first = seconds_for(port, route, query)
        cpu_before = cpu_seconds(pid)
        times = [seconds_for(port, route, query) for _ in range(5)]
        shown = " ".join(f"{name}={value}" for name, value in query.items())
        wall, cpu = statistics.median(times), (cpu_seconds(pid) - cpu_before) / len(times)
        figures = "  ".join(f"{1000 * seconds:4.0f} ms" for seconds in (first, wall, cpu))
        print(f"{figures}  {route} {shown}", flush=True)


def main():
    with tempfile.TemporaryDirectory() as machine:
        user = User(Path(machine), "user")
        try:
            measure(user)
        finally:
            user.clean_up()


if __name__ == "__main__":
    main()
