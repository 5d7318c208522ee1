"""Fresh recordings of programs with known memory problems, and of their cures."""

import json
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from support.harness import PROGRAMS, TESTS
from support.memory_checks import CUDA_CHECKS, KINETO_CHECKS, TORCH_CHECKS, TORCH_SCRIPT

# The flags of `profile`, and the script's arguments.
TORCH_RUNS = {
    "torch_growth": (f"--trace=memory --backtrace --env=PYTHONPATH={TESTS.parent}/cli/python",
                     "growth --helper"),
    "torch_growth_cured": ("--trace=tensors", "growth --cured"),
    "torch_too_large": ("--trace=tensors --backtrace", "too_large"),
    "torch_too_large_cured": ("--trace=tensors", "too_large --cured"),
    "torch_expandable": ("--trace=tensors --env=PYTORCH_CUDA_ALLOC_CONF=expandable_segments:True",
                         "growth"),
}


def own_figures(output, name):
    """What the program printed of itself. It is kept beside the report."""
    figures = {key: int(value) for key, value in re.findall(r"^(\w+) (\d+)$", output, re.M)}
    if folder := os.environ.get("WARPLINE_KEEP_REPORTS"):
        (Path(folder) / f"{name}.json").write_text(json.dumps(figures) + "\n")
    return figures


@pytest.fixture
def neighbour(host, name):
    """The output of another process on the GPU, for the case that runs out of memory."""
    if name != "out_of_memory":
        yield ""
        return
    with subprocess.Popen([PROGRAMS / "memory_cases", "hog"], stdin=subprocess.PIPE,
                          stdout=subprocess.PIPE, text=True) as hog:
        yield hog.stdout.readline()


@pytest.mark.parametrize("name", CUDA_CHECKS)
def test_a_cuda_program(remote, keep, neighbour, name):
    report = remote.profile("--trace=memory", "--backtrace", "--sample=none", "--",
                            PROGRAMS / "memory_cases", name, status=int(name == "out_of_memory"))
    keep(report, name)
    CUDA_CHECKS[name](remote, report["id"], own_figures(neighbour + report["stderr"], name))


def test_paging_is_cut_to_the_profilers_range(remote):
    report = remote.profile("--trace=memory", "--capture-range=cudaProfilerApi", "--",
                            PROGRAMS / "memory_cases", "page_thrashing")
    total = remote.json("memory", report["id"])["paging"]["total"]
    assert total["to_gpu_bytes"] == total["to_host_bytes"] == 4 * (64 << 20)


@pytest.mark.parametrize("name", TORCH_CHECKS)
def test_a_pytorch_job(torch, remote, keep, name):
    flags, arguments = TORCH_RUNS[name]
    report = remote.profile(*flags.split(), "--sample=none", "--", sys.executable, TORCH_SCRIPT,
                            *arguments.split(), status=int(arguments == "too_large"))
    keep(report, name)
    TORCH_CHECKS[name](remote, report["id"], own_figures(report["stderr"], name))


@pytest.mark.parametrize("name", KINETO_CHECKS)
def test_a_trace_of_torch_profiler(torch, cli, tmp_path, name):
    trace = tmp_path / f"kineto_{name}.json.gz"
    job = subprocess.run([sys.executable, TORCH_SCRIPT, name, "--kineto", trace],
                         stdout=subprocess.PIPE, text=True)
    if folder := os.environ.get("WARPLINE_KEEP_REPORTS"):
        shutil.copy(trace, folder)
    KINETO_CHECKS[name](cli, trace, own_figures(job.stdout, f"kineto_{name}"))
