"""A confined token gets nothing of another scope, from any RPC."""

import json
from types import SimpleNamespace

import pytest

from support.fleet_totals import counted
from support.grpc_client import methods
from support.guarded import REPORT_TEXT, Guarded

SCOPES = {"hosts": ["gpu1"], "namespaces": ["vision"], "users": ["ada"]}
NOBODYS = "0123456789ab"
HOURLY = {"watch": {"every_ns": 3600 * 10**9, "after_ns": 10**9}}
EVERYTHING = {"start_ns": 0, "end_ns": 10**10}

# The requests that ask each RPC for what `it` names.
BY_NAME = {
    "CheckHost": lambda it: {"host": it.host},
    "ListMetrics": lambda it: {"host": it.host},
    "GetHostHistory": lambda it: {"host": it.host},
    "StartRun": lambda it: {"host": it.host, "spec": {"command": ["true"]}},
    "WatchRun": lambda it: {"run": it.run},
    "CancelRun": lambda it: {"run": it.run},
    "CreateWatch": lambda it: {"host": it.host, "spec": HOURLY},
    "DeleteWatch": lambda it: {"watch": it.run},
    "Upload": lambda it: {"upload": it.upload},
    "ImportReport": lambda it: {"upload": it.upload},
    "MergeReports": lambda it: {"reports": [it.report, it.report]},
    "CompareReports": lambda it: {"base_reports": [it.report], "new_reports": [it.report]},
    "CheckReports": lambda it: {"base_reports": [it.report], "new_reports": [it.report]},
    "ExportReport": lambda it: {"report": it.report, "format": "EXPORT_FORMAT_CHROME"},
    "QueryReport": lambda it: {"report": it.report, "sql": "SELECT count(*) FROM kernels"},
    "GetMemory": lambda it: {"report": it.report},
    "GetFrames": lambda it: {"report": it.report},
    "GetStats": lambda it: {"report": it.report, "table": "cuda_gpu_kern_sum"},
    "GetPipeline": lambda it: {"report": it.report, "key": 1},
    "GetShader": lambda it: {"report": it.report, "hash": "1a"},
    "GetTimelineWindow": lambda it: {"report": it.report, "bucket_ns": 2**24, **EVERYTHING},
    "SearchEvents": lambda it: {"report": it.report, "text": "a"},
    "ListEvents": lambda it: {"report": it.report, "selection": EVERYTHING},
    "SummarizeSelection": lambda it: {"report": it.report, "selection": EVERYTHING},
    **dict.fromkeys(["GetReport", "UpdateReport", "Diagnose", "DeleteReport", "DownloadReport",
                     "GetTimeline", "GetEvent", "ListKernels", "GetKernel", "GetFlame"],
                    lambda it: {"report": it.report}),
}
LISTS = {"ListWatches": {},
         "ListHosts": {}, "ListRuns": {}, "ListReports": {}, "ListFilterChoices": {},
         "FindReports": {}, "GetTrend": {"subject": "SUBJECT_KERNEL_TIME"},
         "GetTop": {"grouping": "TOP_GROUPING_TAG"}}
OF_THE_CALLER = {"GetIdentity", "CreateSignInToken", "GetQuerySchema"}
# test_attach.py covers it, with hosts that answer.
OF_LIVE_HOSTS = {"ListProcesses"}
NOT_FOR_THE_CONFINED = {"CreateToken", "ListTokens", "RevokeTokens", "ListAudit", "RemoveHost",
                        "Join", "Connect", "OpenRun", "FetchSent", "Append", "FinishRun",
                        "ReadClock"}


@pytest.fixture(scope="module")
def world(tmp_path_factory):
    """Whatever is foreign is newer, and has "secret" in its names."""
    server = Guarded(tmp_path_factory.mktemp("scopes"))

    def record(host, user, namespace, *names):
        agent = server.token_for(host, "agent")
        runs = [server.finish_run(agent, server.open_run(agent, user, namespace)) for _ in names]
        for run, name in zip(runs, names):
            server.admin("UpdateReport", report=run, name=name, set_tags={"team": namespace})
        return runs

    own, = record("gpu1", "ada", "vision", "train")
    foreign = record("secret-host", "secret-user", "secret-space", "train", "secret-name")
    other = server.token_for("secret-user", "operator")
    foreign.append(server.import_as(other, name="secret-import")["id"])
    waiting = server.grpc.must("StartRun", other, host="secret-host", spec={"command": ["secret"]})
    foreign += [waiting["id"], server.grpc.must("Upload", other, data=REPORT_TEXT)["upload"]]
    foreign.append(server.grpc.must("CreateWatch", other, host="secret-host", spec=HOURLY)["id"])
    counted(server.cli)
    yield SimpleNamespace(server=server, own=own, foreign=foreign)
    server.close()


@pytest.fixture(scope="module", params=[*SCOPES, "session"])
def confined(request, world):
    server = world.server
    if request.param != "session":
        return server.token_for("ada", "operator", **{request.param: SCOPES[request.param]})
    token = server.token_for("ada", "operator", **SCOPES)
    return server.session(server.grpc.must("CreateSignInToken", token)["token"])


@pytest.fixture
def server(tmp_path):
    started = Guarded(tmp_path)
    yield started
    started.close()


def covers_every_host(world, token):
    return list(world.server.grpc.must("GetIdentity", token)["scope"]) == ["users"]


def test_every_rpc_is_walked():
    assert set(methods()) == {*BY_NAME, *LISTS, *OF_THE_CALLER, *OF_LIVE_HOSTS,
                              *NOT_FOR_THE_CONFINED}


@pytest.mark.parametrize("method", BY_NAME)
def test_what_is_foreign_answers_like_what_does_not_exist(world, confined, method):
    starts = method in ("StartRun", "CreateWatch")
    of_a_host = starts or method in ("CheckHost", "ListMetrics", "GetHostHistory")
    if of_a_host and covers_every_host(world, confined):
        return

    def ask(name):
        it = SimpleNamespace(host=name, run=name, report=name, upload=name)
        result = world.server.grpc.call(method, confined, **BY_NAME[method](it))
        return result.code, result.error.replace(name, "X")

    missing = ask(NOBODYS)
    assert missing[0] == "NOT_FOUND" or (starts and missing[0] == "PERMISSION_DENIED")
    assert "secret" not in missing[1]
    for name in [*world.foreign, "secret-name", "secret-import", "secret-host"]:
        assert ask(name) == missing, name


@pytest.mark.parametrize("method", sorted(set(BY_NAME) - {
    "CheckHost", "ListMetrics", "StartRun", "CancelRun", "Upload", "ImportReport", "DeleteReport",
    "GetHostHistory", "CreateWatch", "DeleteWatch"}))
def test_the_same_requests_find_what_is_its_own(world, confined, method):
    def ask(token, report):
        it = SimpleNamespace(run=world.own, report=report)
        return world.server.grpc.call(method, token, **BY_NAME[method](it))

    if method == "GetTimeline":
        while ask(world.server.token, world.own).reply.get("causes_pending"):
            pass
    wanted = ask(world.server.token, world.own)
    assert "there is no report" not in wanted.error
    for report in [world.own, "train", "latest"]:
        found = ask(confined, report)
        assert found.code == wanted.code
        if method == "QueryReport":
            found.reply["elapsed_ns"] = wanted.reply["elapsed_ns"]
        assert method == "GetTimeline" or found == wanted


@pytest.mark.parametrize("method", LISTS)
def test_lists_hold_nothing_foreign(world, confined, method):
    def leaks(token):
        text = json.dumps(world.server.grpc.must(method, token, **LISTS[method]))
        return any(word in text for word in ["secret", *world.foreign])

    assert leaks(world.server.token)
    assert leaks(confined) == (method == "ListHosts" and covers_every_host(world, confined))


def test_counts_and_searches_cover_only_the_scope(world, confined):
    def search(**wanted):
        page = world.server.grpc.must("ListReports", confined, filter=wanted)
        return [report["id"] for report in page.get("reports", [])], int(page.get("total", 0))

    assert search() == search(text="train") == search(text="vision/trainer-0") == ([world.own], 1)
    for wanted in [{"text": "secret"}, {"text": world.foreign[0]}, {"host": "secret-host"},
                   {"user": "secret-user"}, {"tags": {"team": "secret-space"}}]:
        assert search(**wanted) == ([], 0)
    choices = world.server.grpc.must("ListFilterChoices", confined)
    assert {choice["report_count"] for kind in choices.values() for choice in kind} == {"1"}
    top = world.server.grpc.must("GetTop", confined)
    assert list(top) == ["groups"] and top["groups"][0]["report_count"] == "1"
    runs = world.server.grpc.must("ListRuns", confined, page={"size": 1})
    assert [run["id"] for run in runs["runs"]] == [world.own] and "next_page" not in runs


@pytest.mark.parametrize("method", sorted(NOT_FOR_THE_CONFINED))
def test_the_rest_is_refused(world, confined, method):
    assert world.server.grpc.call(method, confined).code == "PERMISSION_DENIED"


@pytest.mark.parametrize("role, scope", [
    ("ADMIN", {"hosts": ["gpu1"]}), ("AGENT", {"hosts": ["gpu2"]}),
    ("VIEWER", {"namespaces": [""]})])
def test_scopes_that_would_not_hold_are_refused(world, role, scope):
    made = world.server.grpc.call("CreateToken", world.server.token, name="eve",
                                  role=f"ROLE_{role}", scope=scope)
    assert made.code == "INVALID_ARGUMENT"


def test_runs_start_only_inside_the_scope(server):
    for host in ["gpu1", "gpu2"]:
        server.token_for(host, "agent")

    def start(host="", **scope):
        token = server.token_for("ada", "operator", **scope)
        result = server.grpc.call("StartRun", token, host=host, spec={"command": ["true"]})
        return result.reply.get("host", result.code)

    assert start(hosts=["gpu2"]) == "gpu2"
    assert start("gpu1", users=["ada"]) == "gpu1"
    assert start("gpu1", users=["bob"]) == "PERMISSION_DENIED"
    assert start("gpu1", hosts=["gpu1"], namespaces=["vision"]) == "PERMISSION_DENIED"


def test_a_files_claims_place_it_in_no_scope(server):
    importer = server.token_for("ada", "operator", hosts=["gpu3"])
    report = server.import_as(importer)
    claimed = report["origin"]["host"]
    assert claimed == "gpu1"
    agent = server.token_for("gpu2", "agent")
    recorded = server.finish_run(agent, server.open_run(agent))

    def seen_by(token):
        return [one["id"] for one in server.grpc.must("ListReports", token).get("reports", [])]

    assert seen_by(importer) == [report["id"]]
    assert seen_by(server.token_for("bob", "viewer", users=["ada"])) == [report["id"]]
    assert seen_by(server.token_for("bob", "viewer", hosts=[claimed, "gpu3", "GPU2"])) == []
    assert seen_by(server.token_for("bob", "viewer", hosts=["gpu2"])) == [recorded]
    of_others = server.token_for("ada", "operator", users=["bob"])
    assert server.grpc.call("Upload", of_others).code == "PERMISSION_DENIED"


def test_only_the_owner_and_admins_see_the_values_of_variables(server):
    server.token_for("gpu1", "agent")
    ada, bob = (server.token_for(name, "operator") for name in ["ada", "bob"])
    spec = {"command": ["true"], "environment": {"KEY": "hunter2"}}
    run = server.grpc.must("StartRun", ada, spec=spec)["id"]
    for token, value in [(ada, "hunter2"), (server.token, "hunter2"), (bob, "")]:
        for shown in [server.grpc.must("WatchRun", token, run=run)["run"],
                      server.grpc.must("ListRuns", token)["runs"][0]]:
            assert shown["spec"]["environment"] == {"KEY": value}
    assert server.grpc.must("CancelRun", bob, run=run)["spec"]["environment"] == {"KEY": ""}
    assert "hunter2" not in json.dumps(server.audit()) + server.logged()
