"""Counter runs against a real driver and CUPTI."""

import os
import re
import subprocess
import sys

import pytest

from support.counters import JUDGEMENTS, KERNEL_CASES, line_with, read_counters
from support.harness import PROGRAMS, TESTS, Cli

CASES = PROGRAMS / "replay_cases"
WORKLOADS = TESTS / "workloads"
OTHER_CUPTIS = [path for path in os.environ.get("WARPLINE_TEST_CUPTIS", "").split(":") if path]


def measure(cli, *arguments):
    report = cli.profile(*arguments)
    run = read_counters(cli, report)
    run.report, run.notes = report, " ".join(report["notes"])
    assert run.measured, run.notes
    assert not report["truncated"] and report["lost_events"] == 0
    return run


def judgements(cli, report):
    return {kernel["name"].partition("(")[0]:
            (kernel["bound"], [finding["id"] for finding in kernel["findings"]])
            for kernel in cli.json("kernels", report["id"])["kernels"]}


def hottest_line(run, name):
    (kernel,) = [kernel for kernel in run.sampled if kernel.name == name]
    return kernel.lines.most_common(1)[0][0]


def check_source_lines(run):
    for name, text in [("divergent", "r < rounds"), ("bank_conflicts", "sum += tile")]:
        path, line = hottest_line(run, name)
        assert line == line_with(text) and path.endswith(KERNEL_CASES.name)


def test_the_nine_kernels(remote, keep):
    run = measure(remote, "--set=full", "--", PROGRAMS / "kernel_cases")
    keep(run.report, "kernel_cases")
    assert len(run.measured) == len(run.sampled) == 9
    assert judgements(remote, run.report) == JUDGEMENTS
    check_source_lines(run)
    assert not any(kernel.dropped for kernel in run.sampled)
    assert all(each["sass"] for kernel in run.sampled for each in kernel.instructions)


def test_the_basic_set_judges_them_as_the_full_one_does(remote, keep):
    basic = measure(remote, "--set=basic", "--", PROGRAMS / "kernel_cases")
    keep(basic.report, "kernel_cases_basic")
    assert judgements(remote, basic.report) == JUDGEMENTS


def test_the_other_findings(remote, keep):
    run = measure(remote, "--set=full", "--", PROGRAMS / "more_kernel_cases")
    keep(run.report, "more_kernel_cases")
    found = {name: ids for name, (_, ids) in judgements(remote, run.report).items()}
    assert hottest_line(run, "tensor_matmul")[0].endswith("more_kernel_cases.cu")
    assert "low_cache_hit_rate" in found["random_rows"]
    assert "low_ilp" in found["one_load_at_a_time"]
    assert "tensor_cores_unused" in found["void plain_matmul<__half>"]
    assert "tensor_cores_unused" not in found["tensor_matmul"] and found["wide_shared"] == []


def test_theoretical_occupancy_is_cudas_own(remote):
    report = remote.profile("--", CASES, "occupancy")
    expected = dict(re.findall(r"^(\d+) (\d+)$", report["stderr"], re.MULTILINE))
    kernels = remote.json("kernels", report["id"], "--all")["kernels"]
    assert len(expected) > 150
    assert {str(k["launch"]["grid_x"]): str(k["occupancy"]["blocks"]) for k in kernels} == expected


def test_metrics_are_listed_and_can_be_asked_for_by_name(remote):
    assert "dram__bytes_read" in remote.run("metrics", "dram", "read").stdout
    run = measure(remote, "--metrics=sm__warps_launched.sum", "-k", "small_grid", "--",
                  PROGRAMS / "kernel_cases")
    assert run.measured[0].values["sm__warps_launched.sum"] == 4 * 64 / 32
    assert "nonesuch" in remote.run("profile", "--metrics=sm__nonesuch.sum", "--", "true",
                                    status=1).stderr


@pytest.mark.parametrize("cupti", OTHER_CUPTIS)
def test_other_versions_of_cupti(host, tmp_path, cupti):
    cli = Cli(tmp_path, WARPLINE_CUPTI=cupti)
    check_source_lines(measure(cli, "--set=full", "-k", "divergent|bank", "--",
                               PROGRAMS / "kernel_cases"))


@pytest.mark.parametrize(("case", "flags", "grids"), [
    ("counted", ["--launch-skip=2", "-c", 3], [3, 4, 5]),
    ("threads", [], [1, 2, 3, 4]),
    ("graph", [], [1, 5]),
    ("bounded", ["--nvtx-range=wanted"], [1]),
    ("bounded", ["--capture-range=cudaProfilerApi"], [1]),
    ("reset", [], [1, 2]),
    ("pauses", [], [1, 2]),
    ("cooperative", [], [2]),
])
def test_a_replay_does_not_show_in_the_program(remote, case, flags, grids):
    run = measure(remote, "--set=basic", "--source", *flags, "--", CASES, case)
    assert sorted(launch.grid for launch in run.measured) == grids
    assert sorted(kernel.grid for kernel in run.sampled) == grids


def test_managed_and_pinned_memory_are_restored_but_printf_repeats(remote):
    run = measure(remote, "--set=full", "--source=false", "--", CASES, "every_memory")
    assert len(run.measured) == 3
    assert run.report["stderr"].count("spoken") == run.measured[2].passes


def test_the_program_sees_its_own_errors(remote):
    alone = subprocess.check_output([CASES, "errors"], text=True).split()
    run = measure(remote, "--set=basic", "--", CASES, "errors")
    assert re.findall(r"cudaError\w+", run.report["stderr"]) == alone
    assert [launch.name for launch in run.measured] == ["increment"]


def test_the_watchdog(host, tmp_path):
    cli = Cli(tmp_path, WARPLINE_REPLAY_TIMEOUT="3s")
    result = cli.run("profile", "--set=basic", "--", CASES, "waits_for_host", status=1)
    assert "wait_for" in result.stderr


def test_processes_of_one_run_share_the_counters(remote):
    both = '"$0" pauses & "$0" pauses && wait $!'
    run = measure(remote, "--set=basic", "--source", "--", "sh", "-c", both, CASES)
    assert sorted(launch.grid for launch in run.measured) == [1, 1, 2, 2], run.notes
    assert "could not" not in run.notes


def test_runs_take_turns(host, tmp_path):
    clis = [Cli(tmp_path / name) for name in "ab"]
    runs = [cli.start("profile", "-c", 3, "--", CASES, "counted") for cli in clis]
    for cli, run in zip(clis, runs, strict=True):
        assert run.wait(timeout=60) == 0, run.stderr.read()
        assert len(read_counters(cli, cli.json("show", "latest")).measured) == 3


def test_deep_on_a_triton_kernel(remote, torch, keep):
    program = WORKLOADS / "triton_cases.py"
    run = measure(remote, "--deep", "--", sys.executable, program)
    keep(run.report, "triton_deep")
    assert re.findall(r"sum (\d+)", run.report["stderr"]) == [str(20 * 4096 * 4096)] * 3
    assert run.measured[0].name == "add_transposed"
    path, _ = hottest_line(run, "add_transposed")
    assert run.sources[path] == program.read_text()


def test_deep_leaves_the_loss_as_it_was(remote, torch, keep):
    command = [sys.executable, WORKLOADS / "torch_cases.py", "seeded", "3"]
    (alone,) = re.findall(r"loss (\S+)", subprocess.check_output(command, text=True))
    run = measure(remote, "--deep", "--", *command)
    keep(run.report, "train_deep")
    assert re.findall(r"loss (\S+)", run.report["stderr"]) == [alone] * 3
    assert "Chosen but not measured" not in run.notes
    assert len(run.measured) >= 5
    assert {kernel.label for kernel in run.sampled} == {launch.label for launch in run.measured}
