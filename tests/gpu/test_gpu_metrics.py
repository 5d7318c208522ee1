"""The GPU's own counters, sampled from outside, agree with what a program is known to do."""

import os
import statistics
import subprocess
from types import SimpleNamespace

import pytest

from support.gauges import COUNTED, FROM_DRIVER, integral, mean, readings_of, sampler_of
from support.harness import PROGRAMS, TESTS, Cluster, of_kind, wait_for
from support.workloads import ranges_named

GIB = 1 << 30
MS = 1_000_000


@pytest.fixture(scope="module")
def counters(host):
    if {c["id"]: c["status"] for c in host["checks"]}["gpu_counters"] != "ok":
        pytest.skip("the counters are not permitted, or not free")


@pytest.fixture(scope="module")
def phases(gpu_cluster, torch, counters):
    cli = gpu_cluster.cli
    report = cli.profile("--gpu-metrics", "--sample=none", "--name", "gauge_cases", "--env",
                         "CUDA_VISIBLE_DEVICES=0", "--", "python3",
                         TESTS / "workloads/gauge_cases.py")
    events = cli.events(report)
    [rows] = readings_of(cli, report)

    def during(name):
        [phase] = ranges_named(name, events)
        return phase.start, phase.end

    return SimpleNamespace(report=report, events=events, rows=rows, during=during)


def test_every_gauge_is_there_and_nothing_is_lost(phases, keep):
    keep(phases.report, "gpu_metrics")
    assert set(phases.rows) >= FROM_DRIVER | COUNTED - {"nvlink_rx", "nvlink_tx"}
    assert phases.report["lost_events"] == 0
    assert "warning" not in phases.report["stderr"]


def test_busy_and_idle_phases_read_so(phases):
    for phase in ("idle", "tensor", "dram", "upload", "download"):
        print(f"\n{phase}:", *(f"{key} {mean(row, *phases.during(phase)):.4g}"
                               for key, row in phases.rows.items()))
    for key in ("gpu_active", "sm_active"):
        assert mean(phases.rows[key], *phases.during("idle")) < 2
        assert mean(phases.rows[key], *phases.during("tensor")) > 85
    assert mean(phases.rows["sm_occupancy"], *phases.during("dram")) > 30


def test_only_matrix_products_use_the_tensor_cores(phases):
    assert mean(phases.rows["tensor_active"], *phases.during("tensor")) > 50
    assert mean(phases.rows["tensor_active"], *phases.during("dram")) < 2


@pytest.mark.parametrize("phase, key, gib, most", [
    ("dram", "dram_read", 200, 1.1), ("dram", "dram_write", 200, 1.1),
    # The link's figures include its packets' headers.
    ("upload", "pcie_rx", 8, 1.35), ("download", "pcie_tx", 8, 1.35)])
def test_rates_add_up_to_the_bytes_moved(phases, phase, key, gib, most):
    start, end = phases.during(phase)
    share = integral(phases.rows[key], start - MS, end + MS) / (gib * GIB)
    print(f"\n{key}: {share:.3f} of the bytes that {phase} moves")
    assert 0.9 < share < most


def test_activity_lines_up_with_the_traced_kernels(phases):
    start, end = phases.during("pulses")
    shifts = []
    for kernel in (k for k in of_kind(phases.events, "kernel") if start < k.start < end):
        middle = (kernel.start + kernel.end) // 2
        before = integral(phases.rows["gpu_active"], kernel.start - 4 * MS, middle)
        after = integral(phases.rows["gpu_active"], middle, kernel.end + 4 * MS)
        assert (before + after) / 100 == pytest.approx(kernel.duration / 1e9, rel=0.2)
        shifts.append((after - before) / 2 / 100 * 1e6)
    print(f"\nactivity follows {len(shifts)} kernels by {statistics.median(shifts):.1f} µs")
    assert abs(statistics.median(shifts)) < 100


@pytest.fixture
def with_history(counters, tmp_path):
    cluster = Cluster(tmp_path)
    cluster.start_agent("gpu1", "--allow", "*", "--run-as", os.getuid(), "--gpu-history", "1h")
    yield cluster
    cluster.close()


def test_a_counter_run_and_doctor_get_the_counters_while_history_is_on(with_history):
    cli = with_history.cli

    def is_counting():
        history = cli.json("history", "--since", "2s")
        keys = {series["key"] for gpu in history["gpus"] for series in gpu["series"]}
        return "sm_active" in keys and all(n.startswith("Until") for n in history["notes"])

    wait_for(is_counting, "the counters in the history")
    contexts = subprocess.check_output(
        ["nvidia-smi", "--query-compute-apps=pid", "--format=csv,noheader"], text=True).split()
    assert str(sampler_of(with_history.agents["gpu1"])) not in contexts
    checks = cli.json("doctor", "--host", "gpu1")["checks"]
    assert {c["id"]: c["status"] for c in checks}["gpu_counters"] == "ok"
    wait_for(is_counting, "the sampling to resume")
    report = cli.profile("--set", "basic", "--", PROGRAMS / "timeline_cases", "vec_add")
    assert cli.json("kernels", report["id"])["kernels"]
    wait_for(is_counting, "the sampling to resume")
    print("\n" + cli.run("history").stdout)
    assert any("while a counter run" in note for note in cli.json("history")["notes"])
