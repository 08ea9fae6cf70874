"""The local provider with real cards, and `jobctl probe`."""

import http.client
import json
import os
import socket
import subprocess
import sys
import tempfile
from contextlib import closing, contextmanager
from pathlib import Path

from machine import ROOT, with_libraries

sys.path.append(str(ROOT / "tests/e2e"))
import harness


@contextmanager
def new_user(machine):
    """With a home and a daemon of its own, and without the harness's stand-in for nvidia-smi."""
    machine.program("jobctld")
    harness.BIN = machine.bin
    with tempfile.TemporaryDirectory(prefix="jobctl-gpu-") as folder:
        user = harness.User(Path(folder), "user")
        user.env["PATH"] = f"{machine.bin}:{os.environ['PATH']}"
        user.env = with_libraries({**machine.env, **user.env}, machine.build / "lib")
        user.env.pop("CUDA_VISIBLE_DEVICES", None)
        user.configure(slots=4, gpus=[machine.cards()[0][0]])
        try:
            yield user
        finally:
            user.clean_up()


def endless_training(machine):
    small = ["--model", "mlp", "--shape", "4x4", "--batch-size", 4] if machine.is_small else []
    options = ["--data", "synthetic", "--steps", 10**9, "--lr", 0.0001, "--log-every", 200, *small]
    return machine.training(*options, "--eval-every", 0, "--device", "cuda")


def telemetry(user, run):
    with closing(http.client.HTTPConnection("localhost")) as daemon:
        daemon.sock = socket.socket(socket.AF_UNIX)
        daemon.sock.connect(str(user.home / "daemon.sock"))
        daemon.request("GET", f"/api/v1/runs/{run}/telemetry")
        return json.load(daemon.getresponse())


def check_booking(machine):
    uuid = machine.cards()[0][0]
    with new_user(machine) as user:
        gate = user.gate()
        script = f'echo "cards=[$CUDA_VISIBLE_DEVICES]"; {gate.wait}'
        halves = [user.shell(script, "--gpus", 0.5) for _ in range(2)]
        whole = user.shell(script, "--gpus", 1)
        assert [user.first_line(run) for run in halves] == [f"cards=[{uuid}]"] * 2
        assert user.show(whole)["state"] == "queued"
        gate.open()
        user.run("wait", "--all")
        assert user.first_line(whole) == f"cards=[{uuid}]"
        without = user.submit("--wait", "--", *endless_training(machine), status=1)
        assert "no CUDA card is visible" in user.log(without)


def check_card_of_a_stranger(machine):
    with (
        new_user(machine) as user,
        subprocess.Popen(
            endless_training(machine),
            env={**machine.env, "CUDA_VISIBLE_DEVICES": machine.cards()[0][0]},
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
        ) as stranger,
    ):
        try:
            # Until its first line, the process on the card may be one that only checks for it.
            stranger.stdout.readline()
            busy = harness.eventually(lambda: user.json("providers")[0]["gpus"][0]["busy"])
            run = user.shell("true", "--gpus", 1)
            assert user.show(run)["state"] == "queued"
        finally:
            stranger.kill()
        stranger.wait()
        user.run("wait", run)
        return busy


def check_fingerprint_and_telemetry(machine):
    uuid, name, capability = machine.cards()[0]
    with new_user(machine) as user:
        run = user.submit("--gpus", 1, "--", *endless_training(machine))

        def was_seen_working():
            curve = telemetry(user, run).get("gpu0/use_percent", {"y": []})
            return any(curve["y"]) and "loss" in user.show(run)["metrics"]

        harness.eventually(was_seen_working)
        user.run("cancel", run, "--wait")
        shown = user.show(run)
    (card,) = shown["fingerprint"]["gpus"]
    assert (card["uuid"], card["name"], card["compute_capability"]) == (uuid, name, capability)
    assert card["memory_mib"] > 0 and card["driver"]
    usage = shown["attempts"][0]["usage"]["gpus"][uuid]
    assert usage["used"] is True, usage
    assert "gpu-unused" not in shown["warning_codes"]
    return f"{name}, driver {card['driver']}"


def check_unused_card(machine):
    with new_user(machine) as user:
        assert "gpu-unused" in user.show(user.finished("sleep 1", "--gpus", 1))["warning_codes"]


def check_probe(machine):
    machine.need_full_size()
    with new_user(machine) as user:
        (row,) = user.json("probe", "local", "--gpus", 1)["rows"]
    figures = ("ms_per_step", "disk_mb_per_s", "host_to_card_gb_per_s")
    assert row["bits_match"] and all(row[figure] > 0 for figure in figures), row
    return " ".join(f"{figure}={row[figure]}" for figure in figures)
