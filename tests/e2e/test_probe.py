import json
import shutil

import pytest
from harness import BIN

QUICK = ("--steps", 2)
FIGURES = ("ms_per_step", "disk_mb_per_s")


class Installation:
    """A copy of jobctl, so that the test can put its own programs beside it."""

    def __init__(self, user):
        self.user = user
        self.folder = user.root / "bin"
        self.folder.mkdir()
        shutil.copy(BIN / "jobctl", self.folder)
        user.daemon_pid()

    def add(self, name, script):
        (self.folder / name).write_text(f"#!/bin/sh\n{script}\n")
        (self.folder / name).chmod(0o755)

    def probe(self, *arguments, status):
        program = self.folder / "jobctl"
        return self.user.run("probe", *arguments, status=status, executable=program)


def says(digit, more=""):
    return f"echo step=2 {more} disk_mb_per_s=7 ms_per_step=5 weights_sha256={digit * 64}"


def in_a_job(there, here):
    return f'if [ -n "$JOBCTL_RUN_ID" ]; then {there}; else {here}; fi'


def test_the_trainer_gives_the_same_bits_here_over_ssh_and_in_a_cloud(user, google, start_service):
    user.use(google, "vertex")
    user.use(start_service("ssh"), "box")
    scratch = user.root / "tmp"
    scratch.mkdir()
    result = user.json("probe", "local", "box", "vertex", *QUICK, env={"TMPDIR": str(scratch)})
    assert [row["provider"] for row in result["rows"]] == ["local", "box", "vertex"]
    assert (result["device"], result["steps"]) == ("cpu", 2)
    for row in result["rows"]:
        assert row["bits_match"] is True and row["weights_sha256"] == result["reference_sha256"]
        assert row["host_to_card_gb_per_s"] is None and row["reason"] is None
        run = user.show(row["run"])
        assert (run["group"], run["provider"]) == ("probe", row["provider"])
        assert (run["params"]["model"], run["params"]["batch_size"]) == ("cnn", "256")
        assert all(row[figure] == run["metrics"][figure] > 0 for figure in FIGURES)
        assert row["hardware"] == run["fingerprint"]["cpu"]["model"]
        assert run["warnings"] == []
    assert not list(scratch.glob("jobctl-probe*"))

    # The record has the trainer, and the disk's test file is no artifact.
    again = user.run("rerun", result["rows"][0]["run"], "--follow").stdout
    assert result["reference_sha256"] in again
    names = [artifact["name"] for artifact in user.json("fetch", "last", "--list")["artifacts"]]
    assert not [name for name in names if "probe" in name]


def test_the_table_has_a_row_for_each_provider_once(user):
    heading, row = user.run("probe", "local", "local", *QUICK, "--cpus", 2).stdout.splitlines()
    assert "MS A STEP" in heading and "PROBLEM" not in heading
    assert row.startswith("local") and " match " in row
    assert "threads=2" in user.log("probe-local")


def test_other_bits_are_reported(user, example):
    user.use(example, "other")
    installation = Installation(user)
    installation.add("jobctl-train", in_a_job(says("b"), here=says("a")))
    alone = installation.probe("local", status=1)
    assert " DIFFER " in alone.stdout and "b" * 12 in alone.stdout and "a" * 12 in alone.stderr
    both = installation.probe("local", "other", "--json", status=1)
    assert [row["bits_match"] for row in json.loads(both.stdout)["rows"]] == [False, False]
    assert "suspect this machine" in both.stderr


def test_a_card_adds_its_program_and_its_figure_and_a_refusal_is_a_row(user, start_service):
    user.set_gpus([{"name": "Tesla T4"}])
    user.use(start_service("ssh"), "cardless")
    installation = Installation(user)
    installation.add("jobctl-train", in_a_job('exec ./jobctl-train-cuda "$@"', here=says("a")))
    assert "CUDA Toolkit" in installation.probe("local", "--gpus", 1, status=1).stderr

    installation.add("jobctl-train-cuda", says("a", "host_to_card_gb_per_s=12.5"))
    done = installation.probe("cardless", "local", "--gpus", "T4", "--json", status=1)
    refused, local = json.loads(done.stdout)["rows"]
    assert (refused["state"], refused["run"], refused["bits_match"]) == ("refused", None, None)
    assert "GPU" in refused["reason"]
    assert (local["bits_match"], local["host_to_card_gb_per_s"]) == (True, 12.5)
    assert local["hardware"] == "Tesla T4"
    assert user.show(local["run"])["params"]["device"] == "cuda"


@pytest.mark.parametrize(
    ("script", "state", "reason"),
    [
        ("echo 'error: no NVIDIA driver' >&2; exit 1", "failed", "no NVIDIA driver"),
        ("echo weights_sha256=abc", "succeeded", "no weights_sha256"),
    ],
)
def test_a_job_that_goes_wrong_is_a_row_with_the_reason(user, script, state, reason):
    installation = Installation(user)
    installation.add("jobctl-train", in_a_job(script, here=says("a")))
    (row,) = json.loads(installation.probe("local", "--json", status=1).stdout)["rows"]
    assert (row["state"], row["bits_match"]) == (state, None)
    assert reason in row["reason"]


def test_a_run_that_does_not_start_in_time_is_cancelled(user):
    installation = Installation(user)
    installation.add("jobctl-train", says("a"))
    user.run("pause")
    done = installation.probe("local", "--give-up-after", "0.1s", status=1)
    assert "still queued" in done.stdout and "paused" in done.stdout
    assert user.show("probe-local")["state"] == "cancelled"


def test_without_a_working_trainer_nothing_is_submitted(user):
    installation = Installation(user)
    assert "jobctl-train is missing" in installation.probe("local", status=1).stderr
    installation.add("jobctl-train", "echo it broke >&2; exit 3")
    assert "it broke" in installation.probe("local", status=1).stderr
    installation.add("jobctl-train", says("a") + "\n#" + " " * 2**20 * 10)
    assert "strip" in installation.probe("local", status=1).stderr
    assert user.json("list") == []


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        ([], "usage"),
        (["local", "nowhere"], "no provider 'nowhere'"),
        (["local", "--steps", "0"], "--steps"),
        (["local", "--gpus", "-1"], "--gpus"),
        (["local", "--cpus", "many"], "--cpus"),
        (["local", "--give-up-after", "soon"], "--give-up-after"),
    ],
)
def test_bad_usage_is_refused_before_anything_runs(user, arguments, words):
    assert words in user.refused("probe", *arguments)
    assert user.json("list") == []
