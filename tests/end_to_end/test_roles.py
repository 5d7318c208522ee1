"""Every RPC and HTTP route, called with every kind of token."""

import hashlib

import pytest

from support.grpc_client import methods
from support.guarded import Guarded, new_secret
from support.harness import wait_for
from support.web_client import call, request

VIEWERS = {"viewer", "operator", "admin"}
OPERATORS = {"operator", "admin"}
ADMITTED = {
    **dict.fromkeys([
        "GetIdentity", "CreateSignInToken", "ListHosts", "WatchRun", "ListRuns", "ListReports",
        "ListFilterChoices", "GetReport", "GetStats", "Diagnose", "DownloadReport", "FindReports",
        "ExportReport", "QueryReport", "GetQuerySchema", "GetPipeline", "GetShader",
        "CompareReports", "CheckReports", "GetTrend", "GetTimeline", "GetTimelineWindow",
        "GetEvent", "SearchEvents", "ListEvents", "SummarizeSelection", "ListKernels",
        "GetKernel", "GetFlame", "GetTop", "ListProcesses", "GetHostHistory"], VIEWERS),
    **dict.fromkeys(["CheckHost", "StartRun", "CancelRun", "UpdateReport", "DeleteReport",
                     "ListMetrics", "Upload", "ImportReport", "MergeReports"], OPERATORS),
    **dict.fromkeys(["CreateToken", "ListTokens", "RevokeTokens", "ListAudit", "RemoveHost"],
                    {"admin"}),
    **dict.fromkeys(["Connect", "OpenRun", "FetchSent", "Append", "FinishRun", "ReadClock"],
                    {"agent"}),
    "Join": {"joining"},
    "ListWatches": VIEWERS,
    **dict.fromkeys(["GetFrames", "GetMemory"], VIEWERS),
    **dict.fromkeys(["CreateWatch", "DeleteWatch"], OPERATORS),
}
STRANGERS = {"none", "wrong", "expired", "revoked", "revoked agent", "hash"}
# What a handler says to an empty request.
REACHED = {"OK", "INVALID_ARGUMENT", "NOT_FOUND"}
VERBS = ["GET", "HEAD", "POST", "PUT", "PATCH", "DELETE", "OPTIONS", "TRACE"]


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    started = Guarded(tmp_path_factory.mktemp("roles"), "--trusted-proxy", "127.0.0.1",
                      "--proxy-header", "X-User", "--proxy-operator", "operator",
                      "--proxy-admin", "admin")
    yield started
    started.close()


@pytest.fixture(scope="module")
def tokens(server):
    made = {role: server.token_for(role, role) for role in [*VIEWERS, "agent"]}
    made.update({"none": None, "wrong": new_secret(),
                 "joining": server.issue("fleet", "agent", joins=True)[0],
                 "expired": server.issue("late", "admin", lifetime_ns=1)[0],
                 "revoked": server.token_for("gone", "admin"),
                 "revoked agent": server.token_for("gone", "agent"),
                 "hash": hashlib.sha256(server.token.split(".")[0].encode()).hexdigest()})
    server.admin("RevokeTokens", name="gone")
    wait_for(lambda: not server.admits(made["expired"]), "the token to expire")
    return made


def expected(method, who):
    if who in STRANGERS:
        return "UNAUTHENTICATED"
    return "reached" if who in ADMITTED[method] else "PERMISSION_DENIED"


def verdict(code):
    return "reached" if code in REACHED else code


def http_verdict(reply):
    assert b"no such route" not in reply.data
    return verdict("OK" if reply.status == 200 else reply.json["code"])


def test_every_rpc_has_an_expected_role():
    assert set(methods()) == set(ADMITTED)


@pytest.mark.parametrize("method", methods())
def test_grpc(server, tokens, method):
    found = {who: verdict(server.grpc.call(method, token).code) for who, token in tokens.items()}
    assert found == {who: expected(method, who) for who in tokens}


@pytest.mark.parametrize("method", [name for name, m in methods().items()
                                    if m.service == "Warpline"])
def test_http_by_token_cookie_and_proxy(server, tokens, method):
    found = {who: http_verdict(call(server.port, method, token)) for who, token in tokens.items()}
    assert found == {who: expected(method, who) for who in tokens}
    for who in VIEWERS:
        wanted = "PERMISSION_DENIED" if method == "CreateSignInToken" else expected(method, who)
        for headers in [server.cookie(server.session(tokens[who])), {"X-User": who}]:
            assert http_verdict(call(server.port, method, headers=headers)) == wanted, headers


@pytest.mark.parametrize("verb", VERBS)
def test_no_other_route_or_verb_reaches_a_call(server, tokens, verb):
    paths = ["/api/", "/api/v1/", "/api/v2/GetIdentity", "/api/v1/warpline.v1.AgentLink.Append"]
    paths += [f"/api/v1/{name}" for name, method in methods().items()
              if verb != "POST" or method.service != "Warpline"]
    paths += ["/api/session"] if verb not in ("POST", "DELETE") else []
    paths += ["/", "/assets/x.js"] if verb not in ("GET", "HEAD") else []
    for path in paths:
        for who, token in tokens.items():
            reply = request(server.port, verb, path, token)
            assert reply.status == (401 if who in STRANGERS else 404), (path, who)
            assert "Access-Control-Allow-Origin" not in reply.headers
            assert verb == "HEAD" or who in STRANGERS or b"no such route" in reply.data


def test_only_people_sign_in_and_only_sessions_sign_out(server, tokens):
    for who, token in tokens.items():
        status = 401 if who in STRANGERS else 204 if who in VIEWERS else 403
        assert request(server.port, "POST", "/api/session", token).status == status, who
        leaving = request(server.port, "DELETE", "/api/session", headers=server.cookie(token))
        assert leaving.status == (401 if who in STRANGERS else 403), who
    for who in VIEWERS:
        session = server.session(tokens[who])
        leaving = request(server.port, "DELETE", "/api/session", headers=server.cookie(session))
        assert leaving.status == 204
        assert not server.admits(session) and server.admits(tokens[who])


def test_the_applications_files_need_no_token(server, tokens):
    pages = {request(server.port, "GET", "/reports", token).data for token in tokens.values()}
    assert len(pages) == 1 and b"<html" in pages.pop()
