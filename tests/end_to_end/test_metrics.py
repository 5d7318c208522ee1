"""`warpline metrics`, against the fake CUPTI and against the toolkit's own, which needs no GPU."""

import csv
import io
import re
from pathlib import Path

import pytest

from support.fake_host import FAKES, cupti_calls, fake_host
from support.harness import BUILD, Cli, Cluster, stop

pytestmark = pytest.mark.agent

# More than a page, and more than any other message of an agent may hold.
MORE = [f"zz__{number:04}_{'x' * 20}" for number in range(4200)]


@pytest.fixture(scope="module")
def fleet(tmp_path_factory):
    directory = tmp_path_factory.mktemp("fleet")
    cluster = Cluster(directory, **fake_host(FAKE_CUPTI_LOG=directory / "log",
                                             FAKE_CUPTI_METRICS=",".join(MORE)))
    try:
        cluster.start_agent()
        yield cluster
    finally:
        cluster.close()


def listed(cli, *arguments):
    return cli.json("metrics", *arguments)


def names(reply):
    return [metric["name"] for metric in reply["metrics"]]


def test_the_whole_list_comes_in_pages(fleet):
    reply = listed(fleet.cli, "--host", "gpu1")
    assert (reply["gpu"], reply["chip"], reply["total"]) == ("Fake GPU A", "AD104", len(MORE) + 8)
    assert names(reply) == sorted(set(names(reply))) and names(reply)[8:] == MORE
    assert names(listed(fleet.cli, "--host", "gpu1", "zz__", "-n", 1001)) == MORE[:1001]


@pytest.mark.parametrize("words, expected", [
    ("BYTES", ["dram__bytes", "dram__bytes_read", "dram__bytes_write", "c2c__fills"]),
    ("written dram", ["dram__bytes_write"]),
    ("dram__bytes_read.sum", ["dram__bytes_read"]),
    ("nonesuch", []),
])
def test_words_match_names_before_descriptions(fleet, words, expected):
    reply = listed(fleet.cli, "--host", "gpu1", *words.split())
    assert names(reply) == expected and reply["total"] == len(expected)


def test_only_a_whole_name_gets_suffixes_and_the_host_is_asked_once_for_each(fleet):
    def search(text):
        metrics = listed(fleet.cli, "--host", "gpu1", "--gpu", "GPU-2222", text)["metrics"]
        return {metric["name"]: len(metric["suffixes"]) for metric in metrics if metric["suffixes"]}

    for _ in range(2):
        assert search("dram") == {}
        assert search("dram__bytes") == {"dram__bytes": 44}
        assert search("lts__t_sector_hit_rate") == {"lts__t_sector_hit_rate": 3}
    asked = cupti_calls(fleet.directory / "log", "HostInitialize")
    assert sum(gpu.startswith("GPU-2222") for gpu in asked) == 3


def test_text_and_csv_keep_descriptions_harmless(fleet):
    text = fleet.cli.run("metrics", "--host", "gpu1", "bytes", "-n", 4)
    assert "dram__bytes  (counter, byte)\n    bytes moved" in text.stdout
    assert "\x1b" not in text.stdout and "4 metrics of Fake GPU A (AD104)" in text.stderr
    table = fleet.cli.run("metrics", "--host", "gpu1", "c2c__fills", "--format=csv").stdout
    row, = csv.DictReader(io.StringIO(table))
    assert row["description"].startswith("'=fills") and ".sum" in row["suffixes"].split()


def test_a_set_lists_what_the_gpu_has_of_it(fleet):
    found = names(listed(fleet.cli, "--host", "gpu1", "--set", "basic"))
    assert "gpu__time_duration.sum" in found
    assert not any(name.startswith("sm__warps_active") for name in found)
    assert names(listed(fleet.cli, "--host", "gpu1", "--set", "basic", "took")) == [
        "gpu__time_duration.sum"]


def test_errors_name_their_cause(fleet):
    def fails(*arguments, **options):
        return fleet.cli.fails("metrics", *arguments, **options)

    assert "no GPU '2'; choose 0 (Fake GPU A), 1 (Fake GPU B)" in fails("--host=gpu1", "--gpu=2")
    assert "no set 'all'" in fails("--host=gpu1", "--set=all", status=2)
    assert "at most 256 bytes" in fails("--host=gpu1", "x" * 257, status=2)
    fleet.start_agent("gone")
    assert listed(fleet.cli, "--host=gone", "--gpu=1", "dram")["gpu"] == "Fake GPU B"
    stop(fleet.agents.pop("gone"))
    fleet.wait_until_online("gone", False)
    assert "gone is offline" in fails("--host=gone", "--gpu=1", "dram")


def test_it_works_locally_where_counters_are_denied(tmp_path):
    reply = listed(Cli(tmp_path, **fake_host(FAKE_CUPTI_COUNTERS="denied")), "hit")
    assert (reply["chip"], names(reply)) == ("AD102", ["lts__t_sector_hit_rate"])


@pytest.mark.skipif(Path("/proc/driver/nvidia").exists(), reason="this machine has a GPU")
def test_without_a_gpu(cli):
    assert re.search("cannot list metrics. .*(no|No) NVIDIA GPU", cli.fails("metrics"))
    assert re.search("cannot measure kernels. .*(no|No) NVIDIA GPU",
                     cli.fails("profile", "--set=basic", "true"))


def test_the_real_cupti_lists_an_h100(tmp_path):
    found = re.search(r"^CUPTI_LIBRARY:\w+=(/.*)", (BUILD / "CMakeCache.txt").read_text(), re.M)
    if not found or not (Path(found[1]).parent / "libcupti.so.13").exists():
        pytest.skip("needs the CUPTI of CUDA 13")
    (tmp_path / "libnvidia-ml.so.1").symlink_to(FAKES / "libnvidia-ml.so.1")
    cli = Cli(tmp_path, **fake_host(LD_LIBRARY_PATH=tmp_path, WARPLINE_CUPTI=found[1],
                                    FAKE_CAPABILITY=90))
    reply = listed(cli, "dram__bytes")
    first = reply["metrics"][0]
    assert (reply["chip"], first["name"], first["kind"], first["unit"]) == (
        "GH100", "dram__bytes", "counter", "byte")
    assert "DRAM" in first["description"] and ".sum.per_second" in first["suffixes"]
    assert "sm__throughput.avg.pct_of_peak_sustained_elapsed" in names(listed(cli, "--set=basic"))
