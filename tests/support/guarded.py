"""A server with callers of every kind, and agents that the test itself plays."""

import base64
import secrets

from support.grpc_client import GrpcClient
from support.harness import FIXTURES
from support.storage import StorageCluster
from support.web_client import request

SECOND = 10**9
REPORT = (FIXTURES / "vec_add.wlr").read_bytes()
REPORT_TEXT = base64.b64encode(REPORT).decode()


def new_secret():
    return "wl_" + secrets.token_hex(20)


class Guarded(StorageCluster):
    def __init__(self, directory, *flags):
        super().__init__(directory, "--max-rate", 0, *flags)

    def start_server(self):
        super().start_server()
        self.grpc = GrpcClient(self.port)

    def close(self):
        self.grpc.channel.close()
        super().close()

    def restart(self, *flags):
        self.grpc.channel.close()
        super().restart(*flags)

    def admin(self, method, /, **fields):
        return self.grpc.must(method, self.token, **fields)

    def issue(self, name, role, **more):
        """Returns the token and its id."""
        made = self.admin("CreateToken", name=name, role=f"ROLE_{role.upper()}", **more)
        return made["token"], made["info"]["id"]

    def token_for(self, name, role, **scope):
        return self.issue(name, role, scope=scope)[0]

    def admits(self, token):
        return self.grpc.call("GetIdentity", token).code != "UNAUTHENTICATED"

    def session(self, token):
        """Signs in, and returns the token in the cookie."""
        reply = request(self.port, "POST", "/api/session", token)
        assert reply.status == 204, reply.json
        return reply.headers["Set-Cookie"].split(";")[0].split("=", 1)[1]

    def cookie(self, token):
        return {"Cookie": f"warpline_{self.port}={token}"}

    def open_run(self, agent, user="root", namespace="", **spec):
        run = secrets.token_hex(6)
        self.grpc.must("OpenRun", agent, run=run, spool_id="spool", user=user,
                       spec={"command": ["app"], **spec},
                       placement={"pod_namespace": namespace, "pod": namespace and "trainer-0"})
        return run

    def finish_run(self, agent, run):
        self.grpc.must("Append", agent, run=run, file="RUN_FILE_REPORT", data=REPORT_TEXT)
        self.grpc.must("FinishRun", agent, run=run, report_bytes=len(REPORT),
                       outcome={"started": True})
        return run

    def import_as(self, token, **fields):
        upload = self.grpc.must("Upload", token, data=REPORT_TEXT)["upload"]
        return self.grpc.must("ImportReport", token, upload=upload, **fields)

    def run(self, run):
        return self.admin("WatchRun", run=run)["run"]

    def audit(self, **wanted):
        return self.admin("ListAudit", page={"size": 1000}, **wanted).get("entries", [])
