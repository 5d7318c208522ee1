"""How a run is ended, and what that leaves of the program, its report and the terminal."""

import fcntl
import os
import pty
import signal
import sys
import termios

import pytest

from support.background import Background, profiling, shell, states, until
from support.harness import is_running, read_events, stop, wait_for

pytestmark = pytest.mark.agent


def test_ctrl_c_lets_a_remote_python_program_clean_up(cluster):
    cluster.start_agent(PYTHONUNBUFFERED="")
    script = "import time\ntry:\n print('step 1'); time.sleep(60)\nfinally:\n print('saved')"
    with profiling(cluster.cli, "--", sys.executable, "-c", script) as run:
        run.expect("step 1")
        run.interrupt()
        assert run.report(status=130)["ending"]["cancelled"]
        assert "saved" in run.stderr and "KeyboardInterrupt" in run.stderr


def test_a_second_ctrl_c_kills(cli):
    stubborn = shell("trap 'echo ignored' INT", "trap '' TERM", "echo ready", until("go"))
    with profiling(cli, *stubborn) as run:
        run.expect("ready")
        run.interrupt()
        run.expect("ignored")
        run.interrupt()
        assert run.report(status=130)["ending"]["exit"]["signal"] == signal.SIGKILL


def test_a_hangup_leaves_a_remote_run_going(cluster):
    cluster.start_agent()
    with profiling(cluster.cli, *shell("echo ready", until("go"))) as run:
        run.expect("ready")
        assert stop(run.process, signal.SIGHUP) == 1
    (cluster.cli.directory / "go").touch()
    wait_for(lambda: states(cluster.cli) == ["done"], "the run to finish")


def test_force_gives_up_on_an_offline_host_and_keeps_what_arrived(cluster):
    agent = cluster.start_agent()
    with profiling(cluster.cli, *shell('"$0" few', "echo pid $$", until("go"))) as run:
        pid = int(run.expect(r"pid (\d+)")[1])
        arriving = cluster.data / "arriving"
        wait_for(lambda: any(path.stat().st_size and len(read_events(path)) == 3
                             for path in arriving.iterdir()), "the ranges to arrive")
        stop(agent, signal.SIGKILL)
        cluster.wait_until_online("gpu1", False)
        cluster.cli.run("cancel", "--force", cluster.cli.json("runs")["runs"][0]["id"])
        report = run.report(status=1)
    assert (report["range_count"], report["truncated"]) == (3, True)
    (cluster.cli.directory / "go").touch()
    wait_for(lambda: not is_running(pid), "the program to end")


def test_a_storage_failure_delays_the_report_and_never_repeats_the_program(cluster):
    agent = cluster.start_agent()
    (cluster.data / "reports").rename(cluster.data / "away")
    with profiling(cluster.cli, *shell("echo once >> starts", '"$0" few')) as run:
        run.expect("the server cannot store the run")
        stop(agent, signal.SIGKILL)
        (cluster.data / "away").rename(cluster.data / "reports")
        cluster.wait_until_online("gpu1", False)
        cluster.start_agent()
        assert run.report()["range_count"] == 3
    assert (cluster.cli.directory / "starts").read_text() == "once\n"


def test_the_terminal_is_restored_and_ctrl_z_does_not_strand_the_program(cli):
    master, terminal = pty.openpty()

    def take_terminal():
        os.setsid()
        fcntl.ioctl(0, termios.TIOCSCTTY)

    program = shell("stty -echo", "echo ready", until("go"))
    with Background(cli, "profile", *program, stdin=terminal, preexec_fn=take_terminal) as run:
        run.expect("ready")
        assert not termios.tcgetattr(terminal)[3] & termios.ECHO
        status = open(f"/proc/{run.process.pid}/status").read()
        caught = int(status.split("SigCgt:")[1].split()[0], 16)
        assert caught >> (signal.SIGTSTP - 1) & 1
        os.write(master, b"\x03")
        run.finish(status=130)
    assert termios.tcgetattr(master)[3] & termios.ECHO


def test_a_remote_run_says_what_it_does_not_take_along(cluster):
    cluster.start_agent()
    cluster.cli.env["CUDA_VISIBLE_DEVICES"] = "3"
    stderr = cluster.cli.run("profile", "--", "true", input="data").stderr
    assert "stdin is not sent" in stderr and "CUDA_VISIBLE_DEVICES is not sent" in stderr


def test_a_mistyped_command_is_named(cli):
    assert "there is no command 'prfile'" in cli.fails("prfile", "--", "ls", status=2)
