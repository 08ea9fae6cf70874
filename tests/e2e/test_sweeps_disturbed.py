"""Sweeps while their user changes things around them."""

import time

import pytest
from harness import eventually
from test_sweeps import numbers, outcome, start, write_sweep


def status(user, sweep):
    return user.json("sweep", "status", sweep)


def start_held(user, script, parameters, **keys):
    """A sweep of one trial at a time, whose first is running and waits at the gate."""
    gate = user.gate()
    sweep = start(user, f"{gate.wait}; {script}", parameters, max_parallel=1, **keys)
    eventually(lambda: status(user, sweep)["states"] == {"running": 1})
    return sweep, gate


@pytest.mark.parametrize("verb", ["cancel", "pause"])
def test_a_trial_that_waits_for_broken_settings_obeys(user, verb):
    sweep, gate = start_held(user, "echo loss=$x", numbers(3))
    user.settings.write_text("providers: [")
    gate.open()
    eventually(lambda: "config.yaml" in (status(user, sweep)["reason"] or ""))
    user.run("sweep", verb, sweep)
    if verb == "cancel":
        assert outcome(user, sweep, status=1)["state"] == "cancelled"
    user.write_settings()
    user.run("sweep", verb, sweep)
    assert len(user.json("list")) == 1
    user.run("sweep", "resume", sweep, "--wait", status=int(verb == "cancel"))
    assert len(user.json("list")) == (1 if verb == "cancel" else 3)


@pytest.mark.parametrize("pause", [["sweep", "pause"], ["pause", "--group"]])
def test_a_pause_holds_the_queued_trial_until_the_sweep_resumes(user, pause):
    user.run("pause")
    sweep = start(user, "echo loss=$x", numbers(2))
    user.run(*pause, sweep)
    user.run("resume")
    user.finished("true")
    assert [run["state"] for run in user.json("list", "--group", sweep)] == ["queued"]
    assert user.json("sweep", "resume", sweep, "--wait")["states"] == {"succeeded": 2}


def test_a_sweep_outlives_its_leader_and_keeps_the_checkpoints_that_it_starts_from(user):
    leader = user.finished("true")
    source = user.finished('echo loss=7 > "$JOBCTL_CHECKPOINT_DIR/state"')
    job = {"after": [leader], "from": source}
    sweep, gate = start_held(user, 'cat "$JOBCTL_CHECKPOINT_DIR/state"', numbers(2), job=job)
    user.run("sweep", "pause", sweep)
    gate.open()
    eventually(lambda: status(user, sweep)["states"] == {"succeeded": 1})
    user.run("rm", leader)
    user.run("gc", "--older-than", "0s", "--yes")
    assert f"sweep {sweep} needs its checkpoints" in user.run("rm", source, status=1).stderr
    shown = user.json("sweep", "resume", sweep, "--wait")
    assert [trial["value"] for trial in shown["trials"]] == [7, 7]
    user.run("rm", source)


def test_a_sweep_goes_on_without_its_project_its_runs_or_a_cancelled_trial(user):
    sweep, gate = start_held(user, "echo loss=$x", numbers(3), confirm={"top": 1, "seeds": 2})
    user.project.rename(user.root / "moved")
    user.project.mkdir()
    first = status(user, sweep)["trials"][0]["run"]
    user.run("cancel", first, "--wait")
    user.run("rm", first)
    gate.open()
    shown = outcome(user, sweep)
    assert shown["states"] == {"cancelled": 1, "succeeded": 4}
    assert shown["winner"]["params"] == {"x": "2"}


@pytest.mark.parametrize(("price", "words"), [({}, "no price"), ({"price_per_hour": 9}, "higher")])
def test_a_cost_budget_does_not_trust_a_changed_price(user, price, words):
    user.configure(slots=2, price_per_hour=1)
    sweep, gate = start_held(user, "echo loss=$x", numbers(3), budget={"cost": 1})
    user.configure(slots=2, **price)
    gate.open()
    shown = outcome(user, sweep, status=1)
    assert shown["state"] == "paused" and words in shown["reason"]
    user.configure(slots=2, price_per_hour=1)
    assert user.json("sweep", "retry", sweep, "--wait")["states"] == {"succeeded": 3}


def test_a_cost_budget_is_no_end_where_everything_is_free(user):
    user.configure(price_per_hour=0)
    write_sweep(user, "true", numbers(3), method="random", budget={"cost": 1})
    assert "every price is 0" in user.run("sweep", "sweep.yaml", "--dry-run").stderr


def test_a_retry_takes_a_secret_that_the_one_before_lacked(user):
    script = '[ "$FIXED" ] && echo loss=${#api_key}'
    sweep = start(user, script, {**numbers(2), "api_key": {"value": "sesame-0123456789"}})
    outcome(user, sweep, status=1)
    assert (
        "set the variable API_KEY" in user.run("sweep", "retry", sweep, "--wait", status=1).stdout
    )
    shell = {"FIXED": "1", "API_KEY": "opener-01234"}
    shown = user.json("sweep", "retry", sweep, "--wait", env=shell)
    assert [trial["value"] for trial in shown["trials"]] == [12, 12]
    eventually(lambda: not user.private_files_in_use())


def test_a_retry_leaves_a_cancelled_sweep_cancelled(user):
    script = '[ $x = 2 ] && sleep 600; [ "$FIXED" ] && echo loss=$x'
    sweep = start(user, script, numbers(9), max_parallel=1, confirm={"top": 1, "seeds": 2})
    eventually(lambda: status(user, sweep)["made"] == 2)
    user.run("sweep", "cancel", sweep, "--wait")
    shown = user.json("sweep", "retry", sweep, "--wait", env={"FIXED": "1"}, status=1)
    assert (shown["state"], shown["states"]) == ("cancelled", {"succeeded": 1, "cancelled": 1})


def test_a_retry_that_the_budget_cannot_pay_says_so(user):
    sweep = start(user, "sleep 600", numbers(1), budget={"elapsed": "5s"}, job={"timeout": "0.2s"})
    shown = outcome(user, sweep, status=1)
    assert shown["states"] == {"failed": 1}
    eventually(lambda: time.time() > shown["started_at"] + 5)
    assert "pays for no retry" in user.run("sweep", "retry", sweep, status=1).stderr
    eventually(lambda: not user.private_files_in_use())


def test_no_trial_writes_into_the_project_or_finds_old_results(user):
    user.git("init", "-q")
    user.write(".gitignore", "results/\n")
    for name in "abc":
        user.write(f"results/{name}/old", "")
    script = "echo loss=$(ls $output_dir | wc -l); touch $output_dir/new"
    space = {"output_dir": {"values": ["results/a", "results/b", "results/c"]}}
    shown = outcome(user, start(user, script, space))
    assert [trial["value"] for trial in shown["trials"]] == [0, 0, 0]

    sweep, gate = start_held(user, script, space)
    user.write("trial.sh", "echo loss=-1")
    gate.open()
    assert "whose code has changed" in outcome(user, sweep, status=1)["reason"]
    assert list(user.project.glob("results/*/new")) == []


def test_two_sweeps_share_the_machine(user):
    endless = start(user, "echo loss=$x", numbers(100_000))
    assert outcome(user, start(user, "echo loss=$x", numbers(5)))["states"] == {"succeeded": 5}
    user.run("sweep", "cancel", endless, "--wait")
    assert {run["state"] for run in user.json("list", "--all")} <= {"succeeded", "cancelled"}
