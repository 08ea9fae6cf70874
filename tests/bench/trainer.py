#!/usr/bin/env python3
"""Time a step of jobctl-train's cnn at batch 256, beside the same step in PyTorch.

The two take turns, so that a change in the machine's load reaches both. The exit status is 1 if a
row misses its target.
"""

import argparse
import os
import statistics
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

HERE = Path(__file__).resolve().parent


@dataclass
class Row:
    device: str
    mode: str
    torch_style: str
    steps: int
    least_speed_up: float


ROWS = [
    Row("cpu", "exact", "eager-fp32", 40, 1.5),
    Row("cpu", "exact", "eager-fp32-channels-last", 40, 1.0),
    Row("cuda", "exact", "graph-fp32", 1000, 1.0),
    Row("cuda", "fast", "compiled-graph-bf16", 1000, 1.0),
]


class NoCard(Exception):
    pass


def last_pairs(*command):
    done = subprocess.run(list(map(str, command)), capture_output=True, text=True)
    if done.returncode != 0:
        if "needs a GPU" in done.stderr:
            raise NoCard(done.stderr.strip())
        sys.exit(f"{command[0]} failed:\n{done.stderr}")
    return dict(pair.split("=") for pair in done.stdout.split() if "=" in pair)


def compare(row, options):
    # At this rate the model is still learning at the end, so no gradient has become all zeros.
    ours = [options.bin / "jobctl-train", "--data", options.data, "--model", "cnn", "--lr", 0.0001]
    ours += ["--batch-size", 256, "--steps", row.steps, "--test-examples", 16, "--eval-every", 0]
    ours += ["--device", row.device, "--mode", row.mode, "--threads", options.threads]
    ours += ["--kernels", options.kernels] if row.device == "cpu" else []
    theirs = [options.torch, HERE / "trainer_torch.py", row.torch_style, row.steps, options.threads]
    rounds = [(last_pairs(*ours), last_pairs(*theirs)) for _ in range(options.rounds)]
    our_ms, their_ms = (
        [float(run["ms_per_step"]) for run in side] for side in zip(*rounds, strict=True)
    )
    speed_up = statistics.median(their_ms) / statistics.median(our_ms)

    def spread(times):
        return f"{statistics.median(times):.3f} ms ({min(times):.3f} to {max(times):.3f})"

    is_met = speed_up >= row.least_speed_up
    verdict = "met" if is_met else "MISSED"
    print(
        f"{row.device} {row.mode}, {rounds[0][0]['kernels']}: {spread(our_ms)}; "
        f"PyTorch {rounds[0][1]['version']} {row.torch_style}: {spread(their_ms)}; "
        f"{speed_up:.2f} times as fast, target {row.least_speed_up}: {verdict}",
        flush=True,
    )
    return is_met


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--torch", default=sys.executable, help="a Python that has PyTorch")
    default_bin = os.environ.get("JOBCTL_TEST_BIN", HERE.parents[1] / "build" / "bin")
    parser.add_argument("--bin", type=Path, default=default_bin, help="where jobctl-train is")
    parser.add_argument("--only", choices=["cpu", "gpu"])
    parser.add_argument("--data", default="synthetic", help="of 28 x 28 images, for jobctl-train")
    parser.add_argument("--kernels", default="auto")
    parser.add_argument("--threads", type=int, default=2)
    parser.add_argument("--rounds", type=int, default=3)
    options = parser.parse_args()
    results = []
    for row in ROWS:
        if options.only not in (None, "cpu" if row.device == "cpu" else "gpu"):
            continue
        try:
            results.append(compare(row, options))
        except NoCard as reason:
            print(f"{row.device} {row.mode}: SKIPPED ({reason})", flush=True)
    return 0 if all(results) else 1


if __name__ == "__main__":
    sys.exit(main())
