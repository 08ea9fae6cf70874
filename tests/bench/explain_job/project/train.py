"""Fits a small network to the shards in a folder, alone or as one of several workers."""

import argparse
import json
import os
import time

import featurekit
import machine
import numpy as np
import trainloop
from model import Network
from peers import Peers

parser = argparse.ArgumentParser()
parser.add_argument("--data", default="data")
parser.add_argument("--lr", type=float, default=0.2)
parser.add_argument("--momentum", type=float, default=0.0)
parser.add_argument("--batch-size", type=int, default=32)
parser.add_argument("--eval-batch", type=int, default=50)
parser.add_argument("--steps", type=int, default=200)
parser.add_argument("--seed", type=int)
parser.add_argument("--dtype", default="float32")
args, _ = parser.parse_known_args()
with open("settings.json") as file:
    settings = json.load(file)


def read_examples():
    shards = sorted(os.listdir(args.data))
    rows = np.concatenate([np.loadtxt(f"{args.data}/{name}", delimiter=",") for name in shards])
    features = featurekit.scale(rows[:, 1:]) * float(os.environ.get("INPUT_GAIN", "1"))
    return features.astype(args.dtype), rows[:, 0].astype(int)


def evaluate(network, features, labels):
    count = len(labels) // args.eval_batch * args.eval_batch
    guesses = network.forward(features[:count]).argmax(axis=1)
    accuracy = (guesses == labels[:count]).mean()
    print(f"val_acc={accuracy:.4f} eval_count={count}")


def main():
    peers = Peers()
    device = machine.open_device()
    features, labels = read_examples()
    random = np.random.default_rng(args.seed)
    network = Network(features.shape[1], settings["hidden"], random, args.dtype, device)
    for step, is_logged in trainloop.steps(args.steps):
        began = time.monotonic()
        batch = random.integers(200, len(labels), (peers.count, args.batch_size))[peers.rank]
        data_time = machine.fetch_batch()
        loss, gradients = network.gradients(features[batch], labels[batch])
        loss, *gradients = (total / peers.count for total in peers.add_up([loss, *gradients]))
        network.update(gradients, args.lr, args.momentum)
        device.finish_step()
        if is_logged and peers.rank == 0:
            times = f" time: {time.monotonic() - began:.4f} data_time: {data_time:.4f}"
            print(f"step={step} loss={loss:.9g}{times if data_time else ''}", flush=True)
    if peers.rank == 0:
        evaluate(network, features[:200], labels[:200])


main()
