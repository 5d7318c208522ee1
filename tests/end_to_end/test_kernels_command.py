"""`warpline kernels`, and the kernels in `show`. test_import_ncu.py checks the files' reading."""

import csv

import pytest

from support.harness import FIXTURES
from support.ncu import raw, save, table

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
                        ["multiply", "11.1%", "3.00", "µs", "compute", "95%", "10%"]]
        assert " ".join(kernels[0]["verdict"].split()) in " ".join(text.split())
        assert "no GPU work" not in text
    assert f"warpline kernels {report}" in printed(cli, "diagnose", report)
    assert "`warpline kernels`" in cli.run("stats", report).stderr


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
    (["--source-root", "absent"], 2, "takes a directory"),
    (["--baseline", "./absent"], 1, "no file or report"),
])
def test_a_wrong_flag_is_named(cli, report, flags, status, cause):
    assert cause in cli.fails("kernels", report, *flags, status=status)


@pytest.mark.parametrize("name, points", [("no_sync", True), ("slow_loader", False)])
def test_only_a_busy_gpu_is_pointed_to_its_kernels(cli, name, points):
    for command in ["show", "diagnose"]:
        assert ("profile --deep" in printed(cli, command, FIXTURES / f"{name}.wlr")) == points
