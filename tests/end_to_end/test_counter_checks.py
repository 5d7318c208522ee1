"""What comes before a counter run's program: its flags, the host's checks and its turn."""

import json
import os
import pty
import select
import shutil
import signal

import pytest
from google.protobuf import json_format

from support.fake_host import FAKES, cupti_calls, fake_host
from support.grpc_client import methods
from support.guarded import Guarded
from support.harness import Cli, Cluster, stop, wait_for

MANY = ",".join(f"a__{number}.sum" for number in range(512))


@pytest.mark.parametrize("flags, cause", [
    (["--set", "detailed"], "no set 'detailed'; choose basic, full or roofline"),
    (["-k", "regex:a(b"], "'a(b' is no regular expression: missing )"),
    (["-k", "a" * 1001], "at most 1000 bytes"),
    (["--nvtx-range", "a" * 1001], "at most 1000 bytes"),
    (["--metrics", "regex:dram.*"], "'regex:dram.*' is no metric's name"),
    (["--metrics", "a__b.sum,,a__c.sum"], "'' is no metric's name"),
    (["--metrics", "a" * 257], "at most 256 bytes"),
    (["--metrics", MANY], "at most 512 metrics"),
    (["--metrics", ",".join(f"{number:0250}" for number in range(300))], "64 KiB of names"),
    (["-c", "0"], "--launch-count: '0' is no number from 1"),
    (["--launch-skip=-1"], "--launch-skip: '-1' is no number from 0"),
    (["--deep", "--launch-skip", "2"], "leave it or --launch-skip out"),
    (["--set", "full", "--wait", "primary"], "--wait primary would leave"),
    (["--deep", "--source=false", "--wait", "primary"], "--wait primary would leave"),
    (["--nvtx-include", "outer/inner/"], "give the innermost, or use --nvtx-range"),
    (["--nvtx-include", "a,b"], "only one range can be named"),
    (["--source", "-t", "nvtx"], "needs cuda in --trace"),
    (["--nvtx-range", "a", "-t", "cuda"], "needs nvtx in --trace"),
    (["--set", "basic", "--repeat", "2"], "use --launch-count"),
], ids=lambda value: " ".join(value)[:30] if isinstance(value, list) else "")
def test_bad_usage_names_its_cause(cli, flags, cause):
    assert cause in cli.fails("profile", *flags, "--", "true", status=2)


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    guarded = Guarded(tmp_path_factory.mktemp("server"))
    yield guarded
    guarded.close()


def join(server, name, **hello):
    """Connects as an agent."""
    line = server.grpc.connect(server.host_token(name), **hello)
    assert "welcome" in line.next()
    return line


@pytest.mark.parametrize("flags, expected", [
    ("-k gemm", {"counters": {"kernel_pattern": "gemm"}}),
    ("--set roofline --kernel-name regex:^a --metrics a__b.sum,c__d.avg --metrics e__f.pct",
     {"counters": {"set": "roofline", "kernel_pattern": "^a",
                   "metrics": ["a__b.sum", "c__d.avg", "e__f.pct"]}}),
    ("-s 3 -c 2 --nvtx --nvtx-include NCCL@step/",
     {"counters": {"launch_skip": "3", "launch_count": 2, "nvtx_range": "step@NCCL"}}),
    ("--deep --source=false --nvtx-range step@NCCL",
     {"counters": {"deep": True, "source": False, "nvtx_range": "step@NCCL"}}),
    ("--source", {"counters": {"source": True}}),
    ("-s cpu -c cudaProfilerApi --nvtx", {"capture_profiler_api": True}),
])
def test_flags_reach_the_agent(server, tmp_path, flags, expected):
    name = tmp_path.name.replace("_", "-")
    line = join(server, name, features=["counters"])
    command = server.cli.start("profile", "--host", name, *flags.split(), "true")
    try:
        spec = line.next()["start"]["spec"]
    finally:
        stop(command, signal.SIGHUP)
        line.close()

    def chosen(fields):
        return {key: chosen(value) if key == "counters" else value for key, value in fields.items()
                if key == "source" or value not in ("", "0", 0, [], {})}

    assert chosen(spec) == {**expected, "command": ["true"], "directory_is_optional": True,
                            "directory": str(server.cli.directory), "sample_cpu": True}


def test_a_terminal_shows_executions_and_phases(server):
    line = join(server, "shown", features=["counters"])
    ours, theirs = pty.openpty()
    cli = Cli(server.cli.directory)
    cli.env = {**server.cli.env, "TERM": "xterm"}
    command = cli.start("profile", "--host=shown", "--deep", "true", stderr=theirs)
    shown = bytearray()

    def shows(text):
        if select.select([ours], [], [], 0)[0]:
            shown.extend(os.read(ours, 4096))
        return text.encode() in shown

    try:
        run = line.next()["start"]["run"]
        for phase, execution, text in [
                ("AWAITING_TURN", 0, "Waiting for the GPU's counters: 0 s"),
                ("RECORDING", 1, "Running (1 of 3): 0 s"),
                ("MEASURING", 2, "Measuring (2 of 3): 4 launches"),
                ("SAMPLING", 3, "Sampling (3 of 3): 4 launches")]:
            progress = {"phase": f"RUN_PHASE_{phase}", "execution": execution, "executions": 3,
                        "measured_launches": 4}
            line.outgoing.put(json_format.ParseDict({"heartbeat": {"progress": {run: progress}}},
                                                    methods()["Connect"].request()))
            wait_for(lambda: shows(text), text)
    finally:
        stop(command, signal.SIGHUP)
        line.close()
        os.close(ours)
        os.close(theirs)


def test_the_server_validates_too(server):
    spec = {"command": ["true"], "counters": {"kernel_pattern": "["}}
    result = server.grpc.call("StartRun", server.token, host="any", spec=spec)
    assert result.code == "INVALID_ARGUMENT" and "no regular expression" in result.error


def test_an_old_agent_gets_no_counter_run(server):
    server.host_token("old")
    counting = {"command": ["true"], "counters": {}}
    queued = server.admin("StartRun", host="old", spec=counting)["id"]
    traced = server.admin("StartRun", host="old", spec={"command": ["true"]})["id"]
    line = join(server, "old", version="0.1")
    try:
        assert line.next()["start"]["run"] == traced
        refusal = "the agent on old (version 0.1) cannot measure kernels with counters; upgrade it"
        assert server.run(queued)["state"] == "RUN_STATE_FAILED"
        assert server.run(queued)["outcome"]["error"] == refusal
        refused = server.grpc.call("StartRun", server.token, host="old", spec=counting)
        assert (refused.code, refused.error) == ("FAILED_PRECONDITION", refusal)
        assert "cannot list metrics; upgrade it" in server.cli.fails("metrics", "--host", "old")
    finally:
        line.close()


# ---- The checks on the host


def measure(cli, *flags):
    """Returns whether the program started, and what the command said."""
    marker = cli.directory / "started"
    marker.unlink(missing_ok=True)
    command = cli.start("profile", *flags, "--", "touch", marker)
    stderr = command.communicate(timeout=60)[1]
    assert marker.exists() or command.returncode == 1, stderr
    return marker.exists(), stderr


@pytest.mark.agent
@pytest.mark.parametrize("variables, flags, causes", [
    ({"FAKE_CUPTI_COUNTERS": "denied"}, [], ["NVreg_RestrictProfilingToAdminUsers=0"]),
    ({"FAKE_CUPTI_COUNTERS": "busy"}, ["--deep"], ["dcgmi profile --pause", "will run 3 times"]),
    ({"FAKE_CUPTI_COUNTERS": "vgpu"}, [], ["no counters on a vGPU"]),
    ({"FAKE_CUPTI_VERSION": "23"}, [], ["too old for counters", "CUDA 12.6"]),
    ({}, ["-e", "CUDA_VISIBLE_DEVICES=7"], ["CUDA sees none", "CUDA_VISIBLE_DEVICES"]),
    ({}, ["--metrics", "dram__bytes"], ["dram__bytes needs a suffix", ".sum"]),
    ({}, ["--metrics", "lts__t_sector_hit_rate.sum"], ["has no suffix .sum", ".pct .ratio"]),
    ({}, ["--metrics", "dram_bytes_read.sum"],
     ["(AD104) has no metric dram_bytes_read.sum", "that it has: dram__bytes_read\n"]),
    ({}, ["--metrics", "dram__bytes.sum,x__nonesuch.sum"], ["no metric x__nonesuch.sum; `warp"]),
], ids=["denied", "busy", "vgpu", "old", "hidden", "bare", "suffix", "slip", "unknown"])
def test_a_refusal_comes_before_the_program(tmp_path, variables, flags, causes):
    started, said = measure(Cli(tmp_path, **fake_host(**variables)), "-k", ".", *flags)
    assert not started and all(cause in said for cause in causes), said


@pytest.mark.agent
def test_a_cupti_without_its_library_still_traces(tmp_path):
    alone = shutil.copy(FAKES / "libcupti.so.13", tmp_path)
    cli = Cli(tmp_path, **fake_host(WARPLINE_CUPTI=alone))
    started, said = measure(cli, "--set", "basic")
    assert not started and f"{alone} has no usable libnvperf_host.so beside it" in said
    assert "libnvperf_host.so" in cli.fails("metrics")
    assert measure(cli)[0]


@pytest.mark.agent
def test_the_probe_does_only_what_the_run_needs(tmp_path):
    log = tmp_path / "log"
    cli = Cli(tmp_path, **fake_host(FAKE_CUPTI_LOG=log))
    started, said = measure(cli, "--set", "basic")
    assert started and "counters may be refused" not in said and "will run" not in said
    assert cupti_calls(log, "PmGetCounterAvailability") == ["0"]
    assert cupti_calls(log, "HostInitialize") == []
    # Where the real driver's settings deny the counters, only a context may overrule them.
    settings = {c["id"]: c["status"] for c in cli.json("doctor", "--root", "/")["checks"]}
    if settings["gpu_counters"] != "denied":
        assert cupti_calls(log, "GetCounterAvailability") == []

    started, said = measure(cli, "--metrics", "dram__bytes.sum")
    assert started and "could not be checked" not in said
    assert cupti_calls(log, "HostInitialize") == ["0"]


@pytest.mark.agent
@pytest.mark.parametrize("trouble, warned", [("no_pm", False), ("failing", True)])
def test_an_unclear_answer_does_not_stop_the_run(tmp_path, trouble, warned):
    started, said = measure(Cli(tmp_path, **fake_host(FAKE_CUPTI_COUNTERS=trouble)), "-k", ".")
    assert started and ("counters may be refused" in said) == warned, said


@pytest.mark.agent
def test_each_run_asks_its_own_gpu_afresh(tmp_path):
    busy = tmp_path / "busy"
    busy.touch()
    cluster = Cluster(tmp_path, **fake_host(FAKE_CUPTI_BUSY=busy, FAKE_CUPTI_ON_GPU=1))
    try:
        cluster.start_agent()
        on_second = ("-k", ".", "-e", "CUDA_VISIBLE_DEVICES=1,0")
        assert measure(cluster.cli, "-k", ".")[0]
        started, said = measure(cluster.cli, *on_second)
        assert not started and "Another program holds the counters" in said
        busy.unlink()
        assert measure(cluster.cli, *on_second)[0]
    finally:
        cluster.close()


# ---- Turns


class Contender:
    """A local counter run, with an agent of its own, whose program waits to be released."""

    def __init__(self, directory, variables, *flags):
        self.cli = Cli(directory, **variables)
        self.marker, self.log = directory / "started", directory / "log"
        script = "echo $$ > pid; mv pid started; while [ -e started ]; do sleep 0.02; done"
        with self.log.open("w") as stream:
            self.process = self.cli.start("profile", *flags, "--", "sh", "-c", script,
                                          stdout=stream, stderr=stream, start_new_session=True)

    def runs(self):
        wait_for(self.marker.exists, "the program to start")
        return self

    def waits(self):
        wait_for(lambda: "Waiting for the GPU's counters" in self.log.read_text(), "the wait")
        assert not self.marker.exists()
        return self

    def release(self):
        self.marker.unlink(missing_ok=True)


@pytest.fixture
def contend(tmp_path):
    variables = fake_host(CUDA_DEVICE_ORDER="PCI_BUS_ID")
    started = []

    def start(gpus, *flags, **more):
        started.append(Contender(tmp_path / str(len(started)), {**variables, **more},
                                 "-e", f"CUDA_VISIBLE_DEVICES={gpus}", *flags))
        return started[-1]

    yield start
    for one in started:
        one.release()
        stop(one.process)


@pytest.mark.agent
def test_counter_runs_on_a_gpu_take_turns(contend, tmp_path):
    first = contend("0", "-k", ".").runs()
    contend("GPU-2222", "-k", ".").runs().release()
    contend("0").runs()
    doctor = json.loads(first.cli.run("doctor", "--format=json").stdout)["checks"][1]
    assert doctor["status"] == "busy" and "Warpline is using" in doctor["detail"]

    # The counters are busy while the first program runs, so a probe out of turn would fail.
    second = contend("1,0", "-k", ".", FAKE_CUPTI_BUSY=str(first.marker)).waits()
    cancelled = contend("GPU-1111", "-k", ".").waits()
    assert stop(cancelled.process, signal.SIGINT) == 128 + signal.SIGINT
    assert not cancelled.marker.exists() and not second.marker.exists()
    said = cancelled.log.read_text()
    assert "Cancelling the run." in said and "Ending the program" not in said
    first.release()
    second.runs()


@pytest.mark.agent
def test_a_run_that_waits_for_two_gpus_is_not_overtaken(contend):
    first = contend("GPU-2222", "-k", ".").runs()
    both = contend("0,1", "-k", ".").waits()
    late = contend("GPU-1111", "-k", ".").waits()
    assert "or has reserved" in late.log.read_text()
    first.release()
    both.runs().release()
    late.runs()


@pytest.mark.agent
def test_a_killed_agent_gives_up_its_turn(contend):
    first = contend("0", "-k", ".").runs()
    # CUDA's order of unlike GPUs is unknown, so this one may be the first's.
    second = contend("1", "-k", ".", CUDA_DEVICE_ORDER="FASTEST_FIRST").waits()

    def parent(pid):
        with open(f"/proc/{pid}/stat") as stat:
            return int(stat.read().rpartition(") ")[2].split()[1])

    keeper = parent(int(first.marker.read_text()))
    os.kill(parent(keeper), signal.SIGKILL)
    second.runs()
