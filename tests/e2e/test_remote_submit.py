"""What `submit` does for a job that goes to another machine."""

import math
import os
import pty
import select
import signal
import subprocess
import threading

import pytest
from harness import BIN, eventually


def on_terminal(user, *arguments, answer="", watch=lambda shown: None):
    """Gives the exit status, and all that a terminal would have been sent."""
    ours, theirs = pty.openpty()
    with subprocess.Popen(
        [BIN / "jobctl", *arguments],
        env=user.env,
        cwd=user.project,
        stdin=theirs,
        stdout=theirs,
        stderr=theirs,
    ) as process:
        os.write(ours, answer.encode())
        shown = b""
        while True:
            has_ended = process.poll() is not None  # first, so that its last words are read
            if select.select([ours], [], [], 0.05)[0]:
                shown += os.read(ours, 4096)
                watch(shown)
            elif has_ended:
                break
    os.close(ours), os.close(theirs)
    return process.returncode, shown.decode()


def test_it_lists_what_will_be_missing_there(user, example):
    user.use(example)
    user.write(".jobctlignore", "cache/\nsent/\n")
    for name in ("cache/big.bin", "sent/rows.csv", "../vocabulary.txt", "../tools/run", "in.csv"):
        user.write(name, "x\n")
    command = [user.root / "tools/run", "--vocabulary", user.root / "vocabulary.txt", "in.csv"]
    command += ["{rows}", "/usr/bin/env", "/no/such/path"]
    job = ["--dry-run", "--data", "rows=sent", "--", *command]
    shell = {"OMP_NUM_THREADS": "3", "CUDA_VERSION": "12"}
    linked, named, variables = user.json("submit", "--provider", "cloud", *job, env=shell)[
        "warnings"
    ]
    assert "missing on another machine: cache;" in linked
    assert f"not sent with it: {user.root}/tools/run, {user.root}/vocabulary.txt;" in named
    assert "inherit your: OMP_NUM_THREADS;" in variables
    assert user.json("submit", *job, env=shell)["warnings"] == []


def test_content_is_uploaded_once(user, example):
    user.use(example)
    user.write("../rows/a.csv", "1\n")
    job = ["--provider", "cloud", "--data", "rows=../rows"]

    def content_after(script):
        assert user.log(user.finished(script, *job))
        store = example.folder / "store"
        return {key: (store / key).stat().st_ino for key in example.stored()}

    first = content_after("cat {rows}/a.csv")
    assert all(key.startswith("content/") for key in first)
    user.kill_daemon()
    assert content_after("ls {rows}") == first
    user.write("../rows/a.csv", "2\n")
    edited = content_after("grep 2 {rows}/a.csv")
    assert edited.items() > first.items()


def test_an_upload_above_a_gigabyte_asks_first(user, example):
    user.use(example)
    with (user.root / "large.bin").open("wb") as file:
        file.truncate(1_000_000_001)
    job = ["--provider", "cloud", "--data", "large=../large.bin", "--", "true"]
    assert "add --yes" in user.refused("submit", *job)
    status, shown = on_terminal(user, "submit", *job, answer="n\n")
    assert status == 1
    assert "iB to 'cloud'. Go ahead? [y/N]" in shown  # MiB, or GiB with a sanitized runner
    assert (example.stored(), user.json("list")) == ([], [])

    # As a second choice, so that the test need not really copy it.
    job[1] = "local,cloud"
    assert on_terminal(user, "submit", "--wait", *job, answer="y\n")[0] == 0
    user.submit("--yes", "--wait", *job)
    assert len(user.json("list")) == 2


def test_a_terminal_shows_the_upload_and_an_interrupt_queues_nothing(user, google):
    user.use(google)
    submit = ["submit", "--provider", "cloud", "--", "true"]
    killed, seen = threading.Event(), threading.Event()
    google.on("upload", before=lambda: killed.wait(60))
    interrupted = user.start(*submit)
    eventually(lambda: google.requests_for("upload"))
    interrupted.send_signal(signal.SIGKILL)
    interrupted.communicate()
    killed.set()
    eventually(google.objects)

    user.write("new.txt", "new\n")
    google.on("upload", before=lambda: seen.wait(30), times=math.inf)
    status, shown = on_terminal(
        user, *submit, watch=lambda shown: b"uploading to" in shown and seen.set()
    )
    assert status == 0
    assert "uploading to cloud [" in shown
    assert len(user.json("list")) == 1


def test_a_dry_run_needs_no_credentials_and_no_network(user, cloud):
    user.use(cloud)
    for name in cloud.env:
        del user.env[name]
    job = ["--provider", "cloud", "--gpus", "T4:1", "--secret", "KEY", "--dry-run", "--", "true"]
    secret = {"KEY": "sesame-0123456789"}
    answer = user.json("submit", *job, env=secret)
    assert "T4" in str(answer["request"])
    assert answer["request"] == answer["plans"][0]["request"]
    assert secret["KEY"] not in str(answer)
    assert "the request to cloud:" in user.run("submit", *job, env=secret).stdout
    assert (cloud.requests, user.json("list")) == ([], [])


@pytest.mark.parametrize(
    ("options", "words"),
    [
        (["--gpus", "K80:1"], "K80"),
        (["--gpus", "T4:3"], "T4"),
        (["--in-place"], "only this machine can run a job in place"),
    ],
)
def test_an_impossible_job_is_refused_before_any_upload(user, cloud, options, words):
    user.use(cloud)
    assert words in user.refused("submit", "--provider", "cloud", *options, "--", "true")
    assert cloud.requests == []


def test_it_prints_the_worst_case_and_records_the_cost(user, cloud):
    user.use(cloud, price_per_hour=3600)
    job = ["--provider", "cloud", "--nodes", 2, "--timeout", "45m", "--retries", 1, "--wait"]
    result = user.run("submit", *job, "--", "sleep", "1")
    assert "2 attempts of 1h00m" in result.stderr
    assert "at 7200 an hour, which is 14400.00" in result.stderr
    shown = user.show("last")
    assert (
        2 * shown["duration"] - 2
        <= shown["cost"]
        <= 2 * (shown["ended_at"] - shown["submitted_at"]) + 4
    )
    assert shown["cost"] == shown["attempts"][0]["cost"] == user.json("list")[0]["cost"] > 0
    assert "(estimated)" in user.run("show", "last").stdout
    assert "3600" in str(cloud.jobs[0].body) or "PT1H" in str(cloud.jobs[0].body)


def test_an_unknown_price_is_unknown_and_every_paid_attempt_has_a_limit(user, cloud):
    user.use(cloud, price_per_hour={"another-machine": 1})
    result = user.run("submit", "--provider", "cloud", "--wait", "--json", "--", "true")
    assert "1 attempt of 1d01h" in result.stderr
    assert "at an unknown cost" in result.stderr
    assert user.show("last")["cost"] is None
    assert "unknown" in user.run("show", "last").stdout


def test_local_cards_come_first_and_the_rest_overflows(user, google):
    user.set_gpus([{"name": "Tesla T4"}])
    user.use(google, max_running=1)
    gate = user.gate()
    job = ["--provider", "local,cloud", "--gpus", "T4:1", "--seeds", 3]
    runs = user.run("submit", *job, "--", "sh", "-c", gate.wait).stdout.split()
    assert [user.until(run, "running")["provider"] for run in runs[:2]] == ["local", "cloud"]
    user.waiting_because(runs[2], "max_running is 1")
    eventually(lambda: (user.show(runs[1])["fingerprint"] or {}).get("gpus"))
    gate.open()
    user.run("wait", *runs)
    assert "T4" in user.show(runs[1])["fingerprint"]["gpus"][0]["name"]


def test_a_provider_that_cannot_run_the_job_is_passed_over(user, example):
    user.use(example)
    result = user.run("submit", "--provider", "local,cloud", "--nodes", 2, "--wait", "--", "true")
    assert "the job cannot run on local: it needs 2 nodes" in result.stderr
    assert user.show("last")["provider"] == "cloud"


def test_setup_runs_only_there_and_a_rerun_can_go_anywhere(user, example):
    user.use(example)
    here = user.finished("cat made.txt || echo none", "--setup", "echo made > made.txt")
    assert user.log(here).endswith("none\n")
    there = user.run("rerun", here, "--provider", "cloud", "--wait").stdout.strip()
    assert user.log(there) == "made\n"
