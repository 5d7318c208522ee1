"""What the layer must get right on any driver, shown with the cases of workloads/vulkan.

A test class derives from VulkanChecks, and its module has the fixture `driver`.
"""

import json
import signal
from collections import Counter

import pytest

from support.harness import of_kind
from support.vulkan import (CASES, VALIDATION_LAYER, WORK, calls, check_whole, counts_of, draws_of,
                            lies_within, names)

FRAMES = 6
EVERY_CASE = ["scene", "compute", "reuse", "secondary", "queues", "dynamic", "relay", "own_queries",
              "timeline", "labels", "vulkan_1_0", "features2", "two_devices", "no_cleanup"]
EACH_DRAW = ("--time-draws",)
# The vertices of a frame that the layer may not count: in a multiview pass, in a secondary command
# buffer for simultaneous use, and where the program counts them itself.
UNCOUNTED_VERTICES = {"dynamic": 12, "relay": 12, "secondary": 48, "own_queries": 48}


def command(case, frames=FRAMES, *options):
    return CASES, case, "--frames", frames, *options


def each_frame(counts):
    return {name: count * FRAMES for name, count in counts.items()}


def draws_by_pipeline(run):
    totals = Counter()
    for draws in draws_of(run):
        totals[draws.name] += draws.count
    return totals


class VulkanChecks:
    # How far the GPU's clock may seem to be from the host's.
    clock_error_ns: int
    # The rounds that make the scene's heavy pass far longer than any other.
    heavy: int
    # The rounds at which a hundred such passes take many frames' time.
    spike: int
    # What the report has of the 80 invocations of the case `compute`'s indirect dispatch.
    indirect_invocations = 80

    @pytest.mark.parametrize("case, flags", [
        *(pytest.param(case, (), id=case) for case in EVERY_CASE),
        *(pytest.param(case, EACH_DRAW, id=f"{case}-time_draws")
          for case in ("scene", "reuse", "secondary", "relay", "own_queries"))])
    def test_exact_counts_the_same_output_and_no_new_message(self, driver, case, flags):
        plain, traced = driver.plain(*command(case)), driver.traced(*command(case), flags=flags)
        assert traced.tally == plain.tally and int(plain.tally["checksum"], 16) != 0
        # Validation 1.3.239 objects to a command buffer that both resumes and suspends a pass.
        assert plain.messages <= ({"VUID-VkSubmitInfo2KHR-commandBuffer-06192"} if case == "relay"
                                  else set()), plain.output
        assert traced.messages <= plain.messages, traced.output
        counts = counts_of(traced)
        true = {key: plain.tally[key] for key in counts}
        true["vertices"] -= FRAMES * UNCOUNTED_VERTICES.get(case, 0)
        if case == "compute":
            true["invocations"] -= FRAMES * (80 - self.indirect_invocations)
        assert counts == true
        assert [traced.report[key] for key in ("frame_count", "render_pass_count", "kernel_count",
                                               "draw_count")] == [
            true[key] for key in ("frames", "passes", "dispatches", "draws")]
        check_whole(traced)

    def test_validation_finds_a_mistake_and_lies_below_the_layer(self, driver):
        if not driver.validates:
            pytest.skip("Khronos's validation layer is not installed")
        run = driver.traced(CASES, "invalid", flags=("--env=VK_LOADER_DEBUG=layer",))
        assert run.messages == {"SYNC-HAZARD-WRITE-AFTER-WRITE"}
        chain = run.output.partition("vkCreateDevice layer callstack")[2]
        assert chain.index("VK_LAYER_WARPLINE_trace") < chain.index(VALIDATION_LAYER)

    def test_the_scene_is_named_as_the_program_names_it(self, driver):
        run = driver.traced(*command("scene"), flags=())
        assert [event.name for event in of_kind(run.events, *WORK)] == FRAMES * [
            "particles", "shadow", "geometry", "heavy", "post",
            *4 * ["[Vulkan copy image to buffer]"]]
        assert names(run, "gpu_label") == dict.fromkeys(
            ["frame", "simulate", "shadow", "geometry", "geometry/sky", "heavy", "post"], FRAMES)
        assert names(run, "command_buffer") == {"scene commands": FRAMES}
        assert {event.track["name"] for event in of_kind(run.events, "frame")} == {"Label frame"}
        assert {event.track["name"] for event in of_kind(run.events, *WORK)} == {"Graphics queue 0"}
        assert [(each.name, each.count, each.vertices, each.primitives)
                for each in draws_of(run)] == FRAMES * [
            ("casters", 4, 24, 8), ("terrain", 8, 192, 64), ("sky", 1, 6, 2), ("fog", 1, 6, 2),
            ("tonemap", 1, 6, 2)]
        assert set(names(run, "compilation")) == {"particles", *draws_by_pipeline(run)}

    def test_fragments_are_the_pixels_covered(self, driver):
        pixels = {"casters": 64 * 64, "terrain": 128 * 64, "sky": 128 * 64, "fog": 128 * 128,
                  "tonemap": 128 * 128}
        counted = draws_of(driver.traced(*command("scene"), flags=()))
        assert {draws.name for draws in counted} == set(pixels)
        for draws in counted:
            # A driver may also count the idle lanes of the blocks that an edge cuts.
            assert pixels[draws.name] <= draws.fragments <= 2 * pixels[draws.name], draws.name

    def test_time_draws_gives_each_draw_a_slice(self, driver):
        run = driver.traced(*command("scene"), flags=EACH_DRAW)
        assert Counter((draws.name, draws.count, draws.vertices) for draws in draws_of(run)) == (
            each_frame({("casters", 1, 6): 4, ("terrain", 1, 24): 8, ("sky", 1, 6): 1,
                        ("fog", 1, 6): 1, ("tonemap", 1, 6): 1}))

    @pytest.mark.parametrize("case", ["scene", "compute", "secondary"])
    def test_work_lies_between_its_submit_and_its_fence(self, driver, case):
        run = driver.traced(*command(case), flags=())
        buffers = of_kind(run.events, "command_buffer")
        submits, waits = calls(run, "vkQueueSubmit"), calls(run, "vkWaitForFences")
        assert len(buffers) == len(submits) == len(waits) == FRAMES
        for submit, buffer, wait in zip(submits, buffers, waits):
            assert buffer.link == submit.link and buffer.duration > 0
            assert submit.start - self.clock_error_ns <= buffer.start
            assert buffer.end <= wait.end + self.clock_error_ns
        for event in of_kind(run.events, *WORK):
            assert any(lies_within(event, buffer) for buffer in buffers), event

    def test_dispatches_copies_and_fills(self, driver):
        run = driver.traced(*command("compute"), flags=())
        assert [(event.name, event.value) for event in of_kind(run.events, *WORK)] == FRAMES * [
            ("[Vulkan fill buffer]", 16384), ("narrow", 4096), ("wide", 4096),
            ("indirect", self.indirect_invocations), ("[Vulkan copy buffer]", 16384)]
        launches = {event.name: event.label["launch"] for event in of_kind(run.events, "kernel")}
        assert [(launches[name]["grid_x"], launches[name]["block_x"])
                for name in ("narrow", "wide")] == [(128, 32), (32, 128)]
        assert {event.track["name"] for event in of_kind(run.events, "frame")} == {"Submissions"}

    def test_each_run_of_a_reused_command_buffer_has_its_own_times(self, driver):
        run = driver.traced(*command("reuse"), flags=())
        passes = of_kind(run.events, "render_pass")
        assert [event.value for event in passes] == FRAMES * [2, 2, 2, 4]
        assert all(event.duration > 0 for event in passes)
        assert list(Counter(event.link for event in passes).values()) == FRAMES * [1, 2, 1]

    def test_secondary_command_buffers(self, driver):
        run = driver.traced(*command("secondary"), flags=())
        assert [(event.name, event.value) for event in of_kind(run.events, "render_pass")] == (
            FRAMES * [("shared", 8), ("threads", 26)])
        assert draws_by_pipeline(run) == each_frame({"moving": 24, "still": 2})
        assert names(run, "gpu_label")["threads/background"] == FRAMES
        assert all(event.duration > 0 for event in of_kind(run.events, "kernel"))

    def test_dynamic_rendering_subpasses_and_multiview(self, driver):
        run = driver.traced(*command("relay"), flags=())
        assert [(event.name, event.value) for event in of_kind(run.events, "render_pass")] == (
            FRAMES * [("96x48 with tiles", 4), ("64x64 with bands", 8), ("deferred", 6),
                      ("stereo", 2)])
        assert draws_by_pipeline(run) == each_frame(
            {"tiles": 4, "bands": 8, "surfaces": 4, "lights": 2})

    def test_work_waits_for_the_semaphores_of_other_threads(self, driver):
        run = driver.traced(*command("queues"), flags=())
        labels = {name: [each for each in of_kind(run.events, "gpu_label") if each.name == name]
                  for name in ("draw", "simulate", "upload", "frame")}
        assert [len(found) for found in labels.values()] == 4 * [FRAMES]
        gathered = [event for event in of_kind(run.events, "kernel")
                    if any(event.link == frame.link for frame in labels["frame"])]
        for *before, last in zip(labels["draw"], labels["simulate"], labels["upload"], gathered):
            assert max(event.end for event in before) <= last.start + self.clock_error_ns
        assert len({call.track["thread"] for call in calls(run, "vkQueueSubmit")}) == 4
        queues = {event.track["name"] for event in of_kind(run.events, *WORK)}
        assert "main queue" in queues and len(queues) == run.tally["queues"]

    def test_labels_of_every_kind(self, driver):
        run = driver.traced(*command("labels"), flags=())
        found = names(run, "gpu_label")
        for name in ("tick", "tick/across", "tick/across/mark", "queue mark", "deep", "deep/deep",
                     "<b>\"bold\" & 'é'", "bad \ufffd\ufffd"):
            assert found[name] == FRAMES, name
        assert sum(count for name, count in found.items() if name.startswith(100 * "x")) == FRAMES
        kernels = of_kind(run.events, "kernel")
        for label in of_kind(run.events, "gpu_label"):
            if label.name.endswith("mark"):
                assert label.duration == 0
            elif label.name in ("tick", "tick/across"):
                assert sum(lies_within(kernel, label) for kernel in kernels) == 2
        table = driver.cli.run("stats", run.report["id"], "--report=gpu_label_sum").stdout
        assert "31mred" in table and "\x1b" not in table

    def test_what_lies_past_a_limit_is_counted_as_lost(self, driver):
        run = driver.traced(*command("past_limits"))
        assert (run.tally, run.messages) == (driver.plain(*command("past_limits")).tally, set())
        counts = counts_of(run)
        assert (counts["labels"], counts["dispatches"]) == (32 * FRAMES, FRAMES)
        assert run.report["lost_events"] == (8 + 1) * FRAMES

    @pytest.mark.parametrize("case, flag, frames", [
        ("reuse", "submit", 3 * FRAMES), ("labels", "label:tick", FRAMES),
        ("scene", "label:post", FRAMES), ("scene", "present", 0)])
    def test_the_frame_flag_says_what_ends_a_frame(self, driver, case, flag, frames):
        run = driver.traced(*command(case), flags=(f"--frame={flag}",), validate=False)
        assert run.report["frame_count"] == frames
        assert run.report["kernel_count"] == run.tally["dispatches"]

    def test_the_heavy_pass_ranks_first(self, driver):
        run = driver.traced(*command("scene", 20, "--heavy", self.heavy), validate=False)
        first = driver.rows(run, "gpu_pass_sum")[0]
        assert (first["name"], first["count"]) == ("heavy", 20)
        assert driver.rows(run, "gpu_pipeline_sum")[0]["name"] == "fog"

    def test_a_hitch_names_the_pipeline_and_its_cure_does_not(self, driver):
        uncached = ("--env=MESA_SHADER_CACHE_DISABLE=true", "--env=__GL_SHADER_DISK_CACHE=0")
        late, early = (driver.traced(*command(case, 40, "--heavy", 0, "--sleep-ms", 10),
                                     flags=uncached, validate=False)
                       for case in ("hitch_pipeline", "hitch_cured"))
        assert late.tally == early.tally
        assert "water" in json.dumps(driver.findings(late)["frame_hitch"])
        # A busy machine may hold up any frame.
        assert "compil" not in json.dumps(driver.findings(early).get("frame_hitch"))

    def test_a_spike_on_the_gpu_names_its_pass(self, driver):
        run = driver.traced(*command("hitch_gpu", 40, "--heavy", self.spike, "--sleep-ms", 2),
                            validate=False)
        assert "'heavy'" in json.dumps(driver.findings(run)["frame_hitch"])

    def test_a_killed_program_keeps_all_but_its_last_frames(self, driver):
        run = driver.traced(*command("killed", FRAMES, "--sleep-ms", 20),
                            status=128 + signal.SIGKILL)
        assert run.messages == set()
        counts = counts_of(run)
        assert [key for key in counts if counts[key] < run.tally[key]] == []
