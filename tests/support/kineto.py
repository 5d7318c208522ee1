"""Totals from torch.profiler, computed with none of Warpline's code."""

import csv
import json
from pathlib import Path


def totals(path):
    events = json.loads(Path(path).read_text())["traceEvents"]
    kernels = [event["dur"] for event in events if event.get("cat") == "kernel"]
    copies = [event for event in events if event.get("cat") == "gpu_memcpy"]
    return {"kernels": len(kernels), "kernel_ns": round(sum(kernels) * 1000), "copies": len(copies)}


def recorded_totals():
    """By workload, as torch.profiler recorded them on an H100."""
    with (Path(__file__).parent.parent / "fixtures/torch_profiler_totals.tsv").open() as stream:
        return {
            row["file"].split(".")[0]: {k: int(row[k]) for k in ("kernels", "kernel_ns", "copies")}
            for row in csv.DictReader(stream, delimiter="\t")
        }
