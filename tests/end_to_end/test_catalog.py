"""Searching and relabelling stored reports."""

import datetime
import json
import os
import shutil
import sqlite3
import time
from contextlib import closing

import pytest

from support.harness import FIXTURES, stop
from support.web_client import call

FIRST_TABLES = ["tokens", "hosts", "runs", "reports", "sqlite_sequence"]
# A multiple of 2,000.
MANY = int(os.environ.get("CATALOG_REPORTS", 6000))


def store(cli, name, *flags):
    return cli.json("import", "--name", name, *flags, FIXTURES / f"{name}.wlr")["reports"][0]


def names(cli, *arguments):
    return [report["name"] for report in cli.json("list", *arguments)["reports"]]


def api(cluster, method, **request):
    return call(cluster.port, method, cluster.token, request)


def open_catalog(cluster):
    return sqlite3.connect(cluster.data / "catalog.db")


def return_to_first_schema(catalog):
    # A virtual table has no root page, and takes its helper tables with it.
    tables = "SELECT name FROM sqlite_schema WHERE type = 'table' ORDER BY rootpage"
    for (table,) in catalog.execute(tables).fetchall():
        if table not in FIRST_TABLES:
            catalog.execute(f"DROP TABLE IF EXISTS {table}")
    catalog.execute("PRAGMA user_version = 1")


def test_list_searches_and_filters(cli):
    train = store(cli, "train", "--tag", "branch=main")
    store(cli, "vec_add")
    today = datetime.date.fromtimestamp(train["created_unix_ns"] / 1e9)
    day = datetime.timedelta(days=1)
    assert names(cli, "SOFTMAX") == names(cli, "--tag", "branch=main") == ["train"]
    assert names(cli, "c_ad", "vec") == ["vec_add"]
    assert names(cli, 'softmax" OR "vec') == names(cli, "--host", "nowhere") == []
    assert "train" in names(cli, "--host", train["origin"]["host"], "--user", train["user"],
                            "--gpu", train["gpus"][0]["gpu"]["name"],
                            "--since", today, "--until", today)
    assert names(cli, "--until", today - day) == names(cli, "--since", today + 2 * day) == []
    assert "not a day" in cli.fails("list", "--since", "2025-02-30", status=2)


def test_rename_and_tag_change_lookups_but_not_the_file(cli, tmp_path):
    report = store(cli, "graph", "--tag", "a=1", "--tag", "b=1")
    newest = store(cli, "vec_add")
    cli.run("rename", "graph", "baseline")
    cli.run("tag", "baseline", "b=2", "c=", "--remove", "a")
    shown = cli.json("show", "baseline")
    assert (shown["id"], shown["tags"]) == (report["id"], {"b": "2", "c": ""})
    assert cli.json("show", "latest")["id"] == newest["id"]
    assert names(cli, "--tag", "b=2") == ["baseline"] and names(cli, "--tag", "a=1") == []
    cli.run("export", "baseline", "-o", tmp_path / "saved.wlr")
    assert (tmp_path / "saved.wlr").read_bytes() == (FIXTURES / "graph.wlr").read_bytes()
    assert "KEY=VALUE" in cli.fails("tag", "baseline", status=2)


def test_bad_requests_change_nothing(cluster):
    report = store(cluster.cli, "vec_add", "--tag", "kept=1")
    too_many = {str(number): "" for number in range(64)}
    for change, message in [({"name": " "}, "needs a name"), ({"name": "latest"}, "newest"),
                            ({"set_tags": {"": "v"}}, "needs a key"),
                            ({"name": "new", "set_tags": too_many}, "64 tags")]:
        reply = api(cluster, "UpdateReport", report=report["id"], **change)
        assert reply.status == 400 and message in reply.json["message"]
    assert cluster.cli.json("show", "vec_add")["tags"] == report["tags"]
    for request in [{"order": 99}, {"page": {"token": "x"}}, {"filter": {"text": "a" * 5000}}]:
        assert api(cluster, "ListReports", **request).status == 400


def test_replies_hold_only_the_kernel_that_matched(cluster):
    report = store(cluster.cli, "train")
    assert "softmax" not in json.dumps([report, api(cluster, "ListReports").json]).lower()
    found = api(cluster, "ListReports", filter={"text": "softmax"}).json
    assert found["total"] == "1" and "softmax" in found["matched_kernels"][report["id"]].lower()


@pytest.mark.parametrize("lose_a_file", [False, True])
def test_reports_from_the_first_schema_are_found_by_their_kernels(cluster, lose_a_file):
    store(cluster.cli, "train")
    other = store(cluster.cli, "vec_add")
    stop(cluster.server)
    with closing(open_catalog(cluster)) as catalog:
        return_to_first_schema(catalog)
    for path in list(cluster.data.rglob(other["id"] + "*")) if lose_a_file else []:
        shutil.rmtree(path) if path.is_dir() else path.unlink(missing_ok=True)
    cluster.start_server()
    assert names(cluster.cli) == ["vec_add", "train"]
    assert names(cluster.cli, "softmax") == ["train"]
    assert names(cluster.cli, "vec_add") == ["vec_add"]


def field(number, value):
    """A short text or message field. Appended to a message, it replaces or merges into its own."""
    data = value.encode() if isinstance(value, str) else value
    return bytes([number << 3 | 2, len(data)]) + data


def copies_of(message, count):
    for n in range(count):
        id, name = f"{n:012x}", f"job-{n * 7919 % count}"
        tags = [field(3, field(1, key) + field(2, value))
                for key, value in [("commit", f"{n * 2654435761:x}"), ("team", f"t{n % 5}")]]
        yield id, name, b"".join([message, field(1, id), field(2, name), *tags,
                                  field(5, f"user{n % 50}"), field(8, field(1, f"gpu{n % 200}"))])


def test_many_reports_are_migrated_and_searched_quickly(cluster):
    """Among them are 2,000 programs with 200 of 50,000 kernel names each. -s prints the times."""
    store(cluster.cli, "train")
    stop(cluster.server)
    with closing(open_catalog(cluster)) as catalog, catalog:
        [(message,)] = catalog.execute("SELECT message FROM reports")
        kernels = [name for (name,) in catalog.execute("SELECT text FROM kernels")]
        return_to_first_schema(catalog)
        catalog.execute("DELETE FROM reports")
        catalog.executemany("INSERT INTO reports (id, name, message) VALUES (?, ?, ?)",
                            copies_of(message, MANY))
    start = time.monotonic()
    cluster.start_server()
    print(f"\n{time.monotonic() - start:.1f} s to migrate")
    with closing(open_catalog(cluster)) as catalog, catalog:
        variants = (f"{kernels[n % len(kernels)][:200]}_v{n}." for n in range(50_000))
        catalog.executemany("INSERT INTO kernels VALUES (?, ?)", enumerate(variants))
        catalog.executemany("INSERT INTO kernel_set_members VALUES (?, ?)",
                            ((n // 200, n % 50_000) for n in range(2000 * 200)))
        catalog.execute("UPDATE report_facts SET kernel_set = position % 2000")

    def timed(method, **request):
        seconds = []
        for _ in range(3):
            start = time.monotonic()
            reply = api(cluster, method, **request)
            seconds.append(time.monotonic() - start)
        print(f"{min(seconds) * 1000:4.0f} ms {method} {request}")
        assert reply.status == 200 and min(seconds) < 2
        return reply.json

    for total, request in [(MANY, {}), (MANY, {"order": "REPORT_ORDER_NAME"}),
                           (MANY, {"page": {"token": "200"}}),
                           (MANY // 200, {"filter": {"host": "gpu5", "tags": {"team": "t0"}}}),
                           (1, {"filter": {"text": f"job-{MANY - 1}"}}),
                           (MANY // 250, {"filter": {"text": "_v49999."}}),
                           (MANY, {"filter": {"text": "kernel train"},
                                   "order": "REPORT_ORDER_HOST"}),
                           (0, {"filter": {"text": "§"}})]:
        assert int(timed("ListReports", **request).get("total", 0)) == total
    assert len(timed("ListFilterChoices")["hosts"]) == 200
