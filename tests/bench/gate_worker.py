"""One recording of gate.py. Usage: train|decode STEPS SLOWDOWN

It builds its model, says "ready", and runs its steps when a line arrives on stdin. A SLOWDOWN of
0.1 gives train a batch that is 10% larger, and makes the host spend 10% longer on a decode step.
"""

import sys
import time
from pathlib import Path

import torch

sys.path.insert(0, str(Path(__file__).resolve().parent.parent / "workloads"))
import torch_cases  # noqa: E402

workload, steps, slowdown = sys.argv[1], int(sys.argv[2]), float(sys.argv[3])


def with_more_host_time(step):
    def slower():
        start = time.perf_counter()
        step()
        end = start + (time.perf_counter() - start) * (1 + slowdown)
        while time.perf_counter() < end:
            pass

    return slower


if workload == "train":
    step = torch_cases.train(batch=round(256 * (1 + slowdown)))
else:
    step = with_more_host_time(torch_cases.decode())
torch.cuda.synchronize()
print("ready", flush=True)
sys.stdin.readline()
for _ in range(5):
    step()
for _ in range(steps):
    with torch.cuda.nvtx.range("step"):
        step()
