"""What must hold once the kills are over. Each check yields the breaches that it finds."""

import collections
import time

import victims
from workload import STEPS, TRIALS

WHOLE_LOG = "".join(f"step={step} loss={step}\n" for step in range(STEPS))


def soon_none(find, patience):
    """Tidying up may go on for a moment after a run's end."""
    deadline = time.monotonic() + patience
    while (found := find()) and time.monotonic() < deadline:
        time.sleep(0.1)
    return found


def no_job_lost(work, _patience):
    runs = {run["id"]: run for run in work.runs()}
    yield from (f"{run} was acknowledged and is gone" for run in {*work.acknowledged} - {*runs})
    for run in runs.values():
        if run["state"] not in ("succeeded", "failed", "lost"):
            yield f"{run['id']} is {run['state']}: {run['reason']}"
    for sweep in work.sweeps:
        tried = sorted(int(run["params"]["x"]) for run in runs.values() if run["group"] == sweep)
        if tried != list(range(1, TRIALS + 1)):
            yield f"sweep {sweep} tried {tried}"


def true_outcomes(work, _patience):
    """Success means that the script came to its end, and only a runner's death costs an attempt."""
    entries = work.entries()
    for run, number, attempt in work.attempts():
        if attempt["state"] == "succeeded":
            if not entries[f"{run}-{number} finished"]:
                yield f"{run}-{number} succeeded without finishing"
        elif not any(run in command for command in work.killed_runners):
            yield f"{run}-{number} is {attempt['state']} for no reason: {attempt['reason']}"


def nothing_run_twice(work, _patience):
    known = {f"{run}-{number}" for run, number, _ in work.attempts()}
    for entry, count in work.entries().items():
        if count > 1 or entry.split()[0] not in known:
            yield f"{entry} {count} times" if count > 1 else f"{entry}, and is not on record"
    names = collections.Counter(run["name"] for run in work.runs() if not run["group"])
    yield from (f"one submit made {n} runs of {name}" for name, n in names.items() if n > 1)


def no_orphan_process(_work, patience):
    def orphans():
        living = victims.descendants()
        daemons = [process.pid for process in living if process.role == "daemon"][:1]
        return [
            f"{' '.join(process.argv)} of the attempt {process.variable('JOBCTL_ATTEMPT')} lives on"
            for process in living
            if process.pid not in daemons
            and not (process.role == "plugin" and process.parent in daemons)
        ]

    return soon_none(orphans, patience)


def no_orphan_cloud_job(work, patience):
    def orphans():
        return [f"{job.id} is {job.state}" for c in work.clouds for job in c.jobs if job.alive]

    return soon_none(orphans, patience)


def whole_logs(work, _patience):
    for run, number, attempt in work.attempts():
        log = work.user.run("logs", run, "--attempt", number).stdout
        if not (log == WHOLE_LOG if attempt["state"] == "succeeded" else WHOLE_LOG.startswith(log)):
            yield f"{run}-{number} has the log {log!r}"


def whole_metrics(work, _patience):
    for run, number, attempt in work.attempts():
        metrics = work.user.json("metrics", run)
        printed = work.user.run("logs", run, "--attempt", number).stdout.count("\n")
        for name in ("loss", "filed"):
            points = [p for p in metrics.get(name, []) if p["attempt"] == number]
            count = STEPS if attempt["state"] == "succeeded" else len(points)
            expected = range(printed if name == "loss" else count)
            if [(p["step"], p["value"]) for p in points] != [(n, n) for n in expected]:
                yield f"{run}-{number} has {name} at the steps {[p['step'] for p in points]}"


CHECKS = [
    no_job_lost,
    true_outcomes,
    nothing_run_twice,
    no_orphan_process,
    no_orphan_cloud_job,
    whole_logs,
    whole_metrics,
]
