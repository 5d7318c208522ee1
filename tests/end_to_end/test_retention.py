"""Deleting by age and size, and sweeping up after crashes."""

import base64
import os
import time
from contextlib import closing

import pytest

from support.guarded import REPORT, Guarded
from support.harness import FIXTURES, PROGRAMS, Cli, stop, wait_for

TRAIN_BYTES = (FIXTURES / "train.wlr").stat().st_size


def backdate(cluster, report, days):
    """This lasts until the report is next changed."""
    cluster.sql("UPDATE report_facts SET created_unix_ns = created_unix_ns - ? "
                "WHERE position = (SELECT position FROM reports WHERE id = ?)",
                days * 86400 * 10**9, report)


def store_aged(cluster, **days):
    """Stores copies of one report, pins the one called so, and waits until they are indexed."""
    ids = {name: cluster.store(name, "train") for name in days}
    if "pinned" in ids:
        cluster.cli.run("pin", "pinned")
    for name, id in ids.items():
        backdate(cluster, id, days[name])
        index = cluster.data / "indexes" / id
        wait_for(lambda: len([p for p in index.glob("timeline*") if p.suffix != ".partial"]) == 2,
                 "the index and its idle causes")
    return ids


def expired(cluster):
    entries = cluster.api("ListAudit").json["entries"]
    return {e["subject"]: e["detail"] for e in entries if e["action"] == "Expire"}


def test_old_reports_go_unless_pinned(serve):
    cluster = serve()
    ids = store_aged(cluster, old=40, pinned=40, young=20)
    cluster.restart("--retain", "30d")
    wait_for(lambda: expired(cluster), "an audit entry")
    assert expired(cluster).keys() == {ids["old"]} and "'old'" in expired(cluster)[ids["old"]]
    assert f"report {ids['old']} expired (--retain)" in cluster.logged()
    assert cluster.files("reports") == cluster.files("indexes") == {ids["pinned"], ids["young"]}
    cluster.cli.run("unpin", "pinned")
    backdate(cluster, ids["pinned"], 40)
    wait_for(lambda: cluster.names() == {"young"}, "the unpinned report to go")


def test_a_pin_that_the_sweep_has_not_seen_holds(serve):
    cluster = serve()
    store_aged(cluster, pinned=50, old=40)
    # The sweep's list is now as it would be if the pin had come after it was read.
    cluster.sql("DELETE FROM pinned_reports")
    cluster.restart("--retain", "30d")
    wait_for(lambda: "old" not in cluster.names(), "the sweep")
    assert cluster.names() == {"pinned"}


def test_indexes_go_before_reports_and_are_built_again(serve):
    cluster = serve()
    ids = store_aged(cluster, a=3, b=2, c=1)
    index_bytes = sum(p.stat().st_size for p in (cluster.data / "indexes" / ids["c"]).iterdir())
    cluster.restart("--retain-size", f"{3 * TRAIN_BYTES + index_bytes * 3 // 2}B")
    wait_for(lambda: cluster.files("indexes") == {ids["c"]}, "the older indexes to go")
    assert cluster.names() == {"a", "b", "c"}
    assert cluster.api("GetTimeline", report="a").status == 200
    wait_for(lambda: cluster.files("indexes") == {ids["a"]}, "the unused index to give way")


def test_size_takes_the_oldest_and_spares_pins_and_the_newest(serve):
    cluster = serve()
    store_aged(cluster, pinned=5, a=4, b=3, c=2, newest=1)
    cluster.restart("--retain-size", f"{3 * TRAIN_BYTES}B")
    wait_for(lambda: not cluster.files("indexes"), "the sweep")
    assert cluster.names() == {"pinned", "c", "newest"} and "pinned" not in cluster.logged()
    cluster.restart("--retain-size", "1kB")
    wait_for(lambda: "pinned reports alone" in cluster.logged(), "the warning")
    assert cluster.names() == {"pinned", "newest"}


def test_a_report_that_can_never_fit_takes_no_other_with_it(serve):
    cluster = serve()
    backdate(cluster, cluster.store("small"), 3)
    store_aged(cluster, large=2)
    assert 2 * len(REPORT) < TRAIN_BYTES
    cluster.restart("--retain-size", f"{TRAIN_BYTES - 1}B")
    wait_for(lambda: "the index of" in cluster.logged(), "the sweep")
    assert cluster.names() == {"small", "large"}
    cluster.store("newest")
    wait_for(lambda: expired(cluster), "the large one to go")
    assert cluster.names() == {"small", "newest"}


@pytest.mark.parametrize("has_report", [True, False])
def test_large_output_never_costs_others_their_reports(tmp_path, has_report):
    with closing(Guarded(tmp_path, "--retain-size", "2MiB")) as server:
        others = {server.store(name) for name in "abc"}
        for report in others:
            backdate(server, report, 1)
        agent = server.token_for("gpu1", "agent")
        run = server.open_run(agent)
        server.grpc.must("Append", agent, run=run, file="RUN_FILE_OUTPUT",
                         data=base64.b64encode(bytes(3_000_000)).decode())
        os.utime(server.data / "output" / run, (time.time() - 60,) * 2)
        # Its expiry shows that a sweep has seen the open run.
        ancient = server.store("ancient")
        backdate(server, ancient, 40)
        server.restart("--retain-size", "2MiB", "--retain", "30d")
        wait_for(lambda: expired(server), "a sweep")
        assert server.files("output") == {run}

        if has_report:
            server.finish_run(agent, run)
        else:
            server.grpc.must("FinishRun", agent, run=run)
        wait_for(lambda: run in expired(server), "the output to go")
        assert expired(server).keys() == {ancient, run} and not server.files("output")
        assert server.files("reports") == others | ({run} if has_report else set())
        assert "--retain-size" in server.run(run)["outcome"]["warnings"][0]


@pytest.mark.parametrize("flag", ["--retain", "--retain-audit", "--retain-size"])
def test_a_limit_that_deletes_needs_a_unit(tmp_path, flag):
    (tmp_path / "server.toml").write_text(f"{flag[2:]} = 30")
    variable = "WARPLINE_" + flag[2:].upper().replace("-", "_")
    for flags, variables in [([flag, "30"], {}), (["--config", "server.toml"], {}),
                             ([], {variable: "30"})]:
        refused = Cli(tmp_path, **variables).run("--listen", "127.0.0.1:0", *flags, status=2,
                                                 program="warpline-server", timeout=30)
        assert f"{flag}: '30' needs a unit" in refused.stderr


def test_the_log_states_the_policy(serve):
    cluster = serve()
    cluster.restart("--retain", "30d", "--retain-size", "0", "--retain-audit", "0")
    assert ("for 30 days and without a size limit, and the audit log without a time limit"
            in cluster.logged())


def test_nothing_expires_by_default_or_on_a_private_server(serve, tmp_path):
    cluster = serve()
    store_aged(cluster, ancient=9000)
    cluster.restart()
    local = Cli(tmp_path / "local", WARPLINE_HOME=str(tmp_path), WARPLINE_RETAIN="1s")
    local.run("import", FIXTURES / "vec_add.wlr")
    assert {report["name"] for report in local.json("list")["reports"]} >= {"ancient"}


@pytest.mark.agent
def test_ended_runs_and_their_output_go_but_open_ones_stay(serve):
    cluster = serve()
    cluster.start_agent()
    cluster.host_token("offline")
    for name in ["gone", "pinned", "deleted"]:
        cluster.cli.profile("--host", "gpu1", "--name", name, "--", "echo", "output")
    pinned = cluster.cli.json("show", "pinned")["id"]
    cluster.cli.run("pin", "pinned")
    cluster.cli.run("delete", "deleted")
    queued = cluster.api("StartRun", host="offline",
                         spec={"command": [str(PROGRAMS / "nvtx_cases")]}).json["id"]
    cluster.restart("--retain", "1s")
    wait_for(lambda: len(expired(cluster)) == 2, "a report and a run to expire")
    assert {run["id"] for run in cluster.cli.json("runs")["runs"]} == {pinned, queued}
    assert cluster.files("output") == {pinned}


def test_what_a_crash_left_is_swept_once_nobody_can_be_at_work_on_it(serve):
    cluster = serve()
    cluster.host_token("offline")
    kept = store_aged(cluster, kept=0)["kept"]
    run = cluster.api("StartRun", host="offline", spec={"command": ["true"]}).json["id"]
    stop(cluster.server)
    lost, fresh = "0" * 12, "1" * 12
    old = [f"reports/{lost}.wlr", f"arriving/{lost}", f"output/{lost}", f"indexes/{lost}/timeline",
           f"indexes/{kept}/x.partial", f"uploads/{lost}.converted", f"locks/{lost}",
           f"sent/{lost}/{lost}"]
    spared = [f"arriving/{run}", f"output/{run}", f"reports/{run}.wlr", "reports/notes.txt",
              f"uploads/{lost}", f"sent/{run}/{lost}"]
    for name in old + spared:
        (cluster.data / name).parent.mkdir(exist_ok=True)
        (cluster.data / name).write_text("left")
    for path in cluster.data.rglob("*"):
        os.utime(path, (time.time() - 7200,) * 2)
    for name in [f"reports/{fresh}.wlr", f"arriving/{fresh}"]:
        (cluster.data / name).write_text("in use")
        spared.append(name)
    cluster.start_server()
    wait_for(lambda: not any((cluster.data / name).exists() for name in old), "the sweep")
    assert all((cluster.data / name).exists() for name in [*spared, f"indexes/{kept}/timeline"])
    assert cluster.files("stray") == {lost}
    cluster.cli.run("stats", "kept")
