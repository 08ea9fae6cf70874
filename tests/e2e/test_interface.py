import csv
import http.client
import io
import json
import os
import socket
from concurrent.futures import ThreadPoolExecutor

import pytest


def request(user, method, target, body=None):
    folder = os.open(user.home, os.O_PATH)
    connection = http.client.HTTPConnection("localhost")
    connection.sock = socket.socket(socket.AF_UNIX)
    connection.sock.connect(f"/proc/self/fd/{folder}/daemon.sock")
    os.close(folder)
    connection.request(method, target, body if isinstance(body, str | None) else json.dumps(body))
    with connection.getresponse() as response:
        answer = response.status, json.load(response)
    connection.close()
    return answer


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        (["lst"], "'list'"),
        (["list", "--grop", "g"], "'--group'"),
        (["list", "--state", "done"], "succeeded"),
        (["list", "--limit", "many"], "whole number"),
        (["show"], "usage"),
        (["show", "last"], "no runs yet"),
        (["show", ""], "empty"),
        (["submit"], "nothing to submit"),
        (["submit", "python3", "train.py"], "after `--`"),
        (["submit", "train.py"], "after `--`"),
        (["submit", "missing.yaml"], "missing.yaml"),
        (["submit", "--gpus"], "--gpus"),
        (["submit", "--timeout", "soon", "--", "true"], "--timeout"),
        (["wait"], "which runs"),
        (["wait", "--group", "typo"], "typo"),
        (["cancel", "x", "--all"], "only one"),
        (["rank"], "--metric"),
        (["gc", "--older-than", "old"], "30d"),
    ],
)
def test_bad_usage_gets_status_2_and_the_way_out(user, arguments, words):
    assert words in user.refused(*arguments)


def test_a_bad_job_file_is_reported_with_file_line_and_key(user):
    user.write("job.yaml", "command: train\nretrys: 2\n")
    assert "job.yaml:2" in (message := user.refused("submit", "job.yaml"))
    assert "'retries'" in message
    user.write("job.yaml", "command: train\n\nafter: [nobody]\n")
    assert "job.yaml:3: after" in user.refused("submit", "job.yaml")


def test_every_command_has_help(user):
    overview = user.run("--help").stdout.split("Commands:\n")[1].split("\n\n")[0]
    commands = [line.split()[0] for line in overview.splitlines()]
    assert {"submit", "explain", "probe", "doctor"} < set(commands)
    for command in commands:
        assert user.run(command, "--help").stdout.startswith(f"Usage: jobctl {command}")
    assert not user.home.exists()


def test_list_filters_and_exports_without_formulas_or_escapes(user):
    odd = user.submit(
        "--wait", "--name", "=1+1, a/b?", "--group", "g", "--", "echo", "--x=-1", "--y=\x1b[2J"
    )
    failed = user.finished("false", status=1)
    assert [run["id"] for run in user.json("list", "--state", "failed,lost")] == [failed]
    assert [run["id"] for run in user.json("list", "--limit", 1)] == [failed]
    assert user.show("=1+1, a/b?")["id"] == odd
    assert "\x1b" not in user.run("list").stdout + user.run("show", odd).stdout
    (row,) = csv.DictReader(io.StringIO(user.run("list", "--group", "g", "--csv").stdout))
    assert (row["name"], row["params.x"]) == ("'=1+1, a/b?", "-1")


def test_scripts_can_use_the_api_and_a_repeated_submit_is_harmless(user):
    user.run("daemon", "start")
    job = {"command": ["echo", "acc={x}"], "params": {"x": 0.5}}
    body = {"jobs": [job], "cwd": str(user.project), "token": "once"}
    with ThreadPoolExecutor(4) as pool:
        replies = list(pool.map(lambda _: request(user, "POST", "/api/v1/runs", body), range(8)))
    status, answer = replies[0]
    assert status == 200
    assert [reply["runs"] for _, reply in replies] == [answer["runs"]] * 8
    assert request(user, "POST", "/api/v1/wait", {"runs": answer["runs"]})[1]["done"]
    (run,) = request(user, "GET", "/api/v1/runs")[1]
    assert run["metrics"] == {"acc": 0.5}


def test_the_api_refuses_bad_requests_and_serves_no_file_outside_a_run(user):
    run = user.finished(f"ln -s {user.settings} link")
    (link,) = user.json("fetch", run, "--list")["artifacts"]
    for path in (link["path"], "../../jobctl.db", user.settings, "attempt-1", ""):
        assert request(user, "GET", f"/api/v1/runs/{run}/file?path={path}")[0] == 404
    assert request(user, "POST", "/api/v1/gc", {"yes": True, "new_filter": 1})[0] == 400
    assert request(user, "GET", "/api/v1/nothing")[0] == 404
    assert request(user, "GET", "/api/v1/runs/%zz")[0] == 400
    for body in ("{", "[]", {"jobs": []}, {"jobs": [3], "cwd": "/"}, {"cwd": "/", "env": [1]}):
        status, answer = request(user, "POST", "/api/v1/runs", body)
        assert (status, list(answer)) == (400, ["error"])


def test_likely_mistakes_get_their_own_hint(user):
    user.write("train.py", "print('loss=1')")
    user.write("sweep.yaml", "{program: train.py, method: grid, parameters: {n: {values: [1]}}}")
    assert "goes to `jobctl sweep`" in user.refused("submit", "sweep.yaml")
    ended = user.run("submit", "--wait", "--", "train.py", status=127)
    assert "write python3 train.py" in ended.stderr
    assert "`image` is not used" in user.run("submit", "--image", "x", "--", "true").stderr
    planned = user.run("submit", "--dry-run", "--seeds", 2, "--timeout", "2h", "--", "jobctl-train")
    assert "2h00m" in planned.stdout and "{seed}" not in planned.stderr

    first = user.finished("true", "--name", "first")
    again = user.run("rerun", first).stdout.strip()
    assert f"`jobctl explain {first} {again}`" in user.refused("explain", "first", "last")
    sweep = user.run("sweep", "sweep.yaml", "--name", "search").stdout.strip()
    assert f"has the group {sweep}" in user.refused("wait", "--group", "search")

    user.configure("slots: 4\n")
    assert "providers: {local: {slots: 4}}" in user.refused("submit", "--", "true")
    user.configure("runs_dir: /proc/runs\n")
    assert "set another runs_dir" in user.refused("submit", "--", "true")
