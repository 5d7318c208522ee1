import shutil
import tempfile
from pathlib import Path

import pytest

from support.deployment import DEPLOY, Services, only, run


@pytest.fixture(scope="session")
def packages():
    """A directory that any user can read, with both packages and the tarball unpacked as tree/."""
    directory = Path(tempfile.mkdtemp())
    directory.chmod(0o755)
    run(DEPLOY / "package", "--no-build", directory)
    (directory / "tree").mkdir()
    run("tar", "-C", directory / "tree", "--strip-components=1", "-xf", only(directory, "*.tar.gz"))
    yield directory
    shutil.rmtree(directory)


@pytest.fixture
def scratch():
    """Like tmp_path, but other users can enter it."""
    directory = Path(tempfile.mkdtemp())
    directory.chmod(0o755)
    yield directory
    shutil.rmtree(directory)


@pytest.fixture
def services(scratch):
    started = Services()
    yield started
    started.close()
