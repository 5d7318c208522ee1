"""Runs warpline-record as a pod would: first in namespaces of its own, from a read-only volume."""

import contextlib
import os
import subprocess
from pathlib import Path

import pytest

from support.harness import is_running, wait_for

NAMESPACES = ["unshare", "--user", "--map-root-user", "--pid", "--mount", "--net", "--fork",
              "--mount-proc", "--kill-child"]
# Hides the agent's own path to the directory, so that nothing can rely on it.
ENTER = ('mount --bind "$1" "$2" && mount -o remount,bind,ro "$2" && mount -t tmpfs none "$1" && '
         'volume=$2 && shift 2 && exec "$volume/warpline-record" "$@"')


def require_namespaces():
    if subprocess.run([*NAMESPACES, "true"], capture_output=True).returncode:
        pytest.skip("namespaces cannot be made here")


def in_pod(share, volume):
    """The start of a command that the launcher's arguments follow."""
    require_namespaces()
    volume.mkdir(parents=True, exist_ok=True)
    return [*NAMESPACES, "sh", "-c", ENTER, "sh", share, volume]


class Launched:
    """A running command, which leaving the `with` kills."""

    def __init__(self, directory, *command, **options):
        self.process = subprocess.Popen(
            list(map(str, command)), cwd=directory, text=True, stdin=subprocess.PIPE,
            stdout=subprocess.PIPE, stderr=subprocess.PIPE, **options)

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.process.kill()
        self.process.wait()

    def line(self):
        return self.process.stdout.readline().strip()

    def child(self):
        """In a pod, the launcher's pid on the host."""
        pid = self.process.pid
        return int(Path(f"/proc/{pid}/task/{pid}/children").read_text())

    def finish(self, status=0, input=""):
        self.stdout, self.stderr = self.process.communicate(input, timeout=120)
        assert self.process.returncode == status, (self.process.returncode, self.stderr)
        return self


def launch(directory, *command, status=0, input="", **options):
    with Launched(directory, *command, **options) as launched:
        return launched.finish(status, input)


def ended_run(cli, name):
    def find():
        return next((run for run in cli.json("runs")["runs"]
                     if run["spec"]["name"] == name and run["state"] not in ("queued", "running")),
                    None)
    return wait_for(find, f"the run {name} to end")


def report_of(cli, name):
    return cli.json("show", ended_run(cli, name)["report"])


@contextlib.contextmanager
def cgroup(path):
    """Makes a real cgroup, and yields the start of a command that runs in it."""
    root = Path("/sys/fs/cgroup/freezer")
    root = root if root.is_dir() else root.parent
    leaf = root / path
    try:
        leaf.mkdir(parents=True)
    except OSError:
        pytest.skip("cgroups cannot be made here")
    try:
        if not os.access(leaf / "cgroup.procs", os.W_OK):
            pytest.skip("cgroups cannot be joined here")
        yield ["sh", "-c", 'echo $$ > "$0/cgroup.procs" && exec "$@"', leaf]
    finally:
        procs = leaf / "cgroup.procs"
        wait_for(lambda: not procs.exists() or not any(map(is_running, procs.read_text().split())),
                 "the cgroup to empty")
        for folder in [leaf, *leaf.parents][:len(Path(path).parts)]:
            folder.rmdir()
