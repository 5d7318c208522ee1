"""Calls cases of timeline_cases.cu inside Python, where torch.profiler can see them too.

Usage: LIBRARY OUTPUT CASE...
With OUTPUT "-" each call is only wrapped in an NVTX range. Otherwise each runs under
torch.profiler, and OUTPUT gets their totals as JSON.
"""

import ctypes
import json
import sys
import tempfile
from pathlib import Path

import torch

sys.path.insert(0, str(Path(__file__).resolve().parent.parent))
from support.kineto import totals  # noqa: E402

library, output, *cases = sys.argv[1:]
main = ctypes.CDLL(library).main
torch.cuda.init()


def call(case):
    with torch.cuda.nvtx.range(case):
        main(2, (ctypes.c_char_p * 2)(b"", case.encode()))


def call_profiled(case):
    with torch.profiler.profile(activities=[torch.profiler.ProfilerActivity.CUDA]) as profiler:
        call(case)
    with tempfile.NamedTemporaryFile(suffix=".json") as trace:
        profiler.export_chrome_trace(trace.name)
        return totals(trace.name)


if output == "-":
    for name in cases:
        call(name)
else:
    Path(output).write_text(json.dumps([(name, call_profiled(name)) for name in cases]))
