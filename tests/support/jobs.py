"""Jobs that are already running when Warpline meets them."""

import os
import sys

from support.fake_host import FAKES
from support.harness import TESTS
from support.pods import Launched

JOB = [sys.executable, TESTS / "workloads/running_job.py", FAKES]


class Job(Launched):
    """running_job.py. `inside` is the start of a command that ends by executing it."""

    def __init__(self, directory, *arguments, inside=(), **variables):
        environment = {**os.environ, "LD_LIBRARY_PATH": str(FAKES), **variables}
        super().__init__(directory, *inside, *JOB, *arguments, env=environment)
        self.pid = self.process.pid
        assert self.line() == "ready", self.process.stderr.read()

    def ask(self, request):
        self.process.stdin.write(request + "\n")
        self.process.stdin.flush()
        return self.line()


class SteppingJob(Launched):
    def __init__(self, directory, variables, inside=()):
        super().__init__(directory, *inside, sys.executable, TESTS / "workloads/stepping_job.py",
                         FAKES, env={**os.environ, "LD_LIBRARY_PATH": str(FAKES), **variables})
        self.pid = self.process.pid
        assert self.line() == "ready", self.process.stderr.read()

    def do(self, steps):
        print(steps, file=self.process.stdin, flush=True)
        assert self.line() == "done"

    def exec(self):
        print("exec", file=self.process.stdin, flush=True)
        assert self.line() == "ready"


def standby(cli):
    return cli.json("env")["variables"]


def listed(cli, *flags):
    """`warpline ps` by pid. It also holds the processes of other tests."""
    return {process["pid"]: process for process in cli.json("ps", *flags)["processes"]}
