"""Servers, agents and laptops die; programs run once and reports arrive."""

import signal

import pytest

from support.background import CASES, profiling, shell, states, until
from support.harness import is_running, read_events, stop, wait_for

pytestmark = pytest.mark.agent

# Three ranges on each side of a pause.
IN_TWO_HALVES = shell("echo once >> starts", '"$0" few', "echo first half $$", until("go"),
                      '"$0" few', "seq 100000", "echo second half", "touch ended")


def spooled(cluster, pattern="*"):
    return list(cluster.directory.glob(f"gpu1/home/spool/*/runs/{pattern}"))


def wait_for_upload(cluster, ranges):
    def has_arrived():
        return any(path.stat().st_size and len(read_events(path)) == ranges
                   for path in (cluster.data / "arriving").iterdir())
    wait_for(has_arrived, "the ranges to reach the server")


def assert_ran_once_and_spool_empties(cluster):
    assert (cluster.cli.directory / "starts").read_text() == "once\n"
    wait_for(lambda: not spooled(cluster), "the spool to empty")


def test_the_report_is_uploaded_while_the_program_runs(cluster):
    cluster.start_agent()
    with profiling(cluster.cli, *IN_TWO_HALVES) as run:
        wait_for_upload(cluster, 3)
        assert states(cluster.cli) == ["running"] and spooled(cluster)
        (cluster.cli.directory / "go").touch()
        assert run.report()["range_count"] == 6
    assert_ran_once_and_spool_empties(cluster)


@pytest.mark.parametrize("how, ends_meanwhile", [
    (signal.SIGKILL, True), (signal.SIGKILL, False), (signal.SIGTERM, False)])
def test_a_run_outlives_its_server(cluster, how, ends_meanwhile):
    cluster.start_agent()
    go = cluster.cli.directory / "go"
    with profiling(cluster.cli, *IN_TWO_HALVES) as run:
        wait_for_upload(cluster, 3)
        stop(cluster.server, how)
        run.expect("out of reach")
        if ends_meanwhile:
            go.touch()
            wait_for(lambda: spooled(cluster, "*/outcome"), "the run to end")
        cluster.start_server()
        cluster.wait_until_online("gpu1")
        go.touch()
        report = run.report()
        assert run.stderr.count("first half") == run.stderr.count("second half") == 1
    assert (report["range_count"], report["lost_events"], report["truncated"]) == (6, 0, False)
    assert states(cluster.cli) == ["done"]
    assert_ran_once_and_spool_empties(cluster)


def test_a_queued_run_survives_a_restart(cluster):
    cluster.host_token("gpu1")
    with profiling(cluster.cli, "--host", "gpu1", "--", CASES, "few") as run:
        run.expect("offline")
        stop(cluster.server, signal.SIGKILL)
        cluster.start_server()
        assert states(cluster.cli) == ["queued"]
        cluster.start_agent()
        assert run.report()["range_count"] == 3


def test_a_killed_agent_harms_no_program_and_later_delivers_what_it_had(cluster):
    agent, cli = cluster.start_agent(), cluster.cli
    with profiling(cli, *IN_TWO_HALVES) as run:
        wait_for_upload(cluster, 3)
        stop(agent, signal.SIGKILL)
        (cli.directory / "go").touch()
        wait_for((cli.directory / "ended").exists, "the program to finish")
        cluster.wait_until_online("gpu1", online=False)
        cluster.start_agent()
        report = run.report(status=1)
        assert "the agent died" in run.stderr
    assert (report["range_count"], report["truncated"]) == (3, True)
    assert states(cli) == ["failed"]
    assert_ran_once_and_spool_empties(cluster)


def test_a_program_that_is_being_recorded_survives_its_agent(cluster):
    agent, cli = cluster.start_agent(), cluster.cli
    with profiling(cli, *shell('"$0" flood', "echo $? > status", "touch ended")) as run:
        run.expect("ready")
        stop(agent, signal.SIGKILL)
        (cli.directory / "go").touch()
        wait_for((cli.directory / "ended").exists, "the program to finish")
        stop(run.process, signal.SIGKILL)
    assert (cli.directory / "status").read_text() == "0\n"


def test_a_stopped_agent_ends_its_programs_and_hands_over_their_reports(cluster):
    agent = cluster.start_agent()
    with profiling(cluster.cli, *IN_TWO_HALVES) as run:
        pid = int(run.expect(r"first half (\d+)\n")[1])
        assert stop(agent) == 0
        report = run.report(status=1)
    assert not is_running(pid)
    assert (report["range_count"], report["truncated"]) == (3, True)
    assert_ran_once_and_spool_empties(cluster)


def test_a_run_outlives_the_laptop(cluster):
    cluster.start_agent()
    with profiling(cluster.cli, *IN_TWO_HALVES) as run:
        run.expect("first half")
        stop(run.process, signal.SIGKILL)
    (cluster.cli.directory / "go").touch()
    wait_for(lambda: states(cluster.cli) == ["done"], "the run to end")
    assert cluster.cli.json("show", "latest")["range_count"] == 6
