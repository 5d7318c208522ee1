"""The Vulkan layer on a real GPU of any vendor; under validation, if that layer is installed."""

import pytest

from support.harness import of_kind
from support.vulkan import CASES, WORK, Driver, check_whole, counts_of, printed
from support.vulkan_checks import FRAMES, VulkanChecks, command

pytestmark = pytest.mark.agent


@pytest.fixture(scope="module")
def driver(tmp_path_factory):
    gpu = Driver(tmp_path_factory.mktemp("vulkan"))
    tally = CASES.exists() and printed(gpu.start(command("device"), {}).stdout).tally
    if not tally or not tally["hardware"]:
        pytest.skip("no GPU with a Vulkan driver here; tests/pack-gpu packs for a host with one")
    print(f"{tally['device']}, {'with' if gpu.validates else 'without'} validation")
    return gpu


class TestOnTheGpu(VulkanChecks):
    clock_error_ns = 50_000
    heavy = 20_000
    spike = 50_000


def test_each_kind_of_work_is_on_its_own_queue(driver):
    run = driver.traced(*command("queues"), flags=())
    if run.tally["queues"] < 3:
        pytest.skip("the GPU lacks a family for compute alone or for transfers alone")
    kinds = {}
    for event in of_kind(run.events, *WORK):
        kinds.setdefault(event.track["name"].split()[0], []).append(event.kind)
    assert kinds == {"main": FRAMES * ["render_pass", "kernel", "copy"],
                     "Compute": FRAMES * ["kernel"], "Transfer": FRAMES * ["memset", "copy"]}


def test_the_driver_gives_statistics_of_each_pipeline(driver):
    rows = driver.rows(driver.traced(*command("scene"), flags=()), "shader_stats")
    registers = [row for row in rows if any(word in row["statistic"].lower()
                                            for word in ("register", "gpr"))]
    assert {row["name"] for row in registers if row["value"] > 0} == {
        "particles", "casters", "terrain", "sky", "fog", "tonemap"}


def test_a_game_at_full_speed_loses_nothing(driver):
    game = command("game", 200)
    run = driver.traced(*game, validate=False)
    assert run.tally["checksum"] == driver.plain(*game, validate=False).tally["checksum"]
    assert counts_of(run).items() <= run.tally.items()
    check_whole(run)
