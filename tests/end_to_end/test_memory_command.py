"""`warpline memory`, on reports of tests/workloads whose sizes the source gives."""

import csv
import io
import re

import pytest

from support.harness import FIXTURES, Cli

MIB = 1 << 20
# One buffer that stays, and one that each of 100 steps makes and frees. Both have 64 MiB.
LOOP = FIXTURES / "malloc_in_loop.wlr"


@pytest.fixture(scope="module")
def reader(tmp_path_factory):
    return Cli(tmp_path_factory.mktemp("memory"), COLUMNS="100")


def section(cli, report, *flags):
    return list(csv.DictReader(io.StringIO(
        cli.run("memory", report, "--format=csv", *flags).stdout)))


def test_every_format_tells_of_the_same_bytes(reader):
    memory = reader.json("memory", LOOP)
    (space,) = memory["spaces"]
    assert (space["peak_bytes"], space["allocation_count"]) == (128 * MIB, 101)
    assert (memory["never_freed"]["bytes"], memory["lost_events"]) == (64 * MIB, 0)
    assert [(row["Size (B)"], row["Range"]) for row in section(reader, LOOP)] == [
        (str(64 * MIB), ""), (str(64 * MIB), "work/step")]
    usage = section(reader, LOOP, "--section=usage")
    assert max(int(row["Most (B)"]) for row in usage) == 128 * MIB

    text = reader.run("memory", LOOP).stdout
    for pattern in (r"GPU 0 memory +128 MiB .* 64.0 MiB +101\n", r"128 MiB ┤ +█+\n",
                    r"64.0 MiB +50.0% +1 +work/step +cudaMalloc\n", "Never freed: 64.0 MiB in 1 "):
        assert re.search(pattern, text), text
    assert len(text.splitlines()) <= 40 and max(map(len, text.splitlines())) <= 100


def test_flags_choose_the_space_the_moment_and_the_groups(reader):
    assert reader.json("memory", LOOP, "--at=end")["alive"]["bytes"] == 64 * MIB
    assert reader.json("memory", LOOP, "--at=1ms")["alive"]["bytes"] == 0
    assert reader.json("memory", LOOP, "--time=100ms/200ms")["chart"]["end_ns"] == 200_000_000
    assert [row["Site"] for row in section(reader, LOOP, "-n1")][1] == "[1 other group]"
    (pinned,) = section(reader, FIXTURES / "three_streams.wlr", "--class=pinned", "--by=size")
    assert (pinned["Size (B)"], pinned["Count"], pinned["Call"]) == (
        str(96 * MIB), "3", "cudaHostAlloc")


def test_stacks_are_whole_when_asked(reader):
    words = "memory", FIXTURES / "item_backtrace.wlr", "--gpu=0", "--section=alive"
    brief, whole = reader.run(*words).stdout, reader.run(*words, "--stacks").stdout
    own, outer = "trainer.<locals>.train (torch_problems.py:27)", "main (torch_problems.py:183)"
    assert own in brief and outer not in brief and "Never freed" not in brief
    assert f"    > {own}\n" in whole and f"      {outer}\n" in whole


def test_a_summary_points_to_it(reader):
    assert reader.json("show", LOOP)["peak_memory_bytes"] == 128 * MIB
    assert re.search(r"Memory: 128 MiB at the GPU's peak\.\s+`warpline memory ",
                     reader.run("show", LOOP).stdout)


def test_a_report_without_memory_says_how_to_get_some(reader):
    result = reader.run("memory", FIXTURES / "vulkan_scene.wlr")
    assert result.stdout == "" and "--trace memory" in result.stderr


@pytest.mark.parametrize("flags, status, cause", [
    (["--at=soon"], 2, "--at takes peak, end or a time"),
    (["--at=99s"], 2, "outside the recording"),
    (["--class=tensors"], 1, "no tensors; it has GPU 0 memory"),
    (["--gpu=3"], 1, "no GPU '3'"),
    (["--by=line"], 2, "--by"),
    (["--limit=1001"], 2, "--limit"),
    (["--format=csv", "--section=alive,spaces"], 2, "one table"),
    (["--format=json", "--section=alive"], 2, "every section"),
])
def test_a_wrong_flag_is_named(reader, flags, status, cause):
    assert cause in reader.fails("memory", LOOP, *flags, status=status)
