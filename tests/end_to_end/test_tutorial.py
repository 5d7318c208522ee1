"""docs/tutorial.md shows what its commands print. Its `console` blocks need no GPU."""

import re
import subprocess

import pytest

from support.harness import BIN, TESTS

PAGE = (TESTS.parent / "docs/tutorial.md").read_text()
STATUS = "echo $?"


def transcript(page):
    """Returns each command with the output that is shown for it."""
    blocks = "".join(re.findall(r"^```console\n(.*?)^```$", page, re.M | re.S))
    return [tuple(step.split("\n", 1)) for step in re.split(r"^\$ ", blocks, flags=re.M)[1:]]


def shows(shown, printed):
    """Whether they are the same, if a line of `...` stands for one line or more."""
    pattern = "".join(r"(?:.*\n)+" if line == "...\n" else re.escape(line)
                      for line in shown.splitlines(keepends=True))
    return re.fullmatch(pattern, printed) is not None


def test_each_command_prints_what_the_page_shows(cli):
    (cli.directory / "tests").symlink_to(TESTS)
    env = {**cli.env, "PATH": f"{BIN}:{cli.env['PATH']}", "COLUMNS": "100"}
    steps = transcript(PAGE)
    assert {"show", "diagnose", "diff", "check"} <= {command.split()[1] for command, _ in steps}
    status = 0
    for command, shown in steps:
        if command == STATUS:
            assert shown == f"{status}\n"
            status = 0
            continue
        assert status == 0, f"the page hides a failure before {command}"
        result = subprocess.run(command, shell=True, cwd=cli.directory, env=env, timeout=300,
                                stdin=subprocess.DEVNULL, stdout=subprocess.PIPE,
                                stderr=subprocess.STDOUT, encoding="utf-8")
        assert shows(shown, result.stdout), f"$ {command}\n{result.stdout}"
        status = result.returncode
    assert status == 0


def test_the_commands_that_need_a_gpu_are_well_formed(cli):
    recordings = re.findall(r"^warpline profile (.*)", PAGE, re.M)
    assert recordings
    for words in map(str.split, recordings):
        assert "no host 'absent'" in cli.fails("profile", "--host=absent", *words)
        assert (TESTS.parent / words[words.index("python3") + 1]).is_file()


@pytest.mark.parametrize("shown, same", [
    ("a\nb\nc\n", True), ("...\nc\n", True), ("a\n...\nc\n", True),
    ("", False), ("a\nb\n", False), ("a\n.\nc\n", False), ("c\n...\n", False),
    ("a\n...\nb\nc\n", False),
])
def test_only_an_ellipsis_leaves_lines_out(shown, same):
    assert shows(shown, "a\nb\nc\n") == same
