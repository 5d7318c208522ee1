"""Real torchrun jobs, with no server: found, attached to, and recorded as one."""

import contextlib
import subprocess
import sys

import pytest

from support.harness import BIN, TESTS

pytestmark = pytest.mark.usefixtures("torch")


@contextlib.contextmanager
def two_ranks(cli, seconds, *wrapper):
    """Yields torchrun and the ranks' pids, once both train."""
    command = [sys.executable, "-m", "torch.distributed.run", "--nproc-per-node=2", "--no-python",
               *wrapper, sys.executable, TESTS / "workloads/ranked_job.py", str(seconds)]
    job = subprocess.Popen(command, cwd=cli.directory, env=cli.env, text=True,
                           stdout=subprocess.PIPE)
    try:
        lines = (line for line in job.stdout if line.startswith("pid="))
        yield job, {int(next(lines)[4:]) for _ in range(2)}
    finally:
        job.terminate()
        job.communicate(timeout=60)


def test_ps_lists_the_ranks_alone_and_both_are_recorded_at_once(cli):
    with two_ranks(cli, 60) as (job, pids):
        listed = cli.json("ps")["processes"]
        assert {process["pid"] for process in listed} == pids
        assert sorted(process["rank"] for process in listed) == [0, 1]
        assert all(process["attach"] == "inject" and process["gpus"] for process in listed)
        report = cli.json("profile", "--pid", ",".join(map(str, pids)), "--duration=500ms")
        assert (report["rank_count"], report["lost_events"]) == (2, 0)
        assert report["kernel_count"] > 20
        assert job.poll() is None


@pytest.mark.parametrize("terminated", [False, True])
def test_ranks_under_torchrun_end_as_one_file(cli, terminated):
    wrapper = [BIN / "warpline", "profile", "-o", "job.wlr", "--"]
    with two_ranks(cli, 60 if terminated else 0.5, *wrapper) as (job, _):
        if not terminated:
            job.communicate(timeout=60)
            assert job.returncode == 0
    report = cli.json("show", "job.wlr")
    assert report["rank_count"] == 2 and report["kernel_count"] > 0
    assert [path.name for path in cli.directory.glob("job.wlr*")] == ["job.wlr"]
