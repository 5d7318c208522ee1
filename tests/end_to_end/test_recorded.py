"""Reports that Warpline recorded on an H100 still give what the sources and torch.profiler say."""

import pytest

from support.harness import FIXTURES, of_kind, read_events
from support.kineto import recorded_totals
from support.workloads import TIMELINE_CASES, TORCH_STEPS, ranges_named, totals_within

RECORDED = recorded_totals()
# Kernels of a few microseconds differ between hosts by more than the tolerance, under either
# profiler. tests/gpu compares these side by side.
TOO_SHORT_TO_COMPARE = {"vec_add", "tiny_kernels", "graph"}


@pytest.mark.parametrize("case", TIMELINE_CASES)
def test_timeline_case(case, cli):
    report = cli.json("show", FIXTURES / f"{case}.wlr")
    assert (report["kernel_count"], report["copy_count"]) == TIMELINE_CASES[case]
    assert (report["lost_events"], report["truncated"]) == (0, False)
    assert report["origin"]["directory"] == "", "tests/fixtures/scrub was not run"
    if case not in TOO_SHORT_TO_COMPARE:
        assert report["kernel_ns"] == pytest.approx(RECORDED[case]["kernel_ns"], rel=0.03)


@pytest.mark.parametrize("case", TORCH_STEPS)
def test_torch_case(case):
    events = read_events(FIXTURES / f"{case}.wlr")
    ours = totals_within(ranges_named("step", events), events)
    assert ours == {**RECORDED[case],
                    "kernel_ns": pytest.approx(RECORDED[case]["kernel_ns"], rel=0.03)}


def test_a_graph_that_was_instantiated_before_the_attach_shows_its_kernels(cli):
    path = FIXTURES / "attached_graph.wlr"
    events = read_events(path)
    launches = {call.link for call in of_kind(events, "api") if call.name == "cudaGraphLaunch"}
    nodes = [kernel for kernel in of_kind(events, "kernel") if kernel.object != 0]
    assert len(launches) > 50 and {kernel.link for kernel in nodes} >= launches
    assert cli.json("show", path)["origin"]["attached"]


def test_the_headline_leaves_out_start_up(cli):
    report = cli.json("show", FIXTURES / "train.wlr")
    headline = report["headline"]
    assert report["headline_is_steady_state"]
    assert report["idle_ns"] > 0.5 * report["span_ns"]
    assert headline["idle_ns"] < 0.1 * (headline["end_ns"] - headline["start_ns"])
