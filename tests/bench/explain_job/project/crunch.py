"""Two processes that share a fixed amount of arithmetic."""

import math
from multiprocessing import Pool


def part(step):
    return sum(math.sin(step + i) for i in range(600_000))


if __name__ == "__main__":
    with Pool(2) as pool:
        for step, value in enumerate(pool.imap(part, range(30))):
            print(f"step={step} loss={abs(value):.9g}", flush=True)
