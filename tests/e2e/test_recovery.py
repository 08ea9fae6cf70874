import os
import random
import re
import shutil
import signal
import sqlite3
import threading
import time
from contextlib import closing, suppress
from pathlib import Path

from harness import PYTHON, eventually, is_alive, parent_of


def kill_runner_and_daemon(user, job_pid):
    """Both halves of the runner at once, so that neither can clean up after the other."""
    inner = parent_of(job_pid)
    runners = [inner, parent_of(inner)]
    user.kill_daemon()
    for sent in (signal.SIGSTOP, signal.SIGKILL):
        for pid in runners:
            assert Path(f"/proc/{pid}/comm").read_text() == "jobctl-runner\n" or not is_alive(pid)
            os.kill(pid, sent)
    eventually(lambda: not any(map(is_alive, runners)))


def test_jobs_outlive_the_daemon_and_their_true_results_are_collected(user):
    early, late = user.gate(), user.gate()
    ledger = user.root / "ledger"
    ends_unseen = user.shell(f"echo $$; echo loss=1; {early.wait}; echo loss=2; exit 7")
    goes_on = user.shell(f"echo $$; {late.wait}; echo done")
    queued = user.shell(f"echo ran >> {ledger}")
    pid = int(user.first_line(ends_unseen))
    user.first_line(goes_on)
    user.kill_daemon()
    early.open()
    eventually(lambda: not is_alive(pid))

    user.run("wait", queued)
    assert user.show(ends_unseen)["exit_code"] == 7
    assert [p["value"] for p in user.json("metrics", ends_unseen)["loss"]] == [1, 2]
    user.until(goes_on, "running")
    late.open()
    user.run("wait", goes_on)
    assert user.log(goes_on).endswith("\ndone\n")
    assert ledger.read_text() == "ran\n"


def test_a_request_that_a_dying_daemon_never_read_is_sent_again(user):
    def waits_for_an_answer(pid):
        with suppress(FileNotFoundError):
            links = [os.readlink(fd) for fd in Path(f"/proc/{pid}/fd").iterdir()]
            sleeps = "(sleeping)" in Path(f"/proc/{pid}/status").read_text()
            return sleeps and any(link.startswith("socket:") for link in links)

    run = user.finished("true")
    daemon = user.daemon_pid()
    os.kill(daemon, signal.SIGSTOP)
    with user.start("rm", run) as removal:
        try:
            eventually(lambda: removal.poll() is not None or waits_for_an_answer(removal.pid))
        finally:
            os.kill(daemon, signal.SIGKILL)
        assert removal.wait(60) == 0, removal.stderr.read()
    assert user.json("list") == []


def test_a_stopped_daemon_leaves_jobs_running_and_the_next_can_cancel_them(user):
    run = user.shell("echo $$; exec sleep 600")
    pid = int(user.first_line(run))
    user.run("pause")
    user.run("daemon", "stop")
    assert user.json("daemon", "status", status=1) == {"running": False, "pid": None}
    assert is_alive(pid)
    user.run("cancel", run, "--wait")
    assert not is_alive(pid)
    assert user.json("daemon", "status")["paused"]


def test_random_kills_lose_no_job_run_none_twice_and_leave_no_gap(user):
    ledger = user.root / "ledger"
    user.write(
        "count.py",
        """
        import time
        for step in range(3000):
            print(f"step={step} loss={step}")
            time.sleep(0.0005)
        """,
    )
    counter = user.submit("--", PYTHON, "count.py")
    submitted = []

    def keep_submitting():
        for _ in range(120):
            submitted.append(user.shell(f"echo $JOBCTL_RUN_ID >> {ledger}; sleep 0.02"))

    chance = random.Random(1)
    submitter = threading.Thread(target=keep_submitting)
    submitter.start()
    for _ in range(30):
        time.sleep(chance.uniform(0.01, 0.12))
        user.kill_daemon()
    submitter.join()
    user.run("wait", "--all")

    assert len(submitted) == 120
    assert sorted(ledger.read_text().split()) == sorted(submitted)
    assert len(user.json("list", "--all")) == 121
    points = user.json("metrics", counter)["loss"]
    assert [(p["step"], p["value"]) for p in points] == [(n, n) for n in range(3000)]
    eventually(lambda: user.private_files_in_use() == [])


def test_when_the_runner_is_killed_the_job_is_ended_and_lost(user):
    run = user.shell("echo $$; exec sleep 600")
    pid = int(user.first_line(run))
    kill_runner_and_daemon(user, pid)
    assert is_alive(pid)
    shown = user.until(run, "lost")
    assert shown["exit_code"] is None
    eventually(lambda: not is_alive(pid))


def test_after_a_reboot_dead_runs_are_lost_or_retried(user):
    marker = '"$JOBCTL_CHECKPOINT_DIR/seen"'
    retried = user.shell(
        f"[ -e {marker} ] && exit; touch {marker}; echo $$; exec sleep 600", "--retries", 1
    )
    pid = int(user.first_line(retried))
    kill_runner_and_daemon(user, pid)
    os.kill(pid, signal.SIGKILL)
    user.run("wait", retried)
    assert [a["state"] for a in user.show(retried)["attempts"]] == ["lost", "succeeded"]

    # A power loss can also take the run's folder, which was not on disk yet, with it.
    run = user.shell("echo $$; exec sleep 600")
    pid = int(user.first_line(run))
    folder = user.show(run)["folder"]
    kill_runner_and_daemon(user, pid)
    os.kill(pid, signal.SIGKILL)
    shutil.rmtree(folder)
    with closing(sqlite3.connect(user.home / "jobctl.db")) as database, database:
        database.execute(
            "UPDATE attempts SET body = json_set(body, '$.boot_id', 'old', '$.started_at', null)"
        )
    assert "restarted" in user.until(run, "lost")["reason"]


def test_thirty_two_first_commands_start_one_daemon(user):
    clients = [user.start("submit", "--", "true") for _ in range(32)]
    runs = {client.communicate(timeout=120)[0].strip() for client in clients}
    assert [client.returncode for client in clients] == [0] * 32
    user.run("wait", "--all")
    assert {run["id"] for run in user.json("list")} == runs
    assert (user.home / "daemon.log").read_text().count("started as process") == 1


def test_a_waiting_client_outlasts_the_daemon(user):
    gate = user.gate()
    with user.start(
        "submit", "--follow", "--", "sh", "-c", f"echo a; {gate.wait}; echo b; exit 4"
    ) as client:
        client.stdout.readline()
        assert client.stdout.readline() == "a\n"
        user.kill_daemon()
        gate.open()
        assert client.stdout.read() == "b\n"
    assert client.returncode == 4


def test_an_idle_daemon_never_wakes(user):
    user.finished("true")
    user.until(user.submit("--", "sleep", 0.3), "succeeded")
    tasks = Path(f"/proc/{user.daemon_pid()}/task")

    def wakes():
        """None while a thread is at work, or waits for a core or the disk."""
        with suppress(FileNotFoundError, ProcessLookupError):
            threads = [(task / "status").read_text() for task in tasks.iterdir()]
            if all("State:\tS" in thread for thread in threads):
                return sum(map(int, re.findall(r"ctxt_switches:\s+(\d+)", "".join(threads))))

    def wakes_at_rest():
        return eventually(lambda: (count := wakes()) == wakes() and count)

    wakes_at_rest()
    time.sleep(1)  # for the timers that its last work has set
    before = wakes_at_rest()
    time.sleep(2.5)
    assert wakes() == before


def test_a_damaged_or_newer_database_is_named_and_left_alone(user):
    user.finished("true")
    user.run("daemon", "stop")
    file = user.home / "jobctl.db"
    with closing(sqlite3.connect(file)) as database:
        database.execute("PRAGMA user_version = 99")
    assert "upgrade jobctl" in user.run("list", status=1).stderr
    file.write_bytes(b"not a database" * 500)
    assert "jobctl.db" in user.run("list", status=1).stderr
    assert file.read_bytes() == b"not a database" * 500


def test_the_home_folder_is_private_may_be_deep_and_may_move(user):
    deep = user.root / ("d" * 120) / ("e" * 120)
    user.home = deep
    user.env["JOBCTL_HOME"] = str(deep)
    run = user.finished("echo kept")
    assert deep.stat().st_mode & 0o777 == 0o700
    user.run("daemon", "stop")
    user.home = deep.rename(user.root / "moved")
    user.env["JOBCTL_HOME"] = str(user.home)
    assert user.log(run) == "kept\n"

    pid = user.daemon_pid()
    shutil.rmtree(user.home)
    eventually(lambda: not is_alive(pid))


def test_a_run_keeps_its_true_end_time_and_a_cut_log_doubles_nothing(user):
    gate = user.gate()
    run = user.shell(f"echo $$; echo loss=1; echo loss=2; {gate.wait}")
    runner = parent_of(parent_of(int(user.first_line(run))))
    eventually(lambda: user.show(run)["metrics"] == {"loss": 2})
    log = Path(user.show(run)["folder"], "attempt-1", "log")
    user.kill_daemon()
    gate.open()
    eventually(lambda: not is_alive(runner))
    ended = time.time()
    os.truncate(log, log.stat().st_size - len("loss=2\n"))  # as after a power loss
    user.run("wait", run)
    assert user.show(run)["ended_at"] < ended
    assert [point["value"] for point in user.json("metrics", run)["loss"]] == [1, 2]


def test_a_job_does_not_start_a_daemon_that_would_die_with_it(user):
    gate = user.gate()
    driver = user.shell(f"{gate.wait}; jobctl submit --name child -- sleep 1")
    log = Path(user.until(driver, "running")["folder"], "attempt-1", "log")
    user.kill_daemon()
    gate.open()
    eventually(lambda: "waiting for the daemon" in log.read_text())
    user.run("wait", driver)
    user.run("wait", "child")
