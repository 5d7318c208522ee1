"""A laptop, a server and GPU hosts, over TLS."""

import os
import pwd
import shlex
import signal
import socket
import subprocess
from contextlib import ExitStack

import pytest

from support.background import CASES, profiling, shell, states, until
from support.harness import BIN, Cli, Cluster, is_running, stop, wait_for

AS_ME = ["--run-as", os.getuid()]


@pytest.fixture
def laptop(cluster):
    cluster.start_agent()
    return cluster.cli


@pytest.mark.agent
def test_the_pasted_command_joins_a_host(cluster, tmp_path):
    command = cluster.cli.run("hosts", "add", "gpu7").stdout
    assert "not joined" in cluster.cli.run("hosts").stdout
    host = Cli(tmp_path / "host", PATH=f"{BIN}:{os.environ['PATH']}")
    agent = subprocess.Popen(["sh", "-c", f"exec env {command}"], env=host.env, cwd=host.directory)
    cluster.agents["gpu7"] = agent
    cluster.wait_until_online("gpu7")
    report = cluster.cli.profile("--host", "gpu7", "--", CASES, "few")
    assert (report["origin"]["host"], report["range_count"]) == ("gpu7", 3)
    assert report["url"] == f"{cluster.url}/reports/{report['id']}"
    assert stop(agent) == 0
    cluster.wait_until_online("gpu7", online=False)


def test_login_and_logout(cluster, cli):
    cluster.host_token("gpu1")
    cli.run("login", cluster.url, "--token-file", cluster.data / "admin.token")
    assert [host["name"] for host in cli.json("hosts")["hosts"]] == ["gpu1"]
    cli.run("logout")
    assert "needs a server" in cli.fails("hosts", "add", "gpu2")
    assert "(admin)" in cli.run("login", cluster.url, input=cluster.token + "\n").stderr


@pytest.mark.agent
def test_an_added_user_signs_in_with_the_printed_command(laptop, cli):
    program, *arguments = shlex.split(laptop.run("users", "add", "ada").stdout)
    assert "as ada (operator)" in cli.run(*arguments, program=program).stderr
    report = cli.profile(*shell("exit 5"), status=5)
    [run] = laptop.json("runs")["runs"]
    assert (run["user"], run["host"], run["state"]) == ("ada", "gpu1", "done")
    assert run["report"] == report["id"]
    assert "exited with status 5" in laptop.run("runs").stdout
    assert "admin" in cli.fails("users", "add", "bob")


@pytest.mark.agent
def test_output_arrives_while_the_program_runs(laptop):
    with profiling(laptop, *shell("echo early", until("go"), "echo late")) as run:
        run.expect("early\n")
        assert "late\n" not in run.stderr and states(laptop) == ["running"]
        (laptop.directory / "go").touch()
        run.report()
        assert "late\n" in run.stderr


@pytest.mark.agent
def test_large_output_arrives_whole_on_the_right_stream(laptop):
    result = laptop.run("profile", *shell("seq 700000", "echo to-err | tr a-z A-Z >&2"))
    whole = result.stdout.startswith("".join(f"{n}\n" for n in range(1, 700_001)))
    assert whole and "TO-ERR\n" in result.stderr and "TO-ERR" not in result.stdout


@pytest.mark.agent
def test_directory_and_variables(laptop, tmp_path):
    laptop.env["ON_LAPTOP"] = "leaked"
    program = shell("pwd -P", 'echo "$GIVEN|$ON_LAPTOP"')
    output = laptop.run("profile", "--cwd", tmp_path, "--env", "GIVEN=a b=c", *program).stdout
    assert output.splitlines()[:2] == [str(tmp_path.resolve()), "a b=c|"]
    assert "absent" in laptop.fails("profile", "--cwd", tmp_path / "absent", "--", "true")


@pytest.mark.agent
def test_the_program_gets_neither_token_nor_descriptors(laptop):
    assert "=wl_" not in laptop.run("profile", "--", "env").stdout
    listing = laptop.run("profile", "--", "ls", "/proc/self/fd").stdout
    assert listing.split("\n\n")[0].split() == ["0", "1", "2", "3"], "3 is the listing's own"


@pytest.mark.agent
def test_the_token_is_not_in_the_agents_entry_in_proc(cluster, laptop):
    files = f"/proc/$PPID/environ /proc/{cluster.agents['gpu1'].pid}/environ"
    output = laptop.run("profile", *shell(f"cat {files} | grep -ac =wl_", "true")).stdout
    assert output.splitlines()[0] == "0"


@pytest.mark.agent
def test_hosts_and_doctor(cluster, laptop):
    cluster.host_token("gpu2")
    hosts = {host["name"]: host for host in laptop.json("hosts")["hosts"]}
    assert {name: host["online"] for name, host in hosts.items()} == {"gpu1": True, "gpu2": False}
    assert hosts["gpu1"]["policy"].startswith("any program")
    checks = laptop.json("doctor", "--host", "gpu1")["checks"]
    assert [c["id"] for c in checks] == ["gpu_trace", "gpu_counters", "cpu_sampling", "attach"]
    assert "gpu2" in laptop.fails("doctor", "--host", "gpu2")


@pytest.mark.agent
def test_runs_wait_their_turn_and_a_waiting_one_can_be_cancelled(laptop):
    with ExitStack() as stack:
        runs = []
        for name in "abcd":
            runs.append(stack.enter_context(
                profiling(laptop, *shell(f"echo {name} >> order", until("go")))))
            wait_for(lambda: len(states(laptop)) == len(runs), "the run to be queued")
        wait_for(lambda: states(laptop) == ["running", *["queued"] * 3], "one run at a time")
        laptop.run("cancel", laptop.json("runs")["runs"][1]["id"])
        (laptop.directory / "go").touch()
        for run, status in zip(runs, [0, 0, 1, 0]):
            run.finish(status)
    assert (laptop.directory / "order").read_text().split() == ["a", "b", "d"]


@pytest.mark.agent
def test_slots_bound_how_many_run_at_once(cluster):
    cluster.start_agent("gpu1", "--allow", "*", *AS_ME, "--slots", 2)
    cli = cluster.cli
    with ExitStack() as stack:
        program = shell('"$0" few', until("go"))
        runs = [stack.enter_context(profiling(cli, *program)) for _ in range(3)]
        wait_for(lambda: sorted(states(cli)) == ["queued", "running", "running"], "two to run")
        (cli.directory / "go").touch()
        assert [run.report()["range_count"] for run in runs] == [3, 3, 3]


@pytest.mark.agent
def test_a_host_allows_nothing_unless_told(cluster):
    cluster.start_agent("gpu1", *AS_ME)
    assert "--allow" in cluster.cli.fails("profile", "--", "touch", "ran")
    assert not (cluster.cli.directory / "ran").exists()


@pytest.mark.agent
def test_a_host_allows_only_its_programs_and_variables(cluster, tmp_path):
    allowed = tmp_path / "allowed"
    allowed.mkdir()
    (allowed / "app").symlink_to(CASES)
    (tmp_path / "other").symlink_to(CASES)
    cluster.start_agent("gpu1", "--allow", allowed / "*", "--allow-env", "BATCH", *AS_ME)
    cli = cluster.cli
    assert cli.profile("--env", "BATCH=8", "--", allowed / "app", "few")["range_count"] == 3
    for program in [tmp_path / "other", allowed / ".." / "other"]:
        assert "does not allow" in cli.fails("profile", "--", program, "few")
    assert "--allow-env OTHER" in cli.fails("profile", "-e", "OTHER=1", allowed / "app", "few")
    assert states(cli) == ["done", "failed", "failed", "failed"]


@pytest.mark.agent
@pytest.mark.skipif(os.getuid() != 0, reason="only root runs programs as another user")
def test_run_as_another_user(cluster):
    nobody = pwd.getpwnam("nobody")
    if subprocess.run(["test", "-x", CASES, "-a", "-r", BIN / "libwarpline_collector.so"],
                      user=nobody.pw_uid, group=nobody.pw_gid, extra_groups=[]).returncode:
        pytest.skip("the user nobody cannot read the build")
    cluster.start_agent("gpu1", "--allow", "*", "--run-as", "nobody")
    report = cluster.cli.profile("--cwd", "/", *shell('echo "<$(id -u) $(id -G)>"', '"$0" few'))
    assert f"<{nobody.pw_uid} {nobody.pw_gid}>" in report["stderr"]
    assert (report["origin"]["user"], report["range_count"]) == ("nobody", 3)


@pytest.mark.agent
@pytest.mark.skipif(os.getuid() != 0, reason="only root runs programs as another user")
def test_the_work_directory_stands_in_for_one_that_the_user_cannot_enter(cluster):
    cluster.cli.directory.chmod(0o700)
    cluster.start_agent("gpu1", "--allow", "*", "--run-as", "nobody", "--work-dir", "/")
    assert cluster.cli.run("profile", "--", "pwd").stdout.splitlines()[0] == "/"


@pytest.mark.agent
@pytest.mark.skipif(os.getuid() != 0, reason="concerns an agent that is root")
def test_a_root_agent_must_be_told_whom_to_run_as(cluster):
    host = cluster.client("host", cluster.host_token("gpu1"))
    assert "--run-as" in host.fails("--allow", "*", program="warpline-agent", status=2)


@pytest.mark.agent
@pytest.mark.parametrize("how", ["ctrl-c", "cancel"])
def test_ending_a_run_ends_its_whole_tree_and_keeps_the_report(laptop, how):
    daemon = """(setsid sh -c 'trap "" TERM; echo daemon $$; exec sleep 60' &)"""
    with profiling(laptop, *shell('"$0" few', daemon, '"$0" a_minute')) as run:
        pids = [int(run.expect(rf"{word} (\d+)\n")[1]) for word in ["daemon", "ready"]]
        if how == "cancel":
            laptop.run("cancel", laptop.json("runs")["runs"][0]["id"])
        else:
            run.interrupt()
        report = run.report(status=1 if how == "cancel" else 128 + signal.SIGINT)
    assert not any(map(is_running, pids))
    assert report["ending"]["cancelled"] and states(laptop) == ["cancelled"]
    counts = laptop.counts(report, "nvtx_sum")
    assert (counts["work"], counts["whole (unfinished)"]) == (3, 1)


@pytest.mark.agent
def test_a_missing_program_names_the_host(laptop):
    line = laptop.fails("profile", "--", "no-such-program")
    assert "gpu1" in line and "no-such-program" in line


def test_an_unknown_host_names_the_known_ones(cluster):
    cluster.host_token("gpu1")
    line = cluster.cli.fails("profile", "--host", "gpu9", "--", "true")
    assert "gpu9" in line and "gpu1" in line


@pytest.mark.parametrize("program, arguments", [
    ("warpline", ["list"]), pytest.param("warpline-agent", [], marks=pytest.mark.agent)])
def test_a_wrong_token_or_pin_gives_one_line(cluster, tmp_path, program, arguments):
    secret, pin = (cluster.host_token("gpu1") if "agent" in program else cluster.token).split(".")
    other = Cluster(tmp_path / "other")
    other.close()
    foreign_secret, foreign_pin = other.token.split(".")
    for token, reason in [(f"{foreign_secret}.{pin}", "token"), ("nonsense", "wl_"),
                          (f"{secret}.{foreign_pin}", "certificate"), (secret, "certificate")]:
        line = cluster.client("guest", token).fails(*arguments, program=program, timeout=30)
        assert reason in line and secret not in line


def test_an_unreachable_server_gives_one_line(cli):
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        url = f"https://127.0.0.1:{deaf.getsockname()[1]}"
        cli.env.update(WARPLINE_SERVER=url, WARPLINE_TOKEN="wl_0")
        assert url in cli.fails("list")


def test_plain_http_beyond_loopback_is_refused_before_connecting(cli):
    # 0.0.0.0 is no loopback name, yet a connection to it could reach only this listener.
    with socket.create_server(("127.0.0.1", 0)) as listener:
        cli.env.update(WARPLINE_SERVER=f"http://0.0.0.0:{listener.getsockname()[1]}",
                       WARPLINE_TOKEN="wl_0")
        assert "https://" in cli.fails("list", status=2, timeout=30)
        listener.setblocking(False)
        with pytest.raises(BlockingIOError):
            listener.accept()
