"""The CPythons that tests run: Debian's, and those in WARPLINE_TEST_PYTHONS (a list like PATH)."""

import functools
import os
import subprocess
import sys

import pytest

VERSIONS = ("3.10", "3.11", "3.12", "3.13")


def evaluate(python, expression):
    return subprocess.check_output([python, "-c", f"import sys, sysconfig; print({expression})"],
                                   text=True).strip()


@functools.cache
def installed():
    paths = [*filter(None, os.environ.get("WARPLINE_TEST_PYTHONS", "").split(":")), sys.executable]
    return {evaluate(path, "sysconfig.get_python_version()"): path for path in reversed(paths)}


def need_python(version):
    if version not in installed():
        pytest.skip(f"needs Python {version} in WARPLINE_TEST_PYTHONS")
    return installed()[version]
