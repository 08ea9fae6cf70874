"""jobctl-train's models in PyTorch. It runs under a Python that has torch and safetensors.

Usage: torch_twin.py evaluate MODEL.safetensors FOLDER
       torch_twin.py train START.safetensors END.safetensors FOLDER sgd|adamw STEPS
"""

import json
import sys

import numpy as np
import torch
from safetensors import safe_open
from safetensors.torch import load_file
from torch import nn


def sequential(layers, channels):
    modules = []
    for name, *numbers in (layer.split(":") for layer in layers.split(",")):
        if name == "conv":
            outputs, window = map(int, numbers)
            modules.append(nn.Conv2d(channels, outputs, window, padding=window // 2))
            channels = outputs
        elif name == "linear":
            if not any(isinstance(module, nn.Flatten) for module in modules):
                modules.append(nn.Flatten())
            modules.append(nn.LazyLinear(int(numbers[0])))
        elif name == "pool":
            modules.append(nn.MaxPool2d(int(numbers[0])))
        else:
            modules.append(nn.ReLU() if name == "relu" else nn.Dropout(float(numbers[0])))
    return nn.Sequential(*modules)


def load(file, folder, use):
    """The model in float64, and a folder's images, channels first, as the model wants them."""
    with safe_open(file, "pt") as opened:
        metadata = opened.metadata()
    mean, scale = (np.array(json.loads(metadata[key])) for key in ("input_mean", "input_scale"))
    images = torch.from_numpy((np.load(f"{folder}/x_{use}.npy") - mean) * scale).permute(0, 3, 1, 2)
    model = sequential(metadata["layers"], len(mean))
    model(images[:1].float())  # gives the linear layers their sizes
    model.load_state_dict(load_file(file), strict=True)
    return model.double(), images, torch.from_numpy(np.load(f"{folder}/y_{use}.npy")).long()


def evaluate(file, folder):
    model, images, labels = load(file, folder, "test")
    with torch.no_grad():
        logits = torch.cat([model.eval()(part) for part in images.split(500)])
    accuracy = (logits.argmax(1) == labels).double().mean()
    return {"acc": accuracy.item(), "loss": nn.functional.cross_entropy(logits, labels).item()}


def train(start, end, folder, optimizer_name, steps):
    """Takes full-batch steps from `start`, and tells how far that is from `start` and `end`."""
    model, images, labels = load(start, folder, "train")
    settings = {"params": model.parameters(), "lr": 0.01, "weight_decay": 0.1}
    if optimizer_name == "sgd":
        optimizer = torch.optim.SGD(momentum=0.9, **settings)
    else:
        optimizer = torch.optim.AdamW(**settings)
    schedule = torch.optim.lr_scheduler.CosineAnnealingLR(optimizer, int(steps))
    for _ in range(int(steps)):
        optimizer.zero_grad()
        nn.functional.cross_entropy(model(images), labels).backward()
        optimizer.step()
        schedule.step()

    def distance(file):
        theirs = load_file(file)
        return sum((ours - theirs[name]).norm().item() for name, ours in model.state_dict().items())

    return {"moved": distance(start), "apart": distance(end)}


if __name__ == "__main__":
    print(json.dumps({"evaluate": evaluate, "train": train}[sys.argv[1]](*sys.argv[2:])))
