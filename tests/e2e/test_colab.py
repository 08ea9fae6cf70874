"""What is particular to the provider `colab`, against a stand-in for its command."""

import hashlib
import json
import os
import random
import signal

import pytest
from harness import BIN, eventually, is_alive
from plugin_driver import PluginDriver, PluginError
from test_conformance import plugins_of

PLUGIN = BIN / "jobctl-provider-colab"
ON_COLAB = ["--provider", "cloud"]
RESUMING = 'cd "$JOBCTL_CHECKPOINT_DIR"; cat state && exit; echo saved > state; sleep 600'


@pytest.fixture
def user(user, colab):
    user.use(colab, poll_interval=0.05)
    return user


def has_checkpoint(user, run):
    return list(user.home.glob(f"runs/{run}/checkpoints/state"))


def kill_keeper(colab):
    (keeper,) = eventually(colab.keepers)
    os.kill(keeper, signal.SIGKILL)
    eventually(lambda: keeper not in colab.keepers())  # or it could pass for its successor


def test_hardware_is_checked_before_it_is_passed_on(tmp_path):
    with PluginDriver(PLUGIN, {"gpu": "l4"}, tmp_path, {}) as plugin:

        def planned(**needs):
            plan = plugin.call("plan", job={"needs": needs})
            return plan["machine"], " ".join(plan["request"]["command"][2:])

        assert planned() == ("CPU", "")
        assert planned(gpus=1) == ("L4", "--gpu L4")
        assert planned(gpus=1, gpu_model="nvidia-tesla-t4") == ("T4", "--gpu T4")
        assert planned(machine="V5E1") == ("V5E1", "--tpu v5e1")
        for needs, words in [
            ({"gpus": 1, "gpu_model": "T44"}, "no GPU 'T44'; it has T4, L4, G4, A100 or H100"),
            ({"gpus": 2}, "at most one GPU"),
            ({"machine": "n1-standard-4"}, "no machine 'n1-standard-4'"),
            ({"gpus": 1, "gpu_model": "t4", "machine": "A100"}, "A100 has no T4"),
            ({"data": {"set": "gs://b/x"}}, "cannot mount gs://b/x"),
        ]:
            with pytest.raises(PluginError, match=f"invalid: .*{words}"):
                planned(**needs)
    for settings in {"gpu": "V100"}, {"auth": "token"}, {"keep_results": "1s"}:
        with pytest.raises(PluginError, match="invalid"):
            PluginDriver(PLUGIN, settings, tmp_path, {})


def test_a_job_gets_its_card_and_large_files_in_few_commands(user, colab):
    data = random.Random(1).randbytes(17 << 20)
    (user.root / "set.bin").write_bytes(data)
    for number in range(200):
        user.write(f"src/{number}.py", str(number))
    for fault in ("upload.damaged", "download.damaged", "exec.reply-lost", "stop.fails"):
        colab.fail_once(*fault.split("."))
    script = 'nvidia-smi --query-gpu=name --format=csv,noheader; cat "$1" "$1" > twice.bin'
    options = ["--gpus", "t4:1", "--data", "set=../set.bin", "--secret", "PASSWORD", "--wait"]
    command = ["--", "sh", "-c", script, "sh", "{set}"]
    run = user.submit(*ON_COLAB, *options, *command, env={"PASSWORD": "sesame-0123456789"})

    assert user.log(run) == "Tesla T4\n"
    user.run("fetch", run, user.root / "out")
    assert (user.root / "out/twice.bin").read_bytes() == data * 2
    assert colab.calls("new") == [["new", "-s", f"jobctl-{run}-1", "--gpu", "T4"]]
    size = len(data) + (BIN / "jobctl-runner").stat().st_size
    assert len(colab.calls("upload")) <= 2 * (size // (16 << 20) + 1)  # twice, for the damage
    assert (colab.machines(), colab.unused_faults(), colab.calls()[-1]) == ([], [], ["sessions"])
    assert "sesame" not in colab.history() + json.dumps(colab.calls())
    assert [str(f) for f in user.home.glob("cache/plugins/*/store/attempts/*")] == []


@pytest.mark.parametrize("loss", ["taken back", "token expired"])
def test_a_lost_machine_is_a_preemption_and_the_run_resumes(user, colab, loss):
    run = user.shell(RESUMING, *ON_COLAB)
    eventually(lambda: has_checkpoint(user, run))
    if loss == "taken back":
        colab.take_back(*colab.machines())
    else:
        colab.fail_once("exec", "token-expired")  # `colab` forgets a machine that still bills
    user.run("wait", run)
    first, _ = user.show(run)["attempts"]
    assert "preempted" in first["reason"] and user.log(run).endswith("saved\n")
    assert colab.machines() == []


def test_only_the_newest_checkpoints_are_kept_here(user, colab):
    gates = [user.gate() for _ in range(4)]
    saves = (f'echo {i} > "$JOBCTL_CHECKPOINT_DIR/state"; {g.wait}' for i, g in enumerate(gates))
    run = user.shell("; ".join(saves), *ON_COLAB)
    for number, gate in enumerate(gates):
        text = [f"{number}\n"]
        eventually(lambda text=text: [f.read_text() for f in has_checkpoint(user, run)] == text)
        pieces = "cache/plugins/*/store/attempts/*/checkpoints-0/*"
        eventually(lambda pieces=pieces: 2 <= len(list(user.home.glob(pieces))) <= 4)
        gate.open()
    user.run("wait", run)


@pytest.mark.parametrize("fault, rented", [("reply-lost", 2), ("killed", 1)])
def test_a_lost_reply_to_new_leaves_only_the_users_own_machine(user, colab, fault, rented):
    colab.open_in_browser("CPU")
    colab.fail_once("new", fault)
    run = user.finished("echo once", *ON_COLAB)
    assert (user.log(run), len(colab.calls("new"))) == ("once\n", rented)
    assert colab.machines() == ["m-browser"]


def test_machines_that_may_be_the_users_are_named_and_left_alone(user, colab):
    colab.fail_once("new", "reply-lost")
    colab.fail_once("new", "user-opens-notebook")
    run = user.finished("true", *ON_COLAB)
    (warning,) = user.show(run)["warnings"]
    assert len(colab.machines()) == 2
    assert all(endpoint in json.dumps(warning) for endpoint in colab.machines())


def test_without_a_daemon_the_files_are_fetched_and_the_machine_is_released(user, colab):
    gate = user.gate()
    run = user.shell(f"echo begun; {gate.wait}; echo weights > model.txt", *ON_COLAB)
    user.first_line(run)
    kill_keeper(colab)
    eventually(colab.keepers)
    user.kill_daemon()
    gate.open()
    eventually(lambda: not colab.machines() and not colab.keepers())
    assert not colab.unassigned
    user.run("wait", run)
    user.run("fetch", run, user.root / "out")
    assert ((user.root / "out/model.txt").read_text(), user.log(run)) == ("weights\n", "begun\n")
    assert len(colab.calls("new")) == 1


def test_a_machine_whose_owner_is_gone_gives_itself_back_after_its_job(user, colab):
    user.use(colab, poll_interval=0.05, keep_results="10s")
    gate = user.gate()
    run = user.shell(f"echo begun; {gate.wait}", *ON_COLAB)
    user.first_line(run)
    machines, plugins = colab.machines(), plugins_of(user.daemon_pid())
    user.kill_daemon()
    eventually(lambda: not any(map(is_alive, plugins)))  # a last poll would start a new keeper
    kill_keeper(colab)
    gate.open()
    eventually(lambda: not colab.machines())
    assert colab.unassigned == machines


@pytest.mark.parametrize("command, words", [("upload", "copied to"), ("download", "fetched from")])
def test_a_transfer_that_never_works_does_not_keep_the_machine_billing(user, colab, command, words):
    user.use(colab, poll_interval=0.05, keep_results="10s")
    colab.configure(refuses=command)
    shown = user.show(user.finished("true", *ON_COLAB, status=1))
    assert f"could not be {words} its machine: `colab {command}` failed" in shown["reason"]
    assert (colab.machines(), len(colab.calls("new"))) == ([], 1)


def test_deleting_the_home_folder_releases_the_machine(user, colab):
    user.first_line(user.shell("echo begun; sleep 600", *ON_COLAB))
    user.kill_daemon()
    user.home.rename(user.root / "deleted")
    eventually(lambda: not colab.machines() and not colab.keepers())
    assert not colab.unassigned and not user.home.exists()


@pytest.fixture
def launch(colab, services, tmp_path):
    """Launches a script in the runner's place. What it gives repeats that, and gives the status."""

    def start(script, time_limit=600, **settings):
        colab.install_tools(tmp_path)
        env = {"PATH": f"{tmp_path}:/usr/bin:/bin"}
        plugin = services.enter_context(PluginDriver(PLUGIN, settings, tmp_path, env))
        empty = b'["parcel",1,false]\n["folder","",0]\n'
        parcel = hashlib.sha256(empty).hexdigest()
        job = {"id": "run-1", "runner": "content/runner", "order": "attempts/run-1/order.json"}
        plugin.stage(f"content/{parcel}", empty)
        plugin.stage(job["runner"], f"#!/bin/sh\n{script}\n".encode())
        plugin.stage(job["order"], json.dumps({"snapshot": parcel}).encode())
        plugin.call("launch", job={**job, "time_limit": time_limit})
        return lambda: plugin.call("launch", job=job, repeated=True)

    return start


def end_of(status):
    return eventually(lambda: (now := status())["phase"] not in ("waiting", "running") and now)


@pytest.mark.parametrize("by", ["keeper", "machine"])
def test_the_time_limit_ends_a_machine_whose_runner_hangs(colab, launch, by):
    settings = {"keep_results": "20s"} if by == "machine" else {}  # it then looks more often
    status = launch("trap '' TERM; sleep 600", time_limit=12, **settings)
    eventually(lambda: status()["phase"] != "waiting")
    if by == "machine":
        kill_keeper(colab)
        eventually(lambda: colab.unassigned)
    ended = end_of(status)
    assert ended["phase"] == "timed_out" and ended["ended_at"] - ended["started_at"] >= 12
    assert (colab.machines(), len(colab.calls("new"))) == ([], 1)
    assert bool(colab.unassigned) == (by == "machine")


def test_a_keeper_that_dies_during_new_costs_no_second_machine(colab, launch):
    colab.configure(holds_new=True)
    status = launch("true")
    eventually(colab.machines)
    kill_keeper(colab)
    eventually(lambda: not colab.keepers())
    assert status()["phase"] == "waiting"
    colab.configure(holds_new=False)
    assert end_of(status)["phase"] == "succeeded"
    assert (colab.machines(), len(colab.calls("new"))) == ([], 1)


def test_a_runner_that_fails_gives_its_last_words(colab, launch):
    ended = end_of(launch("echo no room >&2; exit 3"))
    assert (ended["phase"], ended["message"]) == (
        "failed",
        "the runner ended with status 3: no room",
    )
    assert colab.machines() == []


def test_an_outage_shows_without_the_token_and_no_release_is_taken_on_trust(user, colab):
    gate = user.gate()
    run = user.shell(f"echo begun; {gate.wait}; echo done", *ON_COLAB)
    user.first_line(run)
    user.until(run, "running")
    colab.configure(offline=True)
    user.waiting_because(run, "colab-runtime-proxy-token=[hidden]")
    assert user.show(run)["state"] == "running"
    colab.configure(offline=False, signed_in="lapsed")  # `sessions` now lists no machine
    gate.open()
    user.waiting_because(run, "not released yet")
    assert len(colab.machines()) == 1
    colab.configure(signed_in=True)
    user.run("wait", run)
    assert (user.log(run), colab.machines()) == ("begun\ndone\n", [])
    assert user.files_holding(colab.proxy_token) == []


def test_jobs_wait_for_a_machine_and_a_waiting_one_costs_nothing(user, colab):
    colab.configure(limit=1)
    gate = user.gate()
    first = user.shell(f"echo begun; {gate.wait}", *ON_COLAB)
    user.first_line(first)
    second = user.shell("true", *ON_COLAB)
    user.waiting_because(second, "Colab has no CPU machine free")
    third = user.shell("true", *ON_COLAB)
    user.waiting_because(third, "another job is asking")
    user.run("cancel", "--wait", third)
    gate.open()
    user.run("wait", first, second)
    assert not any(third in call[2] for call in colab.calls("new"))
    assert colab.machines() == []


@pytest.mark.parametrize(
    "state, words, fails_check",
    [
        ({"version": "0.6.0"}, "upgrade google-colab-cli to 0.7.4", True),
        ({"signed_in": False}, "run `colab --auth=oauth2 sessions` once in a terminal", True),
        ({"entitled": ["T4"]}, "may not use Colab's A100", False),
        ({"card": "Tesla T4"}, "asked for Colab's A100, and its machine has Tesla T4", False),
    ],
)
def test_what_a_retry_cannot_mend_fails_at_once(user, colab, state, words, fails_check):
    colab.configure(**state)
    run = user.shell("true", *ON_COLAB, "--gpus", "A100:1", "--retries", 2, "--wait", status=1)
    shown = user.show(run)
    assert words in shown["reason"] and len(shown["attempts"]) == 1
    assert colab.machines() == []
    checked = user.run("providers", "check", "cloud", status=int(fails_check)).stdout
    assert (words if fails_check else "positive balance of compute units") in checked
