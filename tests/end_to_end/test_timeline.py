"""The timeline's calls, and the life of the index behind them."""

import array
import fcntl
import gzip
import json
import os
import re
import subprocess
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from types import SimpleNamespace

import pytest

from support.harness import FIXTURES, PROGRAMS, of_kind, read_events, stop, wait_for
from support.web_client import call, call_binary, decode, request

PENDING = "The causes of idle gaps are still being found."


def add(server, path):
    server.cli.run("import", path)
    return server.cli.json("show", "latest")["id"]


def timeline_of(server, report, wait_for_causes=True):
    def finished():
        reply = call(server.port, "GetTimeline", server.token, {"report": report})
        assert reply.status == 200, reply.json
        pending = wait_for_causes and reply.json["causes_pending"]
        return reply.json if reply.json["progress"] == 1 and not pending else None
    return wait_for(finished, "the index", timeout=120)


def whole_window(timeline, report):
    start, end = int(timeline["start_ns"]), int(timeline["end_ns"]) + 1
    return {"report": report, "start_ns": start, "end_ns": end,
            "bucket_ns": (end - start) // 1000, "rows": [row["id"] for row in timeline["rows"]]}


def causes_in(server, report, timeline):
    window = call(server.port, "GetTimelineWindow", server.token, whole_window(timeline, report))
    return {label["idle_cause"] for label in window.json["labels"]} - {0}


def index_of(server, report):
    return server.data / "indexes" / report / "timeline"


@contextmanager
def private_server(cli, data):
    ready, announce = os.pipe()
    process = cli.start("--private", "--data", data, "--listen", "127.0.0.1:0", "--ready-fd",
                        announce, program="warpline-server", pass_fds=[announce])
    os.close(announce)
    try:
        with open(ready) as stream:
            access = json.load(stream)
        yield SimpleNamespace(port=int(access["url"].rpartition(":")[2]), token=access["token"])
    finally:
        stop(process)


def test_rows_of_bytes_peak_where_the_memory_tab_does(cluster):
    report = add(cluster, FIXTURES / "train.wlr")
    spaces = call(cluster.port, "GetMemory", cluster.token, {"report": report}).json["spaces"]
    peaks = {space["memory_class"]: int(space["peak_bytes"]) for space in spaces}
    rows = {row["title"]: row["max_value"] for row in timeline_of(cluster, report)["rows"]
            if row["kind"] == "ROW_KIND_COUNTER"}
    assert rows == {"Allocated memory": peaks["MEMORY_CLASS_DEVICE"],
                    "Pinned host memory": peaks["MEMORY_CLASS_PINNED"]}


def test_a_recording_shows_every_event_under_its_gpu_or_thread(cluster):
    report = add(cluster, FIXTURES / "train.wlr")
    events = read_events(FIXTURES / "train.wlr")
    timeline = timeline_of(cluster, report)
    everything = {"start_ns": timeline["start_ns"], "end_ns": int(timeline["end_ns"]) + 1}
    listed = call(cluster.port, "ListEvents", cluster.token,
                  {"report": report, "selection": everything, "limit": 1}).json
    assert int(timeline["event_count"]) == int(listed["total"]) == len(
        [event for event in events
         if event.track["kind"] not in ("TRACK_KIND_SYNC", "TRACK_KIND_MEMORY")]) < len(events)
    window = call(cluster.port, "GetTimelineWindow", cluster.token,
                  whole_window(timeline, report)).json
    shown = Counter()
    for row, drawn in zip(timeline["rows"], window["rows"], strict=True):
        count = sum(sum(lane["count"]) for lane in drawn["lanes"])
        assert row["kind"] == "ROW_KIND_COUNTER" or count == int(row["event_count"])
        shown[timeline["groups"][row["group"]]["kind"], row["kind"]] += count
    assert shown["GROUP_KIND_GPU", "ROW_KIND_STREAM"] == len(
        of_kind(events, "kernel", "copy", "memset")) > 0
    assert shown["GROUP_KIND_THREAD", "ROW_KIND_API"] == len(of_kind(events, "api")) > 0
    assert shown["GROUP_KIND_THREAD", "ROW_KIND_NVTX"] == len(of_kind(events, "range", "mark"))
    assert shown["GROUP_KIND_GPU", "ROW_KIND_IDLE"] > 0
    assert any(label["idle_cause"] for label in window["labels"])
    assert not any(label["name"].startswith("_Z") for label in window["labels"])


def test_binary_and_json_give_the_same_window(cluster):
    report = add(cluster, FIXTURES / "three_streams.wlr")
    asked = whole_window(timeline_of(cluster, report), report)
    text = call(cluster.port, "GetTimelineWindow", cluster.token, asked).json
    reply = call_binary(cluster.port, "GetTimelineWindow", cluster.token,
                        dict(enumerate(asked.values(), 1)))
    assert reply.headers["Content-Type"] == "application/x-protobuf"
    starts = [[list(array.array("d", b"".join(decode(lane)[1]))) for lane in decode(row)[2]]
              for row in decode(reply.data)[2]]
    assert starts == [[lane["start_ns"] for lane in row["lanes"]] for row in text["rows"]]
    assert any(starts)


def test_binary_calls_fail_in_json_and_keep_the_cookies_guard(cluster):
    report = add(cluster, FIXTURES / "vec_add.wlr")
    missing = call_binary(cluster.port, "GetTimeline", cluster.token, {1: "nothing"})
    assert (missing.status, missing.json["code"]) == (404, "NOT_FOUND")
    empty = call_binary(cluster.port, "GetTimelineWindow", cluster.token, {1: report, 4: 1})
    assert empty.status == 400 and "end after it starts" in empty.json["message"]
    garbled = request(cluster.port, "POST", "/api/v1/GetTimeline", cluster.token, b"\x0a\x7fx",
                      {"Content-Type": "application/x-protobuf"})
    assert garbled.status == 400 and "GetTimelineRequest" in garbled.json["message"]

    session = request(cluster.port, "POST", "/api/session", cluster.token)
    cookie = {"Cookie": session.headers["Set-Cookie"].partition(";")[0]}
    for headers, status in [({}, 200), ({"Origin": "https://elsewhere.example"}, 403),
                            ({"Content-Type": "text/plain; application/x-protobuf"}, 400)]:
        reply = call_binary(cluster.port, "GetTimeline", None, {1: report}, {**cookie, **headers})
        assert reply.status == status


def test_the_index_is_built_unasked_and_deleted_with_its_report(cluster):
    report = add(cluster, FIXTURES / "vec_add.wlr")
    wait_for(index_of(cluster, report).exists, "the index")
    timeline_of(cluster, report)
    cluster.cli.run("delete", report)
    assert list((cluster.data / "indexes").iterdir()) == []
    assert call(cluster.port, "GetTimeline", cluster.token, {"report": report}).status == 404
    with open(f"/proc/{cluster.server.pid}/maps") as maps:
        assert report not in maps.read()


@pytest.mark.parametrize("spoil", [
    lambda data: b"", lambda data: data[:-8], lambda data: data[:8] + b"\xff" + data[9:]],
    ids=["empty", "cut short", "another version"])
def test_an_unusable_index_is_built_again(cluster, spoil):
    report = add(cluster, FIXTURES / "three_streams.wlr")
    before = timeline_of(cluster, report)
    stop(cluster.server)
    path = index_of(cluster, report)
    good = path.read_bytes()
    path.write_bytes(spoil(good))
    path.with_name("left.partial").write_bytes(good)
    cluster.start_server()
    assert timeline_of(cluster, report) == before
    assert path.read_bytes() == good and not list(path.parent.glob("*.partial"))


@pytest.mark.parametrize("left", ["timeline.idle.partial", "timeline.idle"])
def test_the_index_is_served_before_its_causes_which_follow_after_a_restart(cluster, left):
    report = add(cluster, FIXTURES / "train.wlr")
    index = index_of(cluster, report)
    causes = index.with_name("timeline.idle")
    wait_for(causes.exists, "the causes")
    before = timeline_of(cluster, report)
    stop(cluster.server)
    good, built = causes.read_bytes(), index.stat().st_mtime_ns
    causes.unlink()
    index.with_name(left).write_bytes(good[:-8])
    with open(index) as turn:
        # As another server does during its second pass.
        fcntl.flock(turn, fcntl.LOCK_EX)
        cluster.start_server()
        plain = timeline_of(cluster, report, wait_for_causes=False)
        assert plain["causes_pending"] and plain["notes"] == [PENDING]
        assert not causes_in(cluster, report, plain)
        assert [row["title"] for row in plain["rows"]] == [row["title"] for row in before["rows"]]
    assert timeline_of(cluster, report) == before and causes_in(cluster, report, before)
    assert causes.read_bytes() == good and index.stat().st_mtime_ns == built
    assert set(index.parent.iterdir()) == {index, causes}


def test_a_timeline_says_why_its_causes_could_not_be_found(cluster):
    report = add(cluster, FIXTURES / "train.wlr")
    timeline_of(cluster, report)
    stop(cluster.server)
    causes = index_of(cluster, report).with_name("timeline.idle")
    causes.unlink()
    causes.mkdir()
    cluster.start_server()
    timeline = timeline_of(cluster, report)
    [note] = timeline["notes"]
    assert "could not be found" in note and "directory" in note
    assert not causes_in(cluster, report, timeline)


def test_private_servers_index_only_when_asked_and_share_the_work(cli, tmp_path):
    subprocess.run([PROGRAMS / "generate_report", "700000", tmp_path / "large.wlr"], check=True)
    cli.run("import", tmp_path / "large.wlr")
    data = cli.directory / "home" / "data"
    assert list((data / "indexes").iterdir()) == []
    with private_server(cli, data) as one, private_server(cli, data) as other:
        with ThreadPoolExecutor() as pool:
            first, second = pool.map(lambda server: timeline_of(server, "latest"), [one, other])
    assert first == second and int(first["event_count"]) > 600_000
    assert {path.name for path in (data / "indexes").glob("*/*")} == {"timeline", "timeline.idle"}


@pytest.mark.parametrize("accepted, compressed", [
    ("gzip, deflate, br", True), ("br;q=1, GZIP ; q=0.5", True), ("*", True), ("br", False),
    ("gzip;q=0.0, *", False), ("", False)])
def test_a_script_is_compressed_for_those_who_accept_it(cluster, accepted, compressed):
    page = request(cluster.port, "GET", "/").data.decode()
    path = re.search(r'"(/assets/[^"]+\.js)"', page)[1]
    plain = request(cluster.port, "GET", path).data
    reply = request(cluster.port, "GET", path, headers={"Accept-Encoding": accepted})
    assert reply.headers["Vary"] == "Accept-Encoding"
    assert reply.headers["Content-Encoding"] == ("gzip" if compressed else None)
    assert (gzip.decompress(reply.data) if compressed else reply.data) == plain


def test_assets_are_cached_for_good_and_the_page_never(cluster):
    page = request(cluster.port, "GET", "/")
    assert page.headers["Cache-Control"] == "no-store"
    assets = re.findall(r'"(/assets/[^"]+)"', page.data.decode())
    assert assets
    for path in assets:
        assert "immutable" in request(cluster.port, "GET", path).headers["Cache-Control"]
