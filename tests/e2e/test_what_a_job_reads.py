"""Data that a job does not declare, and the configuration that Hydra saves for it."""

import hashlib
import json

import pytest
from harness import PYTHON, eventually


@pytest.fixture
def outside(user):
    def write(name, text="1,2\n", mode=0o644):
        file = user.root / "store" / name
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_text(text)
        file.chmod(mode)
        return file

    return write


def undeclared_while_holding(user, files, *options, first="true"):
    """The last file must be undeclared data: once it is listed, all have been seen."""
    gate = user.gate()
    user.write(
        "hold.py",
        f"""
        import os
        os.system({first!r})
        files = [open(name, "rb") for name in {[str(file) for file in files]!r}]
        os.system({gate.wait!r})
    """,
    )
    run = user.submit(*options, "--", PYTHON, "hold.py")
    eventually(lambda: str(files[-1]) in user.show(run)["fingerprint"].get("undeclared_data", {}))
    gate.open()
    return user.until(run, "succeeded")


def test_undeclared_data_is_named_and_nothing_else(user, outside):
    labels = outside("labels.csv")
    declared = outside("declared/a.csv")
    blob = outside("blobs/1234")
    (declared.parent / "linked.csv").symlink_to(blob)
    user.env["MY_PASSWORD"] = "correct-horse"
    written = user.root / "scratch.bin"
    user.write("small.csv", "in the snapshot")
    innocent = [
        declared,
        declared.parent / "linked.csv",
        written,
        "small.csv",
        "/etc/passwd",
        outside(".cache/hub/model.bin"),
        outside("env/lib/site-packages/table.dat"),
        outside("tool", "#!/bin/sh\n"),
        outside("server.pem"),
        outside("token.txt"),
        outside("private.txt", mode=0o600),
        outside("account.json", '{"api_key": "a8Fk29dkLq0zP1"}'),
        outside("note.txt", "correct-horse"),
    ]
    shown = undeclared_while_holding(
        user, [*innocent, labels], f"--data=d={declared.parent}", first=f"echo 1 > {written}"
    )
    ((path, entry),) = shown["fingerprint"]["undeclared_data"].items()
    assert path == str(labels)
    assert entry["hash"] == hashlib.sha256(labels.read_bytes()).hexdigest()
    assert (entry["bytes"], entry["modified"]) == (4, int(labels.stat().st_mtime))
    assert shown["warning_codes"] == ["data-undeclared"]
    assert f"--data NAME={labels}" in shown["warnings"][0]
    assert f"{labels}: {entry['hash'][:12]}" in user.run("fingerprint", shown["id"]).stdout


@pytest.mark.parametrize("place", ["--in-place", "--no-in-place"])
def test_shards_become_their_folder_and_linked_project_files_count(user, outside, place):
    shards = [outside(f"shards/part-{number}.bin") for number in range(12)]
    classes = [outside(f"images/{name}/{i}.jpg") for name in "abc" for i in range(10)]
    user.write(".jobctlignore", "big.bin\n")
    big = user.write("big.bin", "not in the snapshot")
    user.write("small.csv", "in the snapshot")
    files = [shards[3], *classes[::10], "big.bin", "small.csv", outside("last.csv")]
    section = undeclared_while_holding(user, files, place)["fingerprint"]["undeclared_data"]
    store = user.root / "store"
    assert set(section) == {str(p) for p in (store / "shards", store / "images", big, files[-1])}
    assert section[str(store / "shards")]["files"] == 12
    assert section[str(store / "images")]["bytes"] == 120


def save_like_hydra(user):
    user.write(
        "train.py",
        r"""
        import os, sys
        os.makedirs("outputs/2026-01-02/03-04-05/.hydra")
        with open("outputs/2026-01-02/03-04-05/.hydra/config.yaml", "w") as file:
            file.write("lr: 0.001\nseed: %s\nmodel:\n  depth: %s\n" % tuple(sys.argv[1:3]))
            file.write("db:\n  password: hunter2hunter2\nsave_dir: %s\n" % os.getcwd())
        print("acc=0.%s" % sys.argv[2])
    """,
    )


@pytest.mark.parametrize("place", ["local", "cloud"])
def test_hydras_configuration_gives_params(user, start_service, place):
    if place == "cloud":
        user.use(start_service("example"))
    save_like_hydra(user)
    first, second = (
        user.submit("--wait", "--provider", place, "--", PYTHON, "train.py", 3, depth, "lr=1e-3")
        for depth in (18, 50)
    )
    shown = user.show(first)
    assert shown["fingerprint"]["config"] == {
        "lr": "0.001",
        "seed": "3",
        "model.depth": "18",
        "db.password": "(hidden)",
        "save_dir": str(user.project),
    }
    assert shown["params"] == {**shown["fingerprint"]["config"], "lr": "1e-3"}
    assert shown["seed"] == 3
    assert "hunter2" not in json.dumps(shown)
    assert "model.depth=50" in user.run("list").stdout
    assert user.json("rank", "--metric", "acc")["rows"][0]["params"]["model.depth"] == "50"
    assert user.run("diff", first, second).stdout.count("model.depth") == 1


def test_no_secret_of_a_saved_configuration_reaches_the_record(user):
    saved = (
        "secrets:\n  wandb: zebraquux2\n  more:\n  - ungrerq1\nlr: 0.1\n"
        "passwd: correct horse5\n  battery7\nlayers:\n- 3\n"
    )
    outside = user.write("../saved.yaml", saved)
    run = user.finished(f"mkdir -p outputs/.hydra; cat < {outside} > outputs/.hydra/config.yaml")
    shown = user.show(run)
    config = shown["fingerprint"]["config"]
    assert (config["secrets.wandb"], config["passwd"], config["lr"]) == ("(hidden)",) * 2 + ("0.1",)
    assert "3" in config["layers"]
    with open(f"{shown['folder']}/attempt-1/events.jsonl") as file:
        events = file.read()
    assert [
        word for word in ("zebraquux2", "ungrerq1", "horse5", "battery7") if word in events
    ] == []
