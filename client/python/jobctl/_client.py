from __future__ import annotations

import math
import os
import re
import time
import uuid
import warnings
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any, Literal

from . import _artifacts, _wire
from ._daemon import Daemon, default_home
from ._errors import BadInput, SubmitWarning
from ._records import Point, Ranking, Run, read_point, read_ranking, read_run

# The daemon forgets a client that has vanished after this long.
_LONGEST_REQUEST_SECONDS = 60


class Client:
    """A run is named by its id or its name. Threads may share a client.

    `home` is the daemon's folder, by default the one that the command would use. `program` is that
    command, which starts the daemon when there is none.
    """

    def __init__(
        self,
        home: str | os.PathLike[str] | None = None,
        *,
        program: str | os.PathLike[str] = "jobctl",
    ) -> None:
        self._daemon = Daemon(default_home() if home is None else Path(home), os.fspath(program))

    def submit(
        self,
        command: str | Sequence[object],
        *,
        token: str | None = None,
        yes: bool = False,
        **keys: object,
    ) -> str:
        """Queue one run and return its id. `keys` are a job file's; a string goes to sh -c."""
        if "seeds" in keys:
            raise BadInput("submit makes one run; give `seed`, or use submit_many for `seeds`")
        return self._submit([{"command": command, **keys}], token, yes)[0]

    def submit_many(
        self, jobs: Iterable[Mapping[str, object]], *, token: str | None = None, yes: bool = False
    ) -> list[str]:
        """Queue all of the jobs or none, and return an id for each job and seed.

        A call that repeats a `token` gets the first one's runs. `yes` allows a large upload.
        """
        if isinstance(jobs, Mapping):
            raise BadInput("submit_many takes a list of jobs; put this one in brackets")
        return self._submit(list(jobs), token, yes)

    def wait(self, run: str, *, timeout: float | None = None) -> Run:
        """Return the run once it has ended, in whatever way. Raises TimeoutError."""
        return self.wait_all([run], timeout=timeout)[0]

    def wait_all(
        self,
        runs: Iterable[str] | None = None,
        *,
        group: str | None = None,
        timeout: float | None = None,
    ) -> list[Run]:
        """Return the runs, in their order, or those of the group, once all have ended."""
        deadline = _deadline(timeout)
        names = _selected(runs, group)
        if group is None and not names:
            return []
        # A name may mean another run later.
        ids = {name: self._poll([name])["runs"][0] for name in names}
        selection = list(ids.values())
        while not self._poll(selection, group, deadline - time.monotonic())["done"]:
            if time.monotonic() >= deadline:
                raise TimeoutError(f"not all runs have ended after {timeout} s; they go on")
        if group is not None:
            return self.list_runs(group=group)
        return [self.show(ids[name]) for name in names]

    def wait_any(self, runs: Iterable[str], *, timeout: float | None = None) -> Run:
        """Return one of the runs that has ended, as soon as there is one."""
        deadline = _deadline(timeout)
        ids = self._poll(_selected(runs, None))["runs"]
        while True:
            started_at = time.monotonic()
            for run in ids:
                if self._poll([run])["done"]:
                    return self.show(run)
            now = time.monotonic()
            if now >= deadline:
                raise TimeoutError(f"none of the runs has ended after {timeout} s; they go on")
            # However many runs there are, asking takes a tenth of the time at most.
            time.sleep(min(max(0.05, 9 * min(now - started_at, 0.5)), deadline - now))

    def show(self, run: str) -> Run:
        return read_run(self._daemon.get("runs", run))

    def list_runs(
        self,
        *,
        group: str | None = None,
        state: str | Iterable[str] | None = None,
        limit: int | None = None,
    ) -> list[Run]:
        """All that match, or the latest `limit` of them; oldest first."""
        states = state if state is None or isinstance(state, str) else ",".join(state)
        if states == "":
            return []
        found = self._daemon.get("runs", group=group, state=states, limit=limit, all="true")
        return [read_run(each) for each in found]

    def logs(self, run: str, *, tail: int | None = None, attempt: int | None = None) -> str:
        """What the latest attempt has printed so far, or its last `tail` lines."""
        return _wire.to_text(self._daemon.read("runs", run, "log", tail=tail, attempt=attempt))

    def metrics(self, run: str, name: str | None = None) -> dict[str, list[Point]]:
        """Every value that the run has reported, of all its metrics or of one."""
        series = self._daemon.get("runs", run, "metrics", name=name)
        return {metric: [read_point(each) for each in points] for metric, points in series.items()}

    def rank(
        self,
        metric: str,
        *,
        goal: Literal["max", "min"] | None = None,
        reduce: Literal["last", "best"] = "last",
        group: str | None = None,
        by: str | None = None,
        limit: int | None = None,
    ) -> Ranking:
        """A row for each configuration. Without `goal`, the metric's name decides."""
        return read_ranking(
            self._daemon.get(
                "rank", metric=metric, goal=goal, reduce=reduce, group=group, by=by, limit=limit
            )
        )

    def explain(self, a: str, b: str | None = None, *, metric: str | None = None) -> dict[str, Any]:
        """Why two runs differ, or what is wrong with one, as `jobctl explain --json` prints it."""
        return dict(self._daemon.get("explain", a=a, b=b, metric=metric))

    def cancel(
        self, runs: str | Iterable[str] | None = None, *, group: str | None = None
    ) -> list[str]:
        """Tell the runs, or those of the group, to end. Returns the ids of the unfinished ones."""
        names = _selected(runs, group)
        if group is None and not names:
            return []
        return list(self._daemon.post("cancel", runs=names, group=group)["runs"])

    def fetch(
        self,
        run: str,
        folder: str | os.PathLike[str],
        *,
        attempt: int | None = None,
        overwrite: bool = False,
    ) -> list[Path]:
        """Copy the run's artifacts into the folder, and return their paths."""
        return _artifacts.fetch(self._daemon, run, Path(folder), attempt, overwrite)

    def _submit(
        self, jobs: Sequence[Mapping[str, object]], token: str | None, yes: bool
    ) -> list[str]:
        if not jobs:
            return []
        answer = self._daemon.post(
            "runs",
            jobs=jobs,
            cwd=os.getcwdb(),
            env=os.environb,
            umask=_umask(),
            token=token or uuid.uuid4().hex,  # so that the request is safe to send again
            yes=yes,
        )
        for warning in answer["warnings"]:
            warnings.warn(warning, SubmitWarning, stacklevel=3)
        return list(answer["runs"])

    def _poll(self, runs: list[str], group: str | None = None, seconds: float = 0) -> Any:
        seconds = min(max(seconds, 0), _LONGEST_REQUEST_SECONDS)
        return self._daemon.post("wait", runs=runs, group=group, timeout=f"{seconds:.3f}")


def _selected(runs: str | Iterable[str] | None, group: str | None) -> list[str]:
    if (runs is None) == (group is None):
        raise BadInput("give either runs or a group")
    return [runs] if isinstance(runs, str) else list(runs or ())


def _deadline(timeout: float | None) -> float:
    if timeout is not None and math.isnan(timeout):
        raise BadInput("the timeout must be a number of seconds, or None")
    return math.inf if timeout is None else time.monotonic() + timeout


def _umask() -> int:
    """os.umask would change it for other threads while it looks."""
    found = re.search(rb"^Umask:\s*([0-7]+)", Path("/proc/self/status").read_bytes(), re.MULTILINE)
    return int(found[1], 8) if found else 0o022
