"""Sweeps that spread over providers."""

import shutil

from harness import ROOT, eventually
from test_sweeps import numbers, outcome, start, write_sweep


def test_the_example_runs_on_seven_providers_at_once(user, start_service):
    names = {"jupyter": "lab", "ssh": "box", "slurm": "hpc", "gcp": "vertex", "azure": "aml"}
    user.configure(max_running=1)
    for kind, name in {**names, "colab": "colab"}.items():
        user.use(start_service(kind), name, max_running=1)
    shutil.copytree(ROOT / "examples/everywhere", user.project, dirs_exist_ok=True)
    # Each trial waits until all have begun, which shows that they run at once.
    gate = user.gate()
    user.write("job.sh", f'{gate.wait}; exec python3 "$@"')
    user.run("providers")
    command = ["--", "sh", "job.sh", "fit.py", "${args}"]
    sweep = user.run("sweep", "sweep.yaml", *command).stdout.strip()
    eventually(lambda: len(user.json("list", "--state", "running")) == 7, timeout=120)
    places = {run["provider"] for run in user.json("list")}
    assert places == {"local", "colab", *names.values()}
    gate.open()

    shown = outcome(user, sweep)
    assert shown["states"] == {"succeeded": 18 + 2 * 3}
    assert {user.show(run)["provider"] for run in shown["winner"]["runs"]} == {"local"}
    ranking = user.json("rank", "--group", sweep, "--metric", "val_loss")
    assert (len(ranking["rows"]), ranking["unranked"]) == (18, [])
    assert [row["warnings"] for row in ranking["rows"]] == [[]] * 18
    assert ranking["rows"][0]["params"] == shown["winner"]["params"]


def test_an_outage_moves_new_trials_to_the_other_providers(user, google):
    user.configure(slots=1)
    user.use(google, max_running=2)
    gate = user.gate()
    script = f"[ $x -gt 3 ] || {{ {gate.wait}; }}; sleep 0.2; echo loss=$x"
    sweep = start(user, script, numbers(12), providers=["cloud", "local"])
    eventually(lambda: len(user.json("list", "--state", "running")) == 3)
    google.fail("upload", times=float("inf"))
    gate.open()
    assert outcome(user, sweep)["states"] == {"succeeded": 12}
    assert [run["provider"] for run in user.json("list")] == ["cloud"] * 2 + ["local"] * 10

    google.heal()
    assert outcome(user, start(user, "echo loss=1", numbers(2), providers=["cloud"]))["made"] == 2
    assert len(google.jobs) == 4


def test_a_provider_where_trials_only_fail_does_not_eat_the_grid(user, example):
    user.configure(slots=1)
    user.use(example, max_running=1)
    gate = user.gate()
    script = f'[ "$AT_HOME" ] || exit 1; echo loss=$x; {gate.wait}'
    write_sweep(user, script, numbers(12), providers=["local", "cloud"])
    sweep = user.run("sweep", "sweep.yaml", env={"AT_HOME": "1"}).stdout.strip()
    eventually(lambda: "'cloud' gets no more trials" in user.run("sweep", "status", sweep).stdout)
    gate.open()
    assert outcome(user, sweep)["states"] == {"failed": 5, "succeeded": 7}
    shown = user.json("sweep", "retry", sweep, "--wait", env={"AT_HOME": "1"})
    assert shown["states"] == {"succeeded": 12}


def test_a_paid_sweep_must_have_an_end_and_keeps_to_its_budget(user, google):
    user.use(google, price_per_hour=4)
    endless = {"method": "random", "providers": ["cloud"]}
    write_sweep(user, "echo loss=$x", numbers(9), **endless)
    assert "add run_cap or budget" in user.refused("sweep", "sweep.yaml")
    write_sweep(user, "echo loss=$x", numbers(9), **endless, run_cap=5, job={"timeout": "45m"})
    said = user.run("sweep", "sweep.yaml", "--dry-run").stderr
    assert "5 attempts of 1h00m" in said and "which is 20.00" in said
    write_sweep(user, "echo loss=$x", numbers(9), **endless, budget={"cost": 0.9})
    assert "cannot pay for one trial" in user.refused("sweep", "sweep.yaml")
    assert google.requests == []

    google.hold = True
    start(user, "echo loss=$x", numbers(9), **endless, budget={"cost": 10})

    def worst_cost():
        limits = (float(job.body["jobSpec"]["scheduling"]["timeout"][:-1]) for job in google.jobs)
        return 4 * sum(limits) / 3600

    eventually(lambda: worst_cost() > 9 and len(google.jobs) == len(user.json("list")) > 1)
    assert worst_cost() <= 10
