"""The audit log."""

import json
import sqlite3

import pytest

from support.guarded import Guarded, new_secret
from support.harness import wait_for
from support.web_client import call, request


@pytest.fixture
def server(tmp_path):
    started = Guarded(tmp_path)
    yield started
    started.close()


def test_it_says_who_ran_what_where(server):
    server.token_for("gpu1", "agent")
    ada, ada_id = server.issue("ada", "operator")
    spec = {"command": ["sh", "-c", "a\nb"], "directory": "/work", "environment": {"KEY": "v"}}
    run = server.grpc.must("StartRun", ada, spec=spec)["id"]
    server.server.kill()
    logged = [json.JSONDecoder().raw_decode(line, line.index("{"))[0]
              for line in server.logged().splitlines() if "audit {" in line]
    server.restart()
    entry, = server.audit(user="ada", host="gpu1")
    assert entry == {"unix_ns": logged[-1]["unix_ns"], "user": "ada", "role": "ROLE_OPERATOR",
                     "token_id": ada_id, "address": "127.0.0.1", "action": "StartRun",
                     "host": "gpu1", "subject": run, "detail": "sh -c 'a\nb'; in /work; with KEY"}
    assert server.audit(since_unix_ns=int(entry["unix_ns"]) + 1) == []


def test_changes_downloads_and_sign_ins_are_recorded_and_reads_are_not(server):
    ada = server.token_for("ada", "operator")
    report = server.import_as(ada, name="train")["id"]
    for method, fields in [("GetReport", {}), ("UpdateReport", {"pinned": True}),
                           ("DownloadReport", {"offset": 1}), ("DownloadReport", {"offset": 2}),
                           ("DownloadReport", {}), ("DeleteReport", {})]:
        server.grpc.must(method, ada, report="train", **fields)
    request(server.port, "DELETE", "/api/session", headers=server.cookie(server.session(ada)))
    call(server.port, "ListAudit", ada)
    entries = server.audit(user="ada")[::-1]
    assert [entry["action"] for entry in entries] == [
        "ImportReport", "UpdateReport", "DownloadReport", "DownloadReport", "DeleteReport",
        "SignIn", "SignOut", "ListAudit"]
    assert {entry["subject"] for entry in entries[:5]} == {report}
    assert [entry["action"] for entry in entries if "error" in entry] == ["ListAudit"]


def test_no_run_starts_unrecorded(server):
    server.token_for("gpu1", "agent")
    server.sql("CREATE TRIGGER jam BEFORE INSERT ON audit BEGIN SELECT RAISE(FAIL, 'no room'); END")
    assert "audit log" in server.grpc.call("StartRun", server.token, spec={"command": ["a"]}).error
    assert server.admin("ListRuns") == {}


def test_a_stranger_cannot_fill_it(server):
    for _ in range(200):
        call(server.port, "ListRuns", new_secret())
    server.grpc.call("ListAudit", server.token_for("ada", "viewer"))
    server.restart()
    kept = server.audit(action="ListRuns")
    assert len(kept) == 20 and "user" not in kept[0]
    assert "180 more of strangers" in server.audit(action="Refusals")[0]["error"]
    assert len(server.audit(user="ada")) == 1


def test_entries_cannot_be_changed_and_end_by_age(server):
    report = server.store("old")
    with pytest.raises(sqlite3.IntegrityError, match="cannot be changed"):
        server.sql("UPDATE audit SET user = 'eve'")
    server.restart("--retain", "1ms")
    expired = wait_for(lambda: server.audit(action="Expire"), "the report to expire")
    assert expired[0]["subject"] == report and len(server.audit()) == 2
    server.restart("--retain-audit", "1ms")
    assert server.audit() == []
