"""`warpline completion`, with the Tab key pressed in each real shell."""

import os
import pty
import select
import shutil
import signal
import subprocess

import pytest

from support.harness import BIN, FIXTURES, Cli, stop, wait_for

# It would make a file if a shell ran it.
ODD_NAME = "odd: it's \"$(touch ran)\" `touch ran` *!"
SHELLS = {
    "bash": (["--norc", "--noprofile"], "source <(warpline completion bash)"),
    "zsh": (["-f"], "autoload -U compinit; compinit -uD; source <(warpline completion zsh)"),
    "fish": (["--no-config"], "set fish_autosuggestion_enabled 0; warpline completion fish|source"),
}
# What is typed, and the words that the command then gets.
CASES = [
    ("diag\t page\t --form\t j\t", ["diagnose", "pageable", "--format", "json"]),
    ("show od\t", ["show", ODD_NAME]),
    ("show 'od\t", ["show", ODD_NAME]),
    ("show odd:\t", ["show", ODD_NAME]),
    ("export lat\t --to=perf\t -o my\t",
     ["export", "latest", "--to=perfetto", "-o", "my file.wlr"]),
    ("profile -t cuda,os\t -- cat my\t",
     ["profile", "-t", "cuda,osrt", "--", "cat", "my file.wlr"]),
    ("profile -t vul\t --fra\t pre\t --time-d\t",
     ["profile", "-t", "vulkan", "--frame", "present", "--time-draws"]),
    ("users rem\t", ["users", "remove"]),
]


@pytest.fixture(scope="module")
def named(site):
    site.cli.run("import", "--name", ODD_NAME, FIXTURES / "vec_add.wlr")
    return site


@pytest.mark.parametrize("shell", SHELLS)
def test_tab_completes_commands_flags_values_reports_and_files(shell, named, tmp_path):
    if not shutil.which(shell):
        pytest.skip(f"there is no {shell}")
    flags, setup = SHELLS[shell]
    (tmp_path / "my file.wlr").touch()
    # It answers the Tab key as the real one, and otherwise only notes its arguments.
    (tmp_path / "bin").mkdir()
    (tmp_path / "bin/warpline").write_text(
        f'#!/bin/sh\n[ "$1" = completion ] && exec {BIN}/warpline "$@"\n'
        'printf "%s\\n" "$@" >got.part; mv got.part got\n')
    (tmp_path / "bin/warpline").chmod(0o755)
    keyboard, terminal = pty.openpty()
    process = subprocess.Popen(
        ["setsid", "--ctty", shell, *flags, "-i"], stdin=terminal, stdout=terminal, stderr=terminal,
        cwd=tmp_path, env={**named.cli.env, "HOME": str(tmp_path), "TERM": "xterm",
                           "PATH": f"{tmp_path}/bin:{os.environ['PATH']}"})

    def arguments_after(keys):
        def has_run():
            while select.select([keyboard], [], [], 0)[0]:
                os.read(keyboard, 4096)
            return (tmp_path / "got").exists()

        os.write(keyboard, f"{keys}\n".encode())
        wait_for(has_run, f"{shell} to run {keys!r}")
        arguments = (tmp_path / "got").read_text().splitlines()
        (tmp_path / "got").unlink()
        return arguments

    try:
        assert arguments_after(f"{setup}; warpline ready") == ["ready"]
        for keys, expected in CASES:
            assert arguments_after(f"warpline {keys}") == expected
        assert not (tmp_path / "ran").exists()
    finally:
        stop(process, signal.SIGKILL)
        os.close(keyboard)
        os.close(terminal)


def offered(cli, line):
    return cli.run("completion", "fish", "--line", line).stdout.splitlines()


@pytest.mark.agent
def test_hosts_come_from_the_server(site):
    assert offered(site.cli, "warpline profile --host gpu1,") == ["words", "gpu1,gpu1", "gpu1,gpu2"]


def test_without_a_server_it_starts_none(tmp_path):
    assert offered(Cli(tmp_path), "warpline show ") == ["files", "latest"]
    assert not (tmp_path / "home").exists()
