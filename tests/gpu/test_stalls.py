"""Rules catch real stalls, and stay silent without them."""

import sys

import pytest

from support.gauges import mean, readings_of
from support.harness import PROGRAMS, TESTS, of_kind
from support.workloads import ranges_named

CASES = PROGRAMS / "timeline_cases"
STEP_RULE = ["--range=step", "--over=20ms"]


def test_rare_stall_is_caught_with_the_stall_inside(remote):
    result = remote.json("watch", *STEP_RULE, "--", CASES, "rare_stall")
    report, = result["reports"]
    assert result["suppressed"] >= 3
    assert (report["lost_events"], report["truncated"]) == (0, False)
    trigger, events = report["origin"]["trigger"], remote.events(report)
    stall, = [step for step in ranges_named("step", events) if step.start == trigger["start_ns"]]
    assert stall.end == trigger["end_ns"] and stall.duration > 20e6
    links = {call.link for call in of_kind(events, "api") if stall.start < call.start < stall.end}
    assert sum(kernel.link in links for kernel in of_kind(events, "kernel")) == 1
    assert report["findings"][0]["id"] == "intermittent_stall"


def test_no_sync_fires_nothing(remote):
    result = remote.json("watch", *STEP_RULE, "--", CASES, "no_sync")
    assert (result["reports"], result["suppressed"], result["problem"]) == ([], 0, "")


@pytest.mark.parametrize("before", ["2s", "0"])
def test_a_gpu_that_goes_idle_fires_once(remote, before):
    result = remote.json("watch", "--under=30%", "--for=600ms", f"--before={before}",
                         "--after=600ms", "--", sys.executable, TESTS / "gpu/goes_idle.py",
                         1.5, 3.5)
    report, = result["reports"]
    trigger, events = report["origin"]["trigger"], remote.events(report)
    assert trigger["rule"] == "gpu_active under 30% for 600 ms"
    gpus = readings_of(remote, report)
    assert min(mean(gpu["gpu_active"], trigger["start_ns"], trigger["end_ns"]) for gpu in gpus) < 30
    kernels = of_kind(events, "kernel")
    assert all(kernel.start < trigger["end_ns"] for kernel in kernels)
    assert bool(kernels) == (before != "0")
