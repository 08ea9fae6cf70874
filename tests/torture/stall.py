#!/usr/bin/env python3
"""Runs the end-to-end tests while their processes stand still at random, as on a busy machine.

Usage: tests/torture/stall.py [PYTEST_ARGUMENT...]
What fails only here is a race, in the test or in jobctl.
"""

import os
import random
import signal
import subprocess
import sys
import threading
import time
from contextlib import suppress

import victims

# Longer than any of jobctl's own short pauses, and too short for one of its time limits.
LONGEST_STALL = 0.8
# Our signals would wake the daemon, and the workers that these tests have stopped.
LEFT_OUT = [
    "--deselect=tests/e2e/test_recovery.py::test_an_idle_daemon_never_wakes",
    "--deselect=tests/e2e/test_trainer_workers.py::test_a_slow_worker",
    "--deselect=tests/e2e/test_trainer_workers.py::test_a_worker_that_never_answers",
]


def stall(pid):
    # The descriptor names this very process, even if its id is given out again meanwhile.
    with suppress(ProcessLookupError), open(os.pidfd_open(pid)) as handle:
        if victims.is_stopped(pid):  # by its test
            return
        signal.pidfd_send_signal(handle.fileno(), signal.SIGSTOP)
        time.sleep(LONGEST_STALL / 2 ** random.uniform(0, 4))
        signal.pidfd_send_signal(handle.fileno(), signal.SIGCONT)


def main():
    victims.adopt_orphans()
    tests = subprocess.Popen([sys.executable, "-m", "pytest", "-q", *LEFT_OUT, *sys.argv[1:]])
    try:
        while True:
            pid, status = os.waitpid(-1, os.WNOHANG)
            if pid == tests.pid:
                return os.waitstatus_to_exitcode(status)
            if pid == 0:
                for process in victims.descendants():
                    if random.random() < (0.15 if process.role else 0.04):
                        threading.Thread(target=stall, args=[process.pid]).start()
                time.sleep(0.15)
    finally:
        victims.kill_and_reap_all()


if __name__ == "__main__":
    sys.exit(main())
