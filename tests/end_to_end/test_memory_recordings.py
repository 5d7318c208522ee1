"""An H200's recordings of programs with known memory problems, and of their cures."""

import json

import pytest

from support.harness import TESTS, Cluster
from support.memory_checks import CUDA_CHECKS, KINETO_CHECKS, MIB, TORCH_CHECKS, only_finding

RECORDINGS = TESTS / "fixtures/memory"
CHECKS = {**{f"{name}.wlr": check for name, check in (CUDA_CHECKS | TORCH_CHECKS).items()},
          **{f"kineto_{name}.json.gz": check for name, check in KINETO_CHECKS.items()}}


@pytest.fixture(scope="module")
def served(tmp_path_factory):
    cluster = Cluster(tmp_path_factory.mktemp("recordings"))
    yield cluster.cli
    cluster.close()


@pytest.mark.parametrize("file", CHECKS)
def test_a_recording_has_its_programs_own_figures_and_only_its_finding(served, file):
    known = json.loads((RECORDINGS / f"{file.split('.')[0]}.json").read_text())
    served.run("import", RECORDINGS / file)
    CHECKS[file](served, "latest", known)


def test_a_gpu_too_full_for_a_context_has_its_holder_named(cli):
    finding = only_finding(cli, RECORDINGS / "no_context.wlr", "out_of_memory")
    assert "Nothing of its own was alive" in finding["evidence"] and "(fill)" in finding["evidence"]
    assert "--trace memory" not in finding["advice"]


def test_a_leak_fails_the_check_against_its_cure(cli):
    cure, leak = RECORDINGS / "bounded_history.wlr", RECORDINGS / "memory_growth.wlr"
    gates = cli.json("check", leak, "--baseline", cure, "--max-slowdown=50%", status=3)["gates"]
    assert [gate["peak"]["change_bytes"] for gate in gates
            if gate["verdict"] == "regressed"] == [36 * 8 * MIB]
