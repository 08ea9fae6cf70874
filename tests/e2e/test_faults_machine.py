"""Trouble with the machine: its disk, its clock and its driver."""

import os
import subprocess
from contextlib import suppress
from pathlib import Path

import pytest
from harness import BIN, SANITIZER_OPTIONS, eventually, is_alive
from test_shortages import small_disk  # noqa: F401
from test_sweeps import numbers, outcome, start

YEAR = 365 * 86400


def fill(folder):
    with suppress(OSError), open(folder / "filler", "ab", buffering=0) as filler:
        while filler.write(bytes(4096)):
            pass


@pytest.mark.usefixtures("small_disk")
def test_on_a_full_disk_submits_are_refused_and_no_acknowledged_run_is_lost(user):
    gate = user.gate()
    running = user.shell(f"echo loss=1; {gate.wait}")
    eventually(lambda: user.show(running)["metrics"])
    user.run("pause")
    acknowledged = [running]
    for _ in range(200):
        fill(user.home)  # also the reserve, once the daemon has given it up
        with user.start("submit", "--", "true") as submit:
            run, said = submit.communicate(timeout=60)
        if submit.returncode != 0:
            break
        acknowledged.append(run.strip())
    assert submit.returncode == 1 and ("No space left" in said or "disk is full" in said)

    user.kill_daemon()
    fill(user.home)
    assert {run["id"] for run in user.json("list", "--all")} == set(acknowledged)
    (user.home / "filler").unlink()
    gate.open()
    user.run("resume")
    user.run("wait", *acknowledged)
    assert user.show(running)["metrics"] == {"loss": 1}


@pytest.fixture
def set_clock(user):
    """Starts a daemon whose wall clock is off by as many seconds as the test says."""
    if SANITIZER_OPTIONS:
        pytest.skip("libfaketime deadlocks in the sanitizers' allocator")
    (library,) = Path("/usr/lib").glob("*/faketime/libfaketimeMT.so.1")
    offset = user.root / "offset"

    def move(seconds):
        offset.with_suffix(".draft").write_text(f"{seconds:+d}\n")
        offset.with_suffix(".draft").rename(offset)

    move(0)
    faked = {
        "LD_PRELOAD": str(library),
        "FAKETIME_TIMESTAMP_FILE": str(offset),
        "FAKETIME_NO_CACHE": "1",
        "FAKETIME_DONT_FAKE_MONOTONIC": "1",
        "FAKETIME_FORCE_MONOTONIC_FIX": "0",
        "NO_FAKE_STAT": "1",
    }
    subprocess.run([BIN / "jobctld", "--detach"], env=user.env | faked, check=True)
    return move


@pytest.mark.parametrize("jump", [YEAR, -YEAR])
def test_a_jump_of_the_clock_ends_delays_and_reorders_nothing(user, set_clock, jump):
    user.configure(slots=4, price_per_hour=1)
    gate, tried = user.gate(), user.root / "tried"
    timed = user.shell(f"echo loss=1; {gate.wait}; echo loss=2", "--timeout", "1h")
    sweep = start(user, f"{gate.wait}; echo loss=$x", numbers(3), max_parallel=1)
    before = user.until(timed, "running")
    retried = user.shell(
        f"echo >> {tried}; [ $(wc -l < {tried}) = 3 ]", "--retries", 2, "--name", "retried"
    )
    eventually(lambda: len(user.show(retried)["attempts"]) > 1)
    set_clock(jump)
    latest = user.finished("true")
    assert user.show(latest)["submitted_at"] - before["submitted_at"] == pytest.approx(jump, 1e-4)
    assert user.show("last")["id"] == latest
    user.run("wait", retried)
    assert user.show(timed)["state"] == "running" and user.show(timed)["duration"] >= 0

    gate.open()
    user.run("wait", timed)
    assert 0 < user.show(timed)["duration"] < 240 and 0 < user.show(timed)["cost"] < 0.1
    assert [point["value"] for point in user.json("metrics", timed)["loss"]] == [1, 2]
    assert outcome(user, sweep)["states"] == {"succeeded": 3}


def test_a_hanging_nvidia_smi_is_named_and_ended_and_stops_no_cpu_job(user):
    program, pids = user.tools / "nvidia-smi", user.root / "pids"
    working = program.readlink()
    program.unlink()
    program.write_text(f"#!/bin/sh\necho $$ >> {pids}\nexec sleep 600\n")
    program.chmod(0o755)
    on_card = user.start("submit", "--gpus", 1, "--", "true")
    eventually(pids.exists)
    assert user.json("list") == []
    assert user.log(user.finished("echo ran")) == "ran\n"
    assert "nvidia-smi did not answer within 10s" in on_card.communicate(timeout=120)[1]
    eventually(lambda: not any(map(is_alive, pids.read_text().split())))

    program.unlink()
    program.symlink_to(working)
    user.set_gpus([{}])
    user.finished("true", "--gpus", 1)


def test_a_home_on_nfs_gets_a_warning_when_the_daemon_starts(user):
    # There is no NFS server here, so the command gets a table of mounts that says so.
    unshare = ["unshare", "--mount", *(["--map-root-user"] if os.geteuid() != 0 else [])]
    mounts = user.root / "mounts"
    script = f"mount --bind {mounts} /proc/$$/mountinfo || exit 77; exec jobctl list"

    def said(kind):
        mounts.write_text(
            f"1 0 8:1 / / rw - ext4 /dev/sda1 rw\n2 1 0:9 / {user.root} rw - {kind} nas:/home rw\n"
        )
        command = [*unshare, "sh", "-c", script]
        result = subprocess.run(command, env=user.env, capture_output=True, text=True)
        if result.returncode == 77 or result.stderr.startswith("unshare:"):
            pytest.skip("this user may not mount, even in a namespace")
        assert result.returncode == 0
        user.run("daemon", "stop")
        return result.stderr

    assert "network" not in said("xfs")
    warning = said("nfs4")
    assert f"{user.home} is on a network file system (nfs4)" in warning
    assert "set JOBCTL_HOME" in warning
