"""The five cases of examples/explain: each is run as it stands, and its answer is checked."""

import subprocess

import pytest
from harness import ROOT


def run_example(user, name):
    script = ROOT / "examples/explain" / name / "run.sh"
    done = subprocess.run([script], env=user.env, capture_output=True, text=True, timeout=200)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def likely(user, *runs):
    """The likely findings on results, most probable first. Those on speed vary with the load."""
    findings = user.json("explain", *runs)["findings"]
    return {
        f["cause"]: f for f in findings if f["confidence"] == "likely" and f["affects"] != "speed"
    }


def test_a_framework_that_counts_each_update_twice(user):
    run_example(user, "step-stride")
    live = likely(user, "at-home", "in-the-cloud")
    assert list(live) == ["step-stride"]
    assert "B counts each update 2 times" in live["step-stride"]["summary"]
    assert "every 100 steps in A and every 200 in B" in live["step-stride"]["evidence"][0]
    assert "2 rate lines for each loss line" in live["step-stride"]["evidence"][1]

    findings = user.json("explain", "local-log", "cloud-log")["findings"]
    assert [finding["cause"] for finding in findings] == ["step-stride", "packages"]
    assert "tensorflow is 1.9.0 in A and 1.10.0 in B" in findings[1]["summary"]
    assert "A counts" in likely(user, "cloud-log", "local-log")["step-stride"]["summary"]


def test_one_checkpoint_scored_on_other_examples(user):
    run_example(user, "eval-set")
    for runs in (("one-device", "four-devices"), ("one-log", "four-log")):
        found = likely(user, *runs)
        assert list(found) == ["eval-set"]
        assert "not scored on the same examples: both on 1000" in found["eval-set"]["summary"]
    (dropped,) = likely(user, "one-device", "larger-batches").values()
    assert "A on 1000 and B on 960" in dropped["summary"]
    assert "either A's last batch was filled up or B's was dropped" in dropped["evidence"][-1]


def test_four_workers_in_place_of_one(user):
    run_example(user, "global-batch")
    found = likely(user, "one-worker", "four-workers")
    assert list(found) == ["global-batch", "loss-scale"]
    assert "4x as large as A's, at the same learning rate" in found["global-batch"]["summary"]
    assert "B's loss starts 4x as large" in found["loss-scale"]["summary"]
    assert user.show("scaled")["lr_scaling"]["to"] == 0.04
    assert "was scaled with it" in likely(user, "one-worker", "scaled")["global-batch"]["summary"]


def test_a_synchronous_job_that_is_not(user):
    printed = run_example(user, "repeated-steps")
    while_running = printed.split("$ jobctl show")[1].split("$ jobctl cancel")[0]
    assert "running" in while_running
    assert "worker 0 prints the same step more than once" in while_running
    assert "worker 1" in while_running
    for run in ("two-workers", "both-logs"):
        assert list(likely(user, run)) == ["repeated-steps", "straggler"]
    assert list(likely(user, "first-log")) == ["repeated-steps"]
    assert "the other workers' steps" in user.run("explain", "first-log").stdout


def test_ten_times_as_long_on_half_a_k80(user):
    run_example(user, "slow-gpu")
    answer = user.json("explain", "on-t4", "on-k80")
    model, unused = answer["findings"]
    assert (model["cause"], unused["cause"]) == ("gpu-model", "gpu-unused")
    assert (model["confidence"], unused["confidence"]) == ("likely", "possible")
    assert "CUDA 12 and later cannot use a" in unused["evidence"][-1]
    assert answer["speed"]["ratio"] == pytest.approx(10)
    assert answer["speed"]["hardware_ratio"] == pytest.approx(1.85, abs=0.01)
    assert answer["speed"]["unexplained_ratio"] == pytest.approx(5.4, abs=0.01)
