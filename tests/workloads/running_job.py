"""A job to attach to: running_job.py FAKES [NAME...]

It launches fake kernels until its stdin closes. Each line of stdin is a request, and is answered.
"""

import ctypes
import os
import select
import sys
import threading
import time

ctypes.CDLL(f"{sys.argv[1]}/libcuda.so.1")
STEPS = ctypes.CDLL(f"{sys.argv[1]}/libcuda_steps.so")


def cuda(step):
    STEPS.main(2, (ctypes.c_char_p * 2)(b"", step.encode()))


def train_step():
    cuda("launch=1")
    end = time.thread_time() + 0.002
    while time.thread_time() < end:
        for _ in range(1000):
            pass


def late_work():
    for _ in range(20):
        train_step()


def wait_for_ever():
    threading.Event().wait()


def fork_worker():
    if (worker := os.fork()) == 0:
        hang_up = select.poll()
        hang_up.register(0, select.POLLHUP)
        hang_up.poll()
        os._exit(0)
    return worker


def run_thread():
    thread = threading.Thread(target=late_work)
    thread.start()
    thread.join()
    return "joined"


def main():
    requests = {"fork": fork_worker, "thread": run_thread, "ping": lambda: "pong"}
    os.nice(5)
    cuda("init")
    threading.Thread(target=wait_for_ever, daemon=True).start()
    print("ready", flush=True)
    while True:
        train_step()
        if select.select([sys.stdin], [], [], 0.01)[0]:
            if not (request := sys.stdin.readline().strip()):
                return
            print(requests[request](), flush=True)


main()
