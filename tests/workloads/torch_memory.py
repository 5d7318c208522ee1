"""PyTorch jobs with one known memory problem each, and their cures.

Usage: python3 torch_memory.py growth|too_large [--cured] [--helper] [--kineto TRACE.json.gz]
It prints PyTorch's own account of the job's memory.
"""

import argparse
import contextlib

import torch

STEPS = 20
mark = torch.cuda.nvtx.range


def trainer():
    model = torch.nn.Sequential(torch.nn.Linear(1024, 4096), torch.nn.ReLU(),
                                torch.nn.Linear(4096, 1000)).cuda()
    optimizer = torch.optim.Adam(model.parameters())

    def train(batch):
        with mark("forward"):
            scores = model(batch)
        with mark("backward"):
            scores.square().mean().backward()
        optimizer.step()
        optimizer.zero_grad()
        return scores.detach()

    return train


def remember(history, scores, cured):
    probabilities = scores.softmax(1)
    history.append(probabilities.cpu() if cured else probabilities)


def growth(cured):
    """Keeps each step's predictions on the GPU."""
    train = trainer()
    batch = torch.randn(4096, 1024, device="cuda")
    history = []
    return lambda: remember(history, train(batch), cured)


def distances(points, others):
    return points[:, None] - others[None, :]


def too_large(cured):
    """Makes a matrix that would fill the GPU twice, or else a few of its rows at a time."""
    train = trainer()
    batch = torch.randn(4096, 1024, device="cuda")
    count = int((2 * torch.cuda.get_device_properties(0).total_memory / 4) ** 0.5)
    points = torch.randn(count, device="cuda")

    def step():
        train(batch)
        distances(points[:1024] if cured else points, points).abs_().amin()

    return step


def main():
    parser = argparse.ArgumentParser()
    parser.add_argument("problem", choices=["growth", "too_large"])
    parser.add_argument("--cured", action="store_true")
    parser.add_argument("--helper", action="store_true", help="call warpline.trace_tensors()")
    parser.add_argument("--kineto", help="run under torch.profiler, and write its trace here")
    options = parser.parse_args()
    if options.helper:
        import warpline
        warpline.trace_tensors()
    profiler = torch.profiler.profile(profile_memory=True) if options.kineto else None
    step = globals()[options.problem](options.cured)
    failed = False
    with profiler or contextlib.nullcontext():
        try:
            for _ in range(STEPS):
                with mark("step"), torch.profiler.record_function("step"):
                    step()
        except torch.OutOfMemoryError:
            failed = True
        torch.cuda.synchronize()
    if profiler:
        profiler.export_chrome_trace(options.kineto)
    print("max_memory_allocated", torch.cuda.max_memory_allocated())
    print("max_memory_reserved", torch.cuda.max_memory_reserved())
    raise SystemExit(failed)


if __name__ == "__main__":
    main()
