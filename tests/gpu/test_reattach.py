"""Unprepared jobs are recorded again and again. They all run at once, to save time."""

import importlib.util
import os
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from types import SimpleNamespace

import pytest

from support.gpu_jobs import TORCH_JOBS, GpuJob, command_of
from support.harness import Cli, Cluster, of_kind

# The job, how often it is recorded, whether it has graphs, and whether CUPTI must detach.
CASES = {
    "train": ("train", 50, False, True),
    "graph": ("graph", 50, True, True),
    "replay": ("replay", 50, True, True),
    "polled": ("polled", 50, True, True),
    "threads": ("threads", 15, True, False),
    "graph-12": ("graph", 30, True, True),
    "polled-12": ("polled", 30, True, True),
    "threads-12": ("threads", 15, True, False),
}


def tritons_cupti():
    triton = importlib.util.find_spec("triton")
    return triton and next(Path(triton.origin).parent.rglob("libcupti.so.12"), None)


def can_run(case):
    if CASES[case][0] in TORCH_JOBS:
        return importlib.util.find_spec("torch") is not None
    return not case.endswith("-12") or tritons_cupti() is not None


def record_repeatedly(cli, case):
    name, cycles, _, _ = CASES[case]
    variables = {"LD_PRELOAD": str(tritons_cupti())} if case.endswith("-12") else {}
    with GpuJob(name, **variables) as job:
        job.await_ready()
        job.run()
        reports = [cli.json("profile", "--host=gpu1", "--pid", job.pid, "--duration=100ms",
                            "--sample=none" if cycle % 10 else "--sample=cpu", timeout=30)
                   for cycle in range(cycles)]
        job.step_seconds(10)
        return SimpleNamespace(reports=reports, status=job.finish())


@pytest.fixture(scope="module")
def node(host, tmp_path_factory):
    cluster = Cluster(tmp_path_factory.mktemp("attach"))
    cluster.start_agent("gpu1", "--allow-attach", os.getuid())
    yield cluster
    cluster.close()


@pytest.fixture(scope="module")
def remote(node):
    return node.cli


@pytest.fixture(scope="module")
def outcomes(remote):
    with ThreadPoolExecutor(len(CASES)) as pool:
        yield {case: pool.submit(record_repeatedly, remote, case)
               for case in CASES if can_run(case)}


@pytest.mark.parametrize("case", CASES)
def test_a_job_survives_with_its_results_and_shows_its_kernels(case, outcomes, remote, keep):
    if case not in outcomes:
        pytest.skip("PyTorch or Triton's CUPTI 12 is not installed")
    _, _, has_graphs, detaches = CASES[case]
    outcome = outcomes[case].result()
    reports = outcome.reports
    notes = [note for report in reports for note in report["notes"] if "NVTX" not in note]
    print(f"\n{case}: {len(reports)} recordings, status {outcome.status}, least kernels",
          min(report["kernel_count"] for report in reports), "lost",
          sum(report["lost_events"] for report in reports),
          {note[:110]: notes.count(note) for note in notes})
    if case == "replay":
        keep(reports[-1], "attached_graph")
    assert outcome.status == 0
    assert all(report["kernel_count"] > 0 and not report["truncated"] for report in reports)
    assert any("stayed attached" in note for note in notes) != detaches
    for report in (reports[0], reports[-1]):
        events = remote.events(report)
        kernels = of_kind(events, "kernel")
        assert any(kernel.object != 0 for kernel in kernels) == has_graphs
        calls = {call.link for call in of_kind(events, "api")}
        assert sum(kernel.link in calls for kernel in kernels) > 0.8 * len(kernels)
        assert any("warpline env" in note for note in report["notes"])


@pytest.mark.parametrize("name", ["graph", "launches", "polled"])
def test_cupti_also_leaves_a_started_program_after_its_duration(name, host, tmp_path):
    report = Cli(tmp_path).profile("--duration=2s", "--sample=none", "--", "sh", "-c",
                                   '(echo run; sleep 3.5) | "$@"', "sh", *command_of(name))
    assert report["kernel_count"] > 0 and report["lost_events"] == 0
    assert not any("stayed attached" in note for note in report["notes"])
