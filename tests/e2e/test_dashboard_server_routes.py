"""What the dashboard and the live views of the command line are made of."""

import csv
import fcntl
import io
import os
import pty
import select
import sqlite3
import struct
import subprocess
import termios
import time
from contextlib import closing

import pytest
from harness import BIN, PYTHON, eventually
from port import Port, events
from prometheus_client.parser import text_string_to_metric_families


@pytest.fixture
def port(user):
    return Port(user)


def test_events_tell_of_logs_ends_and_cards_and_are_quiet_otherwise(user):
    user.set_gpus([{"uuid": "GPU-e"}])
    port = Port(user)
    first, second = user.gate(), user.gate()
    run = user.shell(
        f"{first.wait}; for i in $(seq 200); do echo $i; sleep 0.005; done; {second.wait}"
    )
    user.until(run, "running")
    began = time.monotonic()
    with port.connection() as connection:
        connection.request("GET", "/api/v1/events", headers=port.bearer)
        response = connection.getresponse()
        assert response.headers["content-type"] == "text/event-stream"
        stream = events(response)
        assert next(stream) == ("change", {"finished": False})
        first.open()
        assert ("change", {"finished": False}) in stream
        changes = 1
        while not user.log(run).endswith("200\n"):
            changes += next(stream)[0] == "change"
        assert changes <= 4 * (time.monotonic() - began) + 2
        second.open()
        assert ("change", {"finished": True}) in stream
        assert ("ping", {}) in stream
        assert next(stream) == ("ping", {})

        user.set_gpus([{"uuid": "GPU-e", "utilization.gpu": 73, "memory.used": 900}])
        assert ("change", {"finished": False}) in stream
        (card,) = port.get("providers", quick="true")[0]["gpus"]
        assert (card["use_percent"], card["memory_used_mib"]) == (73, 900)


def test_quick_providers_do_not_wait_for_a_wedged_driver(user):
    user.set_gpus([{"uuid": "GPU-q"}])
    port = Port(user)
    gate = user.gate()
    run = user.shell(gate.wait, "--gpus", 1)
    user.until(run, "running")
    user.set_gpus([{"uuid": "GPU-q"}], hang=5)
    began = time.monotonic()
    assert port.get("providers", quick="true")[0]["gpus"][0]["booked"] == 1
    assert time.monotonic() - began < 4
    assert port.get("runs")[0]["gpus"] == ["GPU-q"]
    user.set_gpus([{"uuid": "GPU-q"}])
    gate.open()
    user.until(run, "succeeded")
    assert port.get("runs")[0]["gpus"] == []


def test_runs_are_searched_sorted_and_paged(user, port):
    def job(name, group, loss, **params):
        command = ["sh", "-c", f"sh report.sh {loss}" if loss else "false"]
        return {"name": name, "group": group, "command": command, "params": params}

    user.write("report.sh", "echo loss=9; echo loss=$1")
    user.batch(
        [
            job("a_1", "vision", "0.5", lr="1e-3", opt="sgd"),
            job("ab1", "vision", "0.25", lr="0.01", opt="adam"),
            job("c%", "text", "nan", lr="9", **{"net.depth": "4"}),
            job("it's", "text", "2", lr="10"),
            job("e-e", "text", None, opt="sgd"),
        ]
    )
    user.run("wait", "--all", status=1)

    def names(**query):
        return " ".join(run["name"] for run in port.get("runs", **query))

    assert names(sort="params.lr") == "a_1 ab1 c% it's e-e"
    assert names(sort="params.lr", order="desc") == "it's c% ab1 a_1 e-e"
    assert names(sort="metrics.loss") == "ab1 a_1 it's e-e c%"
    assert names(sort="name", order="desc", limit=2, offset=1) == "e-e c%"
    assert names(sort="priority", order="desc", limit=2) == "a_1 ab1"
    assert names(sort="submitted_at", offset=2**63 - 1) == ""
    assert names(limit=2) == "it's e-e" and names(limit=2, offset=2) == "ab1 c%"
    for words, found in {
        "VISION": "a_1 ab1",
        "a_": "a_1",
        "%": "c%",
        "'": "it's",
        "lr=0.001": "a_1",
        "lr<1 loss<0.3": "ab1",
        "lr>=9": "c% it's",
        "opt=sgd": "a_1 e-e",
        "opt!=sgd": "ab1",
        "opt>0": "",
        "net.depth=4": "c%",
        "metrics.loss>1": "it's",
        "params.loss>1": "",
        "state=failed": "e-e",
        "x\"')--=1": "",
    }.items():
        assert names(q=words) == found, words
    assert names(q="lr>0", group="text", state="succeeded", provider="local") == "c% it's"
    assert names(provider="elsewhere") == ""
    for query, total in [({"q": "text"}, 3), ({"sort": "cost"}, 5), ({"offset": 9}, 5)]:
        assert port.answer("runs", limit=1, **query).headers["jobctl-total"] == str(total)
    assert "params.NAME" in port.refused("runs", sort="ord; DROP TABLE runs")
    assert "asc or desc" in port.refused("runs", order="up")
    assert "needs a number" in port.refused("runs", q="lr<x")
    assert "32 words" in port.refused("runs", q="a " * 33)
    assert port.get("columns") == {
        "params": ["lr", "net.depth", "opt"],
        "metrics": ["loss"],
        "groups": ["text", "vision"],
    }
    assert port.get("columns", group="vision")["params"] == ["lr", "opt"]
    assert port.get("columns", group="none")["metrics"] == []


def test_thinned_curves_keep_every_spike_and_gap(user, port):
    script = """
        special = {777: 50, 778: -50, 12345: 60, 15000: float("nan")}
        for step in range(20000):
            print(f"step={step} loss={special.get(step, 1 + step % 7 / 10)}")
    """
    user.write("train.py", script)
    gate = user.gate()
    run = user.shell(f"{gate.wait}; {PYTHON} train.py")
    user.until(run, "running")  # so that no point is read before the start is recorded
    gate.open()
    user.run("wait", run)
    curves = f"runs/{run}/curves"
    curve = port.get(curves, name="loss", points=100)["loss"]
    points = dict(zip(curve["x"], curve["y"], strict=True))
    assert curve["count"] == 20000 and 90 <= len(points) <= 103 and curve["x"] == sorted(points)
    assert [points[x] for x in (0, 777, 778, 12345, 15000, 19999)] == [1, 50, -50, 60, None, 1]
    zoomed = port.get(curves, **{"from": 776, "to": 778.5})["loss"]
    assert zoomed == {"x": [776, 777, 778], "y": [1.6, 50, -50], "count": 3}
    assert port.get(curves, **{"from": 5, "to": 1})["loss"] == {"x": [], "y": [], "count": 0}
    by_time = port.get(curves, x="time", points=10)["loss"]
    assert {60, -50} <= set(by_time["y"]) and -0.1 < by_time["x"][0] <= by_time["x"][-1] < 60
    assert port.get(curves, name="other") == {}
    assert "from 2" in port.refused(curves, points=0)
    assert "step or time" in port.refused(curves, x="epoch")
    assert "a number" in port.refused(curves, to="nan")

    (line,) = [line for line in user.run("metrics", run).stdout.splitlines() if "loss" in line]
    drawn = line.split()[-1]
    assert (len(drawn), drawn[1], drawn[19], drawn[24]) == (32, "▁", "█", "×")
    assert f"{drawn}  loss" in user.run("show", run).stdout


def test_show_leaves_a_very_long_curve_to_metrics(user):
    run = user.finished("seq -f loss=%.0f 100001; seq -f acc=%.0f 2")
    assert user.show(run)["point_counts"] == {"loss": 100_001, "acc": 2}
    shown = user.run("show", run).stdout
    assert "loss has 100001 points; `jobctl metrics` draws them" in shown and "▁█  acc" in shown


def test_a_resumed_attempt_replaces_the_steps_that_it_repeats(user, port):
    run = user.finished(
        'cd "$JOBCTL_CHECKPOINT_DIR"; if [ -e saved ]; then steps="2 3"; v=1; else steps="1 2 3 4";'
        "v=5; fi; for s in $steps; do echo step=$s loss=$v; done; test -e saved || ! touch saved",
        "--retries",
        1,
    )
    assert port.get(f"runs/{run}/curves")["loss"] == {"x": [1, 2, 3], "y": [5, 1, 1], "count": 3}
    assert port.get(f"runs/{run}/curves", x="time")["loss"]["y"] == [5, 5, 5, 5, 1, 1]
    plain = user.finished("echo loss=4; echo loss=2.5; echo loss=1")
    assert port.get(f"runs/{plain}/curves")["loss"]["y"] == [4, 2.5, 1]
    assert "█▅▁  loss" in user.run("show", plain).stdout


def test_telemetry_has_the_load_and_each_card(user):
    user.set_gpus([{"uuid": "GPU-t", "utilization.gpu": 42}])
    port = Port(user)
    user.run("pause")
    run = user.shell(user.gate().wait, "--gpus", 1)
    assert port.get(f"runs/{run}/telemetry") == {}
    user.run("resume")
    started = user.until(run, "running")["started_at"]

    def curves_past_half_a_second():
        curves = port.get(f"runs/{run}/telemetry")
        return curves and curves["cpu_cores"]["x"][-1] > 0.5 and curves

    curves = eventually(curves_past_half_a_second)
    assert curves["gpu0/use_percent"]["y"][0] == 42
    assert curves["memory_bytes"]["y"][-1] > 100_000
    assert curves["cpu_cores"]["x"][-1] < time.time() - started + 0.01


def test_spending_counts_active_runs_and_only_the_last_day_as_recent(user, port):
    assert port.get("spending") == {"total": 0, "last_24h": 0, "unknown_runs": 0, "by_provider": {}}
    user.configure(slots=2, price_per_hour=3600)
    old, straddling, recent = (user.finished("sleep 0.1") for _ in range(3))
    day_ago = time.time() - 86400
    with closing(sqlite3.connect(user.home / "jobctl.db")) as database, database:
        for run, start, end in [(old, -900, -800), (straddling, -500, 500)]:
            times = (day_ago + start, day_ago + end, run)
            database.execute(
                "UPDATE runs SET submitted_at = ?1, ended_at = ?2, cost = ?2 - ?1 WHERE id = ?3",
                times,
            )
            database.execute(
                "UPDATE attempts SET body = json_set(body, '$.started_at', ?1, '$.ended_at', ?2, "
                "'$.duration', ?2 - ?1) WHERE run = (SELECT ord FROM runs WHERE id = ?3)",
                times,
            )
    spent = port.get("spending")
    assert spent["total"] == spent["by_provider"]["local"]
    assert spent["total"] == pytest.approx(1100 + user.show(recent)["cost"])
    assert spent["last_24h"] == pytest.approx(490, abs=15)
    user.shell(user.gate().wait)
    eventually(lambda: port.get("spending")["total"] > spent["total"] + 0.2)


def test_a_remote_run_is_rerun_with_no_body_and_has_an_unknown_cost(user, port, example):
    user.use(example)
    run = user.finished("echo far", "--provider", "cloud")
    (again,) = port.post(f"runs/{run}/rerun").json()["runs"]
    user.run("wait", again)
    assert user.show(again)["provider"] == "cloud"
    assert port.get("spending")["unknown_runs"] == 2


def test_a_rerun_with_no_body_has_the_recorded_code_and_variables(user, port):
    user.write("job.sh", 'echo "first $OMP_NUM_THREADS $PATH $HOME $(umask)"')
    env = {"OMP_NUM_THREADS": "3", "PATH": user.env["PATH"] + ":/venv"}
    run = user.finished("sh job.sh", env=env, umask=0o027)
    user.write("job.sh", "echo second")
    answer = port.post(f"runs/{run}/rerun").json()
    user.run("wait", *answer["runs"])
    assert user.log("last") == user.log(run) == f"first 3 {env['PATH']} {user.root} 0027\n"
    assert not any("shell" in warning for warning in answer["warnings"])
    secret = user.finished("true", "--secret", "HF_TOKEN", env={"HF_TOKEN": "hf_0123456789"})
    answer = port.post(f"runs/{secret}/rerun")
    assert answer.status == 400 and "HF_TOKEN" in answer.json()["error"]


def test_the_exported_ranking_is_the_command_s_and_has_no_formula(user, port):
    params = ["--param", "x=@SUM(A1)", "--param", 'y=a;=1; "+2";b-c']
    user.finished("echo acc=-0.5", "--name", "=1+1", *params)
    answer = port.answer("rank", metric="acc", format="csv")
    assert answer.body.decode() == user.run("rank", "--metric", "acc", "--csv").stdout
    assert answer.headers.get_filename() == "ranking.csv"
    (row,) = csv.DictReader(io.StringIO(answer.body.decode()))
    assert (row["name"], row["mean"]) == ("'=1+1", "-0.5")
    assert (row["params.x"], row["params.y"]) == ("'@SUM(A1)", "a;'=1; \"'+2\";b-c")


def test_prometheus_reads_the_metrics(user):
    model = 'Odd "card" \\ 1'
    user.set_gpus([{"uuid": "GPU-p", "name": model, "utilization.gpu": 50, "memory.used": 2}])
    user.configure(slots=1, price_per_hour=10)
    port = Port(user)
    user.finished("false", status=1)
    user.until(user.shell(user.gate().wait, "--gpus", 0.5), "running")
    user.shell("true")

    def scrape():
        families = list(
            text_string_to_metric_families(port.send("/metrics", port.bearer).body.decode())
        )
        assert all(family.type == "gauge" and family.documentation for family in families)
        return {(s.name, *s.labels.values()): s.value for f in families for s in f.samples}

    samples = scrape()
    states = ["queued", "running", "failed", "succeeded"]
    assert [samples["jobctl_runs", state] for state in states] == [1, 1, 1, 0]
    card = ("0", model, "local", "GPU-p")
    assert (
        samples[("jobctl_gpu_use_ratio", *card)]
        == samples[("jobctl_gpu_booked_ratio", *card)]
        == 0.5
    )
    assert samples[("jobctl_gpu_memory_used_bytes", *card)] == 2 << 20
    assert samples["jobctl_provider_slots_used", "local"] == 1
    assert samples["jobctl_cost", "local"] > 0
    user.settings.write_text("providers: [")
    assert (samples["jobctl_settings_up",], scrape()["jobctl_settings_up",]) == (1, 0)
    user.write_settings()


def read_until(descriptor, words):
    shown = b""
    while words.encode() not in shown:
        assert select.select([descriptor], [], [], 30)[0], shown
        assert (piece := os.read(descriptor, 65536)), shown
        shown += piece
    return shown.decode()


def test_watch_shows_the_queue_as_it_changes(user):
    user.set_gpus([{"uuid": "GPU-w", "utilization.gpu": 88, "memory.used": 1000}])
    gate = user.gate()
    active = user.shell(gate.wait, "--gpus", 1)
    user.until(active, "running")
    waiting = user.batch([{"command": "true", "gpus": 1, "priority": i // 19} for i in range(20)])
    reason = user.show(waiting[-1])["reason"]
    assert "--json" in user.refused("list", "--watch", "--json")

    ours, theirs = pty.openpty()
    fcntl.ioctl(ours, termios.TIOCSWINSZ, struct.pack("HHHH", 16, 120, 0, 0))
    with subprocess.Popen(
        [BIN / "jobctl", "list", "--watch"], env=user.env, stdout=theirs
    ) as watch:
        try:
            picture = read_until(ours, "\x1b[?7h")
        finally:
            watch.kill()
    os.close(ours), os.close(theirs)
    assert picture.startswith("\x1b[H") and picture.count("\n") < 16 and " more" in picture
    assert picture.index(waiting[-1]) < picture.index(waiting[0]) < picture.index(waiting[1])

    with user.start("list", "--watch") as watch:
        try:
            listing = read_until(watch.stdout.fileno(), waiting[-2])
            gate.open()
            read_until(watch.stdout.fileno(), "Nothing runs or waits")
        finally:
            watch.kill()
    assert listing.startswith("1 active, 20 waiting") and "\x1b" not in listing
    (card,) = [line for line in listing.splitlines() if line.startswith("  GPU 0")]
    assert "88%" in card and "1000 of" in card and active in card
    assert reason[:30] in listing
