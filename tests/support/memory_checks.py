"""What each report of the memory workloads must show. Fixtures and fresh runs share these checks.

A check takes the command line, a report, and the figures that the program itself printed.
"""

from support.counters import line_with
from support.harness import TESTS

MIB = 1 << 20
TORCH_SCRIPT = TESTS / "workloads/torch_memory.py"
MEMORY_FINDINGS = {"out_of_memory", "memory_growth", "page_thrashing"}


def findings(cli, report):
    return {one["id"]: one for one in cli.json("diagnose", report)["findings"]
            if one["id"] in MEMORY_FINDINGS}


def only_finding(cli, report, wanted):
    found = findings(cli, report)
    assert list(found) == [wanted]
    return found[wanted]


def space(memory):
    return memory["spaces"][memory["space"]]


def held(alive):
    return {group["site"]["name"]: group["bytes"] for group in alive["groups"]}


def device_memory(cli, report, known, *flags):
    memory = cli.json("memory", report, "--class=device", *flags)
    assert space(memory)["peak_bytes"] == known["peak_bytes"] and memory["lost_events"] == 0
    return memory


def check_memory_growth(cli, report, known):
    memory = device_memory(cli, report, known)
    assert held(memory["alive"]) == {"keep_result": 320 * MIB, "load_weights": 256 * MIB}
    assert held(memory["never_freed"]) == {"keep_result": 320 * MIB}
    finding = only_finding(cli, report, "memory_growth")
    assert finding["figures"]["bytes_per_step"] == 8 * MIB
    assert finding["stack"][0]["name"].startswith("keep_result")


def check_out_of_memory(cli, report, known):
    memory = device_memory(cli, report, known, "--by=range")
    [failure] = memory["failures"]
    assert failure["site"]["name"] and failure["site"]["range"] == "step/activations"
    assert held(failure["alive"]) == {
        "step/activations": known["peak_bytes"] - 256 * MIB, "load": 256 * MIB}
    assert failure["bytes"] == failure["alive"]["groups"][0]["largest_bytes"]
    # The neighbour has a context too.
    assert 0 < failure["occupancy"]["others_bytes"] - known["holds"] < 1024 * MIB
    finding = findings(cli, report)["out_of_memory"]
    assert finding["figures"]["requested_bytes"] == failure["bytes"]
    assert finding["stack"][0]["name"].startswith("add_activations")


def check_cure(cli, report, known):
    memory = device_memory(cli, report, known)
    assert memory["never_freed"]["bytes"] == 0 and memory["failures"] == []
    assert findings(cli, report) == {}


def paging_of_particles(cli, report):
    memory = cli.json("memory", report, "--class=managed")
    assert space(memory)["peak_bytes"] == 64 * MIB and memory["lost_events"] == 0
    [particles] = memory["paging"]["allocations"]
    assert particles["site"]["name"] == "make_particles"
    return particles["figures"]


def check_page_thrashing(cli, report, known):
    figures = paging_of_particles(cli, report)
    assert figures["to_gpu_bytes"] == figures["to_host_bytes"] == 10 * 64 * MIB
    assert figures["gpu_faults"] > 0 and figures["cpu_faults"] > 0
    assert figures["prefetched_bytes"] == 0
    assert "make_particles" in only_finding(cli, report, "page_thrashing")["evidence"]


def check_resident_pages(cli, report, known):
    figures = paging_of_particles(cli, report)
    assert figures["to_gpu_bytes"] == figures["to_host_bytes"] == 64 * MIB
    assert figures["prefetched_bytes"] == 128 * MIB and figures["returned_bytes"] == 0
    assert findings(cli, report) == {}


def check_every_kind(cli, report, known):
    memory = device_memory(cli, report, known, "--by=range")
    assert held(memory["alive"]) == {"plain": 3 * MIB + 1, "virtual": 6 * MIB, "pooled": 5 * MIB}
    assert held(memory["never_freed"]) == {"plain": 3 * MIB + 1}
    assert memory["chart"]["reserved_bytes"][-1] == 3 * MIB + 1
    assert space(memory)["peak_reserved_bytes"] == 9 * MIB + 1 + known["pool_bytes"]
    peaks = {one["memory_class"]: one["peak_bytes"] for one in memory["spaces"]}
    assert (peaks["pinned"], peaks["managed"]) == (2 * MIB, 4 * MIB)
    assert [(one["site"]["call"], one["site"]["allocator"], one["bytes"] - (1 << 40))
            for one in memory["failures"]] == [
        ("cudaMalloc", "driver", 0), ("cudaMallocAsync", "pool", MIB),
        ("cuMemCreate", "virtual", 2 * MIB)]


def tensors(cli, report, known):
    memory = cli.json("memory", report, "--class=tensors")
    assert space(memory)["peak_bytes"] == known["max_memory_allocated"]
    assert space(memory)["peak_reserved_bytes"] == known["max_memory_reserved"]
    return memory


def check_line(frame, text):
    assert frame["file"].endswith(TORCH_SCRIPT.name)
    assert frame["line"] == line_with(text, TORCH_SCRIPT)


def growth_of_tensors(cli, report, known):
    tensors(cli, report, known)
    finding = only_finding(cli, report, "memory_growth")
    # PyTorch may round each block of 4,096 by 1,000 floats up.
    assert 0 <= finding["figures"]["bytes_per_step"] - 4096 * 1000 * 4 <= MIB
    return finding


def check_torch_growth(cli, report, known):
    check_line(growth_of_tensors(cli, report, known)["stack"][0], "scores.softmax(1)")


def check_torch_expandable(cli, report, known):
    growth_of_tensors(cli, report, known)
    groups = cli.json("memory", report, "--class=device", "--by=size")["alive"]["groups"]
    segments = [group for group in groups if group["site"]["call"] in ("cuMemCreate", "cuMemMap")]
    assert sum(group["bytes"] for group in segments) == known["max_memory_reserved"]


def failure_of_tensors(cli, report, known):
    memory = tensors(cli, report, known)
    [failure] = memory["failures"]
    assert failure["bytes"] > space(memory)["gpu"]["memory_bytes"] and not failure["recovered"]
    return only_finding(cli, report, "out_of_memory")


def check_torch_too_large(cli, report, known):
    check_line(failure_of_tensors(cli, report, known)["stack"][0], "points[:, None]")


def check_torch_cure(cli, report, known):
    assert tensors(cli, report, known)["failures"] == []
    assert findings(cli, report) == {}


# By the name of the fixture. The first are also the names of memory_cases.cu's cases.
CUDA_CHECKS = {
    "memory_growth": check_memory_growth, "bounded_history": check_cure,
    "out_of_memory": check_out_of_memory, "micro_batches": check_cure,
    "page_thrashing": check_page_thrashing, "resident_pages": check_resident_pages,
    "every_kind": check_every_kind,
}
TORCH_CHECKS = {
    "torch_growth": check_torch_growth, "torch_growth_cured": check_torch_cure,
    "torch_too_large": check_torch_too_large, "torch_too_large_cured": check_torch_cure,
    "torch_expandable": check_torch_expandable,
}
# For traces of torch.profiler.
KINETO_CHECKS = {"growth": growth_of_tensors, "too_large": failure_of_tensors}
