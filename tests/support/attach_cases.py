"""Runs tests/workloads/attach_cases, which checks that being attached to does it no harm."""

import os
import re
import signal
import subprocess
from pathlib import Path

from support.harness import PROGRAMS, wait_for

BUSY = ("malloc", "dlopen", "float", "signals")
TIMED_WAITS = ("nanosleep", "sleep", "poll", "epoll", "sigtimedwait", "ppoll", "futex", "socket")
ENDLESS_WAITS = ("read", "semaphore", "sigsuspend", "pause")


class AttachCases:
    """`prefix` is a command that ends in the program's exec, or in its only child's."""

    def __init__(self, log, *cases, prefix=(), program=PROGRAMS / "attach_cases", user=None,
                 **variables):
        self.log = log
        with log.open("w") as stream:
            self.process = subprocess.Popen(
                ["nice", *prefix, program, *cases], stdout=stream, stderr=stream, user=user,
                env={**os.environ, **{key: str(value) for key, value in variables.items()}})
        wait_for(lambda: "ready" in self.output() or self.process.poll() is not None, "its start")
        assert self.process.poll() is None, self.output()
        pid = self.process.pid
        children = Path(f"/proc/{pid}/task/{pid}/children").read_text().split()
        self.pid = int(children[0]) if children else pid

    def output(self):
        return self.log.read_text()

    def proc(self, name):
        return Path(f"/proc/{self.pid}/{name}")

    def files(self):
        return sorted(os.readlink(path) for path in self.proc("fd").iterdir())

    def generated_code(self):
        """Its executable mappings that have no file."""
        return re.findall(r"^\S+ r-xp \S+ 00:00 0 *$", self.proc("maps").read_text(), re.M)

    def copies_of(self, name):
        return len(re.findall(rf" r-xp .*{re.escape(name)}", self.proc("maps").read_text()))

    def finish(self):
        """Stops it, and returns each case's result."""
        def has_ended():
            # It may be about to enter a wait, and so miss one signal.
            if self.process.poll() is None:
                try:
                    os.kill(self.pid, signal.SIGTERM)
                except ProcessLookupError:
                    pass
            return self.process.poll() is not None

        wait_for(has_ended, "its end")
        assert self.process.returncode == 0, self.output()
        return dict(re.findall(r"^(\w+) ([0-9a-f]{16}) \d+$", self.output(), re.M))

    def kill(self):
        if self.process.poll() is None:
            os.kill(self.pid, signal.SIGKILL)
            self.process.wait()
