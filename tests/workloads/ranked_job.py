"""A rank of a torchrun job that trains on the GPU, with data-loader workers: ranked_job.py SECONDS.

The ranks share one GPU, so they meet through Gloo. Each prints its pid once it has made a step.
"""

import os
import sys
import time

import torch
import torch.distributed


def main() -> None:
    torch.distributed.init_process_group("gloo")
    weights = torch.ones(256, 256, device="cuda")
    loader = torch.utils.data.DataLoader(torch.ones(1 << 14, 256), batch_size=8, num_workers=1)
    deadline = None
    while deadline is None or time.monotonic() < deadline:
        for batch in loader:
            (batch.cuda() @ weights).sum().item()
            if deadline is None:
                torch.distributed.barrier()
                os.write(1, f"pid={os.getpid()}\n".encode())
                deadline = time.monotonic() + float(sys.argv[1])
            if time.monotonic() > deadline:
                break
    torch.distributed.destroy_process_group()


if __name__ == "__main__":
    main()
