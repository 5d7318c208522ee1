"""`import --merge`: per-rank traces, files and stored reports as one report."""

import gzip
import json

from support.harness import FIXTURES, of_kind, read_events
from support.shared import CORPUS, needs_corpus, rows_of

TRACE = json.loads(gzip.decompress((FIXTURES / "kineto/vec_add.json.gz").read_bytes()))


def write_trace(cli, rank, later_ns=0):
    """The same events for each rank, counted from a base that is so much later."""
    path = cli.directory / f"traces/train-{rank}.json"
    path.parent.mkdir(exist_ok=True)
    path.write_text(json.dumps({
        **TRACE, "host_name": f"node{rank}", "distributedInfo": {"rank": rank, "world_size": 12},
        "baseTimeNanoseconds": TRACE["baseTimeNanoseconds"] + later_ns}))
    return path


def merge(cli, *arguments):
    report, = cli.json("import", "--merge", *arguments)["reports"]
    return report


def test_a_directory_of_traces_becomes_one_report_on_one_clock(cli):
    write_trace(cli, 2)
    write_trace(cli, 10, later_ns=7_000_000)
    (cli.directory / "traces/notes.txt").write_text("no trace")
    report = merge(cli, "traces", "-o", "job.wlr", "--tag", "team=vision")
    assert [stored["id"] for stored in cli.json("list")["reports"]] == [report["id"]]
    assert (report["name"], report["tags"], report["rank_count"]) == (
        "train", {"team": "vision"}, 2)
    assert "holds 2 of the job's 12 ranks, and lacks ranks 0, 1, 3-9, 11" in report["notes"][0]
    assert "rank 10 on node10 are aligned by the hosts' wall clocks" in report["notes"][1]

    kernels = of_kind(read_events(cli.directory / "job.wlr"), "kernel")
    first, second = ([kernel for kernel in kernels if kernel.process["rank"] == rank]
                     for rank in (2, 10))
    assert first and [kernel.start + 7_000_000 for kernel in first] == [k.start for k in second]
    assert first[0].track["gpu"] != second[0].track["gpu"] and first[0].link != second[0].link
    shown = cli.run("show", "job.wlr").stdout
    assert "on 2 hosts" in shown and "by wall clocks" in shown and "train-10.json" in shown


def test_stored_reports_and_files_merge_and_merge_again(cli):
    cli.run("import", write_trace(cli, 0), "--name", "zero")
    pair = merge(cli, "zero", write_trace(cli, 1))
    three = merge(cli, pair["id"], write_trace(cli, 2), "--name", "three")
    assert [part["ranks"] for part in three["origin"]["parts"]] == [[0], [1], [2], [*range(3, 12)]]
    assert three["kernel_count"] * 2 == pair["kernel_count"] * 3 > 0
    assert sum("lacks rank" in note for note in three["notes"]) == 1
    assert "hold the same recording" in cli.fails("import", "--merge", "three", "zero")


def test_reports_of_different_ranks_are_not_comparable(cli):
    pair = merge(cli, write_trace(cli, 0), write_trace(cli, 1))["id"]
    lone = write_trace(cli, 0)
    assert "holds ranks 0, 1, and" in cli.fails("check", lone, "--baseline", pair)
    assert any(note.endswith("holds rank 0") for note in cli.json("diff", pair, lone)["notes"])


def test_numbered_steps_match_however_many_ranks_have_them(cli):
    def job(name, first):
        for rank in range(4):
            events = []
            for step in range(6):
                on_host = {"ph": "X", "pid": 7, "tid": 7, "ts": 1000 * step}
                link = {"correlation": step + 1}
                events += [
                    {**on_host, "cat": "user_annotation", "name": f"ProfilerStep#{first + step}",
                     "dur": 900},
                    {**on_host, "cat": "cuda_runtime", "name": "cudaLaunchKernel",
                     "ts": 1000 * step + 10, "dur": 5, "args": link},
                    {"ph": "X", "cat": "kernel", "name": "work", "pid": 0, "tid": 3, "dur": 500,
                     "ts": 1000 * step + 20, "args": {**link, "device": 0, "stream": 3}}]
            path = write_trace(cli, rank)
            path.write_text(json.dumps({**json.loads(path.read_text()), "traceEvents": events}))
        return merge(cli, "traces", "--name", name)["id"]

    differences = cli.json("diff", job("base", 10), job("new", 550))["differences"]
    assert [one["trend"] for one in differences if one["subject"] == "range"] == ["within_noise"]


def test_what_cannot_be_merged_is_named_and_leaves_nothing(cli):
    trace = write_trace(cli, 0)
    (cli.directory / "bad.json").write_text("no trace")
    assert "bad.json: not a Warpline report" in cli.fails("import", "--merge", trace, "bad.json")
    assert "hold the same recording" in cli.fails("import", "--merge", trace, trace)
    assert "two reports or more" in cli.fails("import", "--merge", trace, status=2)
    assert "no file or report 'gone.wlr'" in cli.fails("import", "--merge", trace, "gone.wlr")
    assert list(cli.directory.glob("home/data/*/*")) == []


@needs_corpus
def test_the_two_ranks_of_the_corpus_keep_their_totals(cli):
    rows = [row for row in rows_of(CORPUS / "files.tsv") if "hta_nccl_2rank" in row["file"]]
    report = merge(cli, CORPUS / "kineto/hta_nccl_2rank")
    assert (report["rank_count"], report["lost_events"]) == (len(rows), 0)
    assert report["kernel_count"] == sum(int(row["kernels"]) for row in rows)
    assert report["kernel_ns"] == sum(int(row["kernel_ns"]) for row in rows)
