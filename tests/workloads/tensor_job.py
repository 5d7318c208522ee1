"""Uses the fake PyTorch allocator: tensor_job.py FAKES [CODE]

It runs CODE among the names below. Without that it runs each line of stdin, and answers "done".
"""

import ctypes
import sys
from ctypes import c_int64, c_void_p

ctypes.CDLL(f"{sys.argv[1]}/libcuda.so.1")
STEPS = ctypes.CDLL(f"{sys.argv[1]}/libcuda_steps.so")
torch = None


def cuda(*steps):
    for step in steps:
        STEPS.main(2, (ctypes.c_char_p * 2)(b"", step.encode()))


def import_torch(variant="lazy"):
    """As Python loads an extension, but lazily, which ctypes cannot."""
    global torch
    dlopen = ctypes.CDLL(None).dlopen
    dlopen.restype = c_void_p
    path = f"{sys.argv[1]}/torch_{variant}/libc10_cuda.so"
    torch = ctypes.CDLL(path, handle=dlopen(path.encode(), 1))
    torch.FakeAllocateTensor.restype = torch.FakeLastReport.restype = c_int64


def allocate(size, device=0):
    return torch.FakeAllocateTensor(c_int64(size), device), size, device


def free(tensor):
    address, size, device = tensor
    torch.FakeFreeTensor(c_void_p(address), c_int64(size), device)


def protections():
    with open("/proc/self/maps") as maps:
        return [line.split()[:2] for line in maps if "libc10_cuda" in line]


def main():
    if len(sys.argv) > 2:
        return exec(compile(sys.argv[2], "script.py", "exec"), globals())
    print("ready", flush=True)
    for line in sys.stdin:
        exec(line, globals())
        print("done", flush=True)


main()
