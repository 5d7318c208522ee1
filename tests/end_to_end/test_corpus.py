"""Files that other people published give the totals that were computed without Warpline."""

import gzip
import json
import os
import re
from decimal import Decimal
from pathlib import Path

import pytest

from support.harness import Cluster
from support.shared import CORPUS, needs_corpus, rows_of

pytestmark = needs_corpus

# Holds the files of elsewhere.tsv, which state no licence, as OWNER/REPOSITORY/PATH.
ELSEWHERE = os.environ.get("WARPLINE_ELSEWHERE")
ROWS = {row["file"]: {**row, "at": CORPUS / row["file"]} for row in rows_of(CORPUS / "files.tsv")}
for row in rows_of(CORPUS / "elsewhere.tsv"):
    name = f"{row['repository']}/{row['path']}"
    ROWS[name] = {**row, "at": ELSEWHERE and Path(ELSEWHERE, name)}

NO_PROFILE = {
    "nvidia-params/580.105.08_open_h100.txt": "not a profile",
    "nvprof-db/nbody_xml_session_not_sqlite.nvvp": "Visual Profiler",
}
# How the notes put a figure, and its key in `show`.
LISTED = {r"copies (\d+|no table)": "copy_count", r"memsets (\d+)": "memset_count",
          r"NVTX (\d+|no table)": "range_count", r"(\d+) frames": "frame_count",
          r"host API only: (\d+) calls": "api_call_count"}


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    started = Cluster(tmp_path_factory.mktemp("corpus"))
    yield started.cli
    started.close()


def stored(server, name):
    """Returns what `show` says of the file, which is imported once."""
    row = ROWS[name]
    if not row["at"]:
        pytest.skip("WARPLINE_ELSEWHERE is not set")
    if "report" not in row:
        row["report"] = server.json("import", row["at"])["reports"][0]
    return row["report"]


@pytest.mark.parametrize("name", [name for name in ROWS if name not in NO_PROFILE])
def test_a_profile_gives_its_totals(server, name):
    row, report = ROWS[name], stored(server, name)
    expected = {"lost_events": 0, "truncated": False}
    if row["kernels"]:
        expected["kernel_count"] = int(row["kernels"])
    if row["kernel_ns"]:
        expected["kernel_ns"] = int(row["kernel_ns"])
    for pattern, key in LISTED.items():
        if found := re.search(pattern, row["notes"]):
            expected[key] = int(found[1].replace("no table", "0"))
    assert {key: report[key] for key in expected} == expected


def figures(server, name, pattern):
    """Returns the file's tables, and the numbers that `pattern` finds in its notes."""
    tables = server.json("stats", stored(server, name)["id"])["tables"]
    return ({table["name"]: table["rows"] for table in tables},
            [Decimal(number) for number in re.search(pattern, ROWS[name]["notes"]).groups()])


def named(part):
    return pytest.mark.parametrize("name", [name for name in ROWS if part in name])


def total(rows, key):
    return sum(row[key] or 0 for row in rows)


@named("papi/")
def test_papi_gives_its_regions(server, name):
    tables, listed = figures(server, name, r"(\d+) threads, (\d+) region .*real_time_nsec (\d+)")
    regions = tables["papi_regions"]
    assert [len({row["thread"] for row in regions}), total(regions, "count"),
            total([row for row in regions if not row["parent"]], "total_ns")] == listed


@named("perfetto/")
def test_perfetto_gives_its_slices_and_readings(server, name):
    tables, listed = figures(server, name, r"(\d+) slice begins.* (\d+) counter samples")
    slices = sum(total(tables.get(table, []), "count")
                 for table in ["nvtx_sum", "function_sum", "osrt_sum", "cuda_api_sum"])
    readings = server.run("sql", stored(server, name)["id"], "SELECT count(*) FROM counters",
                          "--format=csv").stdout.split()[1]
    assert [slices, int(readings)] == listed


@named("presentmon/")
def test_presentmon_gives_its_frame_times(server, name):
    tables, (chains, frames_ms, busy_ms) = figures(
        server, name, r"(\d+) swap chains; sum \w+ ([\d.]+); sum \w+ ([\d.]+)")
    rows = tables["frame_sum"]
    assert (len(rows), total(rows, "total_ns"), total(rows, "gpu_busy_total_ns")) == (
        chains, frames_ms * 10**6, busy_ms * 10**6)


@pytest.mark.parametrize("part, table, pattern, key, scale", [
    ("D3DPERF", "ngfx_events", r"(\d+) \S+ ranges, (\d+) ns", "duration_ns", 1),
    ("vtune", "vtune_hotspots", r"(\d+) rows, CPU Time ([\d.]+) s", "cpu_time_ns", 10**9),
])
def test_a_table_gives_its_rows_and_their_time(server, part, table, pattern, key, scale):
    tables, (count, time) = figures(server, next(name for name in ROWS if part in name), pattern)
    assert (len(tables[table]), total(tables[table], key)) == (count, time * scale)


@named("example_survey")
def test_advisor_gives_its_survey(server, name):
    tables, (count, top_s) = figures(server, name, r"(\d+) records.* self ([\d.]+)s")
    assert (len(tables["advisor_survey"]), tables["function_sum"][0]["self_ns"]) == (
        count, top_s * 10**9)


@named("example_roofs")
def test_advisor_gives_its_roofs(server, name):
    tables, listed = figures(server, name, r"(\d+) roofs, (\d+) with bandwidth 0")
    rates = [row["bytes_per_second"] or row["operations_per_second"]
             for row in tables["advisor_roofs"]]
    assert [len(rates), rates.count(None)] == listed


@pytest.mark.parametrize("name", NO_PROFILE)
def test_a_file_that_holds_no_profile_is_told_so(server, name):
    assert NO_PROFILE[name] in server.fails("import", ROWS[name]["at"])


@pytest.mark.parametrize("name, expected", [
    ("tracelens_h100_bert_small", {"span_ns": 3_907_825, "idle_ns": 3_598_387}),
    ("tracelens_vllm_graph_decode", {"span_ns": 10_743_182, "idle_ns": 25_484}),
    ("hta_nccl_2rank/sampled_rank-0", {"idle_ns": 675_191_000}),
    ("hta_nccl_2rank/sampled_rank-1", {"idle_ns": 651_136_000}),
])
def test_span_and_idle_agree_with_other_tools(server, name, expected):
    report = stored(server, f"kineto/{name}.json.gz")
    # TraceLens computes in floating point.
    assert {key: report[key] for key in expected} == pytest.approx(expected, abs=20)


def test_tensors_peak_at_the_traces_own_totals(server):
    name = "kineto/tracelens_h100_bert_small.json.gz"
    with gzip.open(CORPUS / name) as stream:
        totals = [event["args"] for event in json.load(stream)["traceEvents"]
                  if event.get("name") == "[memory]" and event["args"]["Device Type"] == 1]
    [space] = server.json("memory", stored(server, name)["id"])["spaces"]
    assert space["peak_bytes"] == max(args["Total Allocated"] for args in totals)
    assert space["peak_reserved_bytes"] == max(args["Total Reserved"] for args in totals)
