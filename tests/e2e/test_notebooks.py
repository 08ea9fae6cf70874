"""A notebook as a job's command, and a job as a notebook to run by hand."""

import base64
import hashlib
import io
import json
import os
import signal
import sqlite3
import subprocess
import tarfile
from contextlib import closing
from pathlib import Path

import nbformat
import pytest
from harness import PYTHON, eventually
from notebooks.processes import MARK, switch_off
from test_conformance import AWKWARD, FOREVER, fetched

# In a real kernel, whose connection goes through files in the test's folder and no port.
EXECUTE = """
import sys, nbclient, nbformat
from traitlets.config import Config
notebook = nbformat.read(sys.argv[1], 4)
settings = Config({"KernelManager": {"transport": "ipc", "ip": "kernel"}})
nbclient.NotebookClient(notebook, config=settings).execute()
print("".join(output.get("text", "") for output in notebook.cells[-1].outputs))
"""
# The same cells with no kernel, which is quicker.
RUN_CELLS = """
import json, sys
for cell in json.load(open(sys.argv[1]))["cells"]:
    exec(cell["source"] if cell["cell_type"] == "code" else "")
"""


def write_notebook(user, name, *cells):
    made = [
        nbformat.v4.new_code_cell(source, metadata={"tags": tags})
        for source, *tags in (cell if isinstance(cell, tuple) else (cell,) for cell in cells)
    ]
    user.write(name, nbformat.writes(nbformat.v4.new_notebook(cells=made)))


def start_by_hand(user, program=RUN_CELLS, machine="far", **variables):
    far = user.root / machine
    far.mkdir(exist_ok=True)
    return subprocess.Popen(
        [PYTHON, "-c", program, user.project / "job.ipynb"],
        cwd=far,
        env={"PATH": f"{user.tools}:/usr/bin:/bin", "HOME": str(far), **variables},
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        text=True,
        start_new_session=True,
        # Tests that a shell has put in the background inherit an ignored SIGINT.
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    )


def run_by_hand(user, program=RUN_CELLS, machine="far", **variables):
    """Gives what the notebook printed, and its result file."""
    with start_by_hand(user, program, machine, **variables) as process:
        printed = process.stdout.read()
    assert process.returncode == 0
    (result,) = (user.root / machine).glob("*.jobctl-result")
    return printed, result


def test_params_are_injected_as_papermill_does(user, example):
    user.use(example)
    user.write("rows.csv", "1,2\n")
    write_notebook(
        user,
        "my train.ipynb",
        ("lr = 1; batch_size = 2; label = ''; amp = False; seed = None", "parameters"),
        "print(repr((lr, batch_size, label, amp, seed, open(rows).read())))",
        "!echo loss={lr * 2}\n{'acc': 0.5}",
    )
    label = " ".join(AWKWARD)
    job = [
        "--param",
        "lr=1e-3",
        "--param",
        f"label={label}",
        "--seed",
        4,
        "--data",
        "rows=rows.csv",
    ]
    command = ["--wait", "--", "my train.ipynb", "--batch-size", 64, "--amp"]
    for provider in ("local", "cloud"):
        result = user.run("submit", "--provider", provider, *job, *command)
        run = result.stdout.strip()
        assert result.stderr == ""
        assert user.first_line(run) == repr((0.001, 64, label, True, 4, "1,2\n"))
        shown = user.show(run)
        assert (shown["name"], shown["metrics"]) == ("my train", {"loss": 0.002, "acc": 0.5})
        executed = nbformat.reads(fetched(user, run)["my train.ipynb"], 4)
        nbformat.validate(executed)
        assert executed.cells[1].metadata.tags == ["injected-parameters"]
        assert executed.cells[3].outputs[0].text.strip() == "loss=0.002"
    again = user.run("rerun", "last", "--param", "lr=2", "--wait").stdout.strip()
    assert user.show(again)["metrics"]["loss"] == 4


@pytest.mark.parametrize("has_ipython", [True, False])
def test_a_cell_that_raises_fails_the_run_and_the_copy_shows_it(user, has_ipython):
    write_notebook(user, "train.ipynb", "x = 0; print('first')", "1 / x", "print('never')")
    if not has_ipython:
        user.write("IPython.py", "raise ImportError")
    user.write("job.yaml", "command: train.ipynb\n")
    run = user.submit("job.yaml", "--wait", status=1)
    assert "ZeroDivisionError" in user.show(run)["reason"]
    assert user.log(run).startswith("first\nin code cell 2:\n")
    first, second, third = json.loads(fetched(user, run)["train.ipynb"])["cells"]
    assert (second["outputs"][-1]["ename"], third["outputs"]) == ("ZeroDivisionError", [])


@pytest.mark.parametrize("cell", ["%run step.py", "%%capture\n1 / 0"])
def test_an_error_that_a_magic_only_shows_fails_the_run(user, cell):
    user.write("step.py", "1 / 0")
    write_notebook(user, "train.ipynb", cell, "print('never')")
    run = user.submit("--wait", "--", "train.ipynb", status=1)
    assert "ZeroDivisionError" in user.show(run)["reason"] and "never" not in user.log(run)


def test_what_notebooks_often_do_works_and_adds_no_metric_or_noise(user):
    write_notebook(
        user,
        "train.ipynb",
        "%%time\ndef double(x): return 2 * x",
        "import asyncio\nn = await asyncio.sleep(0, 2)",
        "import multiprocessing\nwith multiprocessing.Pool(n) as pool:\n"
        "    print(f'loss={sum(pool.map(double, [1, 2]))}')",
        "import sys; sys.exit(0)",
        "print('never')",
    )
    run = user.submit("--wait", "--", "train.ipynb")
    assert user.show(run)["metrics"] == {"loss": 6}
    assert "Wall time" in user.log(run) and user.log(run).endswith("loss=6\n")


def test_a_notebooks_worker_ends_on_sigterm_however_young_or_busy(user):
    write_notebook(
        user,
        "train.ipynb",
        "from multiprocessing import Process\nworker = Process(target=sum, args=[range(10**11)])",
        "worker.start(); worker.terminate(); worker.join(60)",
        "print(worker.exitcode); worker.kill()",
    )
    assert user.log(user.submit("--wait", "--", "train.ipynb")).split() == ["-15"]


def test_a_cancelled_notebook_keeps_what_it_has_done(user):
    write_notebook(
        user, "train.ipynb", "import time; print('done')", "print('begun'); time.sleep(600)"
    )
    run = user.submit("--", "train.ipynb")
    eventually(lambda: "begun" in user.log(run))
    user.run("cancel", "--wait", run)
    cells = json.loads(fetched(user, run)["train.ipynb"])["cells"]
    assert ["".join(cell["outputs"][0]["text"]).strip() for cell in cells] == ["done", "begun"]


def test_a_notebook_that_cannot_run_says_why(user):
    assert "there is no absent.ipynb" in user.refused("submit", "--", "absent.ipynb")
    user.write("broken.ipynb", "{")
    assert "NAME=VALUE" in user.refused("submit", "--", "broken.ipynb", "-p", "lr", "1")
    assert "no shell" in user.refused("submit", "--command", "broken.ipynb | tee log")
    for words in ["--param", "lambda=1", "--", "broken.ipynb"], ["--", "broken.ipynb", "a.b=1"]:
        assert "no Python name" in user.refused("submit", *words)
    run = user.submit("--wait", "--", "broken.ipynb", "--größe", 1, status=1)
    assert "broken.ipynb is no notebook" in user.show(run)["reason"]


def test_an_exported_notebook_comes_back_as_full_runs(user):
    secret = "sesame-0123456789"
    user.write("../rows/a.txt", "row\n")
    user.write(
        "train.sh", 'cat "$1/a.txt"; echo "$KEY ${#KEY}"; echo "acc=0.$2"; echo w > model.txt'
    )
    job = ["--data", "rows=../rows", "--secret", "KEY", "--group", "g", "--seeds", "1,2"]
    job += ["--", "sh", "train.sh", "{rows}", "{seed}"]
    for _ in range(2):  # the first export is no part of the second
        assert user.run("submit", "--export", "job.ipynb", *job, env={"KEY": secret}).stdout == ""
    notebook = nbformat.read(user.project / "job.ipynb", 4)
    nbformat.validate(notebook)
    bundle = base64.b64decode(notebook.cells[1].source.split('"')[1])
    with tarfile.open(fileobj=io.BytesIO(bundle)) as tar:
        assert not any(secret.encode() in tar.extractfile(member).read() for member in tar)
    assert user.json("list") == []
    user.run("gc", "--older-than", "0s", "--yes")

    printed, result = run_by_hand(user, EXECUTE, KEY=secret)
    assert "acc=0.2" in printed
    assert secret.encode() not in printed.encode() + result.read_bytes()
    downloaded = result.rename(user.project / result.name)
    imported = user.run("import", downloaded.name)
    first, second = imported.stdout.split()
    assert imported.stderr == ""
    shown = user.show(second)
    assert (shown["state"], shown["provider"], shown["seed"]) == ("succeeded", "notebook", 2)
    assert (shown["metrics"], fetched(user, second)) == ({"acc": 0.2}, {"model.txt": "w\n"})
    assert user.log(first).startswith("row\n") and " 17\n" in user.log(first)
    assert shown["fingerprint"]["cpu"]["model"]
    assert user.run("import", downloaded.name).stdout.split() == [first, second]

    here = user.run("submit", "--wait", *job, env={"KEY": secret}).stdout.split()
    again = user.run("rerun", first, "--wait", env={"KEY": secret}).stdout.strip()
    (row,) = user.json("rank", "--metric", "acc")["rows"]
    assert sorted(row["runs"]) == sorted([first, second, *here, again])


def test_an_interrupt_cancels_it_and_each_execution_is_a_run(user, new_user):
    script = f'[ -n "$QUICK" ] && exit 3; {FOREVER}'
    user.run("submit", "--export", "job.ipynb", "--", "sh", "-c", script)
    with start_by_hand(user) as process:
        eventually(lambda: process.stdout.readline() == "begun\n")
        process.send_signal(signal.SIGINT)
        assert "jobctl import" in process.stdout.read()
    _, cancelled = run_by_hand(user)  # a finished job is not run again
    _, failed = run_by_hand(user, machine="other", QUICK="1")
    runs = [user.run("import", file).stdout.strip() for file in (cancelled, failed)]
    assert [user.show(run)["state"] for run in runs] == ["cancelled", "failed"]
    assert user.log(runs[0]) == "begun\n"

    colleague = new_user()
    assert "exported elsewhere" in colleague.run("import", failed, "--name", "theirs").stderr
    assert colleague.show("theirs")["exit_code"] == 3


def export_runs_of_which_the_last_hangs_once(user, *options):
    script = 'cd "$JOBCTL_CHECKPOINT_DIR"; ls; [ $0 = 0 ] || [ -e saved ] && exit $0; '
    script += "echo > saved; sleep 600"
    job = ["--seeds", 2, *options, "--", "sh", "-c", script, "{seed}"]
    user.run("submit", "--export", "job.ipynb", *job, env={"KEY": "sesame-0123456789"})


def await_hanging_run(far):
    def has_saved(attempt):
        pieces = (piece.read_bytes() for piece in attempt.glob("checkpoints-0/*"))
        return list(attempt.glob("node-0/*.checkpoints")) and any(b"saved" in p for p in pieces)

    eventually(lambda: any(map(has_saved, far.glob(".cache/*/attempts/*"))))


def test_a_secret_is_asked_for_once_and_a_lost_machine_leaves_none(user):
    export_runs_of_which_the_last_hangs_once(user, "--secret", "KEY")
    typed = "import getpass; getpass.getpass = lambda _: print('asked', flush=True) or 'sesame'"
    far = user.root / "far"
    with start_by_hand(user, typed + RUN_CELLS, **{MARK: str(far)}) as process:
        try:
            await_hanging_run(far)
        finally:
            switch_off(far)
        assert process.stdout.read().count("asked") == 1
    assert list(far.rglob("secrets.json")) == []


def test_a_killed_run_goes_on_and_one_that_had_ended_is_imported_once(user):
    earlier = user.finished('echo > "$JOBCTL_CHECKPOINT_DIR/given"')
    export_runs_of_which_the_last_hangs_once(user, "--from", earlier)
    with start_by_hand(user) as process:
        await_hanging_run(user.root / "far")
        runner = Path(f"/proc/{process.pid}/task/{process.pid}/children").read_text()
        os.kill(int(runner), signal.SIGKILL)
        assert "run this cell again" in process.stdout.read()
    ended, lost = user.run("import", *user.root.glob("far/*.jobctl-result")).stdout.split()

    as_on_kaggle = "import sys, IPython; IPython.InteractiveShell.instance().run_line_magic"
    printed, result = run_by_hand(user, as_on_kaggle + "('run', sys.argv[1])")
    assert f"Run {ended} succeeded\nRun {lost} failed: exit code 1\n" in printed
    same, resumed = user.run("import", result).stdout.split()
    assert (same, user.show(lost)["state"], len(user.json("list"))) == (ended, "lost", 4)
    assert user.log(resumed).endswith("given\nsaved\n")


def test_an_import_that_a_crash_has_cut_short_leaves_nothing_behind(user):
    user.run("submit", "--export", "job.ipynb", "--seeds", 2, "--", "echo", "seed={seed}")
    _, result = run_by_hand(user)
    user.daemon_pid()
    runs = user.home / "runs"
    (database,) = user.home.glob("*.db")
    with closing(sqlite3.connect(database)) as writer:
        writer.execute("BEGIN IMMEDIATE")  # the runs' folders can be made, but not their records
        pid = user.daemon_pid()
        importing = user.start("import", result)
        eventually(lambda: len(list(runs.glob("[a-z]*"))) == 2)
        importing.kill()
        importing.communicate()
        os.kill(pid, signal.SIGKILL)
    imported = user.run("import", result).stdout.split()
    assert imported[0] == result.stem
    assert sorted(os.listdir(runs)) == sorted(imported)


def with_changed_runs(result, change, copy):
    with tarfile.open(result) as tar, tarfile.open(copy, "w") as changed:
        for member in tar:
            content = tar.extractfile(member).read()
            if member.name == "record.json":
                record = json.loads(content)
                content = json.dumps({**record, "runs": change(*record["runs"])}).encode()
            member.size = len(content)
            changed.addfile(member, io.BytesIO(content))
    return copy


def test_a_result_file_whose_code_would_leave_its_folder_is_refused(user):
    # Any file of the project is an object, so the record can name one as its manifest.
    hashes = []
    for number, paths in enumerate(
        [
            {"files": [{"path": "../escaped"}]},
            {"symlinks": [{"path": "/escaped", "target": "x"}]},
            {"folders": ["a/../../escaped"]},
            {"links": [{"path": "../../../escaped"}]},
            {"outputs": ["/escaped"]},
            {"workdir": ".."},
            {"root": "a/b"},
            {"outputs": ["../results"]},
        ]
    ):
        file = user.write(f"{number}.py", json.dumps({"format": 1, "root": "/a/b", **paths}))
        hashes.append(hashlib.sha256(file.read_bytes()).hexdigest())
    user.run("submit", "--export", "job.ipynb", "--", "true")
    _, result = run_by_hand(user)

    def with_manifest(manifest):
        def change(run):
            return [{**run, "spec": {**run["spec"], "snapshot": manifest}}]

        return with_changed_runs(result, change, user.root / "changed")

    for manifest in hashes[:-1]:
        assert "leaves its folder" in user.refused("import", with_manifest(manifest))
    assert "only --name" in user.refused("import", result, "--gpu", "T4")
    assert user.run("import", with_manifest(hashes[-1])).stdout.strip() == result.stem


def test_a_bad_export_or_result_file_is_refused_and_changes_nothing(user):
    write_notebook(user, "mine.ipynb", "precious = 1")
    assert "no earlier export" in user.refused("submit", "--export", "mine.ipynb", "--", "true")
    assert "one machine" in user.refused(
        "submit", "--export", "a.ipynb", "--nodes", 2, "--", "true"
    )
    user.run("submit", "--export", "job.ipynb", "--", "true")
    _, result = run_by_hand(user)
    bad = user.root / "bad"
    for size in (0, 700, result.stat().st_size // 2):
        bad.write_bytes(result.read_bytes()[:size])
        assert str(bad) in user.refused("import", bad)
    assert "not the result file" in user.refused("import", "mine.ipynb")
    for name, kind in [("../../../escaped", tarfile.REGTYPE), ("content", tarfile.SYMTYPE)]:
        with tarfile.open(bad, "w") as tar:
            member = tarfile.TarInfo(name)
            member.type, member.linkname = kind, str(user.root)
            tar.addfile(member)
        assert "which no result file does" in user.refused("import", bad)
    for change in (
        lambda run: [run, run],
        lambda run: [{**run, "id": "../../escaped"}],
        lambda run: [{**run, "id": "last"}],
        lambda run: [{**run, "snapshot_parcel": "x/../../../escaped"}],
    ):
        assert "not the result" in user.refused("import", with_changed_runs(result, change, bad))
    assert (user.json("list"), list((user.home / "runs").iterdir())) == ([], [])
