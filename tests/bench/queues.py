"""jobctl and those of its peers that are on PATH, each with two slots, behind one interface."""

import shutil
import statistics
import subprocess
import time
from contextlib import ExitStack, contextmanager

from timing import JOBCTL, call

TSP, PUEUE = shutil.which("tsp"), shutil.which("pueue")


class Jobctl:
    name, batch_size = "jobctl", 1000

    def __init__(self, user):
        self.user = user

    def submit(self, script):
        call(self.user, JOBCTL, "submit", "--", "/bin/sh", "-c", script)

    def wait(self):
        call(self.user, JOBCTL, "wait", "last")

    def run_batch(self, count):
        lines = b'{"command": ["true"]}\n' * count
        call(self.user, JOBCTL, "submit", "--batch", "-", stdin=lines)
        call(self.user, JOBCTL, "wait", "--all")


class TaskSpooler(Jobctl):
    name = "task-spooler"

    def submit(self, script):
        call(self.user, TSP, "-n", "/bin/sh", "-c", script)

    def wait(self):
        call(self.user, TSP, "-w")

    def run_batch(self, count):
        call(self.user, "sh", "-c", f"for i in $(seq {count}); do {TSP} -n true; done; {TSP} -w")


class Pueue(Jobctl):
    name, batch_size = "pueue", 20

    def submit(self, script):
        call(self.user, PUEUE, "add", script)

    def wait(self):
        while b"Running" in (table := call(self.user, PUEUE, "status")) or b"Queued" in table:
            time.sleep(0.02)

    def run_batch(self, count):
        for _ in range(count):
            self.submit("true")
        self.wait()


class Xargs(Jobctl):
    name = "xargs"

    def run_batch(self, count):
        call(self.user, "xargs", "-n1", "-P2", "true", stdin=b"x\n" * count)


@contextmanager
def queues_of(user):
    """jobctl comes first."""
    queues = [Jobctl(user)]
    with ExitStack() as stack:
        if TSP:
            user.env.update(TS_SOCKET=str(user.root / "tsp"), TS_SLOTS="2")
            stack.callback(call, user, TSP, "-K")
            queues.append(TaskSpooler(user))
        if PUEUE:
            daemon = stack.enter_context(subprocess.Popen([f"{PUEUE}d"], env=user.env))
            stack.callback(daemon.terminate)
            time.sleep(2)
            call(user, PUEUE, "parallel", "2")
            queues.append(Pueue(user))
        yield queues


def submit_times(user, queues):
    """Medians in ms by queue: to the acknowledgement, and to the command's first output."""
    stamp = user.root / "started"
    acknowledged, started = ({queue.name: [] for queue in queues} for _ in range(2))
    # In turns, since a machine's speed drifts.
    for turn in range(100):
        for queue in (queue for queue in queues if turn < queue.batch_size):
            time.sleep(0.02)
            began = time.time()
            queue.submit(f"exec date +%s.%N > {stamp}")
            acknowledged[queue.name].append(time.time() - began)
            time.sleep(0.03)  # a waiting client would take a core from the job's start
            queue.wait()
            started[queue.name].append(float(stamp.read_text()) - began)
    return [
        {name: 1000 * statistics.median(times) for name, times in measured.items()}
        for measured in (acknowledged, started)
    ]
