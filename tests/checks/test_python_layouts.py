"""The agent's table of CPython's layouts, against the headers of each installed version."""

import re
import subprocess
from pathlib import Path

import pytest

from support.harness import TESTS
from support.pythons import VERSIONS, evaluate, need_python

SOURCE = TESTS.parent / "agent/cpu/python"
# The agent takes these from a 3.13 process itself, since patch releases move them.
DEBUG_OFFSETS = ("runtime_interpreters", "interpreter_next", "interpreter_threads")


def rows(text):
    found = [dict(re.findall(r"\.(\w+) = (\d+)", row)) for row in re.findall(r"{\.minor.*?}", text,
                                                                             re.S)]
    return {f"3.{row['minor']}": row for row in found}


@pytest.mark.parametrize("version", VERSIONS)
def test_table_matches_headers(version):
    include = Path(evaluate(need_python(version), "sysconfig.get_path('include')"))
    if not (include / "Python.h").exists():
        pytest.skip(f"needs the headers of Python {version}")
    printed = rows(subprocess.check_output([SOURCE / "print-layout", include], text=True))[version]
    table = rows((SOURCE / "layout.h").read_text())[version]
    for name in DEBUG_OFFSETS if version == "3.13" else ():
        del printed[name], table[name]
    assert table == printed
