"""GetFrames and the diagnosis of frames, through the Python client and both command lines."""

import subprocess

import pytest

from support.harness import FIXTURES, PROGRAMS, Cluster
from support.python_client import PythonCli, warpline


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    cluster = Cluster(tmp_path_factory.mktemp("frames"))
    yield cluster
    cluster.close()


@pytest.fixture(scope="module")
def client(server):
    with warpline.Client(server.url, server.token) as connected:
        yield connected


def test_a_vulkan_report_gives_its_hitches_and_costs(client, tmp_path):
    subprocess.run([PROGRAMS / "generate_frames", "1020", tmp_path / "game.wlr"], check=True)
    report = client.import_file(tmp_path / "game.wlr")
    frames = client.frames(report, first=900)
    assert (frames.statistics.count, frames.statistics.limit) == (120, "gpu")
    assert [(hitch.frame, hitch.cause.split(" (")[0]) for hitch in frames.hitches] == [
        (952, "a slow 'shadows' on the GPU"), (999, "compiling the pipeline 'water'")]
    # It takes 3 ms, and a jitter of up to 10 µs.
    assert frames.passes[0].name == "colour" and 3e6 < frames.passes[0].per_frame_ns < 3.01e6
    [finding] = client.diagnose(report).findings
    assert (finding.id, finding.names) == ("frame_hitch", ["shadows", "water"])


def test_nsight_graphics_markers_fill_the_costs(client):
    report = client.import_file(FIXTURES / "formats/nvidia/nsight_graphics_events.xls")
    frames = client.frames(report)
    assert frames.passes and frames.labels[0].total_ns >= frames.passes[0].total_ns > 0
    assert len(frames.chart.mean_ns) == frames.statistics.count > 0


def test_both_command_lines_diagnose_presentmon(server, client, tmp_path):
    rows = (f"game.exe,7,{'90,9.5,88' if i == 50 else '10,9.5,3'}\n" for i in range(100))
    path = tmp_path / "capture.csv"
    path.write_text("Application,ProcessID,FrameTime,GPUBusy,CPUBusy\n" + "".join(rows))
    report = client.import_file(path)
    python = PythonCli(tmp_path, WARPLINE_SERVER=server.url, WARPLINE_TOKEN=server.token)
    for cli in (server.cli, python):
        for command in ("diagnose", "show"):
            text = " ".join(cli.run(command, report.id).stdout.split())
            assert "1 of 100 frames hitches, from the CPU [frame_hitch]: saves about 80.0" in text
