import csv
import io
import json
import shutil
import subprocess

import pytest
from harness import PYTHON, ROOT, eventually

SAMPLE_LOGS = ROOT.parent / "shared" / "samples" / "logs"


def make_venv(user, version):
    venv = user.root / "venv"
    if not venv.exists():
        subprocess.run([PYTHON, "-m", "venv", "--without-pip", venv], check=True)
    (site,) = venv.glob("lib/*/site-packages")
    for old in site.glob("widget-*"):
        shutil.rmtree(old)
    (metadata := site / f"widget-{version}.dist-info").mkdir()
    (metadata / "METADATA").write_text(f"Name: widget\nVersion: {version}\n")
    return venv / "bin" / "python"


def differences(user, a, b):
    found = user.json("diff", a, b)["differences"]
    return {(d["section"], d["key"]): (d["a"], d["b"]) for d in found}


def test_the_example_ranks_learning_rates_and_shows_the_winner(user):
    example = subprocess.run(
        ROOT / "examples/digits/run.sh", env=user.env, check=True, capture_output=True, text=True
    )
    output = example.stdout
    assert example.stderr == ""
    rows = user.json("rank", "--metric", "val_acc")["rows"]
    assert [row["n"] for row in rows] == [3] * 4
    assert rows[0]["params"] == {"lr": "0.03"}
    assert rows[0]["mean"] > 0.95
    assert [row["tied_with_best"] for row in rows if row["params"]["lr"] == "0.0003"] == [False]
    assert f"jobctl fingerprint {rows[0]['runs'][0]}" in output
    assert "scikit-learn" in output
    libraries = user.json("fingerprint", rows[0]["runs"][0])["libraries"]
    assert any("blas" in name for name in libraries)


def test_rank_leaves_out_what_it_cannot_rank_and_says_why(user):
    def reporting(*values, end="true"):
        return user.shell("".join(f"echo val_loss={v}; " for v in values) + end, "--group", "g")

    steady, overfitted = reporting(0.5, 0.4), reporting(0.1, 0.6)
    diverged, crashed, silent = reporting(0.3, "nan"), reporting(0.01, end="false"), reporting()
    user.shell("echo val_loss=0; echo wobble=1")
    user.run("wait", "--all", status=1)

    ranking = user.json("rank", "--metric", "val_loss", "--group", "g")
    assert ranking["goal"] == "min"
    assert [(r["runs"], r["mean"], r["std"]) for r in ranking["rows"]] == [
        ([steady], 0.4, None),
        ([overfitted], 0.6, None),
    ]
    reasons = {entry["run"]: entry["reason"].lower() for entry in ranking["unranked"]}
    assert set(reasons) == {diverged, crashed, silent}
    assert "nan" in reasons[diverged] and "failed" in reasons[crashed]
    assert user.show(diverged)["metrics"] == {"val_loss": "nan"}

    best = user.json("rank", "--metric", "val_loss", "--group", "g", "--reduce", "best")
    assert best["rows"][0]["runs"] == [overfitted]
    table = user.run("rank", "--metric", "val_loss", "--max", "--limit", 1, "--csv").stdout
    assert [row["runs"] for row in csv.DictReader(io.StringIO(table))] == [overfitted]
    assert "'val_loss'" in user.refused("rank", "--metric", "val_los")
    assert "--max" in user.refused("rank", "--metric", "wobble")
    assert len(user.json("rank", "--metric", "duration")["rows"]) == 5


def test_repeats_share_a_row_until_code_or_data_changes(user):
    user.write("train.sh", "echo acc=0.$4")
    rows = user.root / "rows.csv"
    rows.write_text("1")

    def train(seed, out):
        command = ["sh", "train.sh", "--data", rows, "--seed", seed, "--output-dir", out]
        return user.submit("--wait", "--", *command)

    repeats = [train(2, "a"), train(1, "b")]
    rows.write_text("2")
    other_data = train(3, "a")
    user.write("train.sh", "echo acc=0.$4 # edited")
    other_code = train(4, "a")
    ranked = user.json("rank", "--metric", "acc")["rows"]
    assert [row["runs"] for row in ranked] == [[other_code], [other_data], repeats]
    assert any("data" in warning for warning in ranked[2]["warnings"])


def test_metrics_come_from_every_source_without_doubling(user):
    user.write(
        "report.py",
        """
        import json, os
        print("acc=0.1\\nreached 31.5 points")
        with open(os.environ["JOBCTL_METRICS_FILE"], "a") as file:
            print(json.dumps({"step": 5, "acc": 0.125}), file=file)
        tuned = os.environ["CLOUD_ML_HP_METRIC_FILE"]
        os.makedirs(os.path.dirname(tuned), exist_ok=True)
        with open(tuned, "w") as file:
            print(json.dumps({"timestamp": 1.0, "global_step": "3", "tuned": "0.75"}), file=file)
        """,
    )
    run = user.submit("--wait", "--metric", "bleu=reached ([0-9.]+)", "--", PYTHON, "report.py")
    points = {
        name: [(p["step"], p["value"]) for p in series]
        for name, series in user.json("metrics", run).items()
    }
    assert points == {"acc": [(5, 0.125)], "bleu": [(None, 31.5)], "tuned": [(3, 0.75)]}
    assert "acc,1,5,0.125" in user.run("metrics", run, "--csv").stdout
    assert "--metric" in user.refused("submit", "--metric", "x=([", "--", "true")


@pytest.mark.parametrize("keeps_history", [True, False])
def test_a_metrics_file_that_is_rewritten_gives_each_point_once(user, keeps_history):
    gates = [user.gate() for _ in range(3)]
    script = ""
    for last, gate in enumerate(gates, start=1):
        values = " ".join(map(str, range(1 if keeps_history else last, last + 1)))
        script += f"""printf '{{"loss": %s}}\\n' {values} > "$JOBCTL_METRICS_FILE"; {gate.wait}\n"""
    run = user.shell(script)
    for last, gate in enumerate(gates, start=1):
        eventually(lambda last=last: user.show(run)["metrics"] == {"loss": last})
        gate.open()
    user.run("wait", run)
    assert [point["value"] for point in user.json("metrics", run)["loss"]] == [1, 2, 3]


def test_a_metrics_file_in_another_format_gets_a_warning(user):
    run = user.finished('echo loss,0.5 > "$JOBCTL_METRICS_FILE"')
    assert user.show(run)["warning_codes"] == ["metrics-file"]


def test_a_flood_of_names_is_cut_off_with_a_warning(user):
    run = user.finished('seq 1500 | sed \'s/.*/{"m&": 1}/\' > "$JOBCTL_METRICS_FILE"')
    assert len(user.show(run)["metrics"]) == 1000
    assert "1000 metric names" in user.show(run)["warnings"][0]


@pytest.mark.skipif(not SAMPLE_LOGS.is_dir(), reason="the samples of real output are not here")
def test_real_output_of_frameworks_gives_the_right_values(user):
    samples = sorted(SAMPLE_LOGS.glob("*.expected.json"))
    assert samples
    for expected in samples:
        log = SAMPLE_LOGS / expected.name.replace("expected.json", "log")
        events = log.with_suffix(".tfevents")
        script = (
            f"cat {log}" if log.exists() else f"mkdir tb; cat {events} > tb/events.out.tfevents.1"
        )
        final = json.loads(expected.read_text())["final"]
        assert user.show(user.finished(script))["metrics"] == pytest.approx(final)


def test_the_fingerprint_names_the_python_behind_a_shell_script(user):
    user.write("launch.sh", f"{make_venv(user, '1.0')} -c pass")
    fingerprint = user.json("fingerprint", user.submit("--wait", "--", "sh", "launch.sh"))
    sections = {
        "cpu",
        "memory",
        "gpus",
        "os",
        "limits",
        "packages",
        "libraries",
        "env",
        "code",
        "data",
    }
    assert sections <= set(fingerprint)
    assert fingerprint["packages"] == {"widget": "1.0"}
    shell = user.json("fingerprint", env={"PATH": f"{user.root}/venv/bin:{user.env['PATH']}"})
    assert (shell["packages"], shell["cpu"]) == (fingerprint["packages"], fingerprint["cpu"])


def test_variables_that_a_script_sets_for_its_python_are_recorded(user):
    gate = user.gate()
    user.write(
        "launch.sh",
        f"""
        export OMP_NUM_THREADS=3 LD_LIBRARY_PATH=$PWD/lib NCCL_SOCKET_IFNAME=$PRIVATE
        {PYTHON} -c 'import os; os.system("{gate.wait}")'
        """,
    )
    shell = {"MKL_NUM_THREADS": "1", "OMP_NUM_THREADS": "8", "PRIVATE": "hidden-value"}
    run = user.submit("--secret", "PRIVATE", "--", "sh", "launch.sh", env=shell)
    eventually(lambda: "LD_LIBRARY_PATH" in user.show(run)["fingerprint"].get("env", {}))
    gate.open()
    user.run("wait", run)
    assert user.json("fingerprint", run)["env"] == {
        "LD_LIBRARY_PATH": f"{user.project}/lib",
        "MKL_NUM_THREADS": "1",
        "NCCL_SOCKET_IFNAME": "***",
        "OMP_NUM_THREADS": "3",
    }


def test_diff_shows_the_planted_differences_and_nothing_else(user):
    python = make_venv(user, "1.0")
    user.write("train.py", "RATE = 1\n")
    labels = user.root / "labels.csv"
    labels.write_text("cat")
    command = ["--wait", "--", python, "train.py", "--labels", labels, "--lr"]
    a, twin = (user.submit(*command, "0.1", env={"OMP_NUM_THREADS": "1"}) for _ in range(2))
    assert user.run("diff", a, twin).stdout == "Nothing that was recorded differs.\n"

    make_venv(user, "2.0")
    user.write("train.py", "RATE = 2\n")
    labels.write_text("dog")
    b = user.submit(*command, "0.2", env={"OMP_NUM_THREADS": "4"})
    found = differences(user, a, b)
    assert found["params", "lr"] == ("0.1", "0.2")
    assert found["packages", "widget"] == ("1.0", "2.0")
    assert found["env", "OMP_NUM_THREADS"] == ("1", "4")
    assert {section for section, _ in found} == {
        "command",
        "params",
        "packages",
        "env",
        "code",
        "data",
    }
    assert "-RATE = 1\n+RATE = 2\n" in user.run("diff", a, b).stdout


def test_rerun_works_from_the_record_and_reports_drift(user):
    python = make_venv(user, "1.0")
    user.write(
        "train.py", "import os, sys; print('first', sys.argv[2], os.environ['OMP_NUM_THREADS'])"
    )
    threads = {"OMP_NUM_THREADS": "3"}
    run = user.submit("--wait", "--", python, "train.py", "--lr", "0.1", env=threads)
    same = user.run("rerun", run, "--wait", env=threads)
    assert same.stderr == ""
    assert differences(user, run, same.stdout.strip()) == {}

    make_venv(user, "2.0")
    user.write("train.py", "print('edited')")
    drifted = user.run("rerun", run, "--follow", "--param", "lr=0.5")
    assert "first 0.5 3" in drifted.stdout
    assert "packages.widget was 1.0 and is now 2.0" in drifted.stderr
    assert "has changed" in drifted.stderr and "OMP_NUM_THREADS" in drifted.stderr

    shutil.rmtree(user.project)
    assert "first 0.1 3" in user.run("rerun", run, "--follow", cwd=user.root).stdout
    assert user.json("show", "last", cwd=user.root)["rerun_of"] == run
