"""The processes that descend from this one. No other is ever signalled."""

import ctypes
import os
import signal
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

PR_SET_CHILD_SUBREAPER = 36
spared = set()  # the stand-ins' own servers


@dataclass(frozen=True)
class Process:
    pid: int
    parent: int
    argv: tuple

    @property
    def role(self):
        # A plugin that is a script comes after its interpreter.
        names = [Path(word).name for word in self.argv[:2]]
        if any(name.startswith("jobctl-provider-") for name in names):
            return "plugin"
        if "runner" in names[0] or self.argv[1:2] == ("--store",):
            return "runner"
        return "daemon" if names[0] == "jobctld" else None

    def variable(self, name):
        with suppress(OSError):
            for entry in Path(f"/proc/{self.pid}/environ").read_text().split("\0"):
                if entry.startswith(f"{name}="):
                    return entry.partition("=")[2]
        return None

    def kill(self):
        """Whether it was still there."""
        with suppress(ProcessLookupError):
            os.kill(self.pid, signal.SIGKILL)
            return True
        return False


def is_stopped(pid):
    with suppress(OSError):
        return Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[0] == "T"
    return False


def adopt_orphans():
    """So that a daemon, a runner and whatever they leave behind stay our descendants."""
    assert ctypes.CDLL(None).prctl(PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0) == 0


def descendants():
    children = {}
    for pid in filter(str.isdigit, os.listdir("/proc")):
        with suppress(OSError, IndexError):
            parent = Path(f"/proc/{pid}/stat").read_bytes().rpartition(b")")[2].split()[1]
            children.setdefault(int(parent), []).append(int(pid))
    found, parents = [], [os.getpid()]
    for parent in parents:
        for pid in set(children.get(parent, [])) - spared:
            parents.append(pid)
            with suppress(OSError):
                if command := Path(f"/proc/{pid}/cmdline").read_bytes():  # a zombie has none
                    found.append(Process(pid, parent, tuple(os.fsdecode(command).split("\0"))))
    return found


def choose(kind, chance):
    """One process of that kind; for "both runners", the two that watch over each other."""
    living = [process for process in descendants() if process.role]
    # What a daemon or a plugin has just forked looks like it, and may be a runner when it is hit.
    argv_of = {process.pid: process.argv for process in living}
    living = [p for p in living if p.role == "runner" or argv_of.get(p.parent) != p.argv]
    if kind == "both runners":
        runners = {process.pid: process for process in living if process.role == "runner"}
        choices = [[runners[p.parent], p] for p in runners.values() if p.parent in runners]
    else:
        choices = [[process] for process in living if process.role == kind]
    return choices[int(chance * len(choices))] if choices else []


def kill_and_reap_all():
    while living := descendants():
        for process in living:
            process.kill()
    with suppress(ChildProcessError):
        while os.waitpid(-1, os.WNOHANG)[0]:
            pass
