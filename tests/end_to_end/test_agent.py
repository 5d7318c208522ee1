"""An agent as a service: joining, its secrets, a full spool, a crash and its metrics."""

import json
import os
import re
import shutil
import signal
import urllib.request

import pytest

from support.background import CASES, Background, profiling, shell, states, until
from support.harness import BIN, BUILD, Cli, is_running, stop, wait_for
from support.pods import Launched, launch, report_of, require_namespaces

pytestmark = pytest.mark.agent

OPEN = ["--allow", "*", "--run-as", os.getuid()]


def joining_token(cluster, name="nodes"):
    command = cluster.cli.run("hosts", "add", "--many", name).stdout
    return re.search(r"WARPLINE_JOIN_TOKEN=(\S+)", command)[1]


def joiner(cluster, token):
    return Cli(cluster.directory / "node", WARPLINE_JOIN_TOKEN=token, WARPLINE_SERVER=cluster.url,
               WARPLINE_NAME="node1", WARPLINE_SPOOL=str(cluster.directory / "spool"))


def agent(machine, *flags):
    return Background(machine, *flags, program="warpline-agent")


def test_an_agent_waits_for_its_server_joins_once_and_hides_its_tokens(cluster):
    token = joining_token(cluster)
    stop(cluster.server)
    with agent(joiner(cluster, token), *OPEN) as running:
        running.expect("trying again")
        cluster.start_server()
        running.expect("connected to")
        assert "who can read the secret" in running.stderr
        seen = cluster.cli.profile(*shell("env", "cat /proc/$PPID/environ || true"))["stderr"]
        assert "PATH=" in seen and "wl_" not in seen
    kept = cluster.directory / "spool/token"
    own = kept.read_text()
    assert kept.stat().st_mode & 0o777 == 0o600
    assert own != token and own.partition(".")[2] == token.partition(".")[2] != ""
    with agent(joiner(cluster, token)) as running:
        running.expect("connected to")
    assert "joined" not in running.stderr and kept.read_text() == own


def test_a_removed_host_keeps_recording_and_returns_only_when_its_token_is_deleted(cluster):
    share, kept = cluster.directory / "share", cluster.directory / "spool/token"
    with agent(joiner(cluster, joining_token(cluster))) as running:
        running.expect("connected to")
        cluster.cli.run("hosts", "remove", "node1")
        running.expect("was revoked")
    own = kept.read_text()
    with agent(joiner(cluster, joining_token(cluster, "rotated")), "--share", share) as running:
        running.expect("was revoked")
        launch(cluster.directory, share / "warpline-record", "--name=kept", CASES, "few")
        running.expect("keeps 1 run")
        assert str(kept) in running.stderr and kept.read_text() == own
        assert cluster.cli.json("hosts")["hosts"] == []
        kept.unlink()
        assert report_of(cluster.cli, "kept")["range_count"] == 3


def test_an_agent_joins_a_server_that_was_made_anew_with_its_old_secret(cluster):
    kept = cluster.directory / "spool/token"
    with agent(joiner(cluster, joining_token(cluster))) as running:
        running.expect("connected to")
    secret = kept.read_text().partition(".")[0]
    # One keeps its certificate, as under the chart, and the next does not.
    for spared in ({"certificate.pem", "key.pem"}, set()):
        stop(cluster.server)
        files = {name: (cluster.data / name).read_bytes() for name in spared}
        shutil.rmtree(cluster.data)
        cluster.data.mkdir()
        for name, content in files.items():
            (cluster.data / name).write_bytes(content)
        cluster.start_server()
        cluster.cli = cluster.client("laptop", (cluster.data / "admin.token").read_text().strip())
        with agent(joiner(cluster, joining_token(cluster))) as running:
            running.expect("connected to")
        assert kept.read_text().partition(".")[0] == secret


def test_a_wrong_joining_token_or_a_taken_name_is_explained_and_waited_out(cluster):
    token = joining_token(cluster)
    wrong = "wl_" + "0" * 40 + "." + token.partition(".")[2]
    with agent(joiner(cluster, wrong)) as running:
        running.expect("cannot join as node1.*makes a joining token; trying again")
    cluster.host_token("node1")
    with agent(joiner(cluster, token)) as running:
        running.expect("warpline hosts remove node1")
        cluster.cli.run("hosts", "remove", "node1")
        running.expect("connected to")


def test_the_bundled_cupti_gives_way_to_the_hosts(tmp_path):
    shutil.copy(BIN / "warpline-agent", tmp_path)
    fake = BUILD / "fakes/libcupti.so.13"
    for folder in ("cupti", "cuda/lib64"):
        (tmp_path / folder).mkdir(parents=True)
        shutil.copy(fake, tmp_path / folder)

    require_namespaces()
    without_the_loaders_cache = ["unshare", "--user", "--map-root-user", "--mount", "sh", "-c",
                                 'mount --bind /dev/null /etc/ld.so.cache && exec "$@"', "sh"]

    def found(program, toolkit):
        checks = launch(tmp_path, *without_the_loaders_cache, program, "check",
                        env={"PATH": os.environ["PATH"], "CUDA_HOME": str(tmp_path / toolkit)})
        return json.loads(checks.stdout)["cupti_path"]

    if found(BIN / "warpline-agent", "none"):
        pytest.skip("the system's own CUPTI cannot be hidden")
    assert found(tmp_path / "warpline-agent", "cuda") == f"{tmp_path}/cuda/lib64/{fake.name}"
    assert found(tmp_path / "warpline-agent", "none") == f"{tmp_path}/cupti/{fake.name}"


def test_a_restarted_agent_adopts_the_program_that_it_left(cluster):
    first, cli = cluster.start_agent(), cluster.cli
    with profiling(cli, "--", CASES, "a_minute") as run:
        pid = run.expect(r"ready (\d+)")[1]
        stop(first, signal.SIGKILL)
        cluster.wait_until_online("gpu1", online=False)
        # One that cannot start leaves the program alone.
        Cli(cluster.directory / "gpu1", WARPLINE_TOKEN=cluster.host_token("gpu1")).run(
            "--server", cluster.url, "--share", "/dev/null/x", program="warpline-agent", status=1)
        cluster.start_agent()
        run.expect("goes on unrecorded")
        with profiling(cli, "--", CASES, "few") as second:
            wait_for(lambda: states(cli) == ["running", "queued"], "the second run to queue")
            assert is_running(pid)
            cli.run("cancel", cli.json("runs")["runs"][-1]["id"])
            assert second.report()["range_count"] == 3
    assert not is_running(pid) and states(cli) == ["cancelled", "done"]


def test_a_full_spool_stops_the_recording_and_counts_the_rest(cluster):
    cluster.start_agent("gpu1", *OPEN, "--max-spool", "64KiB")
    script = shell("seq 100000", until("go"), '"$0" few', "touch ended")
    with profiling(cluster.cli, "--sample=none", *script) as run:
        run.expect("reached --max-spool")
        (cluster.cli.directory / "go").touch()
        report = run.report()
    assert (report["range_count"], report["lost_events"]) == (0, 3)
    assert "--max-spool" in report["losses"][0]["cause"]
    assert (cluster.cli.directory / "ended").exists()
    assert cluster.cli.profile("--", CASES, "few")["range_count"] == 3


def test_refused_runs_count_and_are_kept_and_the_metrics_say_so(cluster, tmp_path):
    kept = tmp_path / "spool/refused/old/report.wlr"
    kept.parent.mkdir(parents=True)
    kept.write_bytes(bytes(100_000))
    flags = ["--max-spool=64KiB", "--spool", tmp_path / "spool"]
    sharing = cluster.start_agent("gpu1", *flags, "--share", tmp_path / "share")
    assert "--max-spool" in launch(tmp_path, tmp_path / "share/warpline-record", "true").stderr
    stop(sharing)
    cluster.wait_until_online("gpu1", online=False)
    cluster.start_agent("gpu1", *OPEN, *flags, "--metrics-listen=127.0.0.1:0")
    assert "--max-spool" in cluster.cli.fails("profile", "--", "touch", "ran")
    assert kept.exists() and not (cluster.cli.directory / "ran").exists()
    address = re.search(r"http://(127.0.0.1:\d+)", (tmp_path / "gpu1/log").read_text())[1]
    page = urllib.request.urlopen(f"http://{address}/metrics").read().decode()
    assert "warpline_agent_connected 1\n" in page
    assert float(re.search(r"^warpline_agent_spool_bytes (\S+)", page, re.M)[1]) >= 100_000


def test_a_full_disk_harms_no_program_and_delivers_what_was_written(cluster, tmp_path):
    require_namespaces()
    spool, cli = tmp_path / "spool", cluster.cli
    spool.mkdir()
    machine = Cli(tmp_path / "gpu1", WARPLINE_TOKEN=cluster.host_token("gpu1"))
    small = ["unshare", "--user", "--map-root-user", "--mount", "sh", "-c",
             'mount -t tmpfs -o size=128k none "$0" && exec "$@"', spool]
    with Launched(tmp_path, *small, BIN / "warpline-agent", "--server", cluster.url, "--spool",
                  spool, "--allow", "*", "--run-as", "root", env=machine.env):
        cluster.wait_until_online("gpu1")
        (cli.directory / "go").touch()
        with profiling(cli, "--sample=none", "--", CASES, "flood") as run:
            assert run.report(status=1)["truncated"]
        assert "No space left" in run.stderr and "some of its 3,000,001 events" in run.stderr
        assert (cli.directory / "flooded").exists()
        assert cli.profile("--", CASES, "few")["range_count"] == 3
