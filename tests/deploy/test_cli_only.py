"""WARPLINE_CLI_ONLY."""

import pytest

from support.deployment import CLEAN, SOURCE, need, run
from support.harness import BUILD


def configure(build):
    need("cmake", "ninja")
    run("cmake", "-S", SOURCE, "-B", build, "-GNinja", "-DWARPLINE_CLI_ONLY=ON",
        "-DWARPLINE_WERROR=ON")


def test_it_looks_for_nothing_that_only_the_others_need(tmp_path):
    configure(tmp_path)
    sought = {line.partition(":")[0] for line in (tmp_path / "CMakeCache.txt").open()}
    assert "ARCHIVE_grpc" in sought
    assert not sought & {"NPM", "CUDA_INCLUDE", "ARCHIVE_sqlite3", "RAPIDJSON_INCLUDE_DIR",
                         "GTest_DIR"}


@pytest.mark.slow
def test_it_builds_and_installs_only_the_command_line(tmp_path):
    build = f"{BUILD}-cli"
    configure(build)
    run("cmake", "--build", build, "--parallel", "2", timeout=3600)
    run("cmake", "--install", build, "--prefix", tmp_path / "usr")
    assert [path.name for path in (tmp_path / "usr/lib/warpline").iterdir()] == ["warpline"]
    refusal = run(tmp_path / "usr/bin/warpline", "list", status=1, env={**CLEAN, "HOME": tmp_path})
    assert "warpline login" in refusal.stderr
