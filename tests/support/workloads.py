"""What the workloads' sources say, and how to find their steps in a report."""

from support.harness import of_kind

# Kernels and copies, counted from timeline_cases.cu.
TIMELINE_CASES = {
    "vec_add": (1, 3),
    "pageable": (1 + 20, 2 * 20),
    "pinned": (1 + 20, 2 * 20),
    "sync_each_step": (1 + 100, 0),
    "no_sync": (1 + 100, 0),
    "tiny_kernels": (1 + 25 * 200, 0),
    "graph": (1 + 25 * 200, 0),
    "slow_loader": (1 + 100, 0),
    "rare_stall": (1 + 100, 0),
    "malloc_in_loop": (1 + 100, 0),
    "reuse_buffer": (1 + 100, 0),
    "one_stream": (1 + 60, 2 * 60),
    "three_streams": (1 + 60, 2 * 60),
}

# The steps of torch_cases.py that the recorded totals cover.
TORCH_STEPS = {"train": 5, "decode": 10}


def totals_within(ranges, events):
    """Totals of the work that was launched, by any thread, during any of the ranges."""
    links = {call.link for call in of_kind(events, "api")
             if any(each.start <= call.start < each.end for each in ranges)}
    kernels = [event for event in of_kind(events, "kernel") if event.link in links]
    copies = [event for event in of_kind(events, "copy") if event.link in links]
    return {"kernels": len(kernels), "kernel_ns": sum(kernel.duration for kernel in kernels),
            "copies": len(copies)}


def ranges_named(name, events):
    return [event for event in of_kind(events, "range") if event.name == name]
