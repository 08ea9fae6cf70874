"""A damaged database is named, with the way out, and is left as it is."""

import os
import sqlite3
from contextlib import closing

import pytest

PAGE = 4096
LOG_HEADER, FRAME = 32, 24 + PAGE


@pytest.fixture
def runs(user):
    """Three runs in the main file, then three and a queued one in the write-ahead log."""
    made = [user.finished(f"echo loss={n}") for n in range(3)]
    user.run("daemon", "stop")
    with closing(sqlite3.connect(user.home / "jobctl.db")) as database:
        database.execute("PRAGMA wal_checkpoint(TRUNCATE)")
    made += [user.finished(f"echo loss={n}") for n in range(3)]
    user.run("pause")
    made.append(user.shell("true"))
    user.run("daemon", "stop")
    return made


def contents(user):
    files = (file for file in user.home.rglob("*") if file.is_file())
    scratch = ("daemon.log", "jobctl.db-shm", "reserved-space")
    return {file: file.read_bytes() for file in files if file.name not in scratch}


def scribble(file, offset, size):
    with open(file, "r+b") as opened:
        opened.seek(offset)
        opened.write(b"\xa5" * size)


def wal(file):
    return file.with_name("jobctl.db-wal")


DAMAGE = {
    "garbage header": lambda file: [scribble(f, 0, 100) for f in (file, wal(file))],
    "truncated": lambda file: [os.truncate(file, 2 * PAGE + 100), wal(file).unlink()],
    "emptied": lambda file: os.truncate(file, 0),
    "emptied with its log": lambda file: [os.truncate(f, 0) for f in (file, wal(file))],
    "deleted without its log": lambda file: file.unlink(),
    "log with a bad frame": lambda file: scribble(wal(file), LOG_HEADER + 3 * FRAME + 99, 1),
    "log with a bad header": lambda file: scribble(wal(file), 0, 8),
    "log cut": lambda file: os.truncate(wal(file), wal(file).stat().st_size // 2),
    "log deleted": lambda file: wal(file).unlink(),
}


@pytest.mark.parametrize("damage", DAMAGE)
def test_damage_is_named_nothing_is_overwritten_and_a_backup_cures_it(user, runs, damage):
    backup = {file: file.read_bytes() for file in user.home.glob("jobctl.db*")}
    DAMAGE[damage](user.home / "jobctl.db")
    before = contents(user)
    for command in (["list"], ["submit", "--", "true"], ["gc", "--older-than", 0, "--yes"]):
        said = user.run(*command, status=1).stderr
        assert f"{user.home}/jobctl.db" in said and "from a backup" in said
    after = contents(user)
    assert {file: data for file, data in after.items() if data or file in before} == before

    for file, data in backup.items():
        file.write_bytes(data)
    user.run("resume")
    user.run("wait", *runs)


def test_one_can_go_on_without_the_lost_runs_or_start_afresh(user, runs):
    wal(user.home / "jobctl.db").unlink()
    said = user.run("list", status=1).stderr
    assert "lacks its latest 4 runs" in said and f"delete {user.home}/jobctl.db-runs" in said
    (user.home / "jobctl.db-runs").unlink()
    assert [run["id"] for run in user.json("list")] == runs[:3]

    user.run("daemon", "stop")
    for file in user.home.glob("jobctl.db*"):
        file.rename(user.root / file.name)
    new = user.finished("true")
    assert [run["id"] for run in user.json("list")] == [new]
    assert (user.home / "runs" / runs[5] / "attempt-1" / "log").read_text() == "loss=2\n"


def test_after_a_bad_page_is_met_the_rest_can_be_read_and_nothing_is_written(user, runs):
    file = user.home / "jobctl.db"
    with closing(sqlite3.connect(file)) as database:
        database.execute("PRAGMA wal_checkpoint(TRUNCATE)")
        query = "SELECT rootpage FROM sqlite_schema WHERE name = 'chunks'"
        (page,) = database.execute(query).fetchone()
    scribble(file, (page - 1) * PAGE, PAGE)
    assert len(user.json("list")) == 7
    before = file.read_bytes(), wal(file).read_bytes()
    assert "jobctl.db is damaged" in user.run("metrics", runs[0], status=1).stderr

    said = user.run("submit", "--", "true", status=1).stderr
    assert "jobctl.db is damaged" in said and "takes effect" not in said
    assert "from a backup" in user.json("daemon", "status")["problem"]
    assert user.log(runs[1]) == "loss=1\n"
    user.run("daemon", "stop")
    assert (file.read_bytes(), wal(file).read_bytes()) == before
