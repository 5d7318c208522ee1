"""Python programs with known stacks: python_cases.py CASE [SECONDS]

Tests find a line by the name in its "at:" comment.
"""

import asyncio
import multiprocessing
import os
import sys
import threading
import time
import zlib

SECONDS = float(sys.argv[2]) if len(sys.argv) > 2 else 0.12


def spin(seconds=SECONDS):
    end = time.thread_time() + seconds
    while time.thread_time() < end:
        for _ in range(5000):
            pass


class Dataset:
    def __init__(self, slow=False):
        if slow:
            spin()  # at: init

    def __getitem__(self, index):
        spin()  # at: getitem


def batches():
    yield spin()  # at: generator


async def fetch():
    await asyncio.sleep(0)
    spin()  # at: coroutine


def größe_λ():
    spin()  # at: unicode


def compress():
    data = os.urandom(1 << 18)
    end = time.thread_time() + SECONDS
    while time.thread_time() < end:
        zlib.compress(data)  # at: compress


def descend(depth):
    return descend(depth - 1) if depth else spin()  # at: descend


def work():
    Dataset()[0]  # at: work


def kinds():
    work()  # at: call work
    # By the last round, the interpreter has specialised the call.
    for count in range(100):
        Dataset(count == 99)  # at: call init
    for _ in batches():  # at: call generator
        pass
    asyncio.run(fetch())
    sorted([1], key=lambda _: größe_λ())  # at: callback
    compress()  # at: call compress
    descend(300)  # at: call descend


def in_thread():
    work()  # at: thread


def in_fork():
    work()  # at: fork


def in_spawn():
    work()  # at: spawn


def workers():
    for worker in (threading.Thread(target=in_thread),
                   multiprocessing.get_context("fork").Process(target=in_fork),
                   multiprocessing.get_context("spawn").Process(target=in_spawn)):
        worker.start()
        worker.join()


def recompiled():
    """Each function is freed before the next is made, so they share an address."""
    for number in range(6):
        names = {"spin": spin}
        exec(compile(f"def made_{number}(): spin({SECONDS / 2})", "<made>", "exec"), names)
        names.pop(f"made_{number}")()


def leaf_a():
    pass


def leaf_b():
    pass


def middle_a():
    leaf_a()


def middle_b():
    leaf_b()


def items_a():
    for _ in range(20):
        yield middle_a()


def seventy():
    """Calls so short that a stack changes while it is read."""
    end = time.thread_time() + 0.07 * SECONDS
    while time.thread_time() < end:
        for _ in range(20):
            middle_a()
            middle_b()
            list(items_a())


def thirty():
    spin(0.03 * SECONDS)


def split():
    for _ in range(10):
        seventy()
        thirty()


if __name__ == "__main__":
    globals()[sys.argv[1]]()  # at: main
