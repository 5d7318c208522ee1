"""Warpline sees the work that the source launches, and times it as torch.profiler does."""

import json
import statistics
import subprocess

import pytest

from support import kineto
from support.harness import PROGRAMS, TESTS, of_kind
from support.workloads import TIMELINE_CASES, TORCH_STEPS, ranges_named, totals_within

TOLERANCE = 0.03
RECORDED = kineto.recorded_totals()
# Kernels of a few microseconds vary between calls by more than the tolerance, so medians are
# compared. They also run faster in a fresh process, so both tools get the same Python process.
REPEATS = {"vec_add": 41, "graph": 15, "tiny_kernels": 5, "malloc_in_loop": 5, "reuse_buffer": 5}


def median_totals(runs):
    return {key: statistics.median(run[key] for run in runs) for key in runs[0]}


@pytest.fixture(scope="module")
def side_by_side(gpu_cluster, torch, tmp_path_factory):
    """Each case's totals from Warpline and from torch.profiler."""
    output = tmp_path_factory.mktemp("reference") / "totals.json"
    calls = [case for case in TIMELINE_CASES for _ in range(REPEATS.get(case, 1))]
    command = ["python3", TESTS / "gpu/call_cases.py", PROGRAMS / "timeline_cases.so"]
    events = gpu_cluster.cli.events(gpu_cluster.cli.profile("--", *command, "-", *calls))
    subprocess.run([*command, output, *calls], check=True, timeout=300, capture_output=True)
    theirs = json.loads(output.read_text())
    return {
        case: (median_totals([totals_within([one], events) for one in ranges_named(case, events)]),
               median_totals([totals for name, totals in theirs if name == case]))
        for case in TIMELINE_CASES
    }


def compare(case, ours, theirs):
    print(f"\n{case}: {ours['kernels']} kernels, {ours['copies']} copies, {ours['kernel_ns']} ns; "
          f"{ours['kernel_ns'] / theirs['kernel_ns'] - 1:+.2%} from torch.profiler here, "
          f"{ours['kernel_ns'] / RECORDED[case]['kernel_ns'] - 1:+.2%} from its H100 recording")
    assert (ours["kernels"], ours["copies"]) == (theirs["kernels"], theirs["copies"])
    assert ours["kernel_ns"] == pytest.approx(theirs["kernel_ns"], rel=TOLERANCE)


@pytest.mark.parametrize("case", TIMELINE_CASES)
def test_counts_equal_the_source(case, remote, keep):
    report = remote.profile("--host", "gpu1", "--name", case, "--cwd", PROGRAMS, "--",
                            "./timeline_cases", case)
    keep(report, case)
    counts = (report["kernel_count"], report["copy_count"])
    assert counts == TIMELINE_CASES[case] == (RECORDED[case]["kernels"], RECORDED[case]["copies"])
    assert (report["lost_events"], report["truncated"], report["notes"]) == (0, False, [])

    events = remote.events(report)
    calls = {call.link: call for call in of_kind(events, "api")}
    for work in of_kind(events, "kernel", "copy", "memset"):
        assert calls[work.link].start < work.end


@pytest.mark.parametrize("case", TIMELINE_CASES)
def test_kernel_time_equals_torch_profilers(case, side_by_side):
    compare(case, *side_by_side[case])


@pytest.mark.parametrize("case", TORCH_STEPS)
def test_torch_case(case, remote, torch, keep, tmp_path):
    command = ["python3", "torch_cases.py", case, str(TORCH_STEPS[case])]
    report = remote.profile("--host", "gpu1", "--name", case, "--cwd", TESTS / "workloads", "--",
                            *command)
    keep(report, case)
    assert (report["lost_events"], report["truncated"], report["notes"]) == (0, False, [])
    trace = tmp_path / "trace.json"
    subprocess.run([*command, trace], cwd=TESTS / "workloads", check=True, timeout=300,
                   capture_output=True)
    events = remote.events(report)
    compare(case, totals_within(ranges_named("step", events), events), kineto.totals(trace))
