"""Files as people and their programs really save them: the right value, or the cause."""

import json

import pytest


def saved(user, name, content, encoding="utf-8"):
    file = user.project / name
    file.write_bytes(content if isinstance(content, bytes) else content.encode(encoding))
    return file


def points_of(user, run, name):
    return [(point["step"], point["value"]) for point in user.json("metrics", run).get(name, [])]


def plan_of(user, *arguments):
    return user.json("submit", "--dry-run", *arguments)["plans"][0]


@pytest.mark.parametrize(
    ("text", "points"),
    [
        ("step;loss\n500;0,5\n1.000;0,25\n1.500;2\n", [(500, 0.5), (1000, 0.25), (1500, 2)]),
        ("step;loss\n500;0,5\n1\u00a0000;0,25\n", [(500, 0.5), (1000, 0.25)]),
        ("step;loss\n1.0;0.5\n2.0;0.250\n", [(1, 0.5), (2, 0.25)]),
        ("step\tloss\n1\t0,5\n2\t1,250\n", [(1, 0.5), (2, 1.25)]),
        ("step\tloss\n1\t2,500\n2\t1,250\n", [(1, 2500), (2, 1250)]),
        ("step,loss\t\n1,0.5\t\n2,\u22123.5\t\n", [(1, 0.5), (2, -3.5)]),
        ("step=1 loss=0,5\nstep=2,loss=3,acc=1\n", [(2, 3)]),
    ],
)
def test_numbers_as_spreadsheets_write_them(user, text, points):
    run = user.run("import", saved(user, "history.csv", text)).stdout.strip()
    assert points_of(user, run, "loss") == points


def test_a_trainers_state_may_hold_nan(user):
    history = [
        {"loss": 2.5, "grad_norm": float("nan"), "step": 10, "note": 'a "NaN"'},
        {"loss": 1.5, "grad_norm": float("inf"), "step": 20},
    ]
    state = json.dumps({"global_step": 20, "log_history": history}, indent=2)
    run = user.run("import", saved(user, "trainer_state.json", state)).stdout.strip()
    assert points_of(user, run, "loss") == [(10, 2.5), (20, 1.5)]
    assert points_of(user, run, "grad_norm") == [(10, "nan"), (20, "inf")]


@pytest.mark.parametrize("encodings", [("utf-8", "utf-16-le"), ("utf-16", "utf-8")])
def test_a_log_in_two_encodings_is_refused(user, encodings):
    parts = b"".join("step=1 loss=0.25\r\n".encode(encoding) for encoding in encodings)
    assert "part UTF-16" in user.refused("import", saved(user, "train.log", parts))


def test_a_cut_fingerprint_is_called_damaged(user):
    log, cut = saved(user, "a.log", "loss=1\n"), saved(user, "cut.json", '{"cpu": {"model"')
    assert "damaged JSON" in user.refused("import", log, "--fingerprint", cut)


def test_a_metrics_file_may_start_with_a_byte_order_mark(user):
    saved(user, "reports", '{"step": 1, "loss": 0.5}\n', "utf-8-sig")
    assert points_of(user, user.finished('cat reports >"$JOBCTL_METRICS_FILE"'), "loss") == [
        (1, 0.5)
    ]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16", "cp1252"])
def test_the_ignore_file_in_any_encoding(user, encoding):
    user.write("mes données/notes.txt", "")
    saved(user, ".jobctlignore", "mes données/\r\n", encoding)
    run = user.finished("test ! -e 'mes données' || test -L 'mes données'")
    assert user.show(run)["state"] == "succeeded"
    saved(user, ".jobctlignore", "#" * (2**20 + 1))
    assert "limit of 1 MiB" in user.refused("submit", "--", "true")


def test_job_files_that_are_taken_as_meant(user):
    job = {"command": ["true"], "name": "run \U0001f680 \\ud83d", "provider": "LOCAL"}
    plan = plan_of(user, saved(user, "job.json", json.dumps(job)))
    assert (plan["name"], plan["providers"]) == (job["name"], ["local"])
    spaced = plan_of(user, saved(user, "job.yaml", "command: [env]\nmemory: 8\u00a0MB\n"))
    assert spaced["job"]["memory"] == plan_of(user, "--memory", "8M", "--", "env")["job"]["memory"]
    sweep = "{command: [echo, '${args}'], method: grid, parameters: {a: {min: 08, max: 9}}}"
    trials = user.run("sweep", saved(user, "sweep.yaml", sweep), "--dry-run").stdout
    assert trials == "echo --a=8\necho --a=9\n"
    user.configure(gpus="no")
    user.finished("true")


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("command: python3 train.py \\\n  --lr 0.1\n", "`command: |`"),
        ("command: [env]\nenv: {DEVICES: 0,1}\n", "quote a value that has commas"),
        ("command: [env]\nworkdir: $HOME/project\n", "cannot hold a variable"),
    ],
)
def test_job_files_that_would_be_misread_are_refused(user, text, words):
    assert words in user.refused("submit", saved(user, "job.yaml", text))


@pytest.mark.parametrize(
    ("content", "words"),
    [('{"cells": "é"}'.encode("cp1252"), "UTF-8"), (b"[" * 10**5, "format 4")],
    ids=["encoding", "nesting"],
)
def test_an_unreadable_notebook_fails_in_a_line(user, content, words):
    saved(user, "job.ipynb", content)
    user.run("submit", "--wait", "--", "job.ipynb", status=1)
    (line,) = user.log("last").splitlines()
    assert words in line
