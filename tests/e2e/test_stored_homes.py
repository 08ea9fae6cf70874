"""Home folders as releases left them. They are never regenerated: a new format adds one."""

import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest

FOLDER = Path(__file__).parent / "stored_homes"
STORED_HOMES = sorted(FOLDER.glob("format-?"))


def open_copy(user, stored):
    shutil.copytree(stored, user.home)
    # Under its own name, a submit from this checkout would take it for an output folder.
    (user.home / "run-folders").rename(user.home / "runs")
    with closing(sqlite3.connect(user.home / "jobctl.db")) as database:
        database.executescript((stored / "jobctl.sql").read_text())


@pytest.mark.parametrize("stored", STORED_HOMES, ids=lambda folder: folder.name)
def test_a_stored_home_opens_whole_and_its_queue_goes_on(user, stored):
    open_copy(user, stored)
    done, failed, waiting = user.json("list", "--group", "g")
    assert (done["state"], done["seed"], done["pinned"]) == ("succeeded", 1, True)
    assert (failed["state"], failed["exit_code"]) == ("failed", 3)
    assert "paused" in waiting["reason"]
    assert user.log("done") == "step=1 loss=0.5\nstep=2 loss=0.25\n"
    points = user.json("metrics", "done")["loss"]
    assert [(point["step"], point["value"]) for point in points] == [(1, 0.5), (2, 0.25)]
    assert user.json("fingerprint", "done")["os"]["hostname"] == "example"
    user.run("fetch", "done", user.root / "fetched")
    assert (user.root / "fetched" / "model.txt").read_text() == "weights\n"

    user.run("resume")
    user.run("wait", "waiting")
    again = user.run("rerun", done["id"], "--wait", "--seed", 2).stdout.strip()
    rows = user.json("rank", "--metric", "loss")["rows"]
    assert [sorted(row["runs"]) for row in rows] == [[waiting["id"]], sorted([done["id"], again])]


@pytest.mark.parametrize("stored", STORED_HOMES[1:], ids=lambda folder: folder.name)
def test_a_stored_home_keeps_its_remote_runs_and_its_sweep_goes_on(user, stored):
    open_copy(user, stored)
    remote = user.show("remote")
    assert (remote["provider"], remote["attempts"][0]["machine"]) == ("far", "process")
    assert remote["cost"] == remote["attempts"][0]["cost"] > 0
    assert user.log("remote") == "far\n"

    assert user.json("sweep", "status", "search")["state"] == "paused"
    user.run("resume")
    sweep = user.json("sweep", "resume", "search", "--wait")
    assert [trial["value"] for trial in sweep["trials"]] == [1, 2, 3, 3, 3]


def test_a_stored_home_keeps_its_imported_run_and_its_experiments(user):
    open_copy(user, FOLDER / "format-2-explained")
    cloud = user.show("cloud")
    assert (cloud["provider"], cloud["duration"], cloud["metrics"]) == (
        "imported",
        3,
        {"loss": 0.5},
    )
    assert cloud["fingerprint"]["packages"] == {"torch": "2.1.0"}
    assert " T4\n" in user.run("show", "cloud").stdout
    assert user.run("logs", "cloud", "--rank", 1).stdout.endswith("replica-1 step=2 loss=0.4\n")
    assert [row["name"] for row in user.json("rank", "--metric", "loss")["rows"]] == [
        "cloud",
        "a",
        "b",
    ]

    before = user.json("list")
    first = user.json("explain", "a", "b", "--verify")["findings"][0]
    assert (first["cause"], first["confidence"]) == ("params", "confirmed")
    assert user.json("list") == before  # the stored experiments were enough
