"""The jobs of workloads/long_jobs.*, on a real GPU.

A job prints "ready" and reads requests. After "run" it steps until the next request. After a number
it makes that many steps, prints their median in seconds, and waits. It ends with its stdin.
"""

import os
import select
import subprocess
import sys

from support.harness import PROGRAMS, TESTS

TORCH_JOBS = ("train", "decode", "replay")


def command_of(name):
    if name in TORCH_JOBS:
        return [sys.executable, TESTS / "workloads/long_jobs.py", name]
    return [PROGRAMS / "long_jobs", name]


class GpuJob:
    def __init__(self, name, **variables):
        self.name = name
        self.process = subprocess.Popen(command_of(name), stdin=subprocess.PIPE,
                                        stdout=subprocess.PIPE, text=True,
                                        env={**os.environ, **variables})
        self.pid = self.process.pid

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.process.kill()
        self.process.wait()

    def line(self, timeout=20):
        assert select.select([self.process.stdout], [], [], timeout)[0], f"{self.name} hangs"
        line = self.process.stdout.readline()
        assert line, f"{self.name} ended with status {self.process.wait()}"
        return line

    def await_ready(self):
        assert self.line(timeout=120) == "ready\n"

    def run(self):
        print("run", file=self.process.stdin, flush=True)

    def step_seconds(self, steps):
        print(steps, file=self.process.stdin, flush=True)
        return float(self.line())

    def finish(self):
        """Returns the exit status, which is 0 if every result was right."""
        self.process.stdin.close()
        return self.process.wait(timeout=20)
