"""A trusted proxy's word. Each test is the proxy, or a peer on another loopback address."""

import http.client
import json
from contextlib import closing

import pytest

from support.guarded import Guarded
from support.harness import Cli
from support.web_client import call, request

ADA = {"X-Forwarded-User": "ada+gpu@lab.example"}


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    started = Guarded(tmp_path_factory.mktemp("proxy"), "--proxy-header", "X-Forwarded-User",
                      "--trusted-proxy", "fd00::/8", "127.0.0.0/31", "--proxy-admin", "grace")
    yield started
    started.close()


def identify(server, headers, token=None):
    return call(server.port, "GetIdentity", token, headers=headers)


def test_the_proxys_user_is_a_viewer_unless_named(server):
    identity = identify(server, ADA).json
    assert (identity["name"], identity["role"], identity["by_proxy"]) == (
        "ada+gpu@lab.example", "ROLE_VIEWER", True)
    assert identify(server, {"X-Forwarded-User": "grace"}).json["role"] == "ROLE_ADMIN"
    assert identify(server, {}).status == 401
    assert identify(server, {"X-Forwarded-User": "grace,ada"}).status == 401


def test_a_token_outranks_the_header_but_a_cookie_or_the_proxys_own_token_does_not(server):
    assert identify(server, ADA, server.token_for("ci", "operator")).json["name"] == "ci"
    assert identify(server, ADA, "wl_wrong").status == 401
    assert identify(server, ADA, "eyJhbGciOi.e30.c2ln").json["by_proxy"]
    assert identify(server, {**ADA, **server.cookie("wl_stale")}).json["by_proxy"]


def test_nobody_else_is_believed(server):
    def post(headers):
        with closing(http.client.HTTPConnection("127.0.0.1", server.port, timeout=60,
                                                source_address=("127.0.0.2", 0))) as peer:
            peer.request("POST", "/api/v1/ListRuns", json.dumps({}),
                         {"Content-Type": "application/json", **headers})
            return peer.getresponse().status

    assert post({**ADA, "X-Forwarded-For": "127.0.0.1"}) == 401
    assert server.audit(action="ListRuns")[0]["address"] == "127.0.0.2"
    assert post({"Authorization": f"Bearer {server.token}", "Host": "gpu.lab.example"}) == 403


@pytest.mark.parametrize("headers, status", [
    ({"Host": "gpu.lab.example", "Origin": "https://gpu.lab.example"}, 200),
    ({"X-Forwarded-Host": "gpu.lab.example", "Origin": "https://gpu.lab.example"}, 200),
    ({"Host": "gpu.lab.example", "Origin": "https://other.example"}, 403),
    ({"Sec-Fetch-Site": "same-origin"}, 200),
    ({"Sec-Fetch-Site": "same-site"}, 403),
    ({"Sec-Fetch-Site": "cross-site"}, 403),
    ({"Content-Type": "text/plain"}, 400),
    ({"Content-Type": "application/x-www-form-urlencoded"}, 400),
])
def test_other_sites_cannot_use_the_sign_in(server, headers, status):
    assert identify(server, {**ADA, **headers}).status == status


def test_a_link_from_another_site_opens_a_page(server):
    assert request(server.port, "GET", "/", headers={"Sec-Fetch-Site": "cross-site"}).status == 200


def test_the_proxy_tells_the_sender_and_the_scheme(server):
    headers = {"X-Forwarded-For": "192.0.2.1, 192.0.2.7", "X-Forwarded-Proto": "https"}
    reply = request(server.port, "POST", "/api/session", server.token, headers=headers)
    assert reply.headers["Set-Cookie"].endswith("; Secure")
    assert server.audit(action="SignIn")[0]["address"] == "192.0.2.7"
    assert request(server.port, "POST", "/api/session", headers=ADA).status == 401


def test_browsers_come_through_the_proxy_and_commands_to_the_servers_own_url(tmp_path):
    with closing(Guarded(tmp_path)) as server:
        server.restart("--url", server.url, "--trusted-proxy", "127.0.0.1",
                       "--proxy-header", "X-Forwarded-User")
        assert "--url must not name a proxy" in server.logged()
        site = {"Host": "gpu.lab.example", "Origin": "https://gpu.lab.example"}
        assert identify(server, {**ADA, **site}).json["by_proxy"]
        on_server = Cli(tmp_path / "admin", WARPLINE_SERVER=f"http://127.0.0.1:{server.port}",
                        WARPLINE_TOKEN=server.token)
        link = on_server.run("users", "add", "bob").stdout.split()[-1].strip("'")
        assert f"{server.url} as bob" in Cli(tmp_path / "bob").run("login", link).stderr


@pytest.mark.parametrize("flags, named", [
    (["--proxy-header", "X-User"], "--trusted-proxy"),
    (["--trusted-proxy", "10.0.0.0/33"], "10.0.0.0/33"),
    (["--trusted-proxy", "10"], "'10'"),
    (["--trusted-proxy", "127.0.0.1", "--proxy-header", "X", "--proxy-role", "agent"], "'agent'"),
    (["--proxy-role", "viewer"], "--proxy-role needs --proxy-header"),
    (["--proxy-operator", "ada"], "--proxy-operator needs --proxy-header"),
    (["--trusted-proxy", "127.0.0.1", "--proxy-admin", "ada"], "--proxy-admin needs"),
])
def test_a_wrong_setting_stops_the_server(cli, flags, named):
    assert named in cli.fails("--listen", "127.0.0.1:0", *flags, program="warpline-server",
                              status=2, timeout=30)
