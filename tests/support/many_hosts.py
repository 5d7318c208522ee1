"""A server with several agents, each of which may have clocks and a network of its own."""

import os
import time

from support.fake_host import FAKES
from support.guarded import Guarded

SECOND = 10**9


def skewed(monotonic_s, wall_s, ppm):
    """Variables for an agent whose clocks, and its programs', are that far ahead and that fast."""
    return {"LD_PRELOAD": str(FAKES / "libskewed_clock.so"),
            "SKEW_MONOTONIC_NS": str(int(monotonic_s * SECOND)),
            "SKEW_WALL_NS": str(int(wall_s * SECOND)),
            "SKEW_PPM": str(ppm), "SKEW_SINCE_NS": str(time.monotonic_ns())}


class ManyHosts(Guarded):
    def join(self, name, *flags, allow="*", port=None, **variables):
        """`port` is that of a proxy."""
        direct, self.url = self.url, f"https://127.0.0.1:{port or self.port}"
        try:
            self.start_agent(name, "--allow", allow, "--run-as", os.getuid(), *flags, **variables)
        finally:
            self.url = direct

    def newest_run(self):
        return self.cli.json("runs")["runs"][0]


def parts_of(report):
    return {part["host"]: part for part in report["origin"]["parts"]}
