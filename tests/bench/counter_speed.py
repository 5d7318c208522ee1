#!/usr/bin/env python3
"""How long `warpline profile` takes to measure the nine kernels of kernel_cases.cu, on a GPU.

Each time is that of the whole local command: its private server and agent, the check of the
counters, every execution of the program, and the analysis. The sets take turns.
"""

import argparse
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parent.parent))
from support.harness import PROGRAMS, Cli  # noqa: E402

PROGRAM = PROGRAMS / "kernel_cases"
WAYS = ["--trace=cuda", "--set=basic", "--set=roofline", "--set=full", "--deep"]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, default=5)
    rounds = parser.parse_args().rounds
    times = {way: [] for way in ["unprofiled", *WAYS]}
    with tempfile.TemporaryDirectory() as scratch:
        cli = Cli(scratch)
        for way in list(times) * rounds:
            start = time.perf_counter()
            if way in WAYS:
                report = cli.profile(way, "--", PROGRAM)
                if way.startswith("--set") and report["measured_launches"] != 9:
                    sys.exit(f"{way} did not measure nine kernels: {report['notes']}")
            else:
                subprocess.run([PROGRAM], check=True, stdout=subprocess.DEVNULL)
            times[way].append(time.perf_counter() - start)
    for way, seconds in times.items():
        print(f"{way:16} {statistics.median(seconds):5.2f} s "
              f"({min(seconds):.2f} to {max(seconds):.2f})")


if __name__ == "__main__":
    main()
