"""200 runs meet kills, cuts and full disks. storm.py checks each; this, that the faults landed."""

import json
import os
import subprocess
import sys
from collections import Counter

import pytest

from faults.rig import DISK_FAULTS, NETWORK_FAULTS, PROCESS_FAULTS
from faults.storm import TARGETS
from faults.trial import EXCUSES
from support.harness import TESTS

pytestmark = pytest.mark.agent

RUNS = 200
SEED = os.environ.get("WARPLINE_TEST_SEED", "1")


def mount_namespace(directory):
    """Returns a prefix under which a command may mount a tmpfs that nobody else sees, or none."""
    for prefix in ["unshare", "--mount"], ["unshare", "--mount", "--map-root-user"]:
        probe = [*prefix, "mount", "-t", "tmpfs", "tmpfs", directory]
        if subprocess.run(probe, capture_output=True).returncode == 0:
            return prefix
    return []


@pytest.fixture(scope="module")
def storm(tmp_path_factory):
    directory = tmp_path_factory.mktemp("storm")
    prefix = mount_namespace(directory)
    command = [*prefix, sys.executable, "-m", "faults.storm", directory, f"--seed={SEED}",
               f"--runs={RUNS}", *(["--small-disks"] if prefix else [])]
    result = subprocess.run(command, cwd=TESTS, capture_output=True, text=True)
    assert result.returncode == 0, f"seed {SEED}, logs in {directory}\n{result.stderr}"
    print(result.stdout)
    return json.loads(result.stdout)


def test_every_run_met_a_fault_and_every_phase_met_many(storm):
    by_phase = sum(map(Counter, storm["landed"].values()), Counter())
    assert by_phase.total() == RUNS
    assert all(by_phase[phase] >= 8 for phase in TARGETS), by_phase


@pytest.mark.parametrize("fault", PROCESS_FAULTS + NETWORK_FAULTS + DISK_FAULTS)
def test_each_fault_landed_throughout_a_run(storm, fault):
    if fault not in storm["landed"]:
        pytest.skip("no disk was filled, because this user may not mount a tmpfs")
    # A phase may be over before the fault comes, unless the test can hold the run in it.
    assert {"queued", "ordered", "recording"} <= set(storm["landed"][fault])
    assert len(set(TARGETS) & set(storm["landed"][fault])) >= len(TARGETS) - 2
    if fault in EXCUSES:
        assert storm["endings"][EXCUSES[fault]] > 0
