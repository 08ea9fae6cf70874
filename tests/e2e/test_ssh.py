"""What is particular to `ssh`, and to the store on a host that it shares with `slurm`."""

import json
import os
import shutil
import signal
import subprocess
import tempfile
from pathlib import Path

import pytest
from conftest import started
from harness import BIN, eventually, is_alive
from hosts.processes import start_server, stop_server, write_script
from plugin_driver import PluginDriver, PluginError

ODD_FOLDER = '~/it\'s a "dir" $(touch ran) `touch ran` \\ ! * %h\né'
CARD = "GPU-00000000-0000-0000-0000-00000000000{}".format


@pytest.fixture
def box(request):
    return started("ssh", request)


@pytest.fixture
def plugin(box, services, tmp_path):
    """Starts the plugin. Its state folder is too long for a socket's path."""

    def start(env=None, hello=None, **settings):
        program, folder = BIN / "jobctl-provider-ssh", tmp_path / ("long" * 30)
        settings = {**box.settings(), **settings}
        return services.enter_context(
            PluginDriver(program, settings, folder, env or {}, **(hello or {}))
        )

    return start


@pytest.fixture
def on_box(box, user):
    user.use(box, "box")
    return ("--provider", "box")


def error_of(call, *arguments, **members):
    with pytest.raises(PluginError) as raised:
        call(*arguments, **members)
    return raised.value


def launch_script(driver, script, name="job-1", **job):
    """Launches a job whose runner is this script."""
    driver.stage(f"content/{name}", f'#!/bin/sh\n[ "$1" = --version ] && exit\n{script}\n'.encode())
    job = {"id": name, "runner": f"content/{name}", "order": "order", **job}
    return driver.call("launch", job=job)


def status_of(driver, name="job-1"):
    (status,) = driver.call("poll", jobs=[{"id": name}])["jobs"]
    return status


@pytest.mark.parametrize("shell", ["bash", "tcsh", "busybox"])
def test_a_job_runs_under_any_login_shell_and_in_any_folder(box, user, shell):
    if not shutil.which(shell):
        pytest.skip(f"{shell} is not installed")
    banner = "echo Welcome; echo 'Mind the quota' >&2; printf 'no end of line'"
    if shell == "busybox":
        subprocess.run(["busybox", "--install", "-s", box.tools], check=True)
        box.set_login(box.tools / "sh", banner, path="/nonexistent")
    else:
        if shell == "bash":  # as on RHEL
            (box.tools / "sh").symlink_to("/bin/bash")
        box.set_login(shutil.which(shell), banner)
    data = box.home / ODD_FOLDER[2:].replace("\n", "")
    data.write_text("on the box\n")
    user.use(box, "box", dir=ODD_FOLDER, scratch=ODD_FOLDER + "/scratch")
    job = {"command": ["cat", "{set}"], "data": {"set": {"box": f"~/{data.name}"}}}
    user.write("job.yaml", json.dumps(job))
    user.run("providers", "check", "box")
    assert user.log(user.submit("job.yaml", "--provider", "box", "--wait")) == "on the box\n"

    root = box.home / ODD_FOLDER[2:]
    assert set(box.home.iterdir()) == {root, data}
    assert {(root / name).stat().st_mode & 0o777 for name in ("store", "jobs", "incoming")} == {
        0o700
    }
    for name in ("store/attempts", "jobs", "incoming", "scratch"):
        assert list((root / name).iterdir()) == []


def test_the_store_keeps_bytes_and_stays_in_its_folder(box, plugin):
    driver = plugin()
    assert (driver.sizes(""), driver.read("a/none")) == ({}, None)
    objects = {"a/all": bytes(range(256)) * 999, "a/empty": b"", "a/b/-n": b"exit\n", "ab": b"\n"}
    for key, data in objects.items():
        driver.stage(key, data)
    (box.dir / "store/a/link").symlink_to(box.key)
    (box.dir / "store/a/odd name").touch()
    assert {key: driver.read(key) for key in driver.sizes("")} == objects
    assert driver.sizes("a/b") == {"a/b/-n": 5}
    assert driver.read("a/link") is None
    driver.call("remove", keys=["a/all", "a/none"])
    assert driver.sizes("a/").keys() == {"a/empty", "a/b/-n"}
    for key in ("../x", "/x", "a//b", "a b", "*"):
        assert error_of(driver.read, key).kind == "invalid"
        assert error_of(driver.stage, key, b"x").kind == "invalid"
    assert error_of(driver.call, "clean_up", job={"id": ".."}).kind == "invalid"


@pytest.mark.parametrize("is_damaged", [False, True])
def test_a_cut_upload_goes_on_and_only_the_right_bytes_are_kept(box, plugin, is_damaged):
    data, cut = os.urandom(3 << 20), 2 << 20
    write_script(box.tools / "dd", f'head -c {cut} | /bin/dd "$@"; touch cut; sleep 60')
    driver = plugin()
    request = driver.send("stage", **driver.upload("big", data))
    eventually((box.home / "cut").exists)
    box.drop_connections()
    reply = next(r for r in map(json.loads, driver.process.stdout) if "progress" not in r)
    assert (reply["id"], reply["error"]["kind"]) == (request, "transient")
    assert driver.sizes("") == {}

    if is_damaged:
        (part,) = (box.dir / "incoming").iterdir()
        part.write_bytes(bytes(cut))
    write_script(box.tools / "dd", 'tee -a received | /bin/dd "$@"')
    driver.stage("big", data)
    assert driver.read("big") == data
    assert (box.home / "received").read_bytes() == data[cut:] + (data if is_damaged else b"")
    assert list((box.dir / "incoming").iterdir()) == []


def test_a_failed_write_says_why_and_its_bytes_are_never_run(box, plugin):
    write_script(box.tools / "dd", "echo 'dd: No space left on device' >&2; exit 1")
    driver = plugin()
    error = error_of(driver.stage, "big", b"\ntouch ran\n" * 200_000)
    assert (error.kind, error.message) == ("refused", "on box: dd: No space left on device")
    assert driver.sizes("") == {}
    assert not (box.home / "ran").exists()


def test_many_requests_share_one_login_and_a_few_sessions(box, plugin):
    driver = plugin()
    requests = {driver.send("list", prefix="a") for _ in range(100)}
    replies = (reply for reply in map(json.loads, driver.process.stdout) if "progress" not in reply)
    assert [next(replies)["result"] for _ in requests] == [{"objects": []}] * 100
    assert box.sessions() <= 4
    assert plugin().sizes("") == {}
    assert box.logins() == 1


def test_the_users_own_connection_serves_where_no_key_would(box, plugin, services):
    sockets = Path(services.enter_context(tempfile.TemporaryDirectory()))
    box.configure_client(f"ControlPath {sockets}/master", "RequestTTY force")
    master = start_server(["ssh", "-F", box.config, "-MNT", "box"], box.folder / "master.log")
    services.callback(stop_server, master)
    eventually((sockets / "master").exists)
    box.key.unlink()
    driver = plugin()
    driver.stage("key", b"a\nb")
    assert driver.read("key") == b"a\nb"
    assert box.logins() == 1


def test_a_new_daemon_finds_the_agent_of_the_last_submit(box, user, on_box, services):
    socket = Path(services.enter_context(tempfile.TemporaryDirectory())) / "agent"
    services.callback(stop_server, start_server(["ssh-agent", "-Da", socket], box.folder / "agent"))
    eventually(lambda: "Agent pid" in (box.folder / "agent").read_text())  # it listens by then
    agent = {"SSH_AUTH_SOCK": str(socket)}
    subprocess.run(["ssh-add", "-q", box.key], env={**user.env, **agent}, check=True)
    box.key.unlink()
    gate = user.gate()
    first = user.shell(f"echo begun; {gate.wait}", *on_box, "--cpus", 4, env=agent)
    second = user.shell("true", *on_box, env=agent)
    user.first_line(first)
    user.kill_daemon()
    box.drop_connections()
    gate.open()
    user.run("wait", first, second)


def test_a_host_key_must_be_known_and_unchanged(box, plugin):
    driver = plugin()
    box.known_hosts.write_text("")
    (finding,) = driver.call("check")["findings"]
    assert not finding["ok"]
    assert f"is not known yet; run `ssh -F {box.config} box` once" in finding["message"]
    assert box.known_hosts.read_text() == ""
    box.trust(box.key.with_suffix(".pub"))
    error = error_of(driver.sizes, "")
    assert error.kind == "refused"
    assert "may be another machine" in error.message
    assert box.logins() == 0


def test_refused_logins_stop_before_a_ban_until_the_user_checks(box, plugin):
    box.key.rename(box.folder / "away")
    driver = plugin()
    reasons = [driver.call("describe")["unavailable"] for _ in range(6)]
    assert all("refused the login" in reason and "ssh-add" in reason for reason in reasons)
    eventually(lambda: box.log.read_text().count("closed by authenticating user") >= 3)
    assert box.log.read_text().count("closed by authenticating user") == 3
    (box.folder / "away").rename(box.key)
    assert all(finding["ok"] for finding in driver.call("check")["findings"])
    assert driver.call("describe")["unavailable"] == ""


@pytest.mark.parametrize(
    "settings, words",
    [
        ({"host": ""}, "'host' is missing"),
        ({"host": "-oPort=1"}, "must be a name as in `ssh NAME`"),
        ({"host": "box -p 2"}, "belong in ~/.ssh/config"),
        ({"slots": 0}, "from 1 to"),
        ({"memory": 64}, "a size such as 64G"),
        ({"gpus": 2}, "a count or an index"),
        ({"gpus": ["first"]}, "indices or UUIDs"),
        ({"slot": 2}, "did you mean 'slots'"),
    ],
)
def test_bad_settings_are_refused(tmp_path, settings, words):
    program = BIN / "jobctl-provider-ssh"
    error = error_of(PluginDriver, program, {"host": "box", **settings}, tmp_path, {})
    assert (error.kind, words in error.message) == ("invalid", True), error.message


def test_cards_are_booked_and_a_job_sees_only_its_own(box, user, on_box):
    box.set_gpus([{}, {}, {}], processes=[{"pid": os.getpid(), "gpu": 0, "used_memory": 900}])
    gate = user.gate()
    script = f'echo "[${{CUDA_VISIBLE_DEVICES-all}}]"; {gate.wait}'
    first, second, third = (user.shell(script, *on_box, "--gpus", 1) for _ in range(3))
    assert {user.first_line(first), user.first_line(second)} == {f"[{CARD(1)}]", f"[{CARD(2)}]"}
    assert user.first_line(user.shell(script, *on_box)) == "[]"
    assert user.show(third)["state"] == "queued"
    box.set_gpus([{}, {}, {}])
    assert user.first_line(third) == f"[{CARD(0)}]"
    assert "can never run" in user.refused("submit", *on_box, "--gpus", 4, "--", "true")


def test_it_describes_the_host_and_who_holds_its_cards(box, plugin):
    driver = plugin(slots=None)
    launch_script(driver, "sleep 60 & echo $! > pid; wait", cards=[CARD(0)])
    pid = int(eventually(lambda: (box.home / "pid").exists() and (box.home / "pid").read_text()))
    holders = [{"pid": pid, "used_memory": 40000}, {"pid": os.getpid(), "gpu": 1}]
    box.set_gpus([{}, {}, {"name": "Tesla T4"}], processes=holders, unknown_fields=["compute_cap"])

    def busy(described):
        return [card["busy"] for card in described.call("describe")["cards"]]

    described = driver.call("describe")
    assert described["slots"] == len(os.sched_getaffinity(0))
    assert described["memory"] == int(Path("/proc/meminfo").read_text().split()[1]) * 1024
    assert described["cards"][2]["model"] == "Tesla T4"
    assert busy(driver) == ["", f"GPU 1 is held by your process {os.getpid()}", ""]
    other = plugin(hello={"queue": "other"}, gpus=[0, CARD(1).lower()], share_busy_gpus=True)
    assert busy(other) == ["GPU 0 is held by another jobctl queue", ""]

    box.set_gpus([], fail="Driver/library version mismatch")
    assert "version mismatch" in driver.call("describe")["cards_unknown"]
    box.stop()
    eventually(lambda: "Connection refused" in driver.call("describe")["unavailable"])


def test_a_job_is_launched_once_and_never_after_its_cancel(box, plugin):
    driver = plugin()
    driver.stage("runner", b'#!/bin/sh\n[ "$1" = --version ] || { echo x >> runs; sleep 60; }\n')
    job = {"id": "job-1", "runner": "runner", "order": "order"}
    for _ in range(4):
        driver.send("launch", job=job)
    assert plugin().call("launch", job=job, repeated=True)["phase"] == "running"
    driver.call("cancel", job={"id": "job-2"})
    assert driver.call("launch", job={**job, "id": "job-2"})["phase"] == "cancelled"
    eventually(lambda: (box.home / "runs").exists() and (box.home / "runs").read_text())
    driver.call("cancel", job={"id": "job-1"})
    eventually(lambda: status_of(driver)["phase"] == "cancelled")
    assert (box.home / "runs").read_text() == "x\n"


def test_a_pid_from_before_a_reboot_is_not_the_job(box, plugin):
    driver = plugin()
    assert launch_script(driver, "exec sleep 60")["phase"] == "running"
    claim = box.dir / "jobs/job-1/claim"
    _, pid, start = os.readlink(claim).split()
    claim.unlink()
    claim.symlink_to(f"an-earlier-boot {pid} {start}")
    status = status_of(driver)
    assert (status["phase"], status["message"]) == ("missing", "the host has rebooted")
    driver.call("cancel", job={"id": "job-1"})
    driver.call("clean_up", job={"id": "job-1"})
    assert is_alive(pid)


def test_what_a_killed_runner_leaves_is_ended(box, plugin):
    driver = plugin()
    job = "sleep 60 & echo $$ $! > pids; kill -9 $PPID; wait"
    launch_script(driver, f"JOBCTL_ATTEMPT=job-1 sh -c '{job}'; :")
    eventually(lambda: status_of(driver)["phase"] == "missing")
    assert error_of(driver.call, "clean_up", job={"id": "job-1"}).kind == "transient"
    eventually(lambda: not any(map(is_alive, (box.home / "pids").read_text().split())))
    driver.call("clean_up", job={"id": "job-1"})
    assert list((box.dir / "jobs").iterdir()) == []


def test_a_run_outlasts_lost_connections_and_an_absent_host(box, user, on_box):
    gate = user.gate()
    script = "i=0; while [ $i -lt 20 ]; do i=$((i + 1)); echo $i; sleep 0.05; done"
    run = user.shell(f"{script}; {gate.wait}; echo end; touch ~/ended", *on_box)
    user.first_line(run)
    box.drop_connections()
    eventually(lambda: "20" in user.log(run))
    box.stop()
    eventually(lambda: "cannot reach box" in user.run("show", run).stdout)
    gate.open()
    eventually((box.home / "ended").exists)
    assert user.show(run)["state"] == "running"
    box.start()
    user.run("wait", run)
    assert user.log(run).split() == [*map(str, range(1, 21)), "end"]
    assert len(user.show(run)["attempts"]) == 1


@pytest.mark.parametrize("is_orderly", [False, True])
def test_a_reboot_loses_the_attempt(box, user, on_box, is_orderly):
    script = f"trap 'exit 0' TERM; echo begun; {user.gate().wait}"
    run = user.shell(script, *on_box)
    user.first_line(run)
    if is_orderly:
        box.stop()
        box.signal_everything(signal.SIGTERM)
        eventually(lambda: not box.processes())
    box.lose_power()
    box.start()
    user.run("wait", run, status=1)
    assert user.show(run)["state"] == "lost"
    assert ("told to stop" if is_orderly else "runner was killed") in user.show(run)["reason"]
    assert user.log(run).startswith("begun\n")
