"""`warpline kernels`, and the kernels in `show`. test_import_ncu.py checks the files' reading."""

import csv

import pytest

from support.harness import FIXTURES
from support.ncu import details, raw, save, table

TRACE = FIXTURES / "kineto" / "pageable.json.gz"
DURATION = "gpu__time_duration.sum"
COMPUTE = "sm__throughput.avg.pct_of_peak_sustained_elapsed"
MEMORY = "gpu__compute_memory_throughput.avg.pct_of_peak_sustained_elapsed"
L2_HITS = "lts__t_sector_hit_rate.pct"


def measured(duration, compute, memory, **more):
    return {DURATION: duration, COMPUTE: compute, MEMORY: memory,
            "launch__registers_per_thread": 40, **more}


@pytest.fixture
def report(cli):
    return save(cli, table(raw(("multiply", measured(3000, 95.25, 10, **{L2_HITS: 80})),
                               *(("copy", measured(time, 5, 90)) for time in [9000, 7000, 8000]))))


def printed(cli, *arguments):
    return cli.run(*arguments).stdout


def test_kernels_are_ranked_with_their_bounds(cli, report):
    kernels = cli.json("kernels", report)["kernels"]
    assert [(one["name"], one["bound"], one["duration_ns"]) for one in kernels] == [
        ("copy", "memory", 8000), ("multiply", "compute", 3000)]
    for command in ["kernels", "show"]:
        text = printed(cli, command, report)
        rows = [line.split()[:7] for line in text.splitlines() if "µs  " in line]
        assert rows == [["copy", "88.9%", "8.00", "µs", "memory", "5%", "90%"],
                        ["multiply", "11.1%", "3.00", "µs", "compute", "95.2%", "10%"]]
        assert " ".join(kernels[0]["verdict"].split()) in " ".join(text.split())
        assert "no GPU work" not in text
    assert f"warpline kernels {report}" in printed(cli, "diagnose", report)
    assert cli.run("stats", report).stderr.count("`warpline kernels`") == 1


def test_what_was_not_measured_is_never_zero(cli, report):
    [line] = [line for line in printed(cli, "kernels", report, "-k", "copy").splitlines()
              if "L2 hit rate" in line]
    assert line.split()[-1] == "unavailable"
    assert [one["figures"]["l2_hit_rate"] for one in cli.json("kernels", report)["kernels"]] == [
        None, 80]
    rows = list(csv.DictReader(printed(cli, "kernels", report, "--format", "csv").splitlines()))
    assert [(row["l2_hit_rate"], row["compute_percent"]) for row in rows] == [
        ("", "5"), ("80", "95.25")]


def test_flags_choose_the_launch_and_the_sections(cli, report):
    flags = ["-k", "^co", "--launch", "1", "--section", "speed_of_light", "--explain"]
    [kernel] = cli.json("kernels", report, *flags)["kernels"]
    assert kernel["figures"]["duration"] == 7000
    assert kernel["definitions"]["duration"]["metrics"] == [DURATION]
    assert "registers" not in kernel["figures"]
    text = printed(cli, "kernels", report, *flags)
    assert f"From {DURATION}" in text and "Registers" not in text


def test_a_baseline_may_be_stored_while_the_report_is_a_file(cli, report):
    cli.run("import", save(cli, table(raw(("copy", measured(16000, 5, 45)))), "old.csv"))
    copy, multiply = cli.json("kernels", report, "--baseline", "old")["kernels"]
    assert (copy["baseline_figures"]["duration"], multiply["baseline"]) == (16000, None)
    assert "-50.0%" in printed(cli, "kernels", report, "--baseline", "old")
    assert "+45.0 points" in printed(cli, "kernels", report, "--baseline", "old", "-k", "copy")


def test_a_tiny_change_has_no_sign(cli):
    old = save(cli, table(raw(("k", measured(100001, 5, 90.01)))), "old.csv")
    text = printed(cli, "kernels", save(cli, table(raw(("k", measured(100000, 5, 90))))),
                   "--baseline", old)
    assert " 0.0%" in text and " 0.0 points" in text and "-0.0" not in text


def test_a_sum_is_not_zero_for_want_of_its_parts(cli):
    tensor = "sm__ops_path_tensor_src_{}.sum".format
    types = {tensor(name): 0 for name in ["fp16", "bf16_dst_fp32", "tf32_dst_fp32", "fp8"]}
    ldsm, loads = "smsp__inst_executed_op_ldsm.sum", "smsp__inst_executed_op_shared_ld.sum"
    path = save(cli, table(raw(
        ("whole", {DURATION: 3, **types, ldsm: 0, loads: 0, tensor("fp64"): "n/a"}),
        ("busy", {DURATION: 2, tensor("bf16_dst_fp32"): 8, ldsm: 5}),
        ("part", {DURATION: 1, tensor("bf16_dst_fp32"): 0, ldsm: 0}))))
    assert [(one["figures"]["tensor_operations"], one["figures"]["shared_load_requests"])
            for one in cli.json("kernels", path)["kernels"]] == [(0, 0), (8, None), (None, None)]


def test_nothing_is_claimed_from_metrics_that_are_missing(cli):
    sectors = "l1tex__t_sectors_pipe_lsu_mem_{}_op_ld.sum".format
    path = save(cli, table(raw(
        ("busy", measured(9000, 5, 90)), ("untimed", measured("n/a", 5, 70)),
        ("spills", measured(8000, 5, 70, **{sectors("local"): 1024, sectors("global"): 8})))))
    busy, spills, untimed = cli.json("kernels", path)["kernels"]
    assert (busy["checked"], untimed["time_percent"]) == (False, None)
    assert spills["findings"][0]["evidence"] == "It loads 32.0 KiB from local memory."
    text = printed(cli, "kernels", path)
    assert text.count("not checked") == 2 and "near its limit" not in text and "0.0%" not in text


@pytest.mark.parametrize("name, of_library", [
    ("enable_if<!T7, void>::type kernel<int, cublasGemvParamsEx<int, float>>(T13)", True),
    ("void cudnn::engines_precompiled::nchwToNhwcKernel<float>(float*)", True),
    ("mine(cublasOperation_t, at::native::Vec)", False),
])
def test_a_librarys_code_is_not_for_the_user_to_edit(cli, name, of_library):
    strided = {"l1tex__average_t_sectors_per_request_pipe_lsu_mem_global_op_ld.ratio": 32}
    path = save(cli, table(raw((name, measured(9000, 5, 70, **strided)))))
    [finding] = cli.json("kernels", path)["kernels"][0]["findings"]
    assert ("library's" in finding["advice"]) == of_library
    assert ("threadIdx" in finding["advice"]) != of_library


def test_a_display_name_is_not_sent_to_the_list_of_metrics(cli):
    rows = [["Memory Workload Analysis", name, "%", 5, "", "", ""] for name in ["Mem Busy", "New"]]
    text = printed(cli, "kernels", save(cli, table(details(("k", rows)))), "--explain")
    assert "busiest part" in text and "manual" in text and "warpline metrics" not in text


def test_a_trace_has_occupancy_and_no_bound(cli):
    kernels = cli.json("kernels", TRACE)["kernels"]
    assert kernels
    for kernel in kernels:
        assert (kernel["bound"], kernel["findings"]) == (None, [])
        assert 0 < kernel["theoretical_occupancy_percent"] <= 100
    assert "warpline profile --" in printed(cli, "kernels", TRACE)


def test_a_missing_bound_is_explained_once(cli):
    path = save(cli, table(raw(("a", {DURATION: 1}), ("b", {DURATION: 2}))))
    assert [kernel["bound"] for kernel in cli.json("kernels", path)["kernels"]] == [None, None]
    assert printed(cli, "kernels", path).count("--set basic") == 1


def test_names_stay_text(cli):
    path = save(cli, table(raw(*((f"=1+{n}\x1b[2J\x9b", measured(1, 5, 90)) for n in range(2)))))
    for flags in [[], ["--explain"], ["--format", "json"], ["--format", "csv"]]:
        text = printed(cli, "kernels", path, *flags)
        assert "1+1" in text and "\x1b" not in text and "\x9b" not in text
    assert text.splitlines()[1].startswith("'=1+")


def test_a_long_list_is_cut_only_for_people(cli):
    path = save(cli, table(raw(*((f"k{n}", measured(n + 1, 5, 90)) for n in range(25)))))
    assert "And 5 more" in printed(cli, "kernels", path)
    assert "\nk0 " in printed(cli, "kernels", path, "--all")
    assert len(cli.json("kernels", path)["kernels"]) == 25


@pytest.mark.parametrize("flags, status, cause", [
    (["-k", "absent"], 1, "no kernel's name matches 'absent'"),
    (["-k", "("], 2, "("),
    (["-k", "copy", "--launch", "3"], 1, "copy: there is no launch 3"),
    (["--section", "nope"], 2, "speed_of_light"),
    (["--section", "roofline", "--format", "csv"], 2, "--section roofline does not fit CSV"),
    (["--section", "source", "--format", "csv"], 2, "--format json"),
    (["--sass", "--format", "csv"], 2, "--sass does not fit CSV"),
    (["--source-root", "absent"], 2, "takes a directory"),
    (["--baseline", "./absent"], 1, "no file or report"),
])
def test_a_wrong_flag_is_named(cli, report, flags, status, cause):
    assert cause in cli.fails("kernels", report, *flags, status=status)


@pytest.mark.parametrize("name, points", [("no_sync", True), ("slow_loader", False)])
def test_only_a_busy_gpu_is_pointed_to_its_kernels(cli, name, points):
    for command in ["show", "diagnose"]:
        assert ("profile --deep" in printed(cli, command, FIXTURES / f"{name}.wlr")) == points
