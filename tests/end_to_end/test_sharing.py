"""What an agent refuses to share, and what it says of the kubelet's logs."""

import os
import pwd
import uuid

import pytest

from support.background import CASES
from support.harness import BIN, Cli
from support.pods import Launched, cgroup, launch, report_of

pytestmark = pytest.mark.agent
as_root = pytest.mark.skipif(os.getuid() != 0, reason="only root acts as another user")


def refusal(tmp_path, *flags):
    machine = Cli(tmp_path / "node", WARPLINE_TOKEN="wl_" + "0" * 40)
    return machine.run("--server=http://127.0.0.1:1", *flags, program="warpline-agent",
                       status=2).stderr


@pytest.mark.parametrize("name", ["notes.txt", "runs/model.pt", "runs/0123456789abcdef/report.wlr",
                                  "runs", "agent.sock", ".partial/data"])
def test_a_directory_with_other_files_is_left_as_it_is(tmp_path, name):
    share = tmp_path / "project"
    (share / name).parent.mkdir(parents=True)
    (share / name).write_text("mine")
    share.chmod(0o750)
    before = sorted(share.rglob("*"))
    assert "is not the agent's" in refusal(tmp_path, "--share", share)
    assert sorted(share.rglob("*")) == before and share.stat().st_mode & 0o7777 == 0o750


def test_a_directory_that_anyone_can_write_keeps_its_mode(tmp_path):
    share = tmp_path / "open"
    share.mkdir()
    share.chmod(0o1777)
    assert "anyone could replace" in refusal(tmp_path, "--share", share)
    assert share.stat().st_mode & 0o7777 == 0o1777


@pytest.mark.parametrize("share", ["state/spool", "state", "state/spool/runs", "link/spool/"])
def test_the_spool_is_not_shared(tmp_path, share):
    (tmp_path / "state").mkdir()
    (tmp_path / "link").symlink_to("state")
    assert "overlaps the spool" in refusal(tmp_path, "--spool", tmp_path / "state/spool",
                                           "--share", f"{tmp_path}/{share}")
    assert not any((tmp_path / "state").iterdir())


def test_remote_runs_do_not_run_as_the_launchers_owner(tmp_path):
    assert "could replace the launcher" in refusal(
        tmp_path, "--share", tmp_path / "share", "--allow=/usr/bin/cp", "--run-as", os.getuid())
    assert not (tmp_path / "share").exists()


@as_root
def test_remote_runs_as_another_user_go_with_a_directory_closed_to_them(cluster, tmp_path):
    flags = ["--allow=/usr/bin/cp", "--run-as=nobody", "--share"]
    (tmp_path / "theirs").mkdir()
    os.chown(tmp_path / "theirs", pwd.getpwnam("nobody").pw_uid, 0)
    assert f"by way of {tmp_path}/theirs;" in refusal(tmp_path, *flags, tmp_path / "theirs/share")
    (tmp_path / "share/lost+found").mkdir(parents=True)
    cluster.start_agent("gpu1", *flags, tmp_path / "share")
    assert launch(tmp_path, tmp_path / "share/warpline-record", "true").stderr == ""


@as_root
def test_closed_pod_logs_are_explained_at_the_start_and_in_the_report(cluster, tmp_path):
    logs, fix = tmp_path / "pods", "agent.podLogs.group=0"
    logs.mkdir(mode=0)
    machine = Cli(tmp_path / "gpu1", WARPLINE_TOKEN=cluster.host_token("gpu1"))
    with Launched(tmp_path, "setpriv", "--bounding-set=-all", "--inh-caps=-all",
                  BIN / "warpline-agent", "--server", cluster.url, "--share", tmp_path / "share",
                  "--pod-logs", logs, env=machine.env) as agent:
        cluster.wait_until_online("gpu1")
        with cgroup(f"test{os.getpid()}-kubepods.slice/pod{uuid.uuid4()}") as inside:
            launch(tmp_path, *inside, tmp_path / "share/warpline-record", "--name=pod", CASES,
                   "few")
        assert fix in " ".join(report_of(cluster.cli, "pod")["notes"])
    assert fix in agent.process.stderr.read()
