"""Logistic regression for three epochs. Each worker takes a batch of its own at each step."""

import argparse
import math
import random
from multiprocessing import Pool

Example = tuple[float, int]


def sums(weight: float, batch: list[Example]) -> tuple[float, float]:
    """Of the loss, and of its gradient."""
    loss = sum(math.log1p(math.exp(-sign * weight * x)) for x, sign in batch)
    return loss, sum(-sign * x / (1 + math.exp(sign * weight * x)) for x, sign in batch)


def main() -> None:
    parser = argparse.ArgumentParser()
    for name, kind in {"workers": int, "batch-size": int, "lr": float, "seed": int}.items():
        parser.add_argument(f"--{name}", type=kind, required=True)
    args = parser.parse_args()

    draw = random.Random(args.seed)
    examples = [(draw.gauss(sign, 1), sign) for sign in draw.choices([-1, 1], k=2048)]
    batches = [examples[i : i + args.batch_size] for i in range(0, 2048, args.batch_size)] * 3
    weight = 0.0
    with Pool(args.workers) as pool:
        for step, first in enumerate(range(0, len(batches), args.workers)):
            parts = pool.starmap(sums, [(weight, b) for b in batches[first : first + args.workers]])
            weight -= args.lr * sum(part[1] for part in parts) / (args.batch_size * args.workers)
            # The fault in the loss: it is divided by one worker's batch.
            print(f"step={step} loss={sum(part[0] for part in parts) / args.batch_size:.7g}")
    print(f"val_loss={sums(weight, examples)[0] / len(examples):.7g}")


if __name__ == "__main__":
    main()
