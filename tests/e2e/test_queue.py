import re
import time

from harness import eventually


def test_priority_decides_the_order(user):
    user.configure(slots=1)
    order = user.root / "order"
    user.run("pause")
    user.shell(f"echo low >> {order}", "--priority", "-1")
    user.shell(f"echo first >> {order}")
    user.shell(f"echo second >> {order}")
    raised = user.shell(f"echo raised >> {order}")
    user.shell(f"echo high >> {order}", "--priority", 5)
    user.run("priority", raised, 9)
    assert "paused" in user.show(raised)["reason"]
    user.run("resume")
    user.run("wait", "--all")
    assert order.read_text().split() == ["raised", "high", "first", "second", "low"]


def test_a_large_job_is_not_starved_and_each_says_why_it_waits(user):
    gate = user.gate()
    user.shell(gate.wait)
    large = user.shell("true", "--cpus", 2)
    small = user.shell("true")
    assert user.show(large)["reason"] == "waiting for 2 CPU slots (1 of 2 in use)"
    assert f"waiting behind {large}" in user.show(small)["reason"]
    assert "waiting for 2 CPU slots" in user.run("list").stdout
    gate.open()
    user.run("wait", "--all")
    assert user.show(large)["ended_at"] <= user.show(small)["started_at"]


def test_a_job_that_can_never_fit_is_refused(user):
    assert "only 2" in user.refused("submit", "--cpus", 3, "--", "true")
    assert "of memory" in user.refused("submit", "--memory", "900T", "--", "true")
    assert "there is none" in user.refused("submit", "--gpus", 1, "--", "true")
    assert "2 nodes" in user.refused("submit", "--nodes", 2, "--", "true")
    assert "no provider 'cloud'" in user.refused("submit", "--provider", "cloud", "--", "true")
    assert user.json("list") == []


def test_after_waits_for_success_and_is_cancelled_by_failure(user):
    gate = user.gate()
    made = user.root / "made"
    prepare = user.shell(f"{gate.wait}; touch {made}", "--name", "prepare")
    train = user.shell(f"test -e {made} && exit 3", "--after", "prepare")
    report = user.shell("true", "--after", train)
    assert prepare in user.show(train)["reason"]
    gate.open()
    user.run("wait", "--all", status=1)
    assert user.show(train)["exit_code"] == 3
    assert user.show(report)["state"] == "cancelled"
    assert user.show(report)["attempts"] == []
    assert "would never start" in user.refused("submit", "--after", train, "--", "true")
    user.finished("true", "--after", prepare)


def test_retries_back_off_and_keep_checkpoints(user):
    script = 'echo x >> "$JOBCTL_CHECKPOINT_DIR/n"; n=$(wc -l < "$JOBCTL_CHECKPOINT_DIR/n")\n'
    # It fails until the test has seen one of its pauses, which is usually the second.
    seen = user.gate()
    run = user.shell(script + f'echo "score=$n"; test -e {seen.path}', "--retries", 5)
    retry = eventually(lambda: re.match("retry ([2-5]) of 5", user.show(run)["reason"] or ""))
    seen.open()
    followed = user.run("logs", run, "-f").stdout
    shown = user.show(run)
    first, second, third, *_ = shown["attempts"]
    count = len(shown["attempts"])
    assert count > int(retry[1])
    assert followed == "".join(f"score={n + 1}\n" for n in range(count))
    assert [a["state"] for a in shown["attempts"]] == ["failed"] * (count - 1) + ["succeeded"]
    assert second["started_at"] - first["ended_at"] >= 1
    assert third["started_at"] - second["ended_at"] >= 2
    assert shown["metrics"] == {"score": count}
    assert user.run("logs", run, "--attempt", 2).stdout == "score=2\n"


def test_single_runs_can_be_paused_and_cancelled_while_queued(user):
    user.run("pause")
    held, dropped, free = (user.shell("true", "--group", "g") for _ in range(3))
    user.run("pause", held)
    assert user.run("cancel", dropped).stdout == f"{dropped}\n"
    user.run("resume")
    user.run("wait", free)
    assert [r["state"] for r in user.json("list")] == ["queued", "cancelled", "succeeded"]
    assert "not all runs" in user.run("wait", held, "--timeout", "0.1s", status=1).stderr
    user.run("resume", "--group", "g")
    user.run("wait", held)
    assert "already ended" in user.run("cancel", held).stderr


def test_a_batch_is_queued_whole_or_not_at_all(user):
    good = '{"command": ["true"], "name": "a"}\n'
    typo = user.refused("submit", "--batch", "-", stdin=good + '{"comand": "x"}\n')
    assert ":2" in typo and "'command'" in typo
    big = user.refused("submit", "--batch", "-", stdin=good + '{"command": "x", "cpus": 64}\n')
    assert ":2" in big
    assert user.json("list") == []
    assert user.private_files_in_use() == []

    jobs = [{"command": "true", "name": "first"}, {"command": "true", "after": ["first"]}]
    runs = user.batch(jobs + [{"command": ["echo", f"n={n}"]} for n in range(150)], "--group", "b")
    user.run("wait", "--group", "b")
    listed = user.json("list", "--all")
    assert [run["id"] for run in listed] == runs
    assert [run["metrics"]["n"] for run in listed[2:]] == list(range(150))
    assert "100 of 152" in user.run("list").stderr


def test_settings_take_effect_without_a_restart_or_a_command(user):
    user.configure(slots=1)
    started = user.root / "started"
    user.shell(user.gate().wait)
    user.shell(f"touch {started}")
    time.sleep(0.3)
    assert not started.exists()
    user.configure(slots=2)
    eventually(started.exists)

    user.settings.write_text("providers:\n  local: {slot: 4}\n")
    assert "config.yaml:2" in user.refused("submit", "--", "true")
    assert len(user.json("list")) == 2


def test_bad_settings_hold_the_queue_of_a_new_daemon(user):
    user.run("pause")
    run = user.shell("true")
    user.run("daemon", "stop")
    user.settings.write_text("providers: [")
    user.run("resume")
    user.waiting_because(run, "the settings must be fixed")
    user.configure(slots=1)
    user.run("wait", run)


def test_nothing_starts_on_a_nearly_full_disk(user):
    user.configure(extra="min_free: 900T\n")
    run = user.shell("true")
    user.waiting_because(run, "less than min_free")
    assert "FIX" in user.run("providers", "check", status=1).stdout
    user.configure()
    user.run("wait", run)
    assert "FIX" not in user.run("providers", "check", "local").stdout
