"""A Triton kernel that updates its input in place and reads it against the grain.

Usage: python3 triton_cases.py
It prints the sum of the result, which shows whether a profiler has run the kernel once too often.
"""
import torch
import triton
import triton.language as tl

SIDE = 4096


@triton.jit
def add_transposed(total, source, side: tl.constexpr, block: tl.constexpr):
    row = tl.program_id(0)
    columns = tl.program_id(1) * block + tl.arange(0, block)
    values = tl.load(source + columns * side + row)
    tl.store(total + row * side + columns, tl.load(total + row * side + columns) + values)


def main():
    source = torch.ones(SIDE, SIDE, device="cuda")
    total = torch.zeros(SIDE, SIDE, device="cuda")
    for _ in range(20):
        add_transposed[(SIDE, SIDE // 1024)](total, source, SIDE, 1024)
    print(f"sum {total.sum(dtype=torch.float64).item():.0f}")


if __name__ == "__main__":
    main()
