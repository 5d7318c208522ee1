import pytest

from support.harness import BIN, Cli, Cluster


@pytest.fixture
def cli(tmp_path):
    return Cli(tmp_path / "user")


@pytest.fixture
def cluster(tmp_path):
    started = Cluster(tmp_path)
    yield started
    started.close()


def pytest_runtest_setup(item):
    if item.get_closest_marker("agent") and not (BIN / "warpline-agent").exists():
        pytest.skip("the agent is built only with the CUDA Toolkit")
