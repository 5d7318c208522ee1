"""What an H100 measured of tests/workloads/kernel_cases.cu, against what its source implies."""

import base64

import pytest
from support.counters import JUDGEMENTS, line_with
from support.guarded import Guarded
from support.harness import FIXTURES, TESTS

MIB = 2**20


@pytest.fixture(scope="module")
def analyses(tmp_path_factory):
    """Gives a fixture's kernels by name."""
    server = Guarded(tmp_path_factory.mktemp("kernel_cases"))

    def analyse(fixture):
        data = base64.b64encode((FIXTURES / f"{fixture}.wlr").read_bytes()).decode()
        upload = server.admin("Upload", data=data)["upload"]
        report = server.admin("ImportReport", upload=upload)["id"]
        return {row["name"].split("(")[0]:
                server.admin("GetKernel", report=report, kernel=row.get("id", 0))
                for row in server.admin("ListKernels", report=report)["kernels"]}

    yield analyse
    server.close()


@pytest.fixture(scope="module")
def full(analyses):
    return analyses("kernel_cases")


def judgement(analysis):
    row = analysis["kernel"]
    return (row["bound"].removeprefix("BOUND_").lower(),
            [finding["id"] for finding in row.get("findings", [])])


@pytest.mark.parametrize("fixture", ["kernel_cases", "kernel_cases_basic"])
def test_each_gets_its_bound_and_its_finding_alone(analyses, fixture):
    kernels = analyses(fixture)
    assert {name: judgement(analysis) for name, analysis in kernels.items()} == JUDGEMENTS
    near = {name for name, analysis in kernels.items() if analysis["kernel"].get("near_limit")}
    assert near == {"stream_copy", "fma_heavy"}


@pytest.mark.parametrize("kernel, figure, value", [
    ("stream_copy", "global_load_bytes", 256 * MIB),
    ("stream_copy", "global_store_bytes", 256 * MIB),
    ("stream_copy", "dram_read", 256 * MIB),
    ("strided_read", "sectors_per_load", 32),
    ("fma_heavy", "fp32_fmas", 8448 * 256 * 8192),
    ("fp64_heavy", "fp64_fmas", 8448 * 256 * 512),
    ("small_grid", "grid_blocks", 4),
    ("small_grid", "multiprocessors", 132),
    ("shared_limited", "theoretical_occupancy", 12.5),
    ("bank_conflicts", "conflict_ways", 32),
    ("spilling", "registers", 32),
])
def test_values_known_by_construction(full, kernel, figure, value):
    figures = {one["id"]: one.get("value")
               for section in full[kernel]["sections"] for one in section["figures"]}
    assert figures[figure] == pytest.approx(value, rel=0.05)


@pytest.mark.parametrize("kernel, loop", [("divergent", "r < rounds"),
                                          ("bank_conflicts", "sum += tile")])
def test_samples_name_the_loop(full, kernel, loop):
    finding, = full[kernel]["kernel"]["findings"]
    assert finding["file"].endswith("kernel_cases.cu") and finding["line"] == line_with(loop)
    assert full[kernel]["source"]["lines"][0]["line"] == finding["line"]


def test_constant_loads_are_no_fp16_work(full):
    figures = {one["id"]: one.get("value")
               for section in full["fp64_heavy"]["sections"] for one in section["figures"]}
    points = [one.get("flop_per_byte", 0) for one in full["fp64_heavy"]["roofline"]["precisions"]]
    assert "fp16_rate" not in figures and figures["intensity"] == pytest.approx(sum(points))


def test_low_occupancy_names_a_line(full):
    assert full["shared_limited"]["kernel"]["findings"][0]["line"] > 0


def test_the_other_findings_and_a_kernel_that_only_resembles_one(analyses):
    kernels = analyses("more_kernel_cases")
    assert {name: judgement(analysis)[1] for name, analysis in kernels.items()} == {
        "random_rows": ["low_cache_hit_rate"],
        "one_load_at_a_time": ["low_ilp"],
        "void plain_matmul<float>": ["tensor_cores_unused"],
        "void plain_matmul<__half>": ["tensor_cores_unused"],
        # Its fragments come straight from global memory, half a sector at a time.
        "tensor_matmul": ["uncoalesced"],
        "wide_shared": [],
    }


def test_a_triton_kernel_is_judged_at_its_python_line(analyses):
    finding, = analyses("triton_deep")["add_transposed"]["kernel"]["findings"]
    assert finding["id"] == "uncoalesced"
    assert finding["line"] == line_with("values = tl.load", TESTS / "workloads/triton_cases.py")
