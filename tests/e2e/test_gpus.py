import json
import os
import subprocess
from pathlib import Path

import pytest
from harness import PYTHON, eventually, is_alive

T4 = {"name": "Tesla T4", "memory.total": 15360, "compute_cap": "7.5", "uuid": "GPU-t4"}
H100S = [{"uuid": "GPU-h0"}, {"uuid": "GPU-h1"}]
SHOW_CARDS = 'echo "cards=[$CUDA_VISIBLE_DEVICES]"'


@pytest.fixture
def stranger():
    """A process outside jobctl; another user's if the tests run as root."""
    with subprocess.Popen(["sleep", "600"], user=65534 if os.geteuid() == 0 else None) as process:
        yield process
        process.kill()


def samples_of_card(user, run, uuid):
    events = Path(user.until(run, "running")["folder"], "attempt-1", "events.jsonl").read_text()
    whole_lines = events.rpartition("\n")[0].splitlines()
    samples = [json.loads(line).get("values", {}) for line in whole_lines if line.strip()]
    return [sample["gpus"][uuid] for sample in samples if sample.get("gpus")]


def test_cards_are_booked_whole_by_model_and_in_shares(user):
    user.configure(slots=8)
    user.set_gpus([T4, *H100S])
    gate = user.gate()
    script = f"{SHOW_CARDS}; {gate.wait}"
    pair = user.shell(script, "--gpus", "H100:2")
    quarters = [user.shell(script, "--gpus", 0.25) for _ in range(4)]
    late = user.shell(script, "--gpus", 0.25)

    assert user.first_line(pair) == "cards=[GPU-h0,GPU-h1]"
    assert {user.first_line(run) for run in quarters} == {"cards=[GPU-t4]"}
    assert user.show(late)["reason"] == "waiting for 0.25 of one GPU"
    (local,) = user.json("providers")
    assert [card["booked"] for card in local["gpus"]] == [1, 1, 1]
    assert "Tesla T4" in user.refused("submit", "--gpus", "A100", "--", "true")
    gate.open()
    user.run("wait", "--all")
    (card,) = user.json("fingerprint", quarters[0])["gpus"]
    assert (card["name"], card["compute_capability"]) == ("Tesla T4", "7.5")


def test_settings_choose_the_cards(user):
    user.configure(gpus=[1])
    user.set_gpus([T4, *H100S])
    assert user.log(user.finished(SHOW_CARDS, "--gpus", 1)) == "cards=[GPU-h0]\n"
    assert "needs 2 GPUs" in user.refused("submit", "--gpus", 2, "--", "true")


def test_a_job_without_gpus_sees_none_and_is_told_once(user):
    user.set_gpus([T4])
    arguments = ["submit", "--follow", "--", "sh", "-c", SHOW_CARDS]
    first = user.run(*arguments, env={"CUDA_VISIBLE_DEVICES": "0"})
    assert "cards=[]" in first.stdout
    assert "--gpus 1" in first.stderr
    assert user.run(*arguments).stderr == ""


def test_a_card_that_a_stranger_holds_is_not_handed_out(user, stranger):
    holder = {"pid": stranger.pid, "used_memory": 900, "while_alive": True}
    user.set_gpus([T4], processes=[holder])
    run = user.shell(SHOW_CARDS, "--gpus", 1)
    assert f"process {stranger.pid}" in user.show(run)["reason"]
    user.finished("true", "--cpus", 2)
    stranger.kill()
    stranger.wait()
    user.run("wait", run)


def test_a_card_taken_while_the_job_waited_is_noticed_at_its_start(user, stranger):
    user.set_gpus([T4, H100S[0]])
    user.run("pause")
    run = user.shell(SHOW_CARDS, "--gpus", 1)
    user.set_gpus([T4, H100S[0]], processes=[{"pid": stranger.pid, "used_memory": 900}])
    user.run("resume")
    user.run("wait", run)
    assert user.log(run) == "cards=[GPU-h0]\n"
    assert len(user.show(run)["attempts"]) == 1


def test_two_daemons_keep_off_each_others_cards_even_when_one_dies(new_user):
    first, second = new_user(), new_user()
    first.set_gpus([T4])
    gate = first.gate()
    holder = first.shell(gate.wait, "--gpus", 0.5)
    first.until(holder, "running")
    first.kill_daemon()
    waiter = second.shell("true", "--gpus", 0.5)
    assert "another jobctl queue" in second.show(waiter)["reason"]
    gate.open()
    second.run("wait", waiter)


def test_a_card_is_free_only_when_the_last_process_is_gone(user):
    user.set_gpus([T4])
    gate = user.gate()
    stubborn = f"setsid sh -c 'trap \"\" TERM; echo $$; {gate.wait}; sleep 1' & wait"
    holder = user.shell(stubborn, "--gpus", 1, "--kill-grace", "1m")
    pid = int(user.first_line(holder))
    successor = user.shell(f"test ! -e /proc/{pid}", "--gpus", 1)
    user.run("cancel", holder)
    assert is_alive(pid)
    gate.open()
    user.run("wait", successor)
    assert user.show(holder)["state"] == "cancelled"


def test_an_unused_card_gets_a_warning_and_a_used_one_does_not(user):
    user.set_gpus(H100S)
    gate = user.gate()
    idle = user.shell(gate.wait, "--gpus", 1)
    busy = user.shell(f"echo $$; {gate.wait}", "--gpus", 1)
    hot = {**H100S[1], "clocks_throttle_reasons.active": "0x0000000000000040"}
    holder = {"pid": int(user.first_line(busy)), "gpu": 1}
    user.set_gpus([H100S[0], hot], processes=[holder])
    eventually(lambda: samples_of_card(user, idle, "GPU-h0"))
    eventually(
        lambda: any(
            s["held"] and s["throttle_reasons"] for s in samples_of_card(user, busy, "GPU-h1")
        )
    )
    gate.open()
    user.run("wait", "--all")
    assert user.show(busy)["warnings"] == []
    assert "slowed by hw_thermal" in user.run("show", busy).stdout
    (warning,) = user.show(idle)["warnings"]
    assert "GPU" in warning
    assert warning in user.run("show", idle).stdout
    assert [" warning: " in row for row in user.run("list").stdout.splitlines()[1:]] == [
        True,
        False,
    ]


def test_a_short_job_is_warned_too_but_not_one_that_crashed(user):
    user.set_gpus([{**T4, "memory.used": 900}])
    for end, state, codes in (("true", "succeeded", ["gpu-unused"]), ("false", "failed", [])):
        gate = user.gate()
        run = user.shell(f"{gate.wait}; {end}", "--gpus", 1)
        # The libraries show that the runner has had a look at the job, usually after 0.2 s.
        eventually(lambda run=run: user.show(run)["fingerprint"].get("libraries"))
        gate.open()
        assert user.until(run, state)["warning_codes"] == codes


def test_our_own_job_and_small_helpers_are_no_strangers(user, stranger):
    helper = {"pid": stranger.pid, "used_memory": 30}
    user.set_gpus([T4], processes=[helper])
    first = user.shell("echo $$; exec env -i /bin/sleep 600", "--gpus", 0.5)
    user.set_gpus([T4], processes=[helper, {"pid": int(user.first_line(first))}])
    user.finished("true", "--gpus", 0.5)


def test_memory_of_unseen_processes_keeps_a_card_busy_unless_sharing_is_set(user):
    user.set_gpus([{**T4, "memory.used": 4000}])
    run = user.shell("true", "--gpus", 1)
    assert "4000 MiB in use" in user.show(run)["reason"]
    user.configure(share_busy_gpus=True)
    user.run("wait", run)


def test_choosing_cards_by_variable_gets_a_warning(user):
    user.set_gpus([T4])
    plan = ["submit", "--dry-run", "--gpus", 1, "--"]
    assert "not used" in user.run(*plan, "true", env={"CUDA_VISIBLE_DEVICES": "3"}).stderr
    assert "booked" in user.run(*plan, "CUDA_VISIBLE_DEVICES=3 true").stderr
    assert user.run(*plan, "true").stderr == ""


def test_a_broken_driver_is_named_and_stops_no_cpu_job(user):
    user.set_gpus([T4], fail="Failed to initialize NVML: Driver/library version mismatch")
    assert "version mismatch" in user.refused("submit", "--gpus", 1, "--", "true")
    user.finished("true")
    user.set_gpus([T4])
    user.finished("true", "--gpus", 1)


def test_each_job_gets_its_own_free_port(user):
    user.configure(slots=6)
    gate = user.gate()
    user.write(
        "bind.py",
        """
        import os, socket
        assert os.environ["MASTER_PORT"] == os.environ["PET_MASTER_PORT"]
        socket.socket().bind(("127.0.0.1", int(os.environ["MASTER_PORT"])))
        print(os.environ["MASTER_PORT"])
        """,
    )
    runs = [
        user.shell(f"{PYTHON} bind.py; {gate.wait}", env={"MASTER_PORT": "29500"}) for _ in range(6)
    ]
    assert len({int(user.first_line(run)) for run in runs}) == 6
