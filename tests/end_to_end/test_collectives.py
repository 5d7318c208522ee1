"""Collectives across ranks: real traces' published figures, and ranks that really wait."""

import pytest

from support.fake_host import FAKES, fake_host
from support.harness import Cli
from support.shared import CORPUS, needs_corpus

TWO_RANKS = [CORPUS / f"kineto/hta_nccl_2rank/sampled_rank-{rank}.json.gz" for rank in (0, 1)]
# The rank, its overlap and its idle time, by Holistic Trace Analysis's definitions.
LISTED = [(0, 14.95, 675_191_000), (1, 19.93, 651_136_000)]


def table_of(cli, report, name, *flags):
    return cli.json("stats", report, "--report", name, *flags)["tables"][0]


def overlaps(table):
    return [(row["rank"], row["hidden_percent"], row["idle_ns"]) for row in table["rows"]]


@needs_corpus
def test_two_ranks_give_their_listed_overlap_apart_and_merged(cli):
    for path, listed in zip(TWO_RANKS, LISTED):
        alone = table_of(cli, path, "nccl_rank_sum")
        assert overlaps(alone) == [listed]
        assert alone["rows"][0]["waiting_ns"] is None
    cli.run("import", "--merge", *TWO_RANKS, "--name", "both")
    merged = table_of(cli, "both", "nccl_rank_sum")
    assert overlaps(merged) == LISTED
    # Half of their sends and receives are with ranks that the corpus lacks.
    assert [row["collective_count"] for row in merged["rows"]] == [5, 5]
    assert "2 of the job's 128 ranks" in " ".join(merged["notes"])


@needs_corpus
def test_pytorch_names_operations_and_sizes(cli):
    rows = table_of(cli, CORPUS / "kineto/hta_nccl_args.json.gz", "nccl_sum")["rows"]
    assert sum(row["count"] for row in rows) == 21
    assert {row["name"] for row in rows} == {"allreduce", "broadcast"}
    assert (6637568 * 4, 2) in [(row["bytes"], row["group_size"]) for row in rows]

    four = table_of(cli, CORPUS / "kineto/amd_merged_4rank_rccl_only.json.gz", "nccl_rank_sum")
    assert [row["collective_count"] for row in four["rows"]] == [21] * 4
    assert sum(row["last_count"] for row in four["rows"]) >= 15


@pytest.mark.agent
def test_a_slow_rank_is_named_with_what_it_was_doing(tmp_path):
    cli = Cli(tmp_path, **fake_host())
    train = f"WORLD_SIZE=3 {FAKES / 'fake_cuda'} init train={tmp_path / 'barrier'}:3:12:1"
    report = cli.profile("--", "sh", "-c", f"for r in 0 1 2; do RANK=$r {train} & done; wait")
    diagnosis = cli.json("diagnose", report["id"])
    finding = diagnosis["findings"][0]
    assert (finding["id"], finding["figures"]["rank"]) == ("straggler", 1), diagnosis
    assert finding["title"].endswith("keeps the others waiting, mostly in 'load'")
    assert [rank["rank"] for rank in diagnosis["ranks"]] == [0, 1, 2]
    assert "Came last" in cli.run("diagnose", report["id"]).stdout
    row, = table_of(cli, report["id"], "nccl_sum")["rows"]
    assert (row["name"], row["count"], row["unmatched_count"]) == ("allreduce", 36, 0)
