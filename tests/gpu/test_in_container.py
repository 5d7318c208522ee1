"""A real CUDA program in namespaces of its own, recorded through warpline-record."""

from support.harness import PROGRAMS, of_kind
from support.pods import in_pod, launch, report_of


def test_a_cuda_program_in_a_pod(host, cluster, tmp_path):
    cluster.start_agent("gpu1", "--share", tmp_path / "share")
    launch(tmp_path, *in_pod(tmp_path / "share", tmp_path / "volume"), "--name=pod", "--",
           PROGRAMS / "collector_cases", "every_kind")
    report = report_of(cluster.cli, "pod")
    assert (report["lost_events"], report["truncated"]) == (0, False), report["notes"]
    events = cluster.cli.events(report)
    (kernel,) = of_kind(events, "kernel")
    (call,) = [call for call in of_kind(events, "api") if call.link == kernel.link]
    assert (kernel.name, call.name) == ("shaped(float*)", "cudaLaunchKernel")
    assert call.track["thread"] == call.process["pid"] < 20
    assert call.process["host_pid"] not in (0, call.process["pid"])
    assert report["gpus"][0]["gpu"]["uuid"] in [gpu["uuid"] for gpu in host["gpus"]]
