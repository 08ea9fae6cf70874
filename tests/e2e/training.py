"""Runs jobctl-train, alone or under mpirun, and reads what it prints and saves."""

import json
import os
import shlex
import shutil
import subprocess
from contextlib import contextmanager, suppress
from pathlib import Path

import numpy as np
import pytest
from harness import BIN, SANITIZER_OPTIONS

TRAIN = BIN / "jobctl-train"
# Every kind of layer, and a batch that neither the shards nor the data's size divide.
SMALL = shlex.split(
    "--data synthetic --shape 8x8 --train-examples 200 --test-examples 101 --batch-size 37 "
    "--model conv:12,relu,pool:2,conv:8,relu,pool:2,dropout:0.2,linear:16,relu,linear"
)
ENVIRONMENT = {
    "PATH": "/usr/bin:/bin",
    "HOME": os.environ.get("HOME", "/"),
    "CUDA_VISIBLE_DEVICES": "",
    "OMPI_ALLOW_RUN_AS_ROOT": "1",
    "OMPI_ALLOW_RUN_AS_ROOT_CONFIRM": "1",
    # Shared memory and loopback only.
    "OMPI_MCA_pml": "ob1",
    "OMPI_MCA_btl": "self,vader",
    "OMPI_MCA_btl_vader_single_copy_mechanism": "none",
    "OMPI_MCA_oob_tcp_if_include": "lo",
    **SANITIZER_OPTIONS,
}
MPIRUN = ["mpirun", "--oversubscribe", "--bind-to", "none"]
if "ASAN_OPTIONS" in SANITIZER_OPTIONS:
    # Open MPI leaks, from modules that it unloads, so no suppression can name them.
    MPIRUN = ["env", f"ASAN_OPTIONS={SANITIZER_OPTIONS['ASAN_OPTIONS']}:detect_leaks=0", *MPIRUN]

needs_mpi = pytest.mark.skipif(
    not shutil.which("mpirun") or not (BIN / "jobctl-train-mpi").exists(),
    reason="jobctl was built without MPI",
)


def command(*arguments, workers=1, program=TRAIN):
    launcher = [*MPIRUN, "-n", workers] if workers > 1 else []
    return [str(word) for word in (*launcher, program, *arguments)]


def pairs(line):
    return dict(pair.split("=") for pair in line.split() if "=" in pair)


class Result:
    def __init__(self, out, errors):
        self.lines = [pairs(line) for line in out.splitlines() if "=" in line]
        self.errors = errors

    @property
    def last(self):
        return self.lines[-1]

    @property
    def bits(self):
        return self.last["weights_sha256"], self.last["test_loss"]


def run(words, status=0, env=None):
    done = subprocess.run(
        words, env={**ENVIRONMENT, **(env or {})}, capture_output=True, text=True, timeout=200
    )
    assert done.returncode == status, done.stdout + done.stderr
    return Result(done.stdout, done.stderr)


def train(*arguments, status=0, env=None, **options):
    return run(command(*arguments, **options), status, env)


@contextmanager
def running(*arguments, env=None, stderr=subprocess.PIPE, **options):
    """A run that has taken some steps. It logs each, so a full pipe holds it until it is read."""
    with subprocess.Popen(
        command(*arguments, "--log-every", 1, **options),
        env={**ENVIRONMENT, **(env or {})},
        stdout=subprocess.PIPE,
        stderr=stderr,
        text=True,
    ) as process:
        try:
            assert any(line.startswith("step=5 ") for line in process.stdout), process.communicate()
            yield process
        finally:
            for pid in workers_of(process).values():
                with suppress(ProcessLookupError):
                    os.kill(pid, 9)
            process.kill()


def workers_of(mpirun):
    """Their process ids, by rank."""
    found = {}
    for children in Path(f"/proc/{mpirun.pid}/task").glob("*/children"):
        with suppress(OSError, IndexError):
            for pid in children.read_text().split():
                variables = Path(f"/proc/{pid}/environ").read_text()
                found[int(variables.split("OMPI_COMM_WORLD_RANK=")[1].split("\0")[0])] = int(pid)
    return found


def read_safetensors(file):
    """The metadata, the tensors, and the bytes after the header."""
    content = file.read_bytes()
    length = int.from_bytes(content[:8], "little")
    header, data = json.loads(content[8 : 8 + length]), content[8 + length :]
    metadata = header.pop("__metadata__")
    tensors = {
        name: np.frombuffer(data[slice(*entry["data_offsets"])], "<f4").reshape(entry["shape"])
        for name, entry in header.items()
    }
    return metadata, tensors, data


def saved_step(folder):
    return int(read_safetensors(folder / "checkpoint.safetensors")[0]["step"])


def write_images(folder, convert=lambda images: images):
    """NPY files of 7 x 6 images with three channels, of which the brightest is the class."""
    generator = np.random.default_rng(0)
    folder.mkdir(exist_ok=True)
    for use, count in (("train", 60), ("test", 31)):
        labels = np.arange(count) % 3
        images = generator.integers(0, 100, (count, 7, 6, 3)) + 15 * np.eye(3)[labels, None, None]
        np.save(folder / f"x_{use}.npy", convert(images.astype(np.uint8)))
        np.save(folder / f"y_{use}.npy", labels)
    return folder
