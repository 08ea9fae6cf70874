"""Fits a line up to a step limit, and logs as TensorFlow's Estimator does."""

import os
import random
import time

COUNTS_PER_UPDATE = int(os.environ.get("COUNTS_PER_UPDATE", "1"))
MAX_STEPS = 2000

draw = random.Random(0)
slope, step, updates, since = 0.0, 0, 0, time.perf_counter()
while step < MAX_STEPS:
    inputs = [draw.gauss(0, 1) for _ in range(32)]
    loss = sum((slope * x - 3 * x) ** 2 for x in inputs) / len(inputs)
    slope -= 0.002 * sum((slope * x - 3 * x) * x for x in inputs) / len(inputs)
    # The loss is logged by updates, and the rate by the counter.
    if updates % 100 == 0:
        print(f"INFO:tensorflow:loss = {loss:.7g}, step = {step + 1}")
    updates += 1
    step += COUNTS_PER_UPDATE
    if step % 100 == 0:
        now = time.perf_counter()
        print(f"INFO:tensorflow:global_step/sec: {100 / (now - since):.1f}")
        since = now
print(f"INFO:tensorflow:Loss for final step: {loss:.7g}.")
