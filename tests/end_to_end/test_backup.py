"""warpline-server backup and restore."""

import base64
import hashlib
import os
import resource
import shutil
from contextlib import closing, contextmanager

import pytest

from support.guarded import Guarded
from support.harness import FIXTURES, stop, wait_for


def admin(cli, *arguments, status=0):
    result = cli.run(*arguments, program="warpline-server", status=status)
    return result.stdout + result.stderr


def back_up(cluster, **options):
    return admin(cluster.cli, "backup", cluster.directory / "backup", "--data", cluster.data,
                 **options)


def restore(cluster, *flags):
    """Loses the server's disk, and serves from the backup instead."""
    stop(cluster.server)
    shutil.rmtree(cluster.data)
    admin(cluster.cli, "restore", cluster.directory / "backup", "--data", cluster.data)
    cluster.restart(*flags)


def manifest(cluster):
    lines = (cluster.directory / "backup/manifest").read_text().splitlines()[1:-1]
    return {name: cluster.directory / "backup/files" / digest
            for digest, _, name in map(str.split, lines)}


def runs(cluster):
    return {run["id"]: run for run in cluster.api("ListRuns").json["runs"]}


@contextmanager
def backup_held_at(cluster, report):
    """A pipe in place of a report's file holds the backup up; the report is then left empty."""
    path = cluster.data / f"reports/{report}.wlr"
    aside = path.rename(cluster.directory / "aside")
    os.mkfifo(path)
    process = cluster.cli.start("backup", cluster.directory / "backup", "--data", cluster.data,
                                program="warpline-server")
    try:
        wait_for((cluster.directory / "backup/files/catalog.db.partial.lock").exists, "a snapshot")
        yield process, path
    finally:
        stop(process, 9)
        aside.rename(path)


def test_a_later_backup_copies_only_what_is_new(serve, tmp_path):
    cluster = serve()
    kept, deleted = cluster.store("kept", "train"), cluster.store("deleted", "graph")
    assert "2 reports" in back_up(cluster)
    first = manifest(cluster)
    inode = first[f"reports/{kept}.wlr"].stat().st_ino
    cluster.cli.run("delete", deleted)
    new = cluster.store("new")
    assert "copied 2 files" in back_up(cluster)
    files = manifest(cluster)
    assert files.keys() == {"catalog.db", "certificate.pem", "key.pem", f"reports/{kept}.wlr",
                            f"reports/{new}.wlr"}
    assert set((tmp_path / "backup/files").iterdir()) == set(files.values())
    assert files[f"reports/{kept}.wlr"].stat().st_ino == inode
    for path in files.values():
        assert hashlib.sha256(path.read_bytes()).hexdigest() == path.name
        assert path.stat().st_mode & 0o077 == 0
    cluster.store("too late")
    restore(cluster)
    assert cluster.names() == {"kept", "new"}
    cluster.cli.run("export", "kept", "-o", tmp_path / "kept.wlr")
    assert (tmp_path / "kept.wlr").read_bytes() == (FIXTURES / "train.wlr").read_bytes()
    assert [r["name"] for r in cluster.cli.json("list", "softmax")["reports"]] == ["kept"]


def test_a_report_deleted_during_a_backup_is_left_out_whole(serve):
    cluster = serve()
    first, second = cluster.store("first"), cluster.store("second", "graph")
    with backup_held_at(cluster, first) as (process, pipe):
        assert "another backup" in back_up(cluster, status=1)
        cluster.cli.run("delete", second)
        pipe.open("w").close()
        assert process.wait(60) == 0
    restore(cluster)
    assert cluster.names() == {"first"} and cluster.files("reports") == {first}


def test_a_killed_or_failed_backup_leaves_the_earlier_one(serve, tmp_path):
    cluster = serve()
    earlier = cluster.store("earlier")
    back_up(cluster)
    cluster.cli.run("delete", earlier)
    cluster.store("copied", "graph")
    with backup_held_at(cluster, cluster.store("held", "train")):
        pass
    assert "holds 1 report" in admin(cluster.cli, "verify", tmp_path / "backup")
    cramped = cluster.cli.start(
        "backup", tmp_path / "backup", "--data", cluster.data, program="warpline-server",
        restore_signals=False,
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (50_000, 50_000)))
    assert "catalog" in cramped.communicate()[1] and cramped.returncode == 1
    restore(cluster)
    assert cluster.names() == {"earlier"}
    cluster.cli.run("stats", "earlier")


def test_a_report_without_its_file_is_named_and_the_rest_is_saved(serve):
    cluster = serve()
    lost = cluster.store("lost")
    cluster.store("kept", "graph")
    (cluster.data / f"reports/{lost}.wlr").unlink()
    assert lost in back_up(cluster, status=1)
    restore(cluster)
    assert cluster.names() == {"kept"}


def test_refusals_change_nothing(serve, tmp_path):
    cluster = serve()
    report = cluster.store("one")
    back_up(cluster)
    backup, target = tmp_path / "backup", tmp_path / "target"

    def refusal(command, path, data=target):
        return admin(cluster.cli, command, path, "--data", data, status=1)

    assert "is running" in refusal("restore", backup, cluster.data)
    assert "not empty" in refusal("restore", backup, tmp_path / "server")
    assert "not a Warpline backup" in refusal("restore", cluster.data)
    assert "neither empty nor" in refusal("backup", cluster.data, cluster.data)
    assert "holds no catalog" in refusal("backup", backup)
    stored = manifest(cluster)[f"reports/{report}.wlr"]
    stored.write_bytes(stored.read_bytes()[::-1])
    assert f"{report}.wlr) does not match" in refusal("restore", backup)
    stored.unlink()
    assert f"lacks reports/{report}" in refusal("verify", backup)
    back_up(cluster)
    assert "is whole" in admin(cluster.cli, "verify", backup)

    text = (backup / "manifest").read_text()
    body = text[:text.rindex("end ")].replace("key.pem", "../key.pem")
    for damaged in [text[:len(text) // 2], text.replace("key.pem", "certificate.pem"),
                    f"{body}end {hashlib.sha256(body.encode()).hexdigest()}\n"]:
        (backup / "manifest").write_text(damaged)
        assert "manifest is damaged" in refusal("restore", backup)
    assert not target.exists() and cluster.names() == {"one"}


def test_no_server_starts_on_half_a_restore(serve, tmp_path):
    cluster = serve()
    cluster.store("one")
    back_up(cluster)
    half = tmp_path / "half"
    half.mkdir()
    for name in ["restoring", "catalog.db"]:
        (half / name).touch()
    assert "has not finished" in admin(cluster.cli, "--data", half, status=1)
    assert "Restored 1 report" in admin(cluster.cli, "restore", tmp_path / "backup", "--data", half)
    assert not (half / "restoring").exists()


@pytest.mark.agent
def test_after_a_restore_agents_return_and_no_run_starts_twice(serve, tmp_path):
    cluster = serve()
    cluster.start_agent()
    done = cluster.cli.profile("--", "echo", "kept output")["id"]

    def start(name, gate):
        script = f'cd "$0"; echo {name} >> started; until [ -e {gate} ]; do sleep 0.02; done'
        return cluster.api("StartRun", spec={"command": ["sh", "-c", script, str(tmp_path)]}
                           ).json["id"]

    ends_before, ends_after = start("a", "first"), start("b", "second")
    wait_for((tmp_path / "started").exists, "the first run")
    back_up(cluster)
    (tmp_path / "first").touch()
    wait_for(lambda: (tmp_path / "started").read_text() == "a\nb\n", "the second run")
    restore(cluster)
    cluster.wait_until_online("gpu1")
    (tmp_path / "second").touch()
    wait_for(lambda: runs(cluster)[ends_after].get("report"), "the report that the agent held")
    cluster.cli.profile("--", "true")
    assert (tmp_path / "started").read_text() == "a\nb\n"
    assert "restored from a backup" in runs(cluster)[ends_before]["outcome"]["error"]
    assert b"kept output" in (cluster.data / "output" / done).read_bytes()


@pytest.mark.parametrize("with_report", [True, False])
def test_deleted_output_does_not_come_back(tmp_path, with_report):
    with closing(Guarded(tmp_path)) as server:
        agent = server.token_for("gpu1", "agent")
        gone, kept = server.open_run(agent), server.open_run(agent)
        for run in [gone, kept]:
            server.grpc.must("Append", agent, run=run, file="RUN_FILE_OUTPUT",
                             data=base64.b64encode(run.encode()).decode())
            server.finish_run(agent, run)
        back_up(server)
        copy = manifest(server)[f"output/{gone}"]
        if with_report:
            server.admin("DeleteReport", report=gone)
        else:
            (server.data / "output" / gone).unlink()
        back_up(server)
        restore(server)
        assert server.files("output") == {kept} and not copy.exists()


def test_a_program_that_outlives_a_restore_holds_its_slot_and_can_be_cancelled(tmp_path):
    with closing(Guarded(tmp_path)) as server:
        agent, other = (server.token_for(host, "agent") for host in ["gpu1", "gpu2"])

        def start():
            return server.admin("StartRun", host="gpu1", spec={"command": ["true"]})["id"]

        running, forgotten = start(), start()
        back_up(server)
        restore(server)
        waiting = start()
        with closing(server.grpc.connect(other, runs=[running])) as stream:
            assert "welcome" in stream.next()
        assert server.run(running)["state"] == "RUN_STATE_FAILED"
        with closing(server.grpc.connect(agent, runs=[running], slots=1)) as stream:
            wait_for(lambda: server.run(running)["state"] == "RUN_STATE_RUNNING", "the run")
            server.admin("CancelRun", run=running)
            assert "welcome" in stream.next() and stream.next() == {"cancel_run": running}
            assert server.run(waiting)["state"] == "RUN_STATE_QUEUED"
            server.finish_run(agent, running)
            assert server.run(waiting)["state"] == "RUN_STATE_RUNNING"
        assert server.run(forgotten)["state"] == "RUN_STATE_FAILED"
