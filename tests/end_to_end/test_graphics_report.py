"""A Vulkan program's report in the commands that serve every report, in both command lines."""

import json
import subprocess

import pytest

from support.harness import PROGRAMS, Cluster
from support.python_client import PythonCli


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    directory = tmp_path_factory.mktemp("graphics")
    subprocess.run([PROGRAMS / "generate_frames", "120", directory / "game.wlr"], check=True)
    cluster = Cluster(directory)
    try:
        cluster.cli.run("import", directory / "game.wlr", "--name", "game")
        yield cluster
    finally:
        cluster.close()


@pytest.fixture(params=["c++", "python"])
def cli(request, server, tmp_path):
    if request.param == "c++":
        return server.cli
    return PythonCli(tmp_path, WARPLINE_SERVER=server.url, WARPLINE_TOKEN=server.token)


def test_show_speaks_of_frames_passes_and_draws(cli):
    shown = cli.json("show", "game")
    assert shown["has_graphics"] and shown["draw_count"] >= shown["render_pass_count"] >= 120
    text = " ".join(cli.run("show", "game").stdout.split())
    assert (f"In all 120 frames; {shown['render_pass_count']:,} render passes "
            f"with {shown['draw_count']:,} draws in ") in text
    assert all(word in text for word in ["Shaders", "Frame Summary", "colour", "shadows"])
    assert not [word for word in ["CUDA", "kernel", "Kernel", "no GPU work"] if word in text]


def test_no_table_is_titled_after_cuda(server):
    printed = server.cli.run("stats", "game").stdout
    assert "API Summary (cuda_api_sum)" in printed and "CUDA" not in printed


def test_a_budget_limits_a_render_pass(server, tmp_path):
    def check(time, status):
        limits = [{"subject": "render_pass", "name": "colour", "max_time": time}]
        (tmp_path / "budget.json").write_text(json.dumps({"limits": limits}))
        return server.cli.run("check", "game", "--budget", tmp_path / "budget.json", status=status)

    check("4ms", 0)
    assert "render pass colour" in check("2ms", 3).stdout
