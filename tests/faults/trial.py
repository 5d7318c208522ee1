"""One run whose program does a known thing, where it has got to, and what must become of it."""

import base64
import hashlib
import re

from faults.rig import HOST
from support.background import CASES
from support.harness import wait_for
from support.web_client import call

# In order. Each is read off the files of both sides, so a fault is counted where it really landed.
PHASES = (
    "queued",          # behind another run
    "ordered",         # the order is on its way
    "starting",        # the agent has the order, and the program has not begun
    "recording",
    "uploading",       # the program has ended, and the server lacks some of its files
    "storing",         # the server has them all
    "unacknowledged",  # the report is stored, and the agent does not know
    "over",
)
RANGES = {"few": 3, "many": 20_000}
# The only faults that may fail a run, and the reason that it must then give.
EXCUSES = {"kill agent": "the agent died", "fill spool": "No space left on device"}


def size(path):
    try:
        return path.stat().st_size
    except FileNotFoundError:
        return 0


class Trial:
    def __init__(self, rig, name, random):
        self.rig, self.name = rig, name
        self.halves = [random.choices(list(RANGES), k=random.randint(1, 2)) for _ in range(2)]
        self.lines = random.choice([1, 1000, 50_000])
        self.gate = rig.machine.directory / f"{name}.go"
        self.ledger = rig.machine.directory / "ledger"
        self.ledger.touch()
        self.faults = []
        self.blocker = None
        self.digest = None

    def __str__(self):
        return f"run {self.name} ({self.id}) after {self.faults}"

    def try_to_submit(self):
        first, second = ([f'"$0" {case}' for case in half] for half in self.halves)
        script = [f"echo {self.name} >> ledger", *first,
                  f"for _ in $(seq 3000); do [ -e {self.gate} ] && break; sleep 0.04; done",
                  *second, f"seq {self.lines}"]
        spec = {"command": ["sh", "-c", "\n".join(script), str(CASES)], "trace": ["nvtx"],
                "directory": str(self.rig.machine.directory)}
        reply = call(self.rig.port, "StartRun", self.rig.token, {"spec": spec})
        assert reply.status == 200 or re.search(b"disk|space", reply.data), reply.data
        self.id = reply.json.get("id")
        return reply.status == 200

    def starts(self):
        return self.ledger.read_text().split().count(self.name)

    def phase(self):
        data, spooled = self.rig.data, self.rig.spool / "runs" / self.id
        if self.blocker and not self.blocker.gate.exists():
            return "queued"
        if (data / "reports" / f"{self.id}.wlr").exists():
            return "unacknowledged" if spooled.exists() else "over"
        if (spooled / "outcome").exists():
            arrived = (size(data / "arriving" / self.id) == size(spooled / "report.wlr")
                       and size(data / "output" / self.id) == size(spooled / "output"))
            return "storing" if arrived else "uploading"
        if self.starts():
            return "recording"
        return "starting" if spooled.exists() else "ordered"

    def watch(self, **fields):
        return self.rig.ask("WatchRun", run=self.id, **fields)

    def wait_until_ended(self):
        def has_ended():
            assert self.rig.agents[HOST].poll() is None, f"the agent gave up during {self}"
            state = self.watch(wait_ms=1000, output_offset=1 << 40)["run"]["state"]
            return state not in ("RUN_STATE_QUEUED", "RUN_STATE_RUNNING")
        wait_for(has_ended, f"the end of {self}", timeout=120)

    def output(self):
        text, offset = b"", 0
        while (reply := self.watch(output_offset=offset)).get("output"):
            text += b"".join(base64.b64decode(part["data"]) for part in reply["output"])
            offset = reply["output_offset"]
        return text.decode()

    def check_report(self, run):
        """The first call notes the file's digest, and later ones compare it."""
        expected = sum(RANGES[case] for half in self.halves for case in half)
        summary = self.rig.ask("GetReport", report=run["report"])["summary"]
        ranges = int(summary["range_count"])
        if run["state"] == "RUN_STATE_DONE":
            assert (ranges, int(summary["lost_events"]), summary["truncated"]) == (
                expected, 0, False), (str(self), summary)
        else:
            assert ranges == expected or ranges < expected and summary["truncated"], str(self)

        # The summary comes from the catalog, and this from the file.
        table = self.rig.ask("GetStats", report=run["report"], table="nvtx_sum")
        column = [column["key"] for column in table["columns"]].index("count")
        counted = sum(int(row["cells"][column]["integer"]) for row in table["rows"])
        assert counted == ranges, str(self)
        digest = hashlib.sha256((self.rig.data / f"reports/{run['report']}.wlr").read_bytes())
        self.digest = self.digest or digest.digest()
        assert digest.digest() == self.digest, f"the report of {self} has changed"

    def check(self):
        """Returns how the run ended."""
        run = self.watch(output_offset=1 << 40)["run"]
        outcome, starts = run["outcome"], self.starts()
        assert starts <= outcome["started"], f"{self} started {starts} times: {outcome}"
        assert run["report"] or not self.digest, f"the report of {self} has gone"
        if run["report"]:
            self.check_report(run)
        whole, output = "".join(f"{n + 1}\n" for n in range(self.lines)), self.output()
        assert whole.startswith(output), f"the output of {self} is garbled"

        if run["state"] == "RUN_STATE_FAILED":
            reasons = [EXCUSES[fault] for fault in self.faults
                       if fault in EXCUSES and EXCUSES[fault] in outcome["error"]]
            assert reasons, f"{self} failed: {outcome}"
            return reasons[0]
        assert (run["state"], starts) == ("RUN_STATE_DONE", 1) and run["report"], (str(self), run)
        assert outcome["exit"] == {"code": 0}, (str(self), outcome)
        dropped = re.search(r"The last (\d+) bytes of the program's output were dropped",
                            " ".join(outcome["warnings"]))
        assert not dropped or "fill spool" in self.faults, (str(self), outcome)
        assert len(output) + int(dropped[1] if dropped else 0) == len(whole), (str(self), outcome)
        return "done"
