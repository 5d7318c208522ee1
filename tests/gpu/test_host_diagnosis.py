"""Fresh recordings of programs that are slow on the host name the code at fault."""

import sys

import pytest

from support.harness import PROGRAMS
from support.host_diagnoses import HOST_CHECKS, TORCH_SCRIPT

CUDA_RUNS = {
    "slow_loader_sampled": ("--", PROGRAMS / "timeline_cases", "slow_loader"),
    "rare_stall_sampled": ("--", PROGRAMS / "timeline_cases", "rare_stall"),
    "rare_stall_osrt": ("--trace=cuda,nvtx,osrt", "--", PROGRAMS / "timeline_cases", "rare_stall"),
}
TORCH_RUNS = {
    "slow_dataset": ("--", sys.executable, TORCH_SCRIPT, "slow_dataset"),
    "item_backtrace": ("--backtrace", "--", sys.executable, TORCH_SCRIPT, "item_in_loop"),
}


def record_and_check(remote, keep, name, arguments):
    report = remote.profile(*arguments)
    keep(report, name)
    print(report["stderr"], remote.run("diagnose", report["id"]).stdout)
    HOST_CHECKS[name](remote, report["id"])


@pytest.mark.parametrize("name", CUDA_RUNS)
def test_a_cuda_program_has_its_function_or_call_named(remote, keep, name):
    record_and_check(remote, keep, name, CUDA_RUNS[name])


@pytest.mark.parametrize("name", TORCH_RUNS)
def test_a_pytorch_program_has_its_line_named(torch, remote, keep, name):
    record_and_check(remote, keep, name, TORCH_RUNS[name])
