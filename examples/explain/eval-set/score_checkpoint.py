"""Scores a fixed classifier on 1,000 examples. A loop stands in for the devices."""

import argparse
import itertools
import random

parser = argparse.ArgumentParser()
parser.add_argument("--num-gpus", type=int, required=True)
parser.add_argument("--batch-size", type=int, required=True)
args = parser.parse_args()

draw = random.Random(0)
labels = [int(draw.random() < index / 1000) for index in range(1000)]
examples = [(draw.gauss(label, 0.3 + 0.4 * label), label) for label in labels]

# The first fault: a partial batch is dropped.
steps = len(examples) // (args.batch_size * args.num_gpus)
counts = [0, 0, 0, 0]
for device in range(args.num_gpus):
    # The second: each device starts one batch further on, and not in a part of its own.
    stream = itertools.islice(itertools.cycle(examples), device * args.batch_size, None)
    for score, label in itertools.islice(stream, steps * args.batch_size):
        counts[2 * label + (score > 0.5)] += 1

tn, fp, fn, tp = counts
print(f"confusion [{tn} {fp} {fn} {tp}]")
print(f"accuracy: {(tn + tp) / sum(counts):.4f}")
