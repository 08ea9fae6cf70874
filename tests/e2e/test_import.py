"""Runs made of logs and notebooks that never went through jobctl."""

import csv
import gzip
import io
import json
import os
import signal
import sqlite3
from contextlib import closing
from datetime import datetime, timezone

import pytest
from harness import eventually

START = datetime(2018, 9, 5, 8, 0, tzinfo=timezone.utc).timestamp()
TOKEN = "hf_" + "aB3dE6gH9jK2mN5pQ8sT1vW4yZ7bC0eF3h"
TRACEBACK = [
    "Traceback (most recent call last):",
    '  File "train.py", line 9, in <module>',
    "    loss = step(1)",
    "RuntimeError: CUDA out of memory",
]
ENTRIES = [
    (0, "service", "Job is queued."),
    (5, "ps-replica-0", "Started server with target: grpc://localhost:2222"),
    (9, "master-replica-0", "physical GPU (device: 0, name: Tesla K80, pci bus id: 0000:00:04.0)"),
    (10, "master-replica-0", "loss = 0.9, step = 1"),
    (11, "worker-replica-0", "loss = 0.8, step = 2"),
    (20, "master-replica-0", "global_step/sec: 8.1"),
    (20, "master-replica-0", "loss = 0.6, step = 201 (12.3 sec)"),
    (30, "master-replica-0", "loss = 0.4, step = 401 (12.3 sec)"),
    (59, "service", "Job completed successfully."),
]
CLOUD_LOG = "".join(
    f"INFO\t2018-09-05 10:00:{second:02} +0200\t{task}\t\t{text}\n"
    for second, task, text in ENTRIES
)


def imported(user, content, *options, name="job.log"):
    if isinstance(content, list):
        content = "\n".join(content) + "\n"
    (user.project / name).write_bytes(content if isinstance(content, bytes) else content.encode())
    return user.show(user.run("import", name, *options).stdout.strip())


def curve(user, run, name="loss"):
    return [(point["step"], point["value"]) for point in user.json("metrics", run["id"])[name]]


def times(user, run):
    return [point["time"] for point in user.json("metrics", run["id"])["loss"]]


def log_of(user, run, rank):
    return user.run("logs", run["id"], "--rank", rank).stdout


def test_a_cloud_log_becomes_a_finished_run_with_a_log_for_each_worker(user):
    run = imported(user, CLOUD_LOG, "--group", "g", "--param", "lr=1e-3", "--batch-size", 32)
    assert (run["name"], run["state"], run["provider"]) == ("job", "succeeded", "imported")
    assert run["params"] == {"lr": "1e-3", "batch_size": "32"}
    assert (run["started_at"], run["duration"], run["exit_code"]) == (START, 59, None)
    assert run["metrics"] == {"loss": 0.4, "global_step/sec": 8.1}
    assert curve(user, run) == [(1, 0.9), (201, 0.6), (401, 0.4)]
    assert times(user, run) == [START + 10, START + 20, START + 30]
    assert run["fingerprint"]["gpus"] == [{"name": "Tesla K80"}]
    assert {name for name, part in run["fingerprint"].items() if "unknown" not in part} == {"gpus"}

    lines = CLOUD_LOG.splitlines(keepends=True)
    assert log_of(user, run, 0) == "".join([lines[0], *lines[2:4], *lines[5:]])
    assert log_of(user, run, 1) == lines[4]
    user.run("fetch", run["id"], "out")
    assert (user.project / "out/parameter-servers.log").read_text() == lines[1]


def cloud_entries():
    return [
        {
            "jsonPayload": {"message": text + "\n"},
            "resource": {"labels": {"task_name": task}},
            "severity": "INFO",
            "timestamp": f"2018-09-05T08:00:{second:02}Z",
        }
        for second, task, text in reversed(ENTRIES)
    ]


def cloud_csv():
    text = io.StringIO()
    writer = csv.writer(text)
    writer.writerow(["resource.labels.task_name", "severity", "textPayload", "timestamp"])
    for second, task, message in reversed(ENTRIES):
        writer.writerow([task, "INFO", message, f"2018-09-05T08:00:{second:02}Z"])
    return text.getvalue()


def test_every_form_of_one_log_gives_the_same_run(user):
    forms = {
        "windows": CLOUD_LOG.replace("\n", "\r\n").encode("utf-8-sig"),
        "powershell": CLOUD_LOG.replace("\n", "\r\n").encode("utf-16"),
        "gzip": gzip.compress(CLOUD_LOG[:300].encode()) + gzip.compress(CLOUD_LOG[300:].encode()),
        "terminal": CLOUD_LOG.expandtabs(),
        "web page": CLOUD_LOG.replace(" ", "\N{NO-BREAK SPACE}"),
        "newest first": CLOUD_LOG.splitlines()[::-1],
        "replica last": [f"I 2018-09-05T08:00:{s:02}Z {text}  {task}" for s, task, text in ENTRIES],
        "json": json.dumps(cloud_entries(), indent=2),
        "json lines": [json.dumps(entry) for entry in cloud_entries()],
        "csv": cloud_csv(),
    }
    for form, content in forms.items():
        run = imported(user, content)
        assert curve(user, run) == [(1, 0.9), (201, 0.6), (401, 0.4)], form
        assert curve(user, run, "global_step/sec") == [(1, 8.1)], form
        assert times(user, run) == [START + 10, START + 20, START + 30], form
        assert (run["duration"], run["job"]["nodes"]) == (59, 2), form


def test_only_stamps_that_span_the_work_give_a_duration(user):
    steps = ["step 1 loss 0.5", "step 2 loss 0.4", "step 3 loss 0.3"]
    start_up = [f"2018-09-05 08:00:0{n}.0: I tensorflow/loader.cc:44] Opened" for n in (0, 3)]
    for lines, options, duration in [
        (steps, [], None),
        (steps[::-1], ["--duration", "2m"], 120),
        (start_up + steps, [], None),
        (["step,loss", "3,0.3", "2,0.4", "1,0.5"], [], None),
        ([*start_up, *steps, "2018-09-05 08:10:00 done"], [], 600),
    ]:
        run = imported(user, lines, *options)
        assert (run["duration"], run["started_at"]) == (duration, None)
        assert curve(user, run) == [(1, 0.5), (2, 0.4), (3, 0.3)]
        assert len(set(times(user, run))) == 1
    for before, after in [("23:59:58", "00:00:03"), ("Dec 31 23:59:58", "Jan  1 00:00:03")]:
        run = imported(user, [f"{before} {steps[0]}", f"{after} {steps[1]}"])
        assert (run["duration"], curve(user, run)) == (5, [(1, 0.5), (2, 0.4)])


def test_the_times_of_a_log_that_is_read_in_pieces_stay_with_their_points(user):
    padding = "." * 50_000
    run = imported(
        user,
        [f"2018-09-05 08:{n // 60:02}:{n % 60:02} step={n} loss=1 {padding}" for n in range(99)],
    )
    assert times(user, run) == [START + n for n in range(99)]


@pytest.mark.parametrize(
    "form", ["[1,{}]<stdout>:{}", "{}: {}", "Worker {} | {}", "{1} rank={0}", "[default{}]:{}"]
)
def test_workers_in_one_file_are_told_apart(user, form):
    lines = [form.format(w, f"loss={w + n}.5 step={n}") for n in (1, 2, 3) for w in (10, 0, 2)]
    run = imported(user, [*lines, "test accuracy: 0.9"])
    assert curve(user, run) == [(1, 1.5), (2, 2.5), (3, 3.5)]
    assert log_of(user, run, 0).splitlines() == [*lines[1::3], "test accuracy: 0.9"]
    assert log_of(user, run, 1) == ""
    assert log_of(user, run, 10).splitlines() == lines[::3]


def test_several_files_are_several_runs_or_the_workers_of_one(user):
    user.write("a.log", "rank=8\nrank=16\nstep=1 loss=0.5\n")
    user.write("b.log", "step=1 loss=0.7\n")
    runs = [user.show(run) for run in user.run("import", "a.log", "b.log").stdout.split()]
    assert [(run["name"], run["job"].get("nodes", 1)) for run in runs] == [("a", 1), ("b", 1)]
    (run,) = user.json("import", "a.log", "-", "--one-run", stdin="step=1 loss=0.7\n")["runs"]
    assert user.show(run)["metrics"] == {"loss": 0.5}
    assert user.run("logs", run, "--rank", 1).stdout == "step=1 loss=0.7\n"


def test_a_traceback_fails_a_run_unless_the_work_goes_on(user):
    step, later = "step=1 loss=0.5", "step=2 loss=0.4"
    reason = "its log ends in a traceback: RuntimeError: CUDA out of memory"
    of_rank_1 = [f"[rank1]: {line}" for line in TRACEBACK]
    in_viewer = [f"master-replica-0\t\t{line}" for line in [step, *TRACEBACK]]
    for lines, expected in [
        ([step, *TRACEBACK, "wandb: Synced"], ("failed", reason, [])),
        ([*in_viewer, "service\t\tJob failed."], ("failed", reason, [])),
        ([step, *TRACEBACK, later], ("succeeded", None, [])),
        ([step, "Exception ignored in: <function f>", *TRACEBACK], ("succeeded", None, [])),
        ([step, *of_rank_1], ("failed", f"rank 1: {reason}", [])),
        ([step, *of_rank_1, later], ("succeeded", None, [f"rank 1: {reason}"])),
        ([step, "service\tJob cancelled."], ("cancelled", "its log ends with: Job cancelled.", [])),
    ]:
        run = imported(user, lines)
        assert (run["state"], run["reason"], run["warnings"]) == expected


def notebook(*cells, **metadata):
    cells = [{"cell_type": "code", "source": "", "metadata": m, "outputs": o} for m, o in cells]
    return json.dumps({"nbformat": 4, "metadata": metadata, "cells": cells})


def printed(*lines):
    return {"output_type": "stream", "name": "stdout", "text": [line + "\n" for line in lines]}


def test_an_executed_notebook_gives_its_outputs_its_time_and_its_card(user):
    table = """<div><progress value='20' max='20'></progress> [20/20 01:23, Epoch 2/2]</div>
        <table border="1"><thead><tr style="text-align: left;"><th>Step</th><th>Training Loss</th>
        </tr></thead><tbody><tr><td>10</td><td>0.5</td></tr><tr><td>20<td>0.25</tbody></table><p>"""
    shown = {"text/plain": "<IPython.core.display.HTML object>", "text/html": table}
    jupyter = {
        "iopub.execute_input": "2018-09-05T09:00:00.0Z",
        "shell.execute_reply": "2018-09-05T09:01:30.0Z",
    }
    cells = [
        (
            {"executionInfo": {"elapsed": 2500, "timestamp": START * 1000}},
            [printed("Wall time: 9 s")],
        ),
        ({"execution": jupyter}, [{"output_type": "display_data", "data": shown}]),
        (
            {"execution": jupyter},
            [{"output_type": "execute_result", "data": {"text/plain": "{'f1': 1}"}}],
        ),
    ]
    colab = {"accelerator": "GPU", "colab": {"gpuType": "T4"}}
    run = imported(user, notebook(*cells, **colab), name="tune.ipynb")
    assert run["metrics"] == {"Training Loss": 0.25, "f1": 1}
    assert curve(user, run, "Training Loss") == [(10, 0.5), (20, 0.25)]
    assert (run["state"], run["duration"]) == ("succeeded", 182.5)
    assert run["fingerprint"]["gpus"] == [{"name": "T4"}]

    card = printed(
        "|   0  Tesla K80           Off  | 00000000:00:04.0 Off |                    0 |"
    )
    error = {
        "output_type": "error",
        "ename": "KeyError",
        "evalue": "'x'",
        "traceback": ["KeyError"],
    }
    run = imported(user, notebook(*cells, ({}, [card, error]), **colab), name="tune.ipynb")
    assert (run["state"], run["reason"]) == ("failed", "cell 4 raised KeyError: 'x'")
    assert (run["duration"], run["fingerprint"]["gpus"]) == (None, [{"name": "Tesla K80"}])


def test_packages_come_from_any_list(user):
    wanted = {"torch": "2.1.0+cu118", "scikit-learn": "1.3.2"}
    for listing in [
        "# a\nscikit_learn==1.3.2\ntorch @ file:///w/torch-2.1.0%2Bcu118-cp310-none-any.whl#a=b",
        "Package Version\n------- ---\nScikit-Learn 1.3.2 /src\ntorch 2.1.0+cu118\n[notice] Up",
        "# Name  Version  Build\nscikit-learn  1.3.2  py310_0  main\ntorch 2.1.0+cu118 pypi_0",
        "name: x\nchannels:\n  - defaults\ndependencies:\n  - scikit-learn=1.3.2=py310_0\n"
        "  - pip:\n      - torch==2.1.0+cu118\nprefix: /env",
        "# Editable install with no version control (torch==2.1.0+cu118)\n"
        "-e /src\nscikit-learn==1.3.2",
        json.dumps([{"name": name, "version": version} for name, version in wanted.items()]),
    ]:
        user.write("packages", listing)
        assert imported(user, "x=1", "--packages", "packages")["fingerprint"]["packages"] == wanted
    user.write("packages", "numpy @ file:///croot/numpy_17/work\n-e git+https://h/r@1f#egg=mine\n")
    run = imported(user, "x=1", "--packages", "packages")
    packages = run["fingerprint"]["packages"]
    assert {name: list(version) for name, version in packages.items()} == {
        "numpy": ["unknown"],
        "mine": ["unknown"],
    }
    assert "mine, numpy" in user.run("fingerprint", run["id"]).stdout


def test_a_fingerprint_is_kept_and_options_go_before_it(user):
    shell = user.json("fingerprint")
    user.write("machine.json", json.dumps(shell))
    run = imported(user, CLOUD_LOG, "--fingerprint", "machine.json", "--gpu", "T4:2")
    assert (run["fingerprint"]["cpu"], run["fingerprint"]["os"]) == (shell["cpu"], shell["os"])
    assert run["fingerprint"]["gpus"] == [{"name": "T4"}, {"name": "T4"}]
    assert imported(user, CLOUD_LOG, "--gpu", "none")["fingerprint"]["gpus"] == []


def test_imported_runs_are_ranked_compared_and_removed_but_not_rerun(user):
    options = [["seed=1"], ["seed=2"], [], []]
    runs = [
        imported(user, f"loss={n}", "--param", "lr=1", *(f"--param={p}" for p in params))["id"]
        for n, params in enumerate(options)
    ]
    rows = user.json("rank", "--metric", "loss")["rows"]
    assert [sorted(row["runs"]) for row in rows] == [sorted(runs[:2]), [runs[2]], [runs[3]]]
    live = user.submit("--wait", "--", "echo", "loss=9")
    assert "Not compared: code" in user.run("diff", runs[0], live).stdout
    assert "imported" in user.run("show", runs[0]).stdout
    assert runs[0] in user.run("list").stdout
    assert "imported from a log" in user.refused("rerun", runs[0])
    old = imported(user, CLOUD_LOG)["id"]
    user.run("gc", "--yes")
    assert "Job is queued" in user.log(old)
    user.run("gc", "--older-than", "0s", "--yes")
    assert "which was imported" in user.run("logs", old, status=1).stderr
    user.run("rm", *runs, old)
    assert [run["id"] for run in user.json("list")] == [live]


def test_a_pattern_finds_a_metric_and_secrets_are_hidden(user):
    lines = [f"login {TOKEN}", "password=hunter2x9 ms/token=12.345678", "came out at 0.5"]
    lines += [
        "-----BEGIN PRIVATE KEY-----",
        "MIIEvQIBADANBgkqhkiG9w0BAQ",
        "-----END PRIVATE KEY-----",
    ]
    options = ["--metric", r"own=out at (\S+)", "--param", "api_key=s3cr3t-value"]
    run = imported(user, lines, *options)
    assert run["metrics"] == {"own": 0.5, "ms/token": 12.345678}
    assert user.log(run["id"]).startswith("login ***\npassword=*** ms/token=12.345678\n")
    assert not any(user.files_holding(text) for text in (TOKEN, "hunter2x9", "s3cr3t", "MIIEvQ"))


def test_bad_input_is_refused_and_leaves_nothing(user):
    user.write("good.log", "loss=1\n")
    for name, content, words in [
        ("a.log", b" \n", "is empty"),
        ("a.gz", gzip.compress(CLOUD_LOG.encode())[:-9], "damaged gzip"),
        ("a.zip", b"PK\3\4\24\0\0\0\10\0" * 9, "not text"),
        ("a.ipynb", notebook(({}, [printed("x=1")]))[:-9].encode(), "damaged notebook"),
        ("b.ipynb", notebook(({}, [])).encode(), "has no outputs"),
        ("c.ipynb.html", b"<!DOCTYPE html><title>Sign in</title>", "web page"),
        ("a.json", json.dumps(cloud_entries())[:-9].encode(), "damaged JSON"),
        ("a.csv", (cloud_csv() + 'service,INFO,"cut').encode(), "a.csv:11"),
    ]:
        (user.project / name).write_bytes(content)
        assert words in user.refused("import", name)
    user.write("ranges.txt", "numpy==1.26.4\ntorch>=2\n")
    user.write("odd.json", '{"cpu": {"flags": [1]}}')
    for options, words in [
        (["--packages", "ranges.txt"], "ranges.txt:2"),
        (["--packages", "gone"], "no file"),
        (["--fingerprint", "ranges.txt"], "goes to --packages"),
        (["--fingerprint", "odd.json"], "section 'cpu'"),
        (["--gpu", "2"], "T4:2"),
        (["--duration", "long"], "such as 90s"),
        (["--workers", "0"], "from 1"),
        (["--workers", "2", "--param", "workers=4"], "differ"),
        (["--param", "lr"], "NAME=VALUE"),
        (["--param", "seed=x"], "whole number"),
        (["--metric", "own=no group"], "group"),
    ]:
        assert words in user.refused("import", "good.log", *options)
    assert "is a folder" in user.refused("import", ".")
    assert (user.json("list"), list(user.home.glob("runs/*"))) == ([], [])


def test_an_import_outlasts_a_crash_of_the_daemon(user):
    user.write("job.log", CLOUD_LOG)
    pid = user.daemon_pid()
    (database,) = user.home.glob("*.db")
    with closing(sqlite3.connect(database)) as writer:
        writer.execute("BEGIN IMMEDIATE")  # the run's folder can be made, but not its record
        importing = user.start("import", "job.log")
        eventually(lambda: list(user.home.glob("runs/[a-z0-9]*")))
        os.kill(pid, signal.SIGKILL)
    run = importing.communicate(timeout=120)[0].strip()
    assert [(row["id"], row["metrics"]["loss"]) for row in user.json("list")] == [(run, 0.4)]
    assert os.listdir(user.home / "runs") == [run]
