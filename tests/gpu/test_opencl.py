"""`--trace opencl` on a GPU's own driver: exact events, its clock, and diagnoses."""

import subprocess

import pytest

from support.diagnoses import all_ids, check_saving, work_ns
from support.harness import Cli, of_kind
from support.opencl import CASES, CHECKS, PROBLEMS, Recording, loader_variables

# The problem's finding, and its cure.
KNOWN = {
    "finish_each_step": ("sync_gap", "no_wait"),
    "wait_each_step": ("sync_gap", "no_wait"),
    "read_each_step": ("sync_gap", "no_wait"),
    "tiny_kernels": ("launch_bound", "fused_kernels"),
    "pageable": ("pageable_copy", "pinned"),
    "round_trips": ("transfer_bound", "resident"),
    "one_queue": ("no_overlap", "three_queues"),
    "buffer_in_loop": ("alloc_in_loop", "reuse_buffer"),
}


@pytest.fixture(scope="module")
def laptop(host, tmp_path_factory):
    if not CASES.exists():
        pytest.skip("the OpenCL workloads are built only with ocl-icd-opencl-dev")
    cli = Cli(tmp_path_factory.mktemp("opencl"), **loader_variables())
    probe = subprocess.run([CASES, "buffers"], env=cli.env, capture_output=True, text=True)
    if "error -1001" in probe.stderr:
        pytest.skip("the loader finds no OpenCL driver")
    return cli


@pytest.fixture(scope="module")
def report_of(laptop):
    reports = {}

    def record(case):
        if case not in reports:
            reports[case] = laptop.profile("--trace=opencl,nvtx", "--sample=none", "--", PROBLEMS,
                                           case)
        return reports[case]

    return record


@pytest.mark.parametrize("case", CHECKS)
def test_a_case_is_recorded_exactly_on_the_gpu(host, laptop, case):
    seen = Recording(laptop, case, shares_memory=False)
    CHECKS[case](seen)
    (used,) = seen.report["gpus"]
    assert used["gpu"]["uuid"] in {gpu["uuid"] for gpu in host["gpus"]}


def test_each_kernel_lies_between_its_launch_and_the_end_of_its_wait(laptop, report_of):
    events = laptop.events(report_of("finish_each_step"))
    kernels = of_kind(events, "kernel")
    launches, waits = ([call for call in of_kind(events, "api") if call.name == name]
                       for name in ("clEnqueueNDRangeKernel", "clFinish"))
    assert len(kernels) == len(launches) == 203
    before, after = [], []
    for kernel, launch in zip(kernels, launches):
        wait = next(wait for wait in waits if wait.start >= launch.end)
        before.append(kernel.start - launch.start)
        after.append(wait.end - kernel.end)
    middles = [sorted(gaps)[len(gaps) // 2] for gaps in (before, after)]
    print(f"a kernel starts {middles[0]} ns after its call, and its wait ends {middles[1]} ns late")
    assert min(before + after) >= 0
    # At a bound, the clock would have been forced there.
    assert all(1000 < middle < 100_000 for middle in middles)


@pytest.mark.parametrize("case", KNOWN)
def test_a_problem_gets_its_finding_and_its_cure_does_not(laptop, report_of, case):
    finding, cure = KNOWN[case]
    report, cured = report_of(case)["id"], report_of(cure)["id"]
    assert finding in all_ids(laptop.json("diagnose", report, "--range=work"))
    remaining = laptop.json("diagnose", cured, "--range=work")["findings"]
    assert [one for one in remaining
            if one["id"] == finding and one["estimated_saving_percent"] >= 10] == []
    assert work_ns(laptop, cured) < 0.9 * work_ns(laptop, report)


@pytest.mark.parametrize("case", ["finish_each_step", "wait_each_step", "read_each_step"])
def test_the_saving_of_a_wait_is_what_the_cure_saves(laptop, report_of, case):
    check_saving(laptop, "sync_gap", report_of(case)["id"], report_of("no_wait")["id"])
