"""The Python package and the scripting examples, against a real daemon."""

import json
import math
import os
import shutil
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta
from pathlib import Path

import numpy
import pytest
from harness import BIN, PYTHON, ROOT, eventually

PACKAGE = ROOT / "client/python"
sys.path.insert(0, str(PACKAGE))
import jobctl  # noqa: E402

CACHE = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache")
OPTUNA_PYTHON = CACHE / "jobctl-optuna-4.8.0/bin/python3"


@pytest.fixture
def client(user, monkeypatch):
    for name in list(os.environ):
        monkeypatch.delenv(name)
    for name, value in user.env.items():
        monkeypatch.setenv(name, value)
    monkeypatch.chdir(user.project)
    return jobctl.Client()


def output_of(user, *command, **env):
    result = subprocess.run(
        command, env={**user.env, **env}, cwd=user.project, capture_output=True, text=True
    )
    assert result.returncode == 0, result.stdout + result.stderr
    return result.stdout


def test_a_run_from_submit_to_its_artifacts(client, user):
    user.write("job.sh", 'echo "step=1 loss=$2"; echo "step=2 loss=0.25"; mkdir o; echo w > o/w')
    run_id = client.submit(
        ["sh", Path("job.sh"), "--lr", numpy.float32(0.5), "--seed", "{seed}"],
        seed=numpy.int64(3),
        name="a/b c",
        timeout=timedelta(minutes=5),
    )
    run = client.wait("a/b c")
    assert (run.id, run.state, run.exit_code, run.seed) == (run_id, "succeeded", 0, 3)
    assert run.finished and run.succeeded
    assert run.params == {"lr": "0.5", "seed": "3"} and run.metrics["loss"] == 0.25
    assert run.raw == user.show(run_id) and run.raw["job"]["timeout"] == 300
    assert [(p.step, p.value) for p in client.metrics(run_id)["loss"]] == [(1, 0.5), (2, 0.25)]
    assert client.logs(run_id, tail=1) == "step=2 loss=0.25\n"

    folder = user.root / "fetched"
    assert client.fetch(run_id, folder) == [folder / "o/w"]
    (folder / "o/w").write_text("mine")
    with pytest.raises(jobctl.Conflict, match="overwrite=True"):
        client.fetch(run_id, folder)
    assert (folder / "o/w").read_text() == "mine"
    client.fetch(run_id, folder, overwrite=True)
    assert (folder / "o/w").read_text() == "w\n"
    (folder / "o").rename(user.root / "elsewhere")
    (folder / "o").symlink_to(user.root / "elsewhere")
    with pytest.raises(jobctl.Conflict, match="in the way"):
        client.fetch(run_id, folder, overwrite=True)


def test_many_runs_are_listed_and_ranked(client):
    jobs = [
        {"command": "echo acc=0.{x}{seed}", "params": {"x": x}, "seeds": 2, "group": "g"}
        for x in (1, 9)
    ]
    ids = client.submit_many([*jobs, {"command": "exit 3", "group": "g"}])
    assert [run.id for run in client.wait_all(reversed(ids))] == ids[::-1]
    assert [run.id for run in client.wait_all(group="g")] == ids
    assert [run.exit_code for run in client.list_runs(state=["failed", "lost"])] == [3]
    assert [run.id for run in client.list_runs(limit=2)] == ids[-2:]

    ranking = client.rank("acc", group="g")
    best, worst = ranking.rows
    assert (ranking.goal, best.params["x"], best.runs) == ("max", "9", [ids[3], ids[2]])
    assert best.mean == pytest.approx(0.905) and best.ci95[0] < 0.9 < best.ci95[1]
    assert worst.tied_with_best is False and list(ranking.unranked) == [ids[4]]
    assert client.rank("acc", goal="min", limit=1).rows[0].params["x"] == "1"
    # An empty selection is nothing, and never everything.
    assert client.submit_many([]) == client.wait_all([]) == client.cancel([]) == []


def test_waiting_for_the_first_and_cancelling(client, user):
    gates = [user.gate(), user.gate()]
    slow, quick = (client.submit(gate.wait) for gate in gates)
    for wait in (client.wait_any, client.wait_all):
        with pytest.raises(TimeoutError):
            wait([slow, quick], timeout=0.05)
    gates[1].open()
    assert client.wait_any([slow, quick]).id == quick
    assert not client.show(slow).finished
    assert client.cancel([slow, quick]) == [slow]
    assert client.wait(slow).state == "cancelled"


def test_odd_numbers_and_bytes_come_through(client, user, monkeypatch):
    odd = os.fsdecode(b"caf\xe9 \xf4\x8f\xbf\xbf \xc3\xa9&?")
    monkeypatch.setenv("ODD", odd)
    script = 'printf "%s|%s\\nloss=nan gain=%s\\n" "$ODD" "$1" "$2"; echo > "$1"'
    run = client.wait(client.submit(["sh", "-c", script, "sh", odd, -math.inf], name=odd))
    assert run.name == odd and run.command[4] == odd
    assert client.logs(odd).splitlines()[0] == f"{odd}|{odd}"
    assert math.isnan(run.metrics["loss"])
    assert client.metrics(odd, "gain")["gain"][0].value == -math.inf
    assert [file.name for file in client.fetch(odd, user.root / "fetched")] == [odd]


def test_errors_and_warnings_have_the_daemons_words(client, user):
    with pytest.raises(jobctl.BadInput, match="did you mean 'gpus'"):
        client.submit("true", gpu=1)
    with pytest.raises(jobctl.BadInput, match="submit_many"):
        client.submit("true", seeds=3)
    with pytest.raises(jobctl.BadInput, match="cannot hold a set"):
        client.submit("true", outputs={"a"})
    with pytest.raises(jobctl.BadInput, match="either runs or a group"):
        client.cancel()
    with pytest.raises(jobctl.BadInput, match="say which runs"):
        client.wait_any([])
    with pytest.raises(jobctl.NotFound):
        client.wait("nobody")
    assert client.list_runs() == []
    with pytest.warns(jobctl.SubmitWarning, match="never mentions the param lr") as caught:
        client.submit("true", params={"lr": 1})
    assert caught[0].filename == __file__
    with pytest.raises(jobctl.Error, match="put jobctl on PATH"):
        jobctl.Client(user.root / "other", program="no-such-jobctl").list_runs()
    with pytest.raises(jobctl.Error, match="job.sh"):
        jobctl.Client(user.write("job.sh", "")).list_runs()


def test_a_home_folder_may_be_longer_than_a_sockets_path(client, user):
    user.home = user.root / ("long" * 40)
    user.env["JOBCTL_HOME"] = str(user.home)
    run = jobctl.Client(user.home).submit("true")
    assert user.show(run)["id"] == run


def test_a_wait_outlasts_the_daemon(client, user):
    gate = user.gate()
    run = client.submit(gate.wait)
    user.until(run, "running")
    with ThreadPoolExecutor() as pool:
        waits = [pool.submit(client.wait, run), pool.submit(client.wait_any, [run])]
        for _ in range(3):
            user.kill_daemon()
            eventually(lambda: user.start("daemon", "status").wait() == 0)  # the waits started it
        gate.open()
        assert [wait.result(60).state for wait in waits] == ["succeeded"] * 2


def test_a_submit_whose_answer_is_lost_makes_one_run(client, user, monkeypatch):
    exchange = jobctl._daemon.Daemon._exchange_once
    answers = []

    def lose_the_first_answer(daemon, target, body, sink):
        exchange(daemon, target, body, sink)
        answers.append(json.loads(sink.getvalue()))
        if len(answers) == 1:
            user.kill_daemon()
            raise ConnectionResetError

    monkeypatch.setattr(jobctl._daemon.Daemon, "_exchange_once", lose_the_first_answer)
    run = client.submit("true")
    assert [answer["runs"] for answer in answers] == [[run], [run]]
    assert [each.id for each in client.list_runs()] == [run]
    assert client.submit("true", token="mine") == client.submit("true", token="mine") != run


def test_pip_installs_it_with_no_network(user):
    venv = user.root / "venv"
    output_of(user, PYTHON, "-m", "venv", venv)
    output_of(user, venv / "bin/pip", "install", "--no-index", PACKAGE)
    script = """
import importlib.metadata, pathlib, sys, jobctl
client = jobctl.Client()
print(client.logs(client.wait(client.submit("echo hello")).id).strip())
print(pathlib.Path(jobctl.__file__).relative_to(sys.prefix).parts[0])
print(pathlib.Path(jobctl.__file__).with_name("py.typed").exists())
print(importlib.metadata.version("jobctl"))
"""
    version = output_of(user, BIN / "jobctl", "--version").split()[-1]
    printed = output_of(user, venv / "bin/python", "-c", script)
    assert printed.split() == ["hello", "lib", "True", version]


@pytest.fixture
def examples(user):
    return shutil.copytree(ROOT / "examples/scripting", user.project / "scripting")


def test_the_shell_loop_stops_at_the_first_failure(user, examples):
    assert "lr=1 is too high: the fit has diverged" in output_of(user, examples / "loop.sh")
    assert [run["state"] for run in user.json("list")] == ["succeeded"] * 4 + ["failed"]
    assert user.json("rank", "--metric", "loss")["rows"][0]["params"] == {"lr": "0.3"}


def test_optuna_drives_two_providers(user, example, examples):
    assert OPTUNA_PYTHON.exists(), "scripts/test installs Optuna"
    user.use(example, "demo")
    printed = output_of(
        user,
        *(OPTUNA_PYTHON, examples / "optuna_search.py", "local", "demo", "--trials", "12"),
        PYTHONPATH=str(PACKAGE),
    )
    runs = user.json("list")
    assert len(runs) == 12 and {run["provider"] for run in runs} == {"local", "demo"}
    assert all(run["state"] == "succeeded" or run["metrics"]["loss"] > 1000 for run in runs)
    rows = user.json("rank", "--metric", "loss")["rows"]
    # Trials that converge tie.
    rates = [float(row["params"]["lr"]) for row in rows if row["mean"] == rows[0]["mean"]]
    assert any(f"best loss {rows[0]['mean']} with {{'lr': {rate}," in printed for rate in rates)
