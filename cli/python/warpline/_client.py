"""The client's methods, each one call or a few of the HTTP API."""

from __future__ import annotations

import base64
import dataclasses
import itertools
import os
import time
import warnings
from collections.abc import Iterable, Iterator, Mapping, Sequence
from datetime import datetime
from typing import Any, Literal, Union

from ._access import choose_access
from ._decode import decode
from ._errors import DeadlineError, InvalidArgumentError, NotFoundError, UnavailableError
from ._files import FilePath, whole_file
from ._runs import RunHandle
from ._tables import Cell, Column, Table, cell_message, query_columns, rows_of
from ._transport import Json, Transport
from ._uploads import Parcel, pieces_of, upload
from .models import (CheckReportsResponse, Comparison, Diagnosis, Frames, Host, Identity, KernelRow,
                     Limit, Memory, Report, Top)

# An id, a name (the newest of that name), "latest", or a report itself.
ReportRef = Union[str, Report]
ReportRefs = Union[ReportRef, Iterable[ReportRef]]
Words = Union[str, Sequence[str]]
ExportFormat = Literal["perfetto", "chrome", "sqlite", "pprof", "folded"]

_PAGE_SIZE = 1000


class Client:
    """A connection to a Warpline server. Threads may share one.

    What is not given comes from WARPLINE_SERVER, WARPLINE_TOKEN, WARPLINE_CA_FILE,
    WARPLINE_CERT_FILE and WARPLINE_KEY_FILE, and then from the saved login. `timeout` is how many
    seconds to wait for one answer.
    """

    def __init__(self, server: str | None = None, token: str | None = None, *,
                 ca_file: FilePath | None = None, cert_file: FilePath | None = None,
                 key_file: FilePath | None = None, timeout: float = 600) -> None:
        self._timeout = timeout
        self._transport = Transport(choose_access(server, token, ca_file, cert_file, key_file),
                                    timeout)

    @property
    def server(self) -> str:
        return self._transport.endpoint.url

    def __repr__(self) -> str:
        return f"Client({self.server!r})"

    def __enter__(self) -> Client:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        """Closes the idle connections. A later call opens another."""
        self._transport.close()

    def call(self, method: str, request: Mapping[str, Any] | None = None) -> dict[str, Any]:
        """Calls any method of the HTTP API. Both messages are in protobuf's JSON."""
        return self._transport.call(method, dict(request or {}))

    def identity(self) -> Identity:
        return decode(Identity, self.call("GetIdentity"))

    # Hosts and runs

    def hosts(self, *, labels: Mapping[str, str] | None = None) -> list[Host]:
        pages = self._pages("ListHosts", {"selector": dict(labels or {})}, "hosts")
        return [decode(Host, host) for page in pages for host in page["hosts"]]

    def start(self, command: Sequence[FilePath] = (), *, host: Words = (),
              labels: Mapping[str, str] | None = None, name: str = "",
              tags: Mapping[str, str] | None = None, env: Mapping[str, str] | None = None,
              cwd: str = "", send: Sequence[FilePath] = (), trace: Words = (),
              sample_cpu: bool = True, delay: float = 0, duration: float = 0,
              spec: Mapping[str, Any] | None = None) -> RunHandle:
        """Runs and records a program on a host, or on several for one report.

        `command` is the program and its arguments, and reaches no shell. `host` may be left out if
        the server has one, and `labels` chooses all that have them. `send` names files and
        directories to copy to a scratch directory there, in which the program then runs. Times are
        in seconds. `spec` sets any field of the API's RunSpec, such as
        {"counters": {"set": "full"}}, {"attach": {"pids": [4242]}} or {"time_draws": True}.
        """
        if isinstance(command, str) or isinstance(send, str):
            raise InvalidArgumentError("`command` and `send` are lists, since no shell splits them")
        hosts = _words(host)
        whole: Json = {
            "command": [os.fspath(word) for word in command], "name": name,
            "tags": dict(tags or {}), "environment": dict(env or {}), "directory": cwd,
            "trace": _words(trace), "sample_cpu": sample_cpu, "delay_ns": _ns(delay),
            "duration_ns": _ns(duration), **(spec or {})}
        if send:
            if whole["directory"] or labels or len(hosts) > 1:
                raise InvalidArgumentError("a program that is sent runs on one host, in a scratch "
                                           "directory; name no other")
            parcel = Parcel(send)
            parcel.check_that_host_takes(self._host("".join(hosts)))
            whole["command"] = [parcel.redirected(word) for word in whole["command"]]
            whole["sent"] = parcel.upload(self._transport)
        where: Json = {"hosts": hosts} if len(hosts) > 1 else {"host": "".join(hosts)}
        return self.run(
            self.call("StartRun", {**where, "selector": dict(labels or {}), "spec": whole})["id"])

    def run(self, run_id: str) -> RunHandle:
        """A run that was started earlier, by anyone."""
        return RunHandle(self._transport, run_id)

    # Reports

    def reports(self, text: str = "", *, host: str = "", gpu: str = "", user: str = "",
                tags: Mapping[str, str] | None = None, since: datetime | None = None,
                before: datetime | None = None, limit: int | None = None) -> Iterator[Report]:
        """Yields the reports that match, newest first, fetching a page at a time.

        Each word of `text` must occur in the name, the command, a tag or a kernel's name.
        """
        request: Json = {"filter": {"text": text, **_chosen(host, gpu, user, tags, since, before)}}
        # Each search reads the kernel names of some more of an earlier release's reports.
        probe = {**request, "page": {"size": 1}}
        while text and int(self.call("ListReports", probe)["unsearched"]):
            pass
        for page in self._pages("ListReports", request, "reports", limit):
            yield from (decode(Report, report) for report in page["reports"])

    def report(self, report: ReportRef) -> Report:
        return decode(Report, self.call("GetReport", {"report": _reference(report)}))

    def delete(self, report: ReportRef) -> None:
        self.call("DeleteReport", {"report": _reference(report)})

    def import_file(self, path: FilePath, *, name: str = "",
                    tags: Mapping[str, str] | None = None) -> Report:
        """Stores a Warpline report, or another profiler's file."""
        upload_id = upload(self._transport, pieces_of(path))
        file_name = os.fsencode(os.path.basename(path)).decode(errors="replace")
        return decode(Report, self.call("ImportReport", {
            "upload": upload_id, "name": name, "tags": dict(tags or {}), "file_name": file_name}))

    def download(self, report: ReportRef, path: FilePath) -> None:
        """Saves the report's .wlr file. It replaces `path` whole or not at all."""
        request = {"report": self._id(report)}
        with whole_file(path) as stream:
            while data := self.call("DownloadReport", {**request, "offset": stream.tell()})["data"]:
                stream.write(base64.b64decode(data))

    def export(self, report: ReportRef, path: FilePath, *, to: ExportFormat) -> list[str]:
        """Saves the report for another viewer. Returns notes on what the format cannot hold."""
        request = {"report": self._id(report), "format": f"EXPORT_FORMAT_{to.upper()}"}
        with whole_file(path) as stream:
            first = piece = self._when_ready("ExportReport", request)
            while piece["size"] == first["size"] and piece["data"]:
                stream.write(base64.b64decode(piece["data"]))
                if stream.tell() >= int(first["size"]):
                    break
                piece = self._when_ready("ExportReport", {**request, "offset": stream.tell()})
            if stream.tell() != int(first["size"]):
                raise UnavailableError("the file changed on the server meanwhile; ask again")
        return list(first["notes"])

    # Analyses

    def stats(self, report: ReportRef, table: str = "cuda_gpu_kern_sum", *, range: str = "",
              start_ns: int | None = None, end_ns: int | None = None, pids: Sequence[int] = (),
              gpus: Words = (), limit: int | None = None) -> Table:
        """A statistics table, of the events that pass the filters. The table "" lists them all."""
        request = {"report": self._id(report), "table": table, "filter": {
            "range": range, "start_ns": start_ns, "end_ns": end_ns, "pids": list(pids),
            "gpus": _words(gpus)}}
        pages = self._pages("GetStats", request, "rows", limit)
        first = next(pages)
        rows = [row for page in itertools.chain([first], pages) for row in rows_of(page)]
        return Table(first["name"], first["title"],
                     [decode(Column, column) for column in first["columns"]], rows,
                     len(rows) < int(first["total_rows"]), first["notes"])

    def sql(self, report: ReportRef, query: str, parameters: Sequence[Cell] = (), *,
            limit: int | None = None) -> Table:
        """Runs one SELECT over the report's events. `parameters` are bound to ?1, ?2 and so on.

        It warns if the server's limits cut the result short of `limit`, or of all its rows.
        """
        if isinstance(parameters, (str, Mapping)):
            raise InvalidArgumentError("`parameters` is a list, of the values of ?1, ?2 and so on")
        result = self._when_ready("QueryReport", {
            "report": self._id(report), "sql": query, "max_rows": _checked(limit) or 0,
            "parameters": [cell_message(value) for value in parameters]})
        table = Table("query", query, query_columns(result["columns"]), rows_of(result),
                      result["truncated"], result["notes"])
        if table.truncated and len(table) != limit:
            warnings.warn(" ".join([*table.notes, 'For all rows, query export(to="sqlite").']),
                          stacklevel=2)
        return table

    def diagnose(self, report: ReportRef, *, range: str = "", gpu: str = "") -> Diagnosis:
        """Why the program is slow. Its `findings` have the largest saving first."""
        return decode(Diagnosis, self.call(
            "Diagnose", {"report": _reference(report), "range": range, "gpu": gpu}))

    def frames(self, report: ReportRef, *, series: int = 0, first: int = 0,
               count: int = 0) -> Frames:
        """Frame times, hitches and GPU costs, of `count` frames from `first` on, or of all."""
        return decode(Frames, self.call("GetFrames", {
            "report": _reference(report), "series": series, "first_frame": first,
            "frame_count": count}))

    def memory(self, report: ReportRef, *, gpu: str | int = "", memory_class: str = "",
               at_ns: int | None = None, by: str = "", limit: int = 20,
               start_ns: int | None = None, end_ns: int | None = None,
               max_points: int = 1024) -> Memory:
        """Each space's peak, the failures and the paging, and one space in detail.

        `gpu` and `memory_class` ("device", "tensors", "managed" or "pinned") choose that space.
        Its `alive` has the allocations of the moment `at_ns`, or else of the peak, grouped `by`
        "stack", "range" or "size". `limit` bounds each list, and the last three are the chart's.
        """
        return decode(Memory, self.call("GetMemory", {
            "report": _reference(report), "gpu": str(gpu), "at_ns": at_ns, "limit": limit,
            "memory_class": _enum("memory_class", memory_class, "MEMORY_CLASS_",
                                  "device", "tensors", "managed", "pinned"),
            "grouping": _enum("by", by, "MEMORY_GROUPING_", "stack", "range", "size"),
            "start_ns": start_ns, "end_ns": end_ns, "max_points": max_points}))

    def kernels(self, report: ReportRef, pattern: str = "", *, measured_only: bool = False,
                baseline: ReportRef | None = None) -> list[KernelRow]:
        """What limits each kernel whose name holds a match of the RE2 expression `pattern`."""
        request = {"report": self._id(report), "pattern": pattern, "measured_only": measured_only,
                   "baseline": self._id(baseline) if baseline else ""}
        return [decode(KernelRow, kernel) for page in self._pages("ListKernels", request, "kernels")
                for kernel in page["kernels"]]

    def compare(self, base: ReportRefs, new: ReportRefs, *, range: str = "") -> Comparison:
        """What changed. Each side is one run of a program, or several."""
        request = {"base_reports": self._ids(base), "new_reports": self._ids(new), "range": range}
        pages = list(self._pages("CompareReports", request, "differences"))
        return decode(Comparison, {**pages[-1], "differences": [
            difference for page in pages for difference in page["differences"]]})

    def check(self, new: ReportRefs, *, baseline: ReportRefs = (), range: str = "",
              max_slowdown_percent: float = 5, max_memory_growth_percent: float | None = None,
              max_memory_bytes: int | None = None,
              limits: Iterable[Limit] = ()) -> CheckReportsResponse:
        """Its `verdict` is "passed", "inconclusive" or "regressed".

        Unless told, peaks of memory may grow by 5% if all runs traced memory, and are otherwise not
        gated. `max_memory_bytes` is the most on any one GPU.
        """
        if max_memory_bytes is not None:
            limits = [*limits, Limit("peak_memory", max_bytes=int(max_memory_bytes))]
        growth = ({} if max_memory_growth_percent is None else
                  {"max_memory_growth_percent": max_memory_growth_percent})
        return decode(CheckReportsResponse, self.call("CheckReports", {
            "base_reports": self._ids(baseline), "new_reports": self._ids(new), "range": range,
            "max_slowdown_percent": max_slowdown_percent, **growth,
            "limits": [{**{k: v for k, v in dataclasses.asdict(one).items() if v is not None},
                        "subject": f"SUBJECT_{one.subject.upper()}"} for one in limits]}))

    def top(self, subject: Literal["kernels", "findings"] = "kernels", *, by: str = "",
            host: str = "", gpu: str = "", user: str = "", tags: Mapping[str, str] | None = None,
            since: datetime | None = None, before: datetime | None = None, limit: int = 0,
            groups: int = 0) -> Top:
        """Over the reports that match, the kernels with most time or the findings that save most.

        `by` is "host", "week", "tag" or "tag:KEY", for a ranking of each. `limit` bounds the
        entries of a ranking and `groups` their number; 0 takes the server's choice.
        """
        grouping, _, key = by.partition(":")
        if subject not in ("kernels", "findings"):
            raise InvalidArgumentError(f"the subject is 'kernels' or 'findings', not '{subject}'")
        if by not in ("", "host", "week", "tag") and not (grouping == "tag" and key):
            raise InvalidArgumentError(f"`by` is 'host', 'week', 'tag' or 'tag:KEY', not '{by}'")
        return decode(Top, self.call("GetTop", {
            "subject": f"TOP_SUBJECT_{subject.upper()}", "tag_key": key,
            "grouping": f"TOP_GROUPING_{grouping.upper() or 'NONE'}", "max_entries": limit,
            "max_groups": groups, **_chosen(host, gpu, user, tags, since, before)}))

    def _host(self, name: str) -> Host:
        found = [host for host in self.hosts() if name in ("", host.name)]
        if len(found) == 1:
            return found[0]
        raise (NotFoundError(f"there is no host '{name}'") if name else
               InvalidArgumentError(f"the server has {len(found)} hosts; name the one to use"))

    def _id(self, report: ReportRef) -> str:
        """For work of several calls, during which a name or "latest" may come to mean another."""
        return (report if isinstance(report, Report) else self.report(report)).id

    def _ids(self, reports: ReportRefs) -> list[str]:
        return [self._id(one) for one in ([reports] if isinstance(reports, (str, Report))
                                          else reports)]

    def _pages(self, method: str, request: Json, items: str,
               limit: int | None = None) -> Iterator[Json]:
        left, token = _checked(limit), ""
        while True:
            size = min(left or _PAGE_SIZE, _PAGE_SIZE)
            page = self.call(method, {**request, "page": {"size": size, "token": token}})
            yield page
            token = page["next_page"]
            if left is not None:
                left -= len(page[items])
            if not token or (left is not None and left <= 0):
                return

    def _when_ready(self, method: str, request: Json) -> Json:
        deadline = time.monotonic() + self._timeout
        while (reply := self.call(method, request))["pending"]:
            if time.monotonic() > deadline:
                raise DeadlineError(f"the server is still preparing the report after "
                                    f"{self._timeout:g} s; it goes on, so ask again")
            time.sleep(0.05)
        return reply


def _reference(report: ReportRef) -> str:
    return report.id if isinstance(report, Report) else report


def _chosen(host: str, gpu: str, user: str, tags: Mapping[str, str] | None,
            since: datetime | None, before: datetime | None) -> Json:
    return {"host": host, "gpu": gpu, "user": user, "tags": dict(tags or {}),
            "since_unix_ns": _unix_ns(since), "before_unix_ns": _unix_ns(before)}


def _words(words: Words) -> list[str]:
    return [words] if isinstance(words, str) else list(words)


def _enum(argument: str, word: str, prefix: str, *words: str) -> str:
    if word and word not in words:
        raise InvalidArgumentError(f"`{argument}` is one of {', '.join(words)}, not '{word}'")
    return prefix + (word.upper() or "UNSPECIFIED")


def _checked(limit: int | None) -> int | None:
    if limit is not None and limit < 1:
        raise InvalidArgumentError(f"a limit is at least 1, or None for all, not {limit}")
    return limit


def _ns(seconds: float) -> str:
    return str(round(seconds * 1e9))


def _unix_ns(moment: datetime | None) -> str:
    return str(round(moment.timestamp() * 1e6) * 1000 if moment else 0)
