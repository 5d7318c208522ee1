"""What the injection tests share. A test module imports the fixtures that it uses."""

import os
import platform
import re
import shutil
import subprocess
import tempfile
from pathlib import Path

import pytest

from support.attach_cases import AttachCases
from support.harness import BIN, PROGRAMS


def may_trace():
    scope = Path("/proc/sys/kernel/yama/ptrace_scope")
    return int(scope.read_text() if scope.exists() else 0) <= (2 if os.getuid() == 0 else 0)


INJECTION_MARKS = [
    pytest.mark.agent,
    pytest.mark.skipif(platform.machine() != "x86_64", reason="injection needs x86-64"),
    pytest.mark.skipif(not may_trace(), reason="Yama forbids ptrace")]

DRIVER = PROGRAMS / "inject_library"
LIBRARY = PROGRAMS / "libinjected.so"
COLLECTOR = BIN / "libwarpline_collector.so"
# Status codes.
TIMED_OUT, NOT_FOUND, DENIED, NEVER, GONE, FAULT, NOT_NOW = 4, 5, 7, 9, 10, 13, 14


@pytest.fixture(name="start")
def start_fixture(tmp_path):
    started = []

    def start_cases(*cases, **options):
        started.append(AttachCases(tmp_path / f"log{len(started)}", *cases, **options))
        return started[-1]

    yield start_cases
    for program in started:
        program.kill()


@pytest.fixture(name="spawn")
def spawn_fixture():
    started = []

    def spawn_command(*command, **options):
        started.append(subprocess.Popen(list(map(str, command)), text=True, stdout=subprocess.PIPE,
                                        stdin=subprocess.PIPE, **options))
        return started[-1]

    yield spawn_command
    for process in reversed(started):
        process.kill()
        process.communicate()


@pytest.fixture(name="public")
def public_fixture():
    """A directory that anyone can read, with the test's programs."""
    with tempfile.TemporaryDirectory() as name:
        os.chmod(name, 0o755)
        for file in (DRIVER, LIBRARY, PROGRAMS / "attach_cases"):
            shutil.copy(file, name)
        yield Path(name)


@pytest.fixture(name="gate")
def gate_fixture(tmp_path):
    os.mkfifo(tmp_path / "gate")
    return tmp_path / "gate"


def command(pid, entry="Count", times=1, files=2, timeout_ms=30000, library=LIBRARY, sonames=(),
            driver=DRIVER):
    return list(map(str, [driver, pid, library, entry, times, files, timeout_ms, *sonames]))


def inject(pid, user=None, **options):
    """Returns what the entry returned each time."""
    done = subprocess.run(command(pid, **options), capture_output=True, text=True, user=user)
    assert done.returncode == 0, done.stdout[-500:] + done.stderr
    return list(map(int, done.stdout.split()))


def refusal(arguments, code, **options):
    done = subprocess.run(list(map(str, arguments)), capture_output=True, text=True, **options)
    assert done.returncode == 1 and done.stdout.startswith(f"{code} "), done
    return done.stdout


def state_of(pid):
    return re.search(r"State:\s+(.)", Path(f"/proc/{pid}/status").read_text())[1]
