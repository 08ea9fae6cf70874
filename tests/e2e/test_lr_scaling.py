"""`lr_scaling` on each way of submitting."""

SCALING = {"rule": "linear", "base_batch": 64, "workers": 4}
OPTION = ["--lr-scaling", "linear,base_batch=64,workers=4"]
COMMAND = ["--", "echo", "--lr", "0.1", "--batch-size", "64"]


def test_it_is_announced_recorded_and_applied_once(user):
    plan = user.run("submit", "--dry-run", *OPTION, *COMMAND)
    assert "0.1 x 4 = 0.4 (linear, 4 workers)" in plan.stdout
    submitted = user.run("submit", "--wait", *OPTION, *COMMAND)
    assert "lr 0.1 becomes 0.4" in submitted.stderr
    run = submitted.stdout.strip()
    recorded = {"rule": "linear", "from": 0.1, "to": 0.4, "factor": 4, "workers": 4}
    assert user.show(run)["lr_scaling"] == recorded
    again = user.run("rerun", run, "--wait").stdout.strip()
    assert user.log(run) == user.log(again) == "--lr 0.4 --batch-size 64\n"
    assert "base_batch is missing" in user.refused("submit", "--lr-scaling", "sqrt", *COMMAND)


def test_batches_grids_and_sweeps_scale_each_run(user):
    job = {"command": "echo {lr}", "params": {"lr": 0.5, "batch_size": 32}, "lr_scaling": SCALING}
    user.batch([job], "--group", "batch")
    user.run("submit", "--group", "grid", "--grid", "batch_size=16,32", *OPTION, *COMMAND)
    user.write(
        "sweep.yaml",
        f"""
        method: grid
        command: [echo, "${{args}}"]
        parameters:
          lr: {{values: [0.1, 0.2]}}
          batch_size: {{value: 32}}
        job: {{lr_scaling: {SCALING}}}
    """,
    )
    sweep = user.run("sweep", "sweep.yaml", "--wait").stdout.split()[0]
    user.run("wait", "--all")

    def rates(group):
        return sorted(run["params"]["lr"] for run in user.json("list", "--group", group))

    assert (rates("batch"), rates("grid"), rates(sweep)) == (
        ["1.0"],
        ["0.1", "0.2"],
        ["0.2", "0.4"],
    )
