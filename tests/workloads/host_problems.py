"""Python programs that keep the fake GPU waiting.

Usage: python3 host_problems.py LIBRARY PROBLEM      LIBRARY is tests/fakes' libcuda_steps.so
"""

import ctypes
import math
import multiprocessing
import sys
import time

STEPS = 20
fake = ctypes.CDLL(sys.argv[1])


def gpu(*steps):
    words = [b"", *(step.encode() for step in steps)]
    fake.main(len(words), (ctypes.c_char_p * len(words))(*words))


class Dataset:
    def __getitem__(self, index):
        pixels = [math.sin(index + at) for at in range(200_000)]
        return pixels[0]


def fill(queue):
    for index in range(STEPS):
        queue.put(Dataset()[index])


def in_line():
    for index in range(STEPS):
        Dataset()[index]
        gpu("launch=1")


def in_worker():
    context = multiprocessing.get_context("fork")
    queue = context.Queue()
    context.Process(target=fill, args=(queue,)).start()
    for _ in range(STEPS):
        queue.get()
        gpu("launch=1")


def asleep():
    for _ in range(STEPS):
        time.sleep(0.03)
        gpu("launch=1")


if __name__ == "__main__":
    gpu("init")
    {"in_line": in_line, "in_worker": in_worker, "asleep": asleep}[sys.argv[2]]()
