"""Phases that each load one part of the GPU, inside an NVTX range of their name."""

import time

import torch

GIB = 1 << 30
PASSES = 200
COPIES = 8

half = torch.ones(8192, 8192, dtype=torch.float16, device="cuda")
source, target = (torch.ones(GIB // 4, device="cuda") for _ in range(2))
pinned = torch.ones(GIB // 4).pin_memory()


def repeat(times, work):
    for _ in range(times):
        work()


def pulse():
    """About 5 ms of one busy thread, and then 10 ms of nothing."""
    torch.cuda._sleep(10_000_000)
    torch.cuda.synchronize()
    time.sleep(0.01)


PHASES = {
    "idle": lambda: time.sleep(0.2),
    "tensor": lambda: repeat(150, lambda: half @ half),
    "dram": lambda: repeat(PASSES, lambda: torch.neg(source, out=target)),
    "upload": lambda: repeat(COPIES, lambda: target.copy_(pinned, non_blocking=True)),
    "download": lambda: repeat(COPIES, lambda: pinned.copy_(source, non_blocking=True)),
    "pulses": lambda: repeat(20, pulse),
}

half @ half, torch.neg(source, out=target), pulse()
for name, phase in PHASES.items():
    time.sleep(0.02)
    with torch.cuda.nvtx.range(name):
        phase()
        torch.cuda.synchronize()
