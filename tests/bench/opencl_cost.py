#!/usr/bin/env python3
"""What `--trace opencl` adds to a launch, on the first GPU or else the first OpenCL device.

Each round runs a program plainly and under Warpline, in an order that alternates. The times are the
program's own, and a cost is the median of the rounds' differences.
"""

import argparse
import re
import statistics
import subprocess
import sys
import tempfile
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parent.parent))
from support.harness import Cli  # noqa: E402
from support.opencl import PROBLEMS, loader_variables  # noqa: E402

LAUNCHES_IN_STEP = {"tiny_kernels": 100, "finish_each_launch": 1}


def microseconds_a_launch(cli: Cli, case: str, traced: bool) -> float:
    if traced:
        report = cli.profile("--trace=opencl", "--sample=none", "--", PROBLEMS, case)
        if report["lost_events"] or not report["kernel_count"]:
            sys.exit(f"{case} was not recorded whole: {report['stderr']}")
        output = report["stderr"]
    else:
        output = subprocess.check_output([PROBLEMS, case], env=cli.env, text=True)
    steps, nanoseconds = re.findall(r"steps=(\d+) nanoseconds=(\d+)", output)[0]
    return int(nanoseconds) / int(steps) / LAUNCHES_IN_STEP[case] / 1000


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, default=11)
    rounds = parser.parse_args().rounds
    with tempfile.TemporaryDirectory() as directory:
        cli = Cli(directory, **loader_variables())
        for case in LAUNCHES_IN_STEP:
            times: dict[bool, list[float]] = {False: [], True: []}
            for number in range(rounds):
                for traced in (False, True) if number % 2 else (True, False):
                    times[traced].append(microseconds_a_launch(cli, case, traced))
            costs = [ours - plain for ours, plain in zip(times[True], times[False])]
            low, median, high = statistics.quantiles(costs, n=4)
            print(f"{case}: {statistics.median(times[False]):.2f} µs a launch, {median:+.2f} µs "
                  f"traced (quartiles {low:+.2f} and {high:+.2f})")


if __name__ == "__main__":
    main()
