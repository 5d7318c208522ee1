"""What a report holds of the CPU: samples and states with their stacks, and threads' counts."""

import json
import subprocess
from types import SimpleNamespace

from support.harness import PROGRAMS, of_kind, read_events

INCOMPLETE = "[incomplete stack]"


def read_sampled(path):
    """Each event gets its `stack`, innermost frame first, and those frames' `names`."""
    dump = json.loads(subprocess.check_output([PROGRAMS / "dump_report", path]))
    text = dump["strings"]
    frames = [SimpleNamespace(name=text[frame["name"]], file=text[frame["file"]],
                              line=frame["line"]) for frame in dump["frames"]]
    events = read_events(path, sampled=True)
    cpu = of_kind(events, "sample", "running", "blocked", "preempted")
    for event in cpu:
        event.stack, stack = [], event.object
        while stack:
            frame, stack = dump["stacks"][stack]
            event.stack.append(frames[frame])
        event.names = [frame.name for frame in event.stack]
    threads = {(entry["track"]["process"], entry["track"].get("thread")): entry["track"]["name"]
               for entry in dump["tracks"]}
    counts = {(threads[count["process"], count["thread"]], text[count["name"]]):
              int(count["value"]) if "value" in count else None for count in dump["thread_counts"]}
    return SimpleNamespace(events=events, cpu=cpu, samples=of_kind(events, "sample"),
                           processes=dump["processes"], counts=counts)
