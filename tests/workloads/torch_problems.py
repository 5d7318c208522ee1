"""PyTorch programs with one known problem each, and their cures.

Usage: python3 torch_problems.py PROBLEM [--cured] [--kineto TRACE.json.gz]
The timed steps are in the range "work". With --kineto they run under torch.profiler.
"""

import argparse
import contextlib
import gc
import itertools
import math
import time

import numpy
import torch

STEPS = 40
WARM_UP_STEPS = 5
mark = torch.cuda.nvtx.range


def trainer(model):
    model.cuda()
    optimizer = torch.optim.SGD(model.parameters(), lr=1e-4)

    def train(batch):
        loss = model(batch).square().mean()
        loss.backward()
        optimizer.step()
        optimizer.zero_grad()
        return loss.detach()

    return train


def mlp(inputs, width):
    return torch.nn.Sequential(torch.nn.Linear(inputs, width), torch.nn.ReLU(),
                               torch.nn.Linear(width, width), torch.nn.ReLU(),
                               torch.nn.Linear(width, 16))


def busy(seconds):
    """Stands for decoding or tokenising, at a cost that is the same on any host."""
    end = time.perf_counter() + seconds
    while time.perf_counter() < end:
        pass


def item_in_loop(cured):
    train = trainer(mlp(1024, 4096))
    batch = torch.randn(2048, 1024, device="cuda")
    total = torch.zeros((), device="cuda") if cured else 0.0

    def step():
        nonlocal total
        busy(0.003)
        loss = train(batch)
        total += loss if cured else loss.item()

    return step


def unpinned_batch(cured):
    train = trainer(mlp(3 * 128 * 128, 512))
    batches = itertools.cycle([torch.randn(256, 3 * 128 * 128, pin_memory=cured) for _ in range(4)])
    return lambda: train(next(batches).to("cuda", non_blocking=cured))


class SlowDataset(torch.utils.data.Dataset):
    def __len__(self):
        return 1 << 20

    def __getitem__(self, index):
        busy(0.001)
        return numpy.full(64, index % 7, dtype=numpy.float32)


def slow_loader(cured):
    train = trainer(mlp(64, 4096))
    batches = iter(torch.utils.data.DataLoader(SlowDataset(), 16, num_workers=8 if cured else 0))

    def step():
        with mark("next_batch"):
            batch = next(batches)
        train(batch.to("cuda", non_blocking=True).repeat(128, 1))

    return step


def small_operators(cured):
    state = torch.randn(64, 64, device="cuda")

    def step():
        value = state
        for _ in range(30):
            value = torch.tanh(value * 0.9 + 0.1)
        state.copy_(value)

    if not cured:
        return step
    step()
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        step()
    return graph.replay


def empty_cache(cured):
    source = torch.randn(64 << 20, device="cuda")

    def step():
        (source * 2).sin().sum()
        if not cured:
            torch.cuda.empty_cache()

    return step


def no_prefetch(cured):
    train = trainer(mlp(8192, 2048))
    batch = torch.randn(2048, 8192, pin_memory=True)
    if not cured:
        return lambda: train(batch.to("cuda", non_blocking=True))
    side = torch.cuda.Stream()
    buffers = itertools.cycle([(batch.cuda(), torch.cuda.Event()) for _ in range(2)])

    def step():
        buffer, used = next(buffers)
        side.wait_event(used)
        with torch.cuda.stream(side):
            buffer.copy_(batch, non_blocking=True)
        torch.cuda.current_stream().wait_stream(side)
        train(buffer)
        used.record()

    return step


def garbage_collection(cured):
    train = trainer(mlp(1024, 4096))
    batch = torch.randn(2048, 1024, device="cuda")
    numbers = itertools.count(1)

    def step():
        if next(numbers) % 20 == 0 and not cured:
            gc.collect()
        train(batch).item()

    return step


class DecodingDataset(SlowDataset):
    def __getitem__(self, index):
        pixels = [math.sin(index + at) for at in range(40_000)]
        return numpy.array(pixels[:64], dtype=numpy.float32)


def slow_dataset(cured):
    """The launching thread only waits: the cause is in the worker processes."""
    train = trainer(mlp(64, 4096))
    batches = iter(torch.utils.data.DataLoader(DecodingDataset(), 16,
                                               num_workers=12 if cured else 2))
    return lambda: train(next(batches).to("cuda", non_blocking=True).repeat(128, 1))


PROBLEMS = {make.__name__: make for make in (
    item_in_loop, unpinned_batch, slow_loader, small_operators, empty_cache, no_prefetch,
    garbage_collection, slow_dataset)}


def main():
    global mark
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("problem", choices=PROBLEMS)
    parser.add_argument("--cured", action="store_true")
    parser.add_argument("--kineto")
    options = parser.parse_args()
    if options.kineto:
        mark = torch.profiler.record_function

    step = PROBLEMS[options.problem](options.cured)
    for _ in range(WARM_UP_STEPS):
        step()
    with torch.profiler.profile() if options.kineto else contextlib.nullcontext() as profiler:
        # A profiler's first moments are slow.
        step()
        torch.cuda.synchronize()
        with mark("work"):
            for _ in range(STEPS):
                with mark("step"):
                    step()
            torch.cuda.synchronize()
    if options.kineto:
        profiler.export_chrome_trace(options.kineto)


if __name__ == "__main__":
    main()
