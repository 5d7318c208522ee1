"""The host's code that each diagnosis must name. Fixtures and fresh runs share these checks."""

from support.counters import line_with
from support.harness import TESTS

TORCH_SCRIPT = TESTS / "workloads/torch_problems.py"


def first_finding(cli, report, *ids):
    finding = cli.json("diagnose", report)["findings"][0]
    print(finding["evidence"])
    assert finding["id"] in ids
    return finding


def check_python_line(finding, function, path, text):
    """Python 3.10 does not know a function's class."""
    line = line_with(text, path)
    frame = finding["stack"][0]
    assert function.endswith(frame["name"]) and frame["name"] in finding["names"]
    assert frame["file"].endswith(path.name) and frame["line"] == line
    for prose in (finding["evidence"], finding["advice"]):
        assert f"'{frame['name']}' ({path.name}:{line})" in prose


def check_slow_loader(cli, report):
    finding = first_finding(cli, report, "cpu_starved")
    assert finding["names"][:2] == ["load_batch", "prepare_batch"]
    assert "of that time in 'prepare_batch'" in finding["evidence"]
    assert finding["stack"][0]["name"].startswith("prepare_batch")


def check_rare_stall(cli, report):
    check_usleep(first_finding(cli, report, "intermittent_stall"))


def check_usleep(finding):
    assert finding["title"].endswith("mostly in 'usleep'")
    assert "of that time in 'usleep'" in finding["evidence"]
    assert "usleep" in finding["names"]


def check_slow_dataset(cli, report):
    # Workers that deliver together make some steps wait and others not.
    finding = first_finding(cli, report, "cpu_starved", "intermittent_stall")
    assert "2 worker processes spent" in finding["evidence"]
    check_python_line(finding, "DecodingDataset.__getitem__", TORCH_SCRIPT, "pixels = [")


def check_item(cli, report):
    finding = first_finding(cli, report, "sync_gap")
    check_python_line(finding, "item_in_loop.<locals>.step", TORCH_SCRIPT, "loss.item()")


# By the name of the fixture.
HOST_CHECKS = {
    "slow_loader_sampled": check_slow_loader,
    "rare_stall_sampled": check_rare_stall,
    "rare_stall_osrt": check_rare_stall,
    "slow_dataset": check_slow_dataset,
    "item_backtrace": check_item,
}
