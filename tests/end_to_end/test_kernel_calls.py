"""ListKernels and GetKernel, and the other views of a report that holds only measurements."""

import base64

import pytest
from support.guarded import Guarded
from support.harness import wait_for

MEASURED = b'''"ID","Process ID","Process Name","Kernel Name","Block Size","Grid Size","CC",\
"Section Name","Metric Name","Metric Unit","Metric Value"
"0","1","app","lonely(int)","(64, 1, 1)","(4, 1, 1)","9.0","Command line profiler metrics",\
"gpu__time_duration.sum","ns","7000"
'''


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    started = Guarded(tmp_path_factory.mktemp("kernel_calls"))
    yield started
    started.close()


def test_a_timeline_event_leads_to_its_kernel(server):
    report = server.import_as(server.token)["id"]
    row, = server.admin("ListKernels", report=report)["kernels"]
    wait_for(lambda: server.admin("GetTimeline", report=report).get("rows"), "the timeline")
    found = server.admin("ListEvents", report=report, selection={"end_ns": 10**10}, limit=100)
    details = [server.admin("GetEvent", report=report, id=event["id"]) for event in found["events"]]
    assert [one["kernel"] for one in details if "kernel" in one] == [row.get("id", 0)]
    analysis = server.admin("GetKernel", report=report, kernel=row.get("id", 0))
    assert analysis["occupancy"]["theoretical_percent"] == 100


@pytest.mark.parametrize("method", ["ListKernels", "GetKernel"])
def test_a_baseline_outside_the_scope_does_not_exist(server, method):
    foreign = server.import_as(server.token)["id"]
    confined = server.token_for(f"ada-{method}", "operator", users=[f"ada-{method}"])
    own = server.import_as(confined)["id"]
    row, = server.grpc.must("ListKernels", confined, report=own)["kernels"]
    asked = {"report": own} | ({"kernel": row.get("id", 0)} if method == "GetKernel" else {})
    assert "baseline" in str(server.grpc.must(method, confined, baseline=own, **asked))
    refused = server.grpc.call(method, confined, baseline=foreign, **asked)
    assert refused.code == "NOT_FOUND" and "there is no report" in refused.error


def test_a_measured_report_is_found_and_its_timeline_points_to_kernels(server):
    upload = server.admin("Upload", data=base64.b64encode(MEASURED).decode())["upload"]
    report = server.admin("ImportReport", upload=upload)["id"]
    found, = server.admin("ListReports", filter={"text": "lonely"})["reports"]
    assert found["id"] == report and found["summary"]["measured_launches"] == 1
    notes = wait_for(lambda: server.admin("GetTimeline", report=report).get("notes"), "a note")
    assert "warpline kernels" in notes[0]


def test_commands_that_need_a_trace_point_to_kernels(cli, tmp_path):
    path = tmp_path / "measured.csv"
    path.write_bytes(MEASURED)
    for arguments, status in [(["stats", path], 0), (["diagnose", path], 0),
                              (["diff", path, path], 1), (["check", path, "--baseline", path], 1)]:
        result = cli.run(*arguments, status=status)
        assert "warpline kernels" in result.stdout + result.stderr, arguments
