"""Inflicts seeded faults on many runs, checks each, and prints what landed where as JSON.

Usage, from tests/: python3 -m faults.storm DIRECTORY [--seed N] [--runs N] [--small-disks]
--small-disks mounts file systems, so run it under `unshare --mount`.
"""

import argparse
import itertools
import json
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from pathlib import Path
from random import Random

from faults.rig import DISK_FAULTS, NETWORK_FAULTS, PROCESS_FAULTS, Rig
from faults.trial import PHASES, Trial
from support.harness import wait_for

# Most of a run's time is spent waiting to try again, so several rigs fit on two cores.
RIGS = 5
TARGETS = PHASES[:-1]
SECOND_FAULT_SHARE = 0.5
# A program that is killed and finds its own disk full is the hardest pair, so it comes often.
PARTNERS = {"kill agent": "fill spool", "fill spool": "kill agent",
            "kill server": "fill data", "fill data": "kill server"}


def advance(trial, target, random):
    """Lets the held link through piece by piece, up to a random point of the target phase."""
    proxy, deadline = trial.rig.proxy, time.monotonic() + 120
    while PHASES.index(trial.phase()) < PHASES.index(target):
        assert time.monotonic() < deadline, f"{trial} is stuck while {trial.phase()}"
        if (target, trial.phase()) == ("uploading", "recording"):
            time.sleep(0.005)
        else:
            proxy.step()
    if target == "recording":
        proxy.release()
        time.sleep(random.uniform(0, 0.7))
    elif target in ("uploading", "storing", "unacknowledged"):
        for _ in range(random.choice([0, 0, 0, 1] if target == TARGETS[-1] else [0, 1, 2, 3])):
            proxy.step()
        time.sleep(random.choice([0, random.uniform(0, 0.004)]))


def crowd_in(rig, name, faults, random):
    """Asks for a run while the catalog may be unable to grow. Returns it, unless it is refused."""
    trial = Trial(rig, f"during-{name}", random)
    trial.faults += faults
    return [trial] if trial.try_to_submit() else []


def afflict(rig, name, target, faults, random):
    """Returns the runs that it took, and the phase in which the first fault landed."""
    trial = Trial(rig, name, random)
    trials = [trial]
    if target == "queued":
        trial.blocker = Trial(rig, f"before-{name}", random)
        assert trial.blocker.try_to_submit()
        trials.append(trial.blocker)
    else:
        rig.proxy.hold()
    if target != "recording":
        trial.gate.touch()
    assert trial.try_to_submit()
    advance(trial, target, random)

    landed = trial.phase()
    remedies = []
    for fault in faults:
        remedies.append(rig.inflict(fault, random))
        rig.proxy.release()
        for each in trials:
            each.faults.append(fault)
            if random.random() < 0.6:
                each.gate.touch()
        time.sleep(random.uniform(0.2, 0.9) if fault in DISK_FAULTS else random.uniform(0, 0.3))
    if "fill data" in faults and "kill server" not in faults:
        trials += crowd_in(rig, name, faults, random)
    # In any order, so a program may have to start on a full disk.
    for remedy in random.sample(remedies, len(remedies)):
        remedy()
        time.sleep(random.uniform(0, 0.2))

    for each in trials:
        each.gate.touch()
    for each in trials:
        each.wait_until_ended()
        each.check()
    wait_for(lambda: not rig.leftovers(), f"the files of {trial} to go", timeout=60)
    wait_for(lambda: trial.watch(output_offset=1 << 40)["run"]["host_online"], "the agent", 60)
    return trials, landed


def run_rig(directory, plans, small_disks):
    trials, landings = [], []
    with closing(Rig(directory, small_disks)) as rig:
        for name, target, faults, seed in plans:
            more, landed = afflict(rig, name, target, faults, Random(seed))
            trials += more
            landings.append((faults[0], landed))
        rig.inflict("kill server", None)()
        endings = [trial.check() for trial in trials]
        listed = rig.ask("ListRuns", page={"size": 1000})["runs"]
        assert len(listed) == len(trials), "a run that was refused is in the queue"
        stored = {path.stem for path in (rig.data / "reports").iterdir()}
        assert stored == {trial.id for trial in trials if trial.digest}, "a report has no run"
        assert not rig.leftovers()
    return landings, endings


def make_plans(random, runs, kinds):
    """Every fault is aimed at every phase about equally often."""
    aims = list(itertools.product(TARGETS, kinds))
    random.shuffle(aims)
    plans = []
    for number, (target, fault) in zip(range(runs), itertools.cycle(aims)):
        faults = [fault]
        if random.random() < SECOND_FAULT_SHARE:
            others = [kind for kind in kinds if kind != fault]
            weights = [4 if kind == PARTNERS.get(fault) else 1 for kind in others]
            faults += random.choices(others, weights)
        plans.append((str(number), target, faults, random.getrandbits(64)))
    random.shuffle(plans)
    return plans


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("directory", type=Path)
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--runs", type=int, default=200)
    parser.add_argument("--small-disks", action="store_true")
    options = parser.parse_args()
    kinds = PROCESS_FAULTS + NETWORK_FAULTS + (DISK_FAULTS if options.small_disks else ())
    plans = make_plans(Random(options.seed), options.runs, kinds)

    def run_share(index):
        directory = options.directory.resolve() / f"rig{index}"
        return run_rig(directory, plans[index::RIGS], options.small_disks)

    landed, endings = {kind: Counter() for kind in kinds}, Counter()
    with ThreadPoolExecutor(RIGS) as pool:
        for landings, ended in pool.map(run_share, range(RIGS)):
            endings.update(ended)
            for fault, phase in landings:
                landed[fault][phase] += 1
    print(json.dumps({"landed": landed, "endings": endings}))


if __name__ == "__main__":
    main()
