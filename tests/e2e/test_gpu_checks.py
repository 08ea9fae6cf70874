"""tests/gpu/run.sh, and so the trainer's programs for cards, on the stand-in card."""

import subprocess
import sys
import threading
from contextlib import suppress
from pathlib import Path

import pytest
from harness import BIN, ROOT

STAND_IN_BIN = BIN.parent / "stand-in-bin"
pytestmark = pytest.mark.skipif(not STAND_IN_BIN.exists(), reason="jobctl was built without CUDA")


@pytest.fixture
def build(user):
    """A build folder whose trainer has the stand-in card."""
    folder = user.root / "build" / "bin"
    folder.mkdir(parents=True)
    for program in [*STAND_IN_BIN.iterdir(), BIN / "jobctl", BIN / "jobctld"]:
        (folder / program.name).symlink_to(program)
    return folder.parent


@pytest.fixture
def card(user):
    """Has nvidia-smi show a card, with those of this user's processes that train on it."""
    ended = threading.Event()

    def is_training(process):
        with suppress(OSError):
            return (process / "exe").resolve() == (
                STAND_IN_BIN / "jobctl-train-cuda"
            ).resolve() and (
                f"TEST_OF={user.root}\0".encode() in (process / "environ").read_bytes()
            )

    def show():
        pids = [
            int(process.name) for process in Path("/proc").glob("[0-9]*") if is_training(process)
        ]
        processes = [{"pid": pid, "while_alive": True} for pid in pids]
        user.set_gpus([{"utilization.gpu": 90 if pids else 0}], processes=processes)

    def keep_showing():
        while not ended.wait(0.2):
            show()

    show()
    thread = threading.Thread(target=keep_showing)
    thread.start()
    yield
    ended.set()
    thread.join()


def run_checks(user, build, *checks, status=0, **env):
    done = subprocess.run(
        [ROOT / "tests/gpu/run.sh", "--build", build, "--small", *checks],
        env={**user.env, "PYTHON": sys.executable, "TEST_OF": str(user.root), **env},
        capture_output=True,
        text=True,
    )
    assert done.returncode == status, done.stdout + done.stderr
    return done.stdout.splitlines()


@pytest.mark.parametrize(
    ("program", "checks"),
    [
        ("jobctl-train-cuda", "exact-bits exact-resume driver-compiled-bits hidden-card"),
        ("jobctl-train-cuda-mpi", "exact-workers"),
        ("jobctl-train-fast", "fast-repeats"),
        ("jobctl-train-fast-mpi", "fast-workers"),
        ("jobctl-train-cuda", "booking card-of-a-stranger fingerprint-and-telemetry unused-card"),
    ],
)
def test_the_checks_pass(user, build, card, program, checks):
    if not (STAND_IN_BIN / program).exists():
        pytest.skip(f"{program} was not built")
    names = checks.split()
    assert run_checks(user, build, *names)[-1] == f"{len(names)} ok, 0 failed, 0 skipped"


def test_without_a_card_each_check_says_that_it_is_skipped(user, build):
    *checks, summary = run_checks(user, build)
    assert all(line.startswith("SKIPPED") and "no card" in line for line in checks)
    assert summary == f"0 ok, 0 failed, {len(checks)} skipped" and len(checks) > 10


def test_a_card_that_the_trainer_cannot_use_is_a_failure(user, build, card):
    lines = run_checks(user, build, "exact-bits", status=1, STAND_IN_DRIVER="11080")
    assert lines[0].startswith("FAILED") and "driver is for CUDA 11.8" in "".join(lines)


def test_the_trainer_takes_a_card_by_itself_and_measures_the_way_to_it(user):
    options = "--data synthetic --shape 4x4 --model mlp --batch-size 4 --steps 1 --test-examples 4"
    out = subprocess.check_output(
        [STAND_IN_BIN / "jobctl-train", *options.split(), "--probe"],
        env=user.env,
        cwd=user.project,
        text=True,
    )
    assert "device=cuda" in out and "kernels=Stand-in_card" in out
    assert float(out.split("host_to_card_gb_per_s=")[1].split()[0]) > 0
