"""What workloads/opencl_cases.cc must give on any driver. Each check takes a Recording."""

import os
import signal
import subprocess
from collections import Counter
from pathlib import Path

from support.harness import BUILD, PROGRAMS, of_kind

CASES = PROGRAMS / "opencl_cases"
PROBLEMS = PROGRAMS / "opencl_problems"
WORK = ("kernel", "copy", "memset")
NOT_ENDED = "OpenCL commands that had not ended when the recording did"


def loader_variables():
    """For a host that tests/pack-gpu has supplied, where a container may lack the ICD files."""
    variables = {}
    if (BUILD / "opencl").is_dir():
        paths = [str(BUILD / "opencl"), os.environ.get("LD_LIBRARY_PATH")]
        variables["LD_LIBRARY_PATH"] = ":".join(filter(None, paths))
    listed = "OCL_ICD_VENDORS" in os.environ or any(Path("/etc/OpenCL/vendors").glob("nvidia*"))
    if Path("/dev/nvidiactl").exists() and not listed:
        variables["OCL_ICD_VENDORS"] = "libnvidia-opencl.so.1"
    return variables


class Recording:
    """A case's report. Its output is the same as without Warpline, and its work is in its place."""

    def __init__(self, cli, case, *flags, trace="opencl", shares_memory=True):
        plain = subprocess.run([CASES, case], env=cli.env, capture_output=True, text=True,
                               timeout=90)
        assert plain.returncode == (-signal.SIGKILL if case == "killed" else 0), plain.stderr
        self.cli = cli
        self.output = plain.stdout
        self.report = cli.profile(f"--trace={trace}", "--sample=none", *flags, "--", "sh", "-c",
                                  'exec "$0" "$1" > output', CASES, case,
                                  status=128 + signal.SIGKILL if case == "killed" else 0)
        assert (cli.directory / "output").read_text() == plain.stdout
        self.events = cli.events(self.report)
        self.work = of_kind(self.events, *WORK)
        self.calls = {call.link: call for call in of_kind(self.events, "api")}
        self.plain_memory = "unspecified" if shares_memory else "pageable"
        assert [one for one in self.work if one.start < self.calls[one.link].start] == []

    def losses(self):
        return {loss["cause"]: loss["events"] for loss in self.report["losses"]}

    def kernel_counts(self):
        return self.cli.counts(self.report, "cuda_gpu_kern_sum")

    def call_counts(self):
        return Counter(call.name for call in self.calls.values())

    def transfers(self, *kinds):
        """(name, bytes, source, destination), in order."""
        def memory(event, side):
            return event.label["transfer"][side].removeprefix("MEMORY_KIND_").lower()
        return [(one.name, one.value, memory(one, "source"), memory(one, "destination"))
                for one in of_kind(self.events, *(kinds or ("copy", "memset")))]


def check_kernels(seen):
    assert seen.kernel_counts() == {"add_one": 102, "mirror": 3}
    assert (seen.report["kernel_count"], seen.report["lost_events"]) == (105, 0)
    assert seen.call_counts() == {
        "clCreateContext": 1, "clCreateBuffer": 1, "clBuildProgram": 1, "clEnqueueTask": 1,
        "clEnqueueNDRangeKernel": 104, "clFinish": 1, "clEnqueueReadBuffer": 1}
    launches = [kernel.label["launch"] for kernel in of_kind(seen.events, "kernel")]
    shapes = [tuple(launch[f"{part}_{axis}"] for part in ("grid", "block") for axis in "xyz")
              for launch in launches]
    assert shapes == [(16, 1, 1, 64, 1, 1)] * 100 + [(8, 4, 1, 8, 4, 1)] * 3 + [
        (1024, 1, 1, 0, 0, 0), (1, 1, 1, 1, 1, 1)]
    small, _, large = (launch["static_shared_bytes"] for launch in launches[100:103])
    assert small >= 1024 and large - small == 3072
    assert {one.track["name"] for one in seen.work} == {"Command queue 1"}
    assert all(one.end <= after.start for one, after in zip(seen.work, seen.work[1:]))
    (finish,) = (call for call in seen.calls.values() if call.name == "clFinish")
    # The clocks may have drifted apart while the driver compiled the kernels.
    assert of_kind(seen.events, "kernel")[-1].end <= finish.end + 10_000_000


def check_passing_kernels(seen):
    names = [kernel.name for kernel in of_kind(seen.events, "kernel")]
    assert names == ["add_one", "spin"] * 10 + ["k" * 230]


def check_buffers(seen):
    plain = seen.plain_memory
    assert seen.transfers() == [
        ("[OpenCL fill]", 800, "unspecified", "device"),
        ("[OpenCL memcpy Host-to-Device]", 100, plain, "device"),
        ("[OpenCL memcpy Device-to-Device]", 200, "device", "device"),
        ("[OpenCL memcpy Device-to-Host]", 300, "device", plain),
        ("[OpenCL map]", 1000, "device", "unspecified"),
        ("[OpenCL memcpy Device-to-Host]", 400, "device", "pinned"),
        ("[OpenCL unmap]", 1000, "unspecified", "device"),
        ("[OpenCL memcpy Host-to-Device]", 500, "pinned", "device"),
        ("[OpenCL map]", 600, "device", "unspecified"),
        ("[OpenCL migrate to device]", 8192, "unspecified", "device"),
        ("[OpenCL memcpy Device-to-Host]", 4096, "device", plain)]
    blocking = [seen.calls[sync.link].name for sync in of_kind(seen.events, "stream_sync")]
    assert blocking == ["clEnqueueReadBufferRect",
                        *["clEnqueueMapBuffer", "clEnqueueReadBuffer"] * 2]
    memory = seen.transfers("allocation", "release")
    assert [(name, size, kind) for name, size, _, kind in memory] == [
        ("Allocation", 4096, "device"), ("Allocation", 8192, "device"),
        ("Allocation", 12288, "pinned"), ("Release", 12288, "pinned"),
        ("Release", 8192, "device"), ("Release", 4096, "device")]
    assert seen.call_counts()["clReleaseMemObject"] == 3


def check_images(seen):
    assert seen.transfers() == [
        ("[OpenCL fill]", 4096, "unspecified", "array"),
        ("[OpenCL memcpy Host-to-Device]", 256, seen.plain_memory, "array"),
        ("[OpenCL memcpy Device-to-Device]", 384, "array", "device"),
        ("[OpenCL memcpy Device-to-Host]", 512, "array", seen.plain_memory)]


def check_shared_memory(seen):
    assert seen.transfers() == [
        ("[OpenCL fill]", 4096, "unspecified", "managed"),
        ("[OpenCL memcpy Host-to-Device]", 100, seen.plain_memory, "managed"),
        ("[OpenCL map]", 200, "managed", "unspecified"),
        ("[OpenCL unmap]", 200, "unspecified", "managed"),
        ("[OpenCL memcpy Device-to-Host]", 300, "managed", seen.plain_memory)]
    assert seen.transfers("allocation", "release") == [
        (name, 4096, "unspecified", "managed") for name in ("Allocation", "Release")]


def check_unified_memory(seen):
    assert seen.transfers() == [("[OpenCL fill]", 4096, "unspecified", "device"),
                                ("[OpenCL memcpy Device-to-Host]", 100, "device", "pinned")]
    assert seen.transfers("allocation", "release") == [
        ("Allocation", 4096, "unspecified", "device"),
        ("Allocation", 8192, "unspecified", "pinned"),
        ("Release", 4096, "unspecified", "device")]


def check_introspection(seen):
    # Only the two queues that asked for profiling show it, and all seven are timed.
    assert (seen.output.count("times 0\n"), seen.output.count("times -7\n")) == (2, 4)
    assert len({one.track["id"] for one in seen.work}) == len(seen.work) == 7
    failed = [call.name for call in seen.calls.values() if call.value != 0]
    assert failed == ["clCreateBuffer", "clEnqueueCopyBuffer", "clEnqueueCopyBuffer",
                      "clEnqueueNDRangeKernel", "clWaitForEvents", "clFinish"]
    assert seen.losses() == {}


def check_events(seen):
    assert seen.output == "count 21\n"
    kernels = sorted(of_kind(seen.events, "kernel"), key=lambda one: seen.calls[one.link].start)
    assert Counter(one.track["name"] for one in kernels) == {
        "Command queue 1": 10, "Command queue 2": 10, "Out-of-order queue 3": 2}
    records, waits = (of_kind(seen.events, kind) for kind in ("event_record", "stream_wait"))
    assert [(one.link, one.value) for one in records] == [
        (one.link, one.track["stream"]) for one in kernels[:20]]
    assert [(one.link, one.object) for one in waits[:19]] == [
        (kernel.link, record.object) for kernel, record in zip(kernels[1:20], records)]
    assert [one.object for one in of_kind(seen.events, "event_sync")] == [records[-1].object]
    gated = kernels[20]
    assert gated.start - seen.calls[gated.link].start >= 29_000_000


def check_threads(seen):
    assert seen.output == "count 1000\n"
    pairs = Counter((seen.calls[one.link].track["thread"], one.track["id"]) for one in seen.work)
    assert list(pairs.values()) == [260] * 4 and seen.losses() == {}


def check_callbacks(seen):
    assert (seen.kernel_counts(), seen.losses()) == ({"add_one": 10}, {})


def check_unfinished(seen):
    assert (seen.kernel_counts(), seen.losses()) == ({"add_one": 5}, {NOT_ENDED: 3})


def check_forks(seen):
    assert seen.output == "status 0\n" * 2
    assert sorted(Counter(one.process["pid"] for one in seen.work).values()) == [5, 10]
    assert seen.losses() == {NOT_ENDED: 9} and len(seen.report["gpus"]) == 1


CHECKS = {"kernels": check_kernels, "buffers": check_buffers, "images": check_images,
          "shared_memory": check_shared_memory, "introspection": check_introspection,
          "events": check_events, "threads": check_threads, "callbacks": check_callbacks,
          "leaves_work": check_unfinished, "killed": check_unfinished, "forks": check_forks,
          "passing_kernels": check_passing_kernels}
