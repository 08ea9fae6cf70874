"""The short form of tests/torture, and what the long one has found."""

import json
import os
import signal
import subprocess
import sys

from harness import ROOT, is_alive, parent_of


def test_random_kills_break_no_promise_and_each_check_notices_sabotage():
    command = [sys.executable, ROOT / "tests/torture/torture.py", "--kills", "40"]
    result = subprocess.run(command, capture_output=True, text=True)
    assert result.returncode == 0, result.stderr
    counts = json.loads(result.stdout)
    assert counts["checks that noticed sabotage"] == 7
    assert counts["kills of a daemon"] > 0 and counts["attempts succeeded"] > 0


def test_a_remote_job_is_ended_when_both_processes_that_watch_it_are_killed(user, example):
    user.use(example)
    run = user.shell(f"echo $$; {user.gate().wait}", "--provider", "cloud")
    job = int(user.first_line(run))
    watchers = [parent_of(job), parent_of(parent_of(job))]
    for sent in (signal.SIGSTOP, signal.SIGKILL):
        for pid in watchers:
            os.kill(pid, sent)
    assert user.until(run, "lost")["reason"] == "the runner was killed"
    assert not is_alive(job)
