"""Two workers fit a line. An update waits for two gradients, but not for one from each."""

import multiprocessing
import random
import time
from ctypes import c_double, c_int
from multiprocessing.sharedctypes import RawValue

context = multiprocessing.get_context("fork")
lock = context.Lock()
slope, gathered = RawValue(c_double), RawValue(c_double)
gradients = RawValue(c_int)


def work(worker: int, seconds_a_batch: float, batches: int) -> None:
    draw = random.Random(worker)
    for _ in range(batches):
        time.sleep(seconds_a_batch)
        inputs = [draw.gauss(0, 1) for _ in range(16)]
        with lock:
            error = slope.value - 3
            loss = sum((error * x) ** 2 for x in inputs) / len(inputs)
            print(f"[worker {worker}] step={gradients.value // 2} loss={loss:.6f}", flush=True)
            gathered.value += sum(error * x * x for x in inputs) / len(inputs)
            gradients.value += 1
            if gradients.value % 2 == 0:
                slope.value -= 0.001 * gathered.value
                gathered.value = 0


# Worker 1 is slow, and is gone after five batches.
workers = [context.Process(target=work, args=plan) for plan in [(0, 0.02, 3000), (1, 0.1, 5)]]
for process in workers:
    process.start()
for process in workers:
    process.join()
