"""The findings about memory, from a PyTorch trace to every form of output."""

import json
import re

GIB = 1 << 30
STEP_US = 10_000


def span(category, name, start_us, length_us, pid=1, tid=1, **args):
    return {"ph": "X", "cat": category, "name": name, "pid": pid, "tid": tid, "ts": start_us,
            "dur": length_us, "args": args}


def memory_event(name, time_us, held, **args):
    return {"ph": "i", "cat": "cpu_instant_event", "name": name, "pid": 1, "tid": 1, "ts": time_us,
            "args": {"Device Type": 1, "Device Id": 0, "Total Allocated": held,
                     "Total Reserved": held, **args}}


def failing_job(cli, steps, kernel_us=STEP_US - 20):
    """Each step keeps a tensor of 4 GiB, and then a request for 8 GiB fails."""
    events = []
    for step in range(steps):
        at = 1000 + step * STEP_US
        events += [
            span("user_annotation", "step", at, STEP_US),
            span("cpu_op", "aten::mul", at + 1, 20),
            memory_event("[memory]", at + 2, (step + 1) * 4 * GIB, Bytes=4 * GIB,
                         Addr=(step + 1) * 4 * GIB),
            span("cuda_runtime", "cudaLaunchKernel", at + 5, 5, correlation=step + 1),
            span("kernel", "multiply", at + 12, kernel_us, 0, 7, device=0, stream=7,
                 correlation=step + 1)]
    at = 1000 + steps * STEP_US
    events += [span("cpu_op", "aten::empty", at + 1, 20),
               memory_event("[OutOfMemory]", at + 2, steps * 4 * GIB, Bytes=8 * GIB)]
    path = cli.directory / "job.json"
    path.write_text(json.dumps({
        "deviceProperties": [{"id": 0, "name": "GPU", "totalGlobalMem": 80 * GIB}],
        "traceEvents": events}))
    return path


def test_a_leak_and_its_failure_lead_the_verdict_and_count_in_the_fleet(cli):
    job = failing_job(cli, 19)
    diagnosis = cli.json("diagnose", job)
    failure, growth = diagnosis["findings"]
    assert (failure["id"], growth["id"]) == ("out_of_memory", "memory_growth")
    assert diagnosis["verdict"].startswith(
        "The GPU ran out of memory when asked for 8.00 GiB, after growing by 4.00 GiB a step. "
        "Tensor memory grows by 4.00 GiB a step.")
    assert growth["figures"]["bytes_per_step"] == 4 * GIB
    assert growth["names"] == ["step", "aten::mul"]

    cli.run("import", job)
    totals = cli.run("top", "findings").stdout
    assert "Memory runs out" in totals and "Memory grows with every step" in totals


def test_the_terminal_tells_of_the_failure_before_what_would_save_time(cli):
    job = failing_job(cli, 19, kernel_us=1000)
    assert [one["id"] for one in cli.json("diagnose", job)["findings"]] == [
        "cpu_starved", "out_of_memory", "memory_growth"]
    text = cli.run("diagnose", job).stdout
    assert re.findall(r"\[(\w+)\]", text) == ["out_of_memory", "memory_growth", "cpu_starved"]
    assert text.index("[memory_growth]") < text.index("Judged") and "computes for" not in text
    assert re.search(r"When +0\.190\d+s\n", text)
    assert "Top findings\n1. The GPU ran out of memory" in cli.run("show", job).stdout


def test_a_failure_before_any_gpu_work_is_shown(cli):
    job = failing_job(cli, 0)
    for command in ("diagnose", "show"):
        text = " ".join(cli.run(command, job).stdout.split())
        assert "1. The GPU ran out of memory when asked for 8.00 GiB [out_of_memory]" in text
        assert "saves" not in text
