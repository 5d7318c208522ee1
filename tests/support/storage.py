"""A server with flags of a test's own, and a look into its data directory."""

import base64
import re
import sqlite3
import subprocess
from contextlib import closing
from pathlib import Path

from support.harness import BIN, FIXTURES, Cli, Cluster, stop, wait_for
from support.web_client import call


class StorageCluster(Cluster):
    """With `disk`, such as "16m", the data lies on a tmpfs that lasts as long as the server."""

    def __init__(self, directory, *flags, disk=None):
        self.storage_flags = flags
        self.disk = disk
        self.log_file = Path(directory) / "server/log"
        super().__init__(directory)

    def start_server(self):
        machine = Cli(self.directory / "server")
        command = [BIN / "warpline-server", "--data", self.data,
                   "--listen", f"127.0.0.1:{self.port}", *self.storage_flags]
        if self.disk:
            self.data.mkdir()
            command = on_tmpfs(self.data, self.disk, *command)
        with self.log_file.open("w") as stream:
            self.server = subprocess.Popen(map(str, command), env=machine.env, stdout=stream,
                                           stderr=stream, stdin=subprocess.DEVNULL)
        serving = wait_for(lambda: re.search(r"serving \S+:(\d+)", self.logged()), "the server")
        self.port = int(serving[1])
        if self.disk:
            self.data = Path(f"/proc/{self.server.pid}/root{self.data}")

    def restart(self, *flags):
        stop(self.server)
        self.storage_flags = flags
        self.start_server()

    def logged(self):
        return self.log_file.read_text()

    def api(self, method, **request):
        return call(self.port, method, self.token, request)

    def upload(self, data):
        return self.api("Upload", data=base64.b64encode(data).decode())

    def store(self, name, fixture="vec_add"):
        """Returns the new report's id."""
        upload = self.upload((FIXTURES / f"{fixture}.wlr").read_bytes()).json["upload"]
        reply = self.api("ImportReport", upload=upload, name=name)
        assert reply.status == 200, reply.json
        return reply.json["id"]

    def names(self):
        return {report["name"] for report in self.api("ListReports").json.get("reports", [])}

    def files(self, folder):
        return {path.name.removesuffix(".wlr") for path in (self.data / folder).iterdir()}

    def sql(self, statement, *values):
        with closing(sqlite3.connect(self.data / "catalog.db")) as catalog, catalog:
            return catalog.execute(statement, values).fetchall()


def on_tmpfs(directory, size, *command):
    """The mount is in a namespace of the command's own, so it needs no root and cannot leak."""
    return ["unshare", "--map-root-user", "--mount", "sh", "-c",
            f'mount -t tmpfs -o size={size} tmpfs "$0" && exec "$@"', directory, *command]


def can_mount(directory):
    return subprocess.run(on_tmpfs(directory, "1m", "true"), capture_output=True).returncode == 0
