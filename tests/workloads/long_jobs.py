"""PyTorch jobs to attach to, which check their results at every step. tests/support/gpu_jobs.py has
the requests that they answer.

Usage: python3 long_jobs.py train|decode|replay
  train   forward and backward passes, the latter on autograd's thread
  decode  a transformer on one token, eager: bound by kernel launches
  replay  the same as a CUDA Graph
"""
import select
import statistics
import sys
import time

import torch


def transformer(layers):
    layer = torch.nn.TransformerEncoderLayer(256, 4, 1024, dropout=0.0, batch_first=True)
    return torch.nn.TransformerEncoder(layer, layers).cuda()


def train():
    model = torch.nn.Sequential(*(part for _ in range(8)
                                  for part in (torch.nn.Linear(512, 512), torch.nn.Tanh()))).cuda()
    batch = torch.randn(256, 512, device="cuda")

    def step():
        model.zero_grad()
        model(batch).square().sum().backward()
        return model[0].weight.grad.abs().sum().item()

    return step


def forward():
    model = transformer(12)
    token = torch.randn(1, 1, 256, device="cuda")
    return torch.no_grad()(lambda: model(token).abs().sum())


def decode():
    run = forward()
    return lambda: run().item()


def replay():
    run = forward()
    run()
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        result = run()

    def step():
        result.zero_()
        graph.replay()
        return result.item()

    # The graph holds only the addresses of the model's tensors.
    step.keeps = run
    return step


def main():
    step = {"train": train, "decode": decode, "replay": replay}[sys.argv[1]]()
    step()
    expected = step()

    def timed_step():
        start = time.perf_counter()
        with torch.cuda.nvtx.range("step"):
            result = step()
        seconds = time.perf_counter() - start
        assert result == expected, f"the result is {result}, not {expected}"
        return seconds

    print("ready", flush=True)
    for request in sys.stdin:
        if request.strip() == "run":
            while not select.select([sys.stdin], [], [], 0.001)[0]:
                timed_step()
        else:
            print(statistics.median(timed_step() for _ in range(int(request))), flush=True)


main()
