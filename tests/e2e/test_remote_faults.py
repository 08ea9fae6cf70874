"""Never twice, never forgotten: kills, lost replies and outages between jobctl and a cloud."""

import math
import os
import signal

import pytest
from harness import eventually
from test_conformance import FOREVER, plugins_of

# Each start of the command adds a line.
COUNTED = "echo started >> {starts}; echo loss=1; {wait}; echo done"


def alive(cloud):
    return [job for job in cloud.jobs if job.alive]


def attempt_objects(cloud):
    return [name for name in cloud.objects() if "/attempts/" in name]


def kill(pids):
    for pid in pids:
        os.kill(pid, signal.SIGKILL)


@pytest.mark.parametrize("victim", ["daemon", "plugin", "reply"])
def test_a_launch_makes_one_job_whatever_dies_at_whichever_step(user, cloud, victim):
    user.use(cloud)
    user.finished("true", "--provider", "cloud")  # so that only a launch's own steps are left
    steps = [
        (operation, when) for operation in ("upload", "create") for when in ("before", "after")
    ]
    for number, (operation, when) in enumerate(steps[1::2] if victim == "reply" else steps):
        gate, starts, struck = user.gate(), user.root / f"starts-{number}", []
        user.run("pause")
        run = user.shell(COUNTED.format(starts=starts, wait=gate.wait), "--provider", "cloud")
        daemon = user.daemon_pid()

        def strike(daemon=daemon, struck=struck):
            kill({"daemon": [daemon], "plugin": plugins_of(daemon), "reply": []}[victim])
            struck.append(True)

        cloud.on(operation, **{when: strike})
        if victim == "reply":
            cloud.lose_reply(operation)
        user.run("resume")
        eventually(lambda struck=struck: struck)
        eventually(lambda run=run: user.show(run)["metrics"] and len(alive(cloud)) == 1)
        gate.open()
        user.run("wait", run)
        assert starts.read_text() == "started\n", (operation, when)
        assert (user.log(run), len(user.show(run)["attempts"])) == ("loss=1\ndone\n", 1)
        assert (alive(cloud), attempt_objects(cloud)) == ([], [])


def test_a_cancel_finds_the_job_whose_launch_was_never_answered(user, cloud):
    user.use(cloud)
    cloud.hold = True
    cloud.lose_reply("create")
    cloud.on("create", after=lambda: setattr(cloud, "offline", True))
    run = user.shell(FOREVER, "--provider", "cloud")
    eventually(lambda: cloud.offline)
    user.run("cancel", run)
    user.kill_daemon()
    cloud.offline = False
    user.until(run, "cancelled")
    assert (len(cloud.jobs), alive(cloud)) == (1, [])


def test_a_cancel_is_repeated_until_it_is_confirmed(user, cloud):
    user.use(cloud)
    cloud.hold = True
    run = user.shell(FOREVER, "--provider", "cloud")
    user.waiting_because(run, "waiting for a machine")
    cloud.fail("cancel", times=math.inf, status=200, body={})  # accepted, and then dropped
    user.run("cancel", run)
    eventually(lambda: len(cloud.requests_for("cancel")) >= 2)
    assert "being cancelled" in user.show(run)["reason"]
    user.kill_daemon()
    cloud.heal()
    user.until(run, "cancelled")
    assert alive(cloud) == []


def test_without_a_network_runs_keep_their_state_and_say_so(user, cloud):
    user.use(cloud)
    gate = user.gate()
    running = user.shell(f"echo one; {gate.wait}; echo two", "--provider", "cloud")
    user.first_line(running)
    user.until(running, "running")
    cloud.offline = True
    user.write("new.txt", "new\n")
    result = user.run("submit", "--provider", "cloud", "--", "cat", "new.txt")
    assert "'cloud' is out of reach, and the daemon keeps trying" in result.stderr
    waiting = result.stdout.strip()
    gate.open()
    eventually(lambda: not alive(cloud))
    user.kill_daemon()
    for run, states in ((running, ["running"]), (waiting, ["queued", "starting"])):
        user.waiting_because(run, "no news from 'cloud'")
        assert user.show(run)["state"] in states
    assert user.log(user.finished("echo local")) == "local\n"
    cloud.offline = False
    user.run("wait", running, waiting)
    assert (user.log(running), user.log(waiting)) == ("one\ntwo\n", "new\n")
    assert user.show(running)["ended_at"] < user.show(waiting)["started_at"]


def test_a_provider_that_never_answers_again_can_be_abandoned(user, google):
    user.use(google)
    run = user.shell(FOREVER, "--provider", "cloud")
    user.first_line(run)
    google.offline = True
    user.run("cancel", "--abandon", "--wait", run)
    shown = user.show(run)
    assert (shown["state"], shown["warning_codes"]) == ("cancelled", ["abandoned"])
    assert shown["attempts"][0]["job"] in shown["warnings"][0]


def test_a_job_is_followed_after_its_provider_has_left_the_settings(user, cloud):
    user.use(cloud)
    gate = user.gate()
    run = user.shell(f"echo one; {gate.wait}; echo two", "--provider", "cloud")
    user.first_line(run)
    del user.providers["cloud"]
    user.write_settings()
    user.kill_daemon()
    gate.open()
    user.run("wait", run)
    assert user.log(run) == "one\ntwo\n"


def test_overload_is_waited_out(user, cloud):
    user.use(cloud)
    for operation in ("upload", "create", "list", "get", "download", "list_objects", "delete"):
        cloud.fail(operation, status=429, retry_after=1)
        cloud.fail(operation, status=503)
    run = user.finished("echo through", "--provider", "cloud")
    assert (user.log(run), len(cloud.jobs), attempt_objects(cloud)) == ("through\n", 1, [])


def test_a_refusal_fails_at_once_with_the_services_words(user, cloud):
    user.use(cloud)
    cloud.fail("upload", times=math.inf, status=403)
    result = user.run("submit", "--provider", "cloud", "--", "true", status=1)
    assert "cannot upload to 'cloud'" in result.stderr
    assert user.json("list") == []

    cloud.heal()
    cloud.fail("create", times=math.inf, status=403)
    run = user.shell("true", "--provider", "cloud", "--retries", 3, "--wait", status=1)
    assert (len(user.show(run)["attempts"]), attempt_objects(cloud)) == (1, [])
    elsewhere = user.finished("true", "--provider", "cloud,local")
    assert [a["provider"] for a in user.show(elsewhere)["attempts"]] == ["cloud", "local"]


def test_a_cancel_at_the_service_is_no_reason_to_retry(user, cloud):
    user.use(cloud)
    run = user.shell(FOREVER, "--provider", "cloud", "--retries", 1)
    user.first_line(run)
    cloud.jobs[0].cancel()
    assert "not through jobctl" in user.until(run, "cancelled")["reason"]


def test_secrets_travel_as_a_file_that_is_removed(user, cloud):
    user.use(cloud)
    gate, shell = user.gate(), {"KEY": "sesame-0123456789", "OTHER_TOKEN": "private-0123456789"}
    script = f'echo "${{#KEY}} $OTHER_TOKEN"; {gate.wait}'
    run = user.shell(script, "--provider", "cloud", "--secret", "KEY", env=shell)
    assert user.first_line(run) == "17 "

    def holding(secret):
        return [name for name, data in cloud.objects().items() if secret.encode() in data]

    assert [name.rpartition("/")[2] for name in holding(shell["KEY"])] == ["secrets.json"]
    assert holding(shell["OTHER_TOKEN"]) == []
    assert shell["KEY"] not in str(cloud.jobs[0].body)
    gate.open()
    user.run("wait", run)
    assert holding(shell["KEY"]) == []


def test_a_hanging_or_babbling_plugin_stalls_nothing_else(user, example):
    for kind, script in {"hang": "exec sleep 600", "babble": "echo Welcome; cat"}.items():
        (user.tools / f"jobctl-provider-{kind}").write_text(f"#!/bin/sh\n{script}\n")
        (user.tools / f"jobctl-provider-{kind}").chmod(0o755)
        user.providers[kind] = {"type": kind, "plugin_timeout": 1 if kind == "hang" else 60}
    user.providers["absent"] = {"type": "absent"}
    user.use(example)
    assert user.log(user.finished("echo fine", "--provider", "cloud")) == "fine\n"
    problems = {entry["name"]: " ".join(entry["problems"]) for entry in user.json("providers")}
    assert "gave no answer to `hello`" in problems["hang"]
    assert "no reply: Welcome" in problems["babble"]
    assert "no program jobctl-provider-absent" in user.refused(
        "submit", "--provider", "absent", "--", "true"
    )
