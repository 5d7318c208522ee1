"""Fresh recordings of programs with known problems get the right finding and saving."""

import os
import shutil
import subprocess
import sys

import pytest

from support.diagnoses import CURES, FIRST_FINDINGS, TORCH_PROBLEMS, check_case, check_saving
from support.harness import PROGRAMS, TESTS, Cli
from support.workloads import TIMELINE_CASES


@pytest.fixture(scope="module")
def laptop(tmp_path_factory):
    return Cli(tmp_path_factory.mktemp("laptop"))


@pytest.fixture(scope="module")
def case_reports(host, laptop):
    return {case: laptop.profile("--", PROGRAMS / "timeline_cases", case)["id"]
            for case in TIMELINE_CASES}


@pytest.mark.parametrize("case", TIMELINE_CASES)
def test_a_case_gets_its_finding(laptop, case_reports, case):
    check_case(laptop, case, case_reports[case])


def test_profile_prints_the_top_findings(host, laptop):
    command = ("--", PROGRAMS / "timeline_cases", "pageable")
    assert "1. Copies go through pageable memory" in laptop.run("profile", *command).stdout
    assert laptop.profile(*command)["findings"][0]["id"] == "pageable_copy"


@pytest.mark.parametrize("case", CURES)
def test_a_saving_is_what_the_cure_saves(laptop, case_reports, case):
    (finding,) = FIRST_FINDINGS[case]
    check_saving(laptop, finding, case_reports[case], case_reports[CURES[case]])


@pytest.fixture(scope="module")
def torch_reports(torch, laptop, tmp_path_factory):
    """A folder with each problem and its cure, as both profilers recorded them."""
    folder = tmp_path_factory.mktemp("problems")
    script = [sys.executable, TESTS / "gpu/in_turn.py", folder / "lock",
              TESTS / "workloads/torch_problems.py"]
    runs = []
    for problem in TORCH_PROBLEMS:
        for name, arguments in ((problem, [problem]), (f"{problem}_cured", [problem, "--cured"])):
            runs.append(laptop.start("profile", "-o", folder / f"{name}.wlr", "--", *script,
                                     *arguments, stdout=subprocess.DEVNULL, stderr=None))
            runs.append(subprocess.Popen([*script, *arguments, "--kineto",
                                          folder / f"{name}.json.gz"]))
    statuses = [run.wait(timeout=600) for run in runs]
    if kept := os.environ.get("WARPLINE_KEEP_REPORTS"):
        shutil.copytree(folder, f"{kept}/torch_problems", dirs_exist_ok=True)
    assert statuses == [0] * len(runs)
    return folder


@pytest.mark.parametrize("suffix", [".wlr", ".json.gz"])
@pytest.mark.parametrize("problem", TORCH_PROBLEMS)
def test_a_pytorch_problem_gets_its_finding_and_saving(laptop, torch_reports, problem, suffix):
    check_saving(laptop, TORCH_PROBLEMS[problem], torch_reports / f"{problem}{suffix}",
                 torch_reports / f"{problem}_cured{suffix}")
