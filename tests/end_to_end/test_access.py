"""The server is closed by default."""

import re
import ssl
import stat

import pytest

from support.harness import FIXTURES, TESTS, Cluster
from support.web_client import call, request

METHODS = re.findall(r"rpc (\w+)\(", (TESTS.parent / "proto/warpline/v1/api.proto").read_text())


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    started = Cluster(tmp_path_factory.mktemp("access"))
    yield started
    started.close()


def new_token(server, name, role):
    reply = call(server.port, "CreateToken", server.token, {"name": name, "role": f"ROLE_{role}"})
    return reply.json["token"]


def sign_in(server, token, **options):
    reply = request(server.port, "POST", "/api/session", token, **options)
    assert reply.status == 204
    cookie, *attributes = reply.headers["Set-Cookie"].split("; ")
    return {"Cookie": cookie}, attributes


@pytest.mark.parametrize("method", METHODS)
def test_every_method_needs_a_persons_token(server, method):
    assert call(server.port, method).status == 401
    assert call(server.port, method, "wl_" + "0" * 40).status == 401
    assert call(server.port, method, server.host_token("gpu1")).status == 403
    admitted = call(server.port, method, server.token)
    assert admitted.status in (200, 400, 404) and b"no such route" not in admitted.data


def test_an_agents_token_opens_neither_grpc_nor_a_session(server):
    token = server.host_token("gpu1")
    assert "token" in server.client("host", token).fails("list")
    assert request(server.port, "POST", "/api/session", token).status == 403


@pytest.mark.agent
def test_a_persons_token_is_no_agents(server):
    assert "token" in server.cli.fails(program="warpline-agent", timeout=30)


def test_an_operator_makes_no_tokens_even_through_a_sign_in_link(server):
    operator = new_token(server, "ada", "OPERATOR")
    for token in [operator, call(server.port, "CreateSignInToken", operator).json["token"]]:
        identity = call(server.port, "GetIdentity", token).json
        assert (identity["name"], identity["role"]) == ("ada", "ROLE_OPERATOR")
        wish = {"name": "ada", "role": "ROLE_ADMIN"}
        assert call(server.port, "CreateToken", token, wish).status == 403


@pytest.mark.parametrize("header, value, status", [
    ("Host", "localhost:{port}", 200),
    ("Host", "other.example:{port}", 403),
    ("Host", "127.0.0.1.other.example:{port}", 403),
    ("Origin", "http://127.0.0.1:{port}", 200),
    ("Origin", "http://other.example", 403),
    ("Origin", "http://127.0.0.1:1", 403),
    ("Origin", "null", 403),
])
def test_host_and_origin_are_checked(server, header, value, status):
    headers = {header: value.format(port=server.port)}
    assert call(server.port, "GetIdentity", server.token, headers=headers).status == status
    assert request(server.port, "GET", "/", headers=headers).status == status


def test_a_cookie_signs_in_and_out(server):
    assert request(server.port, "POST", "/api/session").status == 401
    cookie, attributes = sign_in(server, server.token)
    assert {"HttpOnly", "SameSite=Strict"} <= set(attributes)
    assert server.token.split(".")[0] not in cookie["Cookie"]
    assert call(server.port, "GetIdentity", headers=cookie).status == 200
    as_form = {**cookie, "Content-Type": "text/plain"}
    assert call(server.port, "GetIdentity", headers=as_form).status == 400

    assert request(server.port, "DELETE", "/api/session", headers=cookie).status == 204
    assert call(server.port, "GetIdentity", headers=cookie).status == 401
    assert call(server.port, "GetIdentity", server.token).status == 200


@pytest.mark.parametrize("verb", ["GET", "HEAD", "PUT", "PATCH", "DELETE", "OPTIONS", "TRACE"])
def test_other_http_methods_reach_no_call(server, verb):
    stranger = request(server.port, verb, "/api/v1/GetIdentity")
    assert stranger.status == 401 and "Access-Control-Allow-Origin" not in stranger.headers
    assert request(server.port, verb, "/api/v1/GetIdentity", server.token).status == 404


def test_oversized_and_malformed_requests_are_refused(server):
    path = "/api/v1/Upload"
    too_long = {"Content-Length": str(5 << 20)}
    assert request(server.port, "POST", path, server.token, headers=too_long).status == 413
    assert request(server.port, "POST", path, server.token, "{not json").status == 400
    assert call(server.port, "Upload", server.token).status == 200


def test_no_request_names_a_file(server):
    for method, message in [("DownloadReport", {"report": "../admin.token"}),
                            ("Upload", {"upload": "../admin.token"}),
                            ("ImportReport", {"upload": "../admin.token"}),
                            ("WatchRun", {"run": "../admin.token"})]:
        assert call(server.port, method, server.token, message).status == 404
    assert request(server.port, "GET", "/assets/../../data/admin.token").status == 404


def test_https_with_the_generated_certificate(server):
    trusting = ssl.create_default_context(cafile=server.data / "certificate.pem")
    assert call(server.port, "GetIdentity", server.token, tls=trusting).status == 200
    assert call(server.port, "GetIdentity", tls=trusting).status == 401
    assert "Secure" in sign_in(server, server.token, tls=trusting)[1]


def test_tokens_are_neither_stored_nor_logged_in_clear(server):
    tokens = [server.token, server.host_token("gpu1"), new_token(server, "bob", "OPERATOR"),
              sign_in(server, server.token)[0]["Cookie"].split("=", 1)[1]]
    files = [path for path in server.data.rglob("*") if path.is_file()]
    files.append(server.directory / "server/log")
    holders = {path.name for path in files for token in tokens
               if token.split(".")[0].encode() in path.read_bytes()}
    assert holders == {"admin.token"}


def test_secret_files_are_private(server, cli):
    cli.run("login", server.url, "--token", server.token)
    cli.run("import", FIXTURES / "graph.wlr")
    files = [cli.directory / "home/login.json", server.data / "admin.token",
             server.data / "key.pem", *server.data.glob("reports/*")]
    assert {stat.S_IMODE(path.stat().st_mode) for path in files} == {0o600}
    assert stat.S_IMODE(server.data.stat().st_mode) == 0o700


def test_the_catalog_is_private_in_a_directory_that_others_may_read(tmp_path):
    # It holds the variables that were passed to runs.
    (tmp_path / "data").mkdir(mode=0o755)
    started = Cluster(tmp_path)
    try:
        modes = {path.name: stat.filemode(path.stat().st_mode)
                 for path in started.data.glob("catalog.db*")}
    finally:
        started.close()
    assert set(modes.values()) == {"-rw-------"}, modes
