import importlib.util
import os
import shutil
from pathlib import Path

import pytest

from support.harness import BIN, PROGRAMS, Cli, Cluster


@pytest.fixture(scope="session")
def host(tmp_path_factory):
    """What `doctor` says of this machine, which must be able to trace."""
    if not (BIN / "warpline-agent").exists() or not (PROGRAMS / "timeline_cases").exists():
        pytest.skip("the GPU tests are built only with the CUDA Toolkit")
    info = Cli(tmp_path_factory.mktemp("doctor")).json("doctor")
    if not info["gpus"]:
        pytest.skip("no GPU here; tests/pack-gpu packs these tests for a host that has one")
    return info


@pytest.fixture(scope="session")
def gpu_cluster(host, tmp_path_factory):
    cluster = Cluster(tmp_path_factory.mktemp("cluster"))
    cluster.start_agent("gpu1")
    yield cluster
    cluster.close()


@pytest.fixture
def remote(gpu_cluster):
    return gpu_cluster.cli


@pytest.fixture(scope="session")
def torch(host):
    if importlib.util.find_spec("torch") is None:
        pytest.skip("PyTorch is not installed")


@pytest.fixture
def keep(remote):
    """Saves a report in WARPLINE_KEEP_REPORTS, if that is set, to become a fixture."""

    def save(report, name):
        if folder := os.environ.get("WARPLINE_KEEP_REPORTS"):
            remote.run("export", report["id"], "-f", "-o", "kept.wlr")
            shutil.copy(remote.directory / "kept.wlr", Path(folder) / f"{name}.wlr")

    return save
