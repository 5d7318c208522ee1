"""Commands that run while a test goes on, and programs that wait for the test."""

import json
import re
import signal
import subprocess
import tempfile
from pathlib import Path

from support.harness import PROGRAMS, stop, wait_for

CASES = PROGRAMS / "nvtx_cases"


def until(name):
    """A shell command that waits for a file, and gives up after a minute in case a test failed."""
    return f"for _ in $(seq 1200); do [ -e {name} ] && break; sleep 0.05; done"


def shell(*commands):
    """A program for `profile`, in which "$0" is nvtx_cases."""
    return ["--", "sh", "-c", "\n".join(commands), CASES]


def states(cli):
    """Returns the runs' states, oldest first."""
    return [run["state"] for run in reversed(cli.json("runs")["runs"])]


class Background:
    """A running command whose output can be read at any time. Leaving the `with` ends it."""

    def __init__(self, cli, *arguments, **options):
        self.logs = Path(tempfile.mkdtemp(dir=cli.directory))
        with (self.logs / "out").open("a") as out, (self.logs / "err").open("a") as err:
            self.process = cli.start(*arguments, stdout=out, stderr=err, **options)

    def __enter__(self):
        return self

    def __exit__(self, *_):
        try:
            stop(self.process)
        except subprocess.TimeoutExpired:
            stop(self.process, signal.SIGKILL)
            raise

    @property
    def stdout(self):
        return (self.logs / "out").read_text(errors="replace")

    @property
    def stderr(self):
        return (self.logs / "err").read_text(errors="replace")

    def expect(self, pattern):
        """Waits until either stream matches, and returns the match."""
        def search():
            ended = self.process.poll() is not None
            output = self.stdout + self.stderr
            match = re.search(pattern, output)
            assert match or not ended, f"ended without printing {pattern}:\n{output}"
            return match
        return wait_for(search, pattern)

    def interrupt(self):
        self.process.send_signal(signal.SIGINT)

    def finish(self, status=0):
        assert self.process.wait(timeout=120) == status, self.stdout + self.stderr
        return self.stdout

    def report(self, status=0):
        return json.loads(self.finish(status))


def profiling(cli, *arguments):
    return Background(cli, "profile", "--format=json", *arguments)
