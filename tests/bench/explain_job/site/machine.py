"""A stand-in for hardware that the tests do not have: cards, slow storage and a small /dev/shm.

It reads the file of the nvidia-smi stand-in. The key "job" there says how long things take and
what the framework would print; the arithmetic is NumPy's, with TF32's rounding where asked for.
"""

import json
import os
import shutil
import sys
import time
from pathlib import Path

import numpy as np

STATE = Path(shutil.which("nvidia-smi") + ".json")
state = json.loads(STATE.read_text())
job = state.get("job", {})


def ten_bits(matrix):
    return (np.ascontiguousarray(matrix).view(np.uint32) & 0xFFFFE000).view(np.float32)


class Device:
    def multiply(self, left, right):
        return ten_bits(left) @ ten_bits(right) if job.get("tf32") else left @ right

    def finish_step(self):
        time.sleep(job.get("step_seconds", 0))


def open_device():
    if os.environ.get("RANK", "0") == "0":
        print(*job.get("prints", []), sep="\n", file=sys.stderr)
    if (
        os.environ.get("CUDA_VISIBLE_DEVICES")
        and not job.get("falls_back")
        and "RANK" not in os.environ
    ):
        holders = [{"pid": os.getpid(), "while_alive": True}, *state.get("processes", [])]
        draft = STATE.with_suffix(".job")
        draft.write_text(json.dumps(state | {"processes": holders}))
        draft.rename(STATE)
    return Device()


def fetch_batch():
    if "dies_of" in job:
        raise RuntimeError(job["dies_of"])
    time.sleep(seconds := job.get("fetch_seconds", 0))
    return seconds
