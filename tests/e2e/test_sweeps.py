"""Sweeps on this machine."""

import json
import os
import random
import time

import pytest
from harness import eventually
from test_remote_submit import on_terminal

# Takes x=1 and the like as variables.
PRELUDE = 'for word; do eval "$word"; done; '


def write_sweep(user, script, parameters, **keys):
    user.write("trial.sh", PRELUDE + script)
    sweep = {
        "method": "grid",
        "command": ["sh", "trial.sh", "${args_no_hyphens}"],
        "metric": {"name": "loss"},
        "parameters": parameters,
        **keys,
    }
    user.write("sweep.yaml", json.dumps(sweep))


def start(user, *arguments, **keys):
    write_sweep(user, *arguments, **keys)
    return user.run("sweep", "sweep.yaml").stdout.strip()


def outcome(user, sweep, status=0):
    return user.json("sweep", "status", sweep, "--wait", status=status)


def first_runs(user, count):
    """A command that starts or resumes a sweep may answer before all of them are queued."""
    return eventually(lambda: len(runs := user.json("list")) >= count and runs)


def numbers(count):
    return {"x": {"min": 1, "max": count}}


def test_a_wandb_file_runs_unchanged_with_the_code_of_its_start(user):
    user.write(
        "sweep.yaml",
        """
        program: train.py
        project: digits
        method: grid
        metric: {name: acc, goal: maximize}
        parameters:
          lr: {values: [0.1, 1e-5, 0.01]}
          amp: {value: true}
        """,
    )
    user.write(
        "train.py", "import sys; print(sys.argv[1:]); print(f'acc={len(str(sys.argv)) / 100}')"
    )
    commands = user.run("sweep", "sweep.yaml", "--dry-run").stdout.splitlines()
    assert [sorted(line.split()[3:]) for line in commands] == [
        ["--amp=True", f"--lr={lr}"] for lr in ("0.1", "1e-05", "0.01")
    ]
    assert user.json("sweep", "status") == user.json("list") == []

    user.run("pause")
    sweep = user.run("sweep", "sweep.yaml").stdout.strip()
    user.write("train.py", "raise SystemExit('edited')")
    user.run("gc", "--older-than", "0s", "--yes")
    user.run("resume")
    user.run("wait", "--group", sweep)
    assert [" ".join(run["command"]) for run in user.json("list", "--group", sweep)] == commands
    summary = user.run("sweep", "status", "last").stdout
    assert "succeeded: the grid is complete" in summary
    assert "lr=1e-05" in summary and "may be luck" in summary
    user.run(*summary.partition("run again")[2].split()[1:3], "--wait")


def test_no_trial_is_lost_or_doubled_when_the_daemon_dies(user):
    log, killed_thrice = user.root / "started", user.gate()
    script = f"echo $x >> {log}; [ $x != 60 ] || {killed_thrice.wait}; echo loss=$x"
    sweep = start(user, script, numbers(60), confirm={"top": 2, "seeds": 2})
    dice, kills = random.Random(5), 0
    # Not without end: on a slow machine, a daemon may never live to begin a trial.
    while kills < 40 and user.json("sweep", "status", sweep)["state"] == "running":
        time.sleep(dice.uniform(0, 0.15))
        user.kill_daemon()
        kills += 1
        if kills == 3:
            killed_thrice.open()
    assert kills > 2
    assert outcome(user, sweep)["states"] == {"succeeded": 64}
    assert sorted(map(int, log.read_text().split())) == sorted([*range(1, 61), 1, 1, 2, 2])
    assert len(user.json("list", "--all")) == 64
    eventually(lambda: not user.private_files_in_use())


def test_a_sampler_seed_repeats_the_points_and_bayes_homes_in(user):
    script = 'awk "BEGIN { print \\"loss=\\" ($x - 0.3) ^ 2 + 0 * $inert }"'
    space = {"x": {"min": -2.0, "max": 2.0}, "inert": {"min": 0.0, "max": 1.0}}

    def search(method, seed):
        keys = {"method": method, "seed": seed, "run_cap": 30, "max_parallel": 1}
        return outcome(user, start(user, script, space, **keys))

    first, again, other = ([t["params"] for t in search("random", s)["trials"]] for s in (1, 1, 2))
    assert first == again != other
    found = search("bayes", 1)
    assert abs(found["best"]["params"]["x"] - 0.3) < 0.02
    assert [entry["name"] for entry in found["importances"]] == ["x", "inert"]


def test_a_huge_grid_is_refused_and_a_large_one_is_made_as_needed(user):
    write_sweep(user, "true", {name: {"min": 1, "max": 1000} for name in "abcdefgh"})
    assert "100000 is the most" in user.refused("sweep", "sweep.yaml")
    gate = user.gate()
    sweep = start(user, gate.wait, numbers(100_000))
    first_runs(user, 2)
    shown = user.json("sweep", "status", sweep)
    assert (shown["planned"], shown["made"], len(user.json("list"))) == (100_000, 2, 2)
    user.run("cancel", "--group", sweep, "--wait")
    assert outcome(user, sweep, status=1)["states"] == {"cancelled": 2}


def test_hyperband_stops_those_that_are_behind(user):
    script = "for i in 1 2 3; do echo loss=$x; done; [ $x -lt 5 ] || sleep 600"
    early = {"type": "hyperband", "min_iter": 2, "eta": 2}
    sweep = start(
        user, script, {"x": {"values": [3, 2, 8, 9, 1]}}, early_terminate=early, max_parallel=1
    )
    shown = outcome(user, sweep)
    states = [trial["state"] for trial in shown["trials"]]
    assert states == ["succeeded", "succeeded", "stopped", "stopped", "succeeded"]
    stopped = user.show(shown["trials"][2]["run"])
    assert stopped["reason"] == "stopped early: after 2 values, it was behind 2 of 3 trials"
    assert shown["winner"]["params"]["x"] == "1"


def test_a_target_ends_the_search(user):
    metric = {"name": "acc", "goal": "maximize", "target": 3}
    shown = outcome(user, start(user, "echo acc=$x", numbers(50), metric=metric, max_parallel=1))
    assert (shown["made"], shown["reason"]) == (3, "acc has reached its target of 3")


def test_a_sweep_whose_first_trials_crash_pauses_and_shows_the_error(user):
    fixed = user.root / "fixed"
    write_sweep(user, f"[ -e {fixed} ] || exec no-such-tool; echo loss=$x", numbers(20))
    result = user.run("sweep", "sweep.yaml", "--wait", status=1)
    sweep = result.stdout.split()[0]
    assert "paused: its trials fail, such as run" in result.stdout
    assert "no-such-tool" in result.stdout
    assert f"sweep {sweep}" in user.run("wait", "--group", sweep, status=1).stderr
    failed = user.json("sweep", "status", sweep)["made"]
    assert 3 <= failed < 10

    fixed.touch()
    assert f"{failed} failed trials" in user.run("sweep", "retry", sweep).stderr
    assert outcome(user, sweep)["states"] == {"succeeded": 20}


def test_retry_reruns_only_the_failed_trials_of_a_sweep_that_has_ended(user):
    script = '[ $x != 1 ] || [ "$FIXED" ] || exit 3; echo loss=$x'
    sweep = start(user, script, numbers(4), confirm={"top": 1, "seeds": 2})
    assert outcome(user, sweep)["winner"]["params"]["x"] == "2"
    user.kill_daemon()
    shown = user.json("sweep", "retry", sweep, "--wait", env={"FIXED": "1"})
    assert [trial["tries"] for trial in shown["trials"][:4]] == [2, 1, 1, 1]
    assert (shown["winner"]["params"]["x"], shown["winner"]["n"]) == ("1", 2)
    assert "has no failed trial" in user.run("sweep", "retry", sweep).stderr
    eventually(lambda: not user.private_files_in_use())


@pytest.mark.parametrize("count", [2, 50])
def test_a_metric_that_no_trial_reports_is_named(user, count):
    shown = outcome(user, start(user, "echo val_loss=1 los=2", numbers(count)), status=1)
    assert shown["state"] == ("failed" if count == 2 else "paused")
    assert "it reports no metric 'loss', but los, val_loss" in shown["reason"]


def test_confirming_takes_the_crown_from_a_lucky_run(user):
    # The first is lucky with the search's seed, and the second is better with every other.
    script = 'echo "loss=$((x == 1 && seed == 0 ? 1 : 30 - 10 * (x == 2) + seed % 3))"'
    space = {**numbers(4), "seed": {"value": 0}}
    sweep = start(user, script, space, confirm={"top": 2, "seeds": 3})
    shown = outcome(user, sweep)
    assert shown["best"]["params"] == {"x": 1}
    winner, second = shown["leaders"]
    assert (winner["params"]["x"], winner["n"], winner["mean"]) == ("2", 3, 21)
    assert (second["mean"], second["tied_with_best"]) == (31, False)
    assert sorted(user.show(run)["seed"] for run in winner["runs"]) == [1000, 1001, 1002]
    assert (
        "95% interval 18.516 to 23.484, over 3 fresh seeds"
        in user.run("sweep", "status", sweep).stdout
    )


@pytest.mark.parametrize("budget", [{"cost": 8}, {"time": "8s"}])
def test_a_budget_is_a_hard_cap(user, budget):
    user.configure(slots=2, price_per_hour=3600)
    shown = outcome(user, start(user, "sleep 0.3; echo loss=$x", numbers(100), budget=budget))
    assert shown["reason"] == "the budget is used up"
    runs = [user.show(run["id"]) for run in user.json("list")]
    spent = [
        (run["cost" if "cost" in budget else "duration"] or 0, run["job"]["timeout"])
        for run in runs
    ]
    # On a busy machine, a trial that meets its timeout may take long to end.
    assert 4 < sum(map(min, spent)) <= 8
    assert shown["cost"] == pytest.approx(sum(run["cost"] or 0 for run in runs))


def test_a_budget_holds_while_no_daemon_watches(user):
    sweep = start(user, "echo $$; exec sleep 600", numbers(100), budget={"time": "8s"})
    runs = [run["id"] for run in first_runs(user, 2)]
    processes = [int(user.first_line(run)) for run in runs]
    user.kill_daemon()
    eventually(lambda: not any(os.path.exists(f"/proc/{pid}") for pid in processes))
    shown = outcome(user, sweep, status=1)
    timeouts = [user.show(run)["job"]["timeout"] for run in runs]
    # What the two leave of their margin may pay for a very short third.
    assert shown["made"] in (2, 3) and sum(timeouts) <= 8
    # A busy machine may take seconds to end each of the two.
    assert sum(timeouts) <= shown["time"] < 13


def test_a_cost_budget_needs_prices(user):
    write_sweep(user, "true", numbers(2), budget={"cost": 10})
    assert "'local' has no price" in user.refused("sweep", "sweep.yaml")


def test_pause_resume_and_cancel(user):
    gate = user.gate()
    sweep = start(user, f"[ $x -gt 2 ] && sleep 600; {gate.wait}; echo loss=$x", numbers(9))
    first_runs(user, 2)
    user.run("sweep", "pause", sweep)
    gate.open()
    eventually(lambda: user.json("sweep", "status", sweep)["states"] == {"succeeded": 2})
    user.kill_daemon()
    assert (user.json("sweep", "status")[0]["state"], len(user.json("list"))) == ("paused", 2)
    user.run("sweep", "resume", sweep)
    first_runs(user, 4)
    user.run("sweep", "cancel", sweep, "--wait")
    shown = user.json("sweep", "status", sweep)
    assert (shown["state"], shown["states"]) == ("cancelled", {"succeeded": 2, "cancelled": 2})
    user.run("rm", "--group", sweep)
    assert "there is no sweep" in user.refused("sweep", "status", sweep)


def test_wait_shows_the_best_so_far(user):
    gate = user.gate()
    write_sweep(user, f"echo loss=$x; [ $x = 1 ] || {gate.wait}", numbers(3), max_parallel=1)
    line = "trials: 2 of 3; 1 running, 1 succeeded; best loss 1 (x=1)"
    status, shown = on_terminal(
        user, "sweep", "sweep.yaml", "--wait", watch=lambda s: line.encode() in s and gate.open()
    )
    assert status == 0
    assert line in shown


def test_a_secret_among_the_constants_is_in_no_record(user):
    secret = "sesame-0123456789"
    space = {**numbers(2), "api_key": {"value": secret}}
    sweep = start(user, "echo loss=${#api_key}", space)
    assert outcome(user, sweep)["best"]["value"] == len(secret)
    eventually(lambda: not user.private_files_in_use())
    assert user.files_holding(secret) == []


def test_secrets_cannot_be_varied(user):
    write_sweep(user, "true", {"hf_token": {"values": ["sesame-0123456789", "opener-0123456789"]}})
    said = user.refused("sweep", "sweep.yaml")
    assert "'hf_token' varies over secrets" in said and "sesame" not in said
    assert user.files_holding("sesame-0123456789") == []


def test_the_winner_of_a_search_over_files_is_named(user):
    for name, loss in {"a.csv": 2, "b.csv": 1}.items():
        user.write(name, f"loss={loss}\n")
    space = {"data": {"values": ["a.csv", "b.csv"]}, "Opt-Name": {"values": ["sgd", "adam"]}}
    command = ["sh", "show.sh", "${args_no_equals}"]
    write_sweep(user, "", space, command=command)
    user.write("show.sh", 'cat "$2"')
    winner = user.json("sweep", "sweep.yaml", "--wait")["winner"]
    assert (winner["params"]["data"], len(winner["params"]), winner["warnings"]) == ("b.csv", 2, [])
    assert "'more.yaml' is too much" in user.refused("sweep", "sweep.yaml", "more.yaml")


def test_the_short_form_queues_a_grid_as_one_group(user):
    grid = ["--grid", "lr=0.1, 1e-2", "--grid", "wd=0,1e-4", "--grid", "layers=[8,8]", "--seeds", 2]
    answer = user.json("submit", *grid, "--wait", "--", "echo", "--lr", "5", "{wd}", "{seed}")
    assert [user.log(run) for run in answer["runs"]] == [
        f"--lr {lr} {wd} {seed} --layers=[8,8]\n"
        for lr in ("0.1", "1e-2")
        for wd in ("0", "1e-4")
        for seed in (0, 1)
    ]
    rows = user.json("rank", "--group", answer["group"], "--metric", "duration")["rows"]
    assert [row["n"] for row in rows] == [2] * 4
    assert "write {lr}" in user.refused("submit", "--grid", "lr=1,2", "--command", "true | true")
    assert "no empty value" in user.refused("submit", "--grid", "lr=1,", "--", "true")
    huge = [word for name in "abcdef" for word in ("--grid", f"{name}=0,1,2,3,4,5,6,7,8,9")]
    assert "1000000 trials" in user.refused("submit", *huge, "--", "true")


def test_cost_ranks_like_a_metric(user, example):
    user.use(example, price_per_hour=3600, max_running=2)
    gate = user.gate()
    dear = user.shell(gate.wait, "--provider", "cloud")
    user.until(dear, "running")
    cheap = user.finished("true", "--provider", "cloud")
    gate.open()
    user.run("wait", dear)
    free = user.finished("true")
    ranking = user.json("rank", "--metric", "cost")
    assert [row["runs"] for row in ranking["rows"]] == [[cheap], [dear]]
    assert ranking["unranked"] == [{"run": free, "reason": "its cost is unknown"}]
