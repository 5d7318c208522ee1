#!/usr/bin/env python3
"""What Warpline costs a program, beside torch.profiler, Proton and bare CUPTI.

Each workload runs in several processes under each tool. All are started and warmed up, and then
take turns in a shuffled order, one at a time, so a drift in the machine's speed falls on all alike.
Warpline records through an agent and a server, over TLS.
"""

import argparse
import json
import os
import random
import re
import socket
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parent.parent))
from support.harness import PROGRAMS, TESTS, Cluster  # noqa: E402

TOOLS = ["none", "bare CUPTI", "Warpline", "torch.profiler", "Proton"]
MEMORY_TOOLS = ["none", "Warpline", "Warpline --trace=memory", "Warpline --trace=tensors",
                "Warpline --trace=tensors --backtrace", "torch.profiler profile_memory"]
# Processes for each tool, rounds, and the unit to print.
PLANS = {
    "launch_storm": (3, 13, "µs a launch", 1e6),
    "decode": (3, 20, "ms a step", 1e3),
    "train": (1, 12, "ms a step", 1e3),
}


def start_worker(cluster, address, workload, tool):
    command = [sys.executable, TESTS / "bench/worker.py", address, workload, tool,
               PROGRAMS / "launch_storm.so"]
    name, *flags = tool.split()
    if name == "Warpline":
        return cluster.cli.start("profile", "--format=json", "--sample=none", *flags, "--",
                                 *command, stderr=subprocess.DEVNULL)
    env = dict(os.environ)
    if tool == "bare CUPTI":
        env["CUDA_INJECTION64_PATH"] = str(PROGRAMS / "libbare_cupti.so")
    return subprocess.Popen(command, env=env, text=True, stdout=subprocess.PIPE)


def take_turns(lines, rounds):
    """Returns each tool's time in each round: the mean over its processes."""
    shuffler = random.Random(1)
    times = {tool: [] for tool, _ in lines}
    for _ in range(rounds):
        turns = {tool: [] for tool in times}
        for tool, line in shuffler.sample(lines, len(lines)):
            print(file=line, flush=True)
            turns[tool].append(float(line.readline()))
        for tool in times:
            times[tool].append(statistics.mean(turns[tool]))
    return times


def measure(cluster, workload, tools, replicas, rounds):
    """Returns the times, and how many events Warpline lost."""
    address = str(cluster.directory / f"{workload}{len(tools)}.socket")
    with socket.create_server(address, family=socket.AF_UNIX, backlog=64) as listener:
        listener.settimeout(180)
        workers = [(tool, start_worker(cluster, address, workload, tool))
                   for tool in tools for _ in range(replicas)]
        lines = [listener.accept()[0].makefile("rw", 1) for _ in workers]
    times = take_turns([(line.readline().strip(), line) for line in lines], rounds)
    for line in lines:
        line.close()

    lost = 0
    for tool, process in workers:
        output = process.communicate(timeout=120)[0]
        assert process.returncode == 0, f"{workload} failed under {tool}"
        # A tool that recorded nothing would look free.
        if tool == "bare CUPTI":
            assert int(re.search(r"bare_cupti_records (\d+)", output)[1]) > 10_000
        if tool.startswith("Warpline"):
            report = json.loads(output)
            assert report["kernel_count"] > 10_000 and not report["truncated"]
            assert (report["peak_tensor_bytes"] > 0) == ("tensors" in tool)
            lost += report["lost_events"]
    return times, lost


def ratios(times, tool, base):
    return [ours / theirs - 1 for ours, theirs in zip(times[tool], times[base])]


def print_table(workload, times, replicas, rounds):
    """Returns the share of time that each tool adds."""
    unit, scale = PLANS[workload][2:]
    print(f"\n{workload}: {unit}, median of {rounds} rounds, {replicas} processes a tool")
    added = {}
    for tool in times:
        low, added[tool], high = statistics.quantiles(ratios(times, tool, "none"), n=4)
        spread = f"{added[tool]:+7.1%}  (quartiles {low:+.1%} to {high:+.1%})"
        print(f"  {tool:{max(map(len, times))}}{statistics.median(times[tool]) * scale:8.2f}  "
              f"{spread if tool != 'none' else ''}")
    return added


def memory_overhead(cluster):
    times, lost = measure(cluster, "decode", MEMORY_TOOLS, 2, 9)
    print_table("decode", times, 2, 9)
    return [("decode with memory, events lost", lost, 0)]


def overhead(cluster, workload):
    """Prints a workload's table, and returns its targets as (what, measured, limit)."""
    times, lost = measure(cluster, workload, TOOLS, *PLANS[workload][:2])
    added = print_table(workload, times, *PLANS[workload][:2])
    target = {
        "launch_storm": ("launch_storm, % over bare CUPTI",
                         100 * statistics.median(ratios(times, "Warpline", "bare CUPTI")), 5),
        "decode": ("decode, share of what torch.profiler adds",
                   added["Warpline"] / added["torch.profiler"], 0.65),
        "train": ("train, % added", 100 * added["Warpline"], 1),
    }[workload]
    return [target, (f"{workload}, events lost", lost, 0)]


def size_and_latency(cluster):
    sizes, waits = [], []
    for _ in range(3):
        process = cluster.cli.start("profile", "--sample=none", "--", "sh", "-c",
                                    '"$0"; date +exited_at=%s.%N', PROGRAMS / "launch_storm")
        output = process.communicate(timeout=120)[0]
        waits.append(time.time() - float(re.search(r"exited_at=(\S+)", output)[1]))
        report = cluster.cli.json("show", "latest")
        assert (report["kernel_count"], report["lost_events"]) == (300_000, 0)
        sizes.append(report["file_bytes"] / report["kernel_count"])
    return [("bytes a launch on disk, worst of 3", max(sizes), 10),
            ("seconds from exit to summary, 300,000 launches, worst of 3", max(waits), 0.8)]


def nvtx(cluster):
    report = cluster.cli.profile("--sample=none", "--", PROGRAMS / "nvtx_cost")
    count, range_ns, clocks_ns = re.search(
        r"ranges (\d+) range_ns (\S+) two_clock_reads_ns (\S+)", report["stderr"]).groups()
    assert report["range_count"] == int(count)
    print(f"\nNVTX: a range takes {range_ns} ns, and two clock reads {clocks_ns} ns")
    return [("an NVTX range, in pairs of clock reads", float(range_ns) / float(clocks_ns), 2.5)]


def main():
    parts = {name: lambda cluster, name=name: overhead(cluster, name) for name in PLANS}
    parts |= {"memory": memory_overhead, "size": size_and_latency, "nvtx": nvtx}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", help=f"any of {', '.join(parts)}; nvtx needs no GPU")
    chosen = parser.parse_args().parts or list(parts)
    if unknown := set(chosen) - set(parts):
        parser.error(f"there is no part {', '.join(unknown)}")

    with tempfile.TemporaryDirectory() as directory:
        cluster = Cluster(directory)
        try:
            cluster.start_agent("gpu1", "--allow", "*", "--run-as", os.getuid(), "--slots", 8)
            print(cluster.cli.run("hosts").stdout, end="")
            targets = [target for name in chosen for target in parts[name](cluster)]
        finally:
            cluster.close()
    print(f"\n{'Target':62}{'Measured':>9}{'Limit':>7}")
    for what, measured, limit in targets:
        print(f"{what:62}{measured:9.2f}{limit:7g}  {'met' if measured <= limit else 'MISSED'}")


if __name__ == "__main__":
    main()
