"""`jobctl explain` as a command: its errors, runs in every state, times, and what is not known."""

import pytest
from harness import eventually

FIT = """
    for step in 1 2 3 4; do echo "step=$step loss=0.$((9 - step))$RATE"; done
    echo val_acc=0.9$RATE
"""


def fit(user, rate, then="", *options, **more):
    user.write("fit.sh", f"RATE={rate}\n{FIT}{then}\n")
    return user.submit(*options, "--", "sh", "fit.sh", **more)


def fitted(user, rate, then="", **more):
    return fit(user, rate, then, "--wait", **more)


def on_results(answer):
    """A busy machine may slow either run, and that gets findings of its own."""
    return [finding for finding in answer["findings"] if finding["affects"] != "speed"]


def causes(answer):
    return [finding["cause"] for finding in on_results(answer)]


def unknown(answer):
    return {gap["what"]: gap["runs"] for gap in answer["unknown"]}


def words(user, *arguments):
    return " ".join(user.run("explain", *arguments).stdout.split())


def test_bad_input_is_refused_with_a_way_out(user):
    a, b = fitted(user, 1), fitted(user, 2)
    assert f"`jobctl explain {b}` looks at it alone" in user.refused("explain", b, "last")
    assert "val_acc" in user.refused("explain", a, b, "--metric", "val_ac")
    assert f"jobctl metrics {a}" in user.refused("explain", a, b, "--metric", "perplexity")
    assert "name a second run" in user.refused("explain", a, "--metric", "loss")
    assert "nosuch" in user.refused("explain", a, "nosuch")


def test_an_edit_while_the_first_run_was_queued(user):
    user.run("pause")
    a, b = fit(user, 1), fit(user, 2)
    assert words(user, a).startswith(f"{a} has not started yet. Not known")
    answer = user.json("explain", a, b)
    assert [(f["cause"], f["confidence"]) for f in answer["findings"]] == [("code", "possible")]
    assert unknown(answer) == {"the machine, the software and the log": [a, b]}

    user.run("resume")
    user.run("wait", "--all")
    text = words(user, a, b)
    assert "val_acc ends at 0.91 in A and 0.92 in B." in text
    assert "1. code likely, affects results" in text
    assert "fit.sh differs: - RATE=1 + RATE=2" in text
    parted = user.json("explain", a, b, "--metric", "loss")["first_divergence"]
    assert (parted["metric"], parted["step"]) == ("loss", 1)
    assert parted["size"] == pytest.approx(0.01 / 0.82)


def test_an_edit_while_an_in_place_run_was_queued(user):
    a = fit(user, 1, "", "--wait", "--in-place")
    user.run("pause")
    b = fit(user, 1, "", "--in-place")
    user.write("fit.sh", f"RATE=2\n{FIT}\n")
    user.run("resume")
    user.run("wait", b)
    assert "B ran in place, and fit.sh was edited between its submit" in words(user, a, b)


def test_a_run_that_still_runs_is_compared_so_far(user):
    gate = user.gate()
    a, b = fitted(user, 1), fit(user, 1, gate.wait)
    user.until(b, "running")
    eventually(lambda: "val_acc" in user.show(b)["metrics"])
    assert "B has not ended yet. The results agree so far." in words(user, a, b)
    assert user.json("explain", a, b)["speed"] is None


def test_a_failed_run_is_not_called_noise_or_fast(user):
    a, b = fitted(user, 1), fitted(user, 1, "exit 3", status=3)
    answer = user.json("explain", a, b)
    assert answer["verdict"].startswith("B failed")
    assert causes(answer) == ["code"]
    assert not answer["speed"]["differs"]


def test_runs_whose_files_were_freed(user):
    a, b = fitted(user, 1), fitted(user, 2)
    user.run("gc", "--yes", "--older-than", "0s")
    answer = user.json("explain", a, b)
    assert causes(answer) == ["code"]
    assert unknown(answer)["log"] == [a, b]


def test_what_a_log_does_not_tell_is_unknown_and_not_equal(user):
    a = fitted(user, 1)
    b = user.run("import", user.write("other.log", user.log(fitted(user, 2)))).stdout.strip()
    answer = user.json("explain", a, b)
    assert [(f["cause"], f["confidence"]) for f in on_results(answer)] == [("noise", "possible")]
    assert unknown(answer)["packages"] == unknown(answer)["gpus"] == [b]
    assert "packages of B: run `pip freeze` there" in words(user, a, b)


def test_time_is_split_into_queue_start_up_and_training(user):
    steps = "sleep 1; seq -f 'step=%.0f loss=1' 2 30"
    user.configure(slots=1)
    # The daemon stamps a point when it reads it, so the job waits for that.
    started, first_point_read = user.gate(), user.gate()
    slow = user.shell(
        f"{started.wait}; sleep 4; echo step=1 loss=1; {first_point_read.wait}; {steps}"
    )
    behind = user.shell(f"echo step=1 loss=1; {steps}")
    user.until(slow, "running")
    started.open()
    eventually(lambda: user.show(slow)["metrics"])
    first_point_read.open()
    user.run("wait", behind)
    speed = user.json("explain", slow, behind)["speed"]
    # A busy machine can only make these longer.
    assert speed["a"]["startup"] > 3
    assert speed["b"]["queue"] > 3
    for side, run in (("a", slow), ("b", behind)):
        phases = speed[side]
        took = user.show(run)["duration"]
        assert (phases["startup"] or 0) + phases["training"] == pytest.approx(took, abs=0.01)
    assert (speed["hardware_source"], speed["hardware_ratio"]) == ("same", 1)
    assert speed["unexplained_ratio"] == speed["ratio"]


def test_the_hardware_goes_by_the_probes(user, example):
    user.use(example, "other")
    user.run("probe", "local", "other", "--steps", 5)
    probes = {run["provider"]: run for run in user.json("list", "--group", "probe")}
    local, other = (probes[name]["metrics"]["ms_per_step"] for name in ("local", "other"))
    a, b = fitted(user, 1), fit(user, 1, "", "--wait", "--provider", "other")
    speed = user.json("explain", a, b)["speed"]
    assert speed["hardware_source"] == "probe"
    assert speed["hardware_ratio"] == pytest.approx(other / local)
    assert speed["unexplained_ratio"] == pytest.approx(speed["ratio"] * local / other)
