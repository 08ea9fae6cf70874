"""Breaks each promise on purpose, to show that its check would notice."""

import sqlite3
import subprocess
from contextlib import closing
from pathlib import Path

import promises
from harness import eventually


def edit_database(work, run, sql):
    key = f"(SELECT ord FROM runs WHERE id = '{run}')"
    with closing(sqlite3.connect(work.user.home / "jobctl.db", timeout=30)) as database, database:
        database.execute(sql.format(run=key))


def double_points(work, run):
    columns = "run, name, attempt, rank, source, first_sequence + 1000, points"
    edit_database(work, run, f"INSERT INTO chunks SELECT {columns} FROM chunks WHERE run = {{run}}")


def drop_line(work, run):
    log = Path(work.user.show(run)["folder"], "attempt-1", "log")
    log.write_text(log.read_text().replace("step=7 loss=7\n", ""))


def unfinish(work, run):
    work.ledger.write_text(work.ledger.read_text().replace(f"{run}-1 finished\n", ""))


def run_again(work, run):
    """It also leaves its `sleep` behind."""
    variables = {"JOBCTL_ATTEMPT": f"{run}-1", "JOBCTL_METRICS_FILE": "/dev/null"}
    subprocess.check_output(["sh", work.user.project / "job.sh"], env=work.user.env | variables)


def remove(work, run):
    work.user.run("rm", run)


def leave_cloud_job(work, _run):
    work.clouds[0].hold = True
    work.submit("gcp")
    eventually(lambda: any(job.alive for job in work.clouds[0].jobs))


HARMS = [
    (double_points, [promises.whole_metrics]),
    (drop_line, [promises.whole_logs]),
    (unfinish, [promises.true_outcomes]),
    (run_again, [promises.nothing_run_twice, promises.no_orphan_process]),
    (remove, [promises.no_job_lost]),
    (leave_cloud_job, [promises.no_orphan_cloud_job]),
]


def checks_that_notice(work):
    """For a workload in which no check has found anything."""
    run = work.submit("local")
    work.user.run("wait", run)
    for harm, checks in HARMS:
        harm(work, run)
        yield from (check for check in checks if any(check(work, 0)))
