"""PyTorch's side of trainer.py: the median time of a step of cnn at batch 256.

Usage: trainer_torch.py STYLE STEPS THREADS, with a style from trainer.py's rows.

The batch is already in place, so PyTorch pays nothing for loading data.
"""

import statistics
import sys
import time

import torch
from torch import nn

# As jobctl-train does, a card gets several steps before the host waits for it.
STEPS_AT_ONCE_ON_A_CARD = 32


def cnn():
    return nn.Sequential(
        *(nn.Conv2d(1, 32, 3, padding=1), nn.ReLU(), nn.MaxPool2d(2)),
        *(nn.Conv2d(32, 64, 3, padding=1), nn.ReLU(), nn.MaxPool2d(2)),
        *(nn.Flatten(), nn.Linear(3136, 128), nn.ReLU(), nn.Linear(128, 10)),
    )


def make_step(style, device):
    is_bf16 = "bf16" in style
    is_channels_last = is_bf16 or "channels-last" in style
    layout = torch.channels_last if is_channels_last else torch.contiguous_format
    model = cnn().to(device, memory_format=layout)
    images = torch.randn(256, 1, 28, 28, device=device).to(memory_format=layout)
    labels = torch.randint(10, (256,), device=device)
    optimizer = torch.optim.SGD(
        model.parameters(), lr=0.0001, momentum=0.9, weight_decay=0.0005, fused=device == "cuda"
    )

    def loss(images, labels):
        with torch.autocast(device, torch.bfloat16, enabled=is_bf16, cache_enabled=False):
            return nn.functional.cross_entropy(model(images), labels)

    loss_of = torch.compile(loss) if "compiled" in style else loss

    def step():
        optimizer.zero_grad(set_to_none=True)
        loss_of(images, labels).backward()
        optimizer.step()

    return step


def as_graph(step):
    stream = torch.cuda.Stream()
    stream.wait_stream(torch.cuda.current_stream())
    with torch.cuda.stream(stream):
        for _ in range(5):
            step()
    torch.cuda.current_stream().wait_stream(stream)
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        step()

    def replay():
        for _ in range(STEPS_AT_ONCE_ON_A_CARD):
            graph.replay()
        torch.cuda.synchronize()

    return replay


def main(style, steps, threads):
    torch.set_num_threads(int(threads))
    is_on_card = "graph" in style
    if is_on_card and not torch.cuda.is_available():
        sys.exit("PyTorch needs a GPU, and this build of it sees none")
    torch.backends.cudnn.benchmark = True
    torch.backends.cudnn.allow_tf32 = False  # or fp32 would mean 10 bits of mantissa
    step = make_step(style, "cuda" if is_on_card else "cpu")
    advance, at_once = (as_graph(step), STEPS_AT_ONCE_ON_A_CARD) if is_on_card else (step, 1)
    warm_up = 3
    times = []
    for _ in range(warm_up + max(1, int(steps) // at_once)):
        began = time.perf_counter()
        advance()
        times.append((time.perf_counter() - began) * 1000 / at_once)
    print(f"version={torch.__version__} ms_per_step={statistics.median(times[warm_up:]):.4f}")


if __name__ == "__main__":
    main(*sys.argv[1:])
