"""GetMemory on a server, for generated reports and for a real one without --trace memory."""

import json
import subprocess

import pytest

from support.harness import FIXTURES, PROGRAMS, Cluster
from support.python_client import warpline


@pytest.fixture(scope="module")
def client(tmp_path_factory):
    cluster = Cluster(tmp_path_factory.mktemp("memory"))
    with warpline.Client(cluster.url, cluster.token) as connected:
        yield connected
    cluster.close()


@pytest.mark.parametrize("shape, leaks", [("driver", 5), ("tensors", 5), ("alive", 1000)])
def test_the_peak_is_the_one_that_the_program_knows(client, tmp_path, shape, leaks):
    known = json.loads(subprocess.check_output(
        [PROGRAMS / "generate_allocations", shape, "1000", tmp_path / "made.wlr"]))
    report = client.import_file(tmp_path / "made.wlr")
    assert max(report.summary.peak_memory_bytes,
               report.summary.peak_tensor_bytes) == known["peak_bytes"]
    memory = client.memory(report, by="range")
    assert [(group.site.name, group.bytes) for group in memory.alive.groups] == [
        ("step #/forward/layer #", known["peak_bytes"])]
    assert max(memory.chart.max_bytes) == known["peak_bytes"]
    assert memory.never_freed.count == leaks


def test_a_plain_cuda_report_has_its_allocations(client):
    memory = client.memory(client.import_file(FIXTURES / "malloc_in_loop.wlr"))
    space = memory.spaces[memory.space]
    assert space.title == "GPU 0 memory" and space.allocation_count > 10
    assert sum(group.bytes for group in memory.alive.groups) == space.peak_bytes > 0
    assert any("--trace memory" in note for note in memory.notes)
