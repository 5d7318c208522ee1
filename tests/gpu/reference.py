"""Writes what torch.profiler sees of timeline_cases.cu. Usage: LIBRARY OUTPUT.json CASE..."""

import ctypes
import json
import sys
import tempfile

import torch

sys.path.insert(0, __file__.rsplit("/", 2)[0])
from support.kineto import totals  # noqa: E402

library, output, *cases = sys.argv[1:]
main = ctypes.CDLL(library).main
torch.cuda.init()
seen = {}
for case in cases:
    with torch.profiler.profile(activities=[torch.profiler.ProfilerActivity.CUDA]) as profiler:
        main(2, (ctypes.c_char_p * 2)(b"", case.encode()))
    with tempfile.NamedTemporaryFile(suffix=".json") as trace:
        profiler.export_chrome_trace(trace.name)
        seen.setdefault(case, []).append(totals(trace.name))
with open(output, "w") as stream:
    json.dump(seen, stream)
