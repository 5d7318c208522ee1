"""Warpline sees the work that the source launches, and times it as torch.profiler does."""

import json
import statistics
import subprocess
import sys

import pytest

from support import kineto
from support.harness import PROGRAMS, TESTS, of_kind
from support.workloads import TIMELINE_CASES, TORCH_STEPS, totals_in_steps

TOLERANCE = 0.03
RECORDED = kineto.recorded_totals()


def repeats(case):
    """A single kernel of a few microseconds varies by more than the tolerance."""
    return 7 if case == "vec_add" else 1


@pytest.fixture(scope="module")
def live_reference(torch, tmp_path_factory):
    output = tmp_path_factory.mktemp("reference") / "totals.json"
    cases = [case for case in TIMELINE_CASES for _ in range(repeats(case))]
    subprocess.run([sys.executable, TESTS / "gpu/reference.py", PROGRAMS / "timeline_cases.so",
                    output, *cases], check=True, timeout=300)
    return json.loads(output.read_text())


def compare(case, ours, live):
    recorded = RECORDED[case]
    print(f"\n{case}: {ours['kernels']} kernels, {ours['copies']} copies, {ours['kernel_ns']} ns; "
          f"{ours['kernel_ns'] / live['kernel_ns'] - 1:+.2%} from torch.profiler here, "
          f"{ours['kernel_ns'] / recorded['kernel_ns'] - 1:+.2%} from its recording")
    for key in ("kernels", "copies"):
        assert ours[key] == live[key] == recorded[key]
    assert ours["kernel_ns"] == pytest.approx(live["kernel_ns"], rel=TOLERANCE)


def median_totals(runs):
    return {key: statistics.median(run[key] for run in runs) for key in runs[0]}


@pytest.mark.parametrize("case", TIMELINE_CASES)
def test_timeline_case(case, remote, live_reference, keep):
    runs = []
    for _ in range(repeats(case)):
        report = remote.profile("--host", "gpu1", "--name", case, "--cwd", PROGRAMS, "--",
                                "./timeline_cases", case)
        assert (report["kernel_count"], report["copy_count"]) == TIMELINE_CASES[case]
        assert (report["lost_events"], report["truncated"], report["notes"]) == (0, False, [])
        runs.append({"kernels": report["kernel_count"], "kernel_ns": report["kernel_ns"],
                     "copies": report["copy_count"]})
    keep(report, case)

    events = remote.events(report)
    calls = {call.link: call for call in of_kind(events, "api")}
    for work in of_kind(events, "kernel", "copy", "memset"):
        assert calls[work.link].start < work.end
    compare(case, median_totals(runs), median_totals(live_reference[case]))


@pytest.mark.parametrize("case", TORCH_STEPS)
def test_torch_case(case, remote, torch, keep, tmp_path):
    arguments = ["torch_cases.py", case, str(TORCH_STEPS[case])]
    report = remote.profile("--host", "gpu1", "--name", case, "--cwd", TESTS / "workloads", "--",
                            "python3", *arguments)
    keep(report, case)
    assert (report["lost_events"], report["truncated"], report["notes"]) == (0, False, [])
    subprocess.run(["python3", *arguments, tmp_path / "trace.json"], cwd=TESTS / "workloads",
                   check=True, timeout=300)
    compare(case, totals_in_steps(remote.events(report)), kineto.totals(tmp_path / "trace.json"))
