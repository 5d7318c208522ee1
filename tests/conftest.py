import pytest

from support.harness import BIN, Cli, Cluster
from support.storage import StorageCluster

pytest.register_assert_rewrite("support.memory_checks", "support.vulkan", "support.vulkan_checks")


@pytest.fixture
def cli(tmp_path):
    return Cli(tmp_path / "user")


@pytest.fixture
def cluster(tmp_path):
    started = Cluster(tmp_path)
    yield started
    started.close()


@pytest.fixture
def serve(tmp_path):
    """Starts a StorageCluster."""
    started = []

    def start(*flags, **options):
        started.append(StorageCluster(tmp_path, *flags, **options))
        return started[-1]

    yield start
    for one in started:
        one.close()


def pytest_addoption(parser):
    parser.addoption("--slow", action="store_true", help="also build images and install the .deb")


def pytest_runtest_setup(item):
    if item.get_closest_marker("slow") and not item.config.getoption("slow"):
        pytest.skip("takes minutes; --slow runs it")
    if item.get_closest_marker("agent") and not (BIN / "warpline-agent").exists():
        pytest.skip("the agent is built only with the CUDA Toolkit")
