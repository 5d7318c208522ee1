"""Vulkan's pipelines and shaders, from the layer to the tables, GetPipeline and GetShader."""

import base64
import json
import os
import re
import shutil
import signal
import subprocess
from collections import Counter, defaultdict

import pytest

from support.engines import REQUIRED
from support.guarded import Guarded
from support.harness import PROGRAMS, of_kind, wait_for
from support.vulkan import LAVAPIPE, Driver, calls, names

pytestmark = pytest.mark.agent
CASES = PROGRAMS / "pipeline_cases"
SHADERS = {
    "plain.vert": "layout(location = 0) in vec3 at; void main() { gl_Position = vec4(at, 1); }",
    "plain.frag": "layout(location = 0) out vec4 colour; void main() { colour = vec4(1); }",
    "tuned.comp": "layout(local_size_x_id = 3, local_size_y = 2) in; void main() {}",
}
BLENDING = "Attachment 0 blending"
WHOLE = {
    "Topology": "triangle strip", "Primitive restart": "off",
    "Binding 0": "stride 20, per vertex",
    "Attribute 0": "R32G32B32_SFLOAT at offset 8 of binding 0",
    "Discard": "off", "Polygon mode": "fill", "Cull mode": "back", "Front face": "clockwise",
    "Line width": "1", "Depth clamp": "off", "Depth bias": "off",
    "Viewport 0": "640x480 at 0, 0; depth 0 to 1", "Scissor 0": "320x240 at 1, 2",
    "Samples": "1", "Sample shading": "off", "Alpha to coverage": "off", "Alpha to one": "off",
    "Depth test": "on", "Depth write": "off", "Depth comparison": "less or equal",
    "Depth bounds test": "off", "Stencil test": "off",
    BLENDING: "on", "Attachment 0 colour": "src * (src alpha) + dst * (one minus src alpha)",
    "Attachment 0 alpha": "max(src, dst)", "Attachment 0 writes": "RA",
    "Constants": "0, 0, 0, 0", "Logic": "off",
    "Colour 0": "B8G8R8A8_SRGB", "Depth": "D32_SFLOAT",
}


@pytest.fixture(scope="module")
def driver(tmp_path_factory):
    if not (LAVAPIPE and CASES.exists() and shutil.which("glslangValidator")):
        (pytest.fail if REQUIRED else pytest.skip)("needs mesa-vulkan-drivers and glslang-tools")
    lavapipe = Driver(tmp_path_factory.mktemp("pipelines"), VK_ICD_FILENAMES=str(LAVAPIPE),
                      VK_DRIVER_FILES=str(LAVAPIPE))
    directory = lavapipe.cli.directory
    for name, source in SHADERS.items():
        (directory / name).write_text(f"#version 450\n{source}\n")
        subprocess.run(["glslangValidator", "-V", "-g", "-o", f"{name}.spv", name], check=True,
                       cwd=directory, capture_output=True)
    return lavapipe


@pytest.fixture(scope="module")
def ordinary(driver):
    return driver.traced(CASES, "ordinary")


@pytest.fixture(scope="module")
def faked(driver):
    return driver.traced(CASES, "garbage", "flags", "rays", validate=False,
                         flags=driver.fake("compiler", validate=False))


def states(driver, run):
    """Each pipeline's settings and shaders, by its name."""
    found = defaultdict(dict)
    for row in driver.rows(run, "pipeline_state"):
        found[row["name"]][row["setting"]] = row["value"]
    return dict(found)


def without_shaders(state):
    return {name: value for name, value in state.items() if name not in ("vertex", "fragment")}


def test_state_shaders_and_names(driver, ordinary):
    found = states(driver, ordinary)
    shaders = {stage: text for state in found.values() for stage, text in state.items()}
    vertex, fragment, compute = (re.search("SPIR-V (.{6})", shaders[stage])[1]
                                 for stage in ("vertex", "fragment", "compute"))
    unnamed = f"vert {vertex} + frag {fragment}"
    assert set(found) == {"whole", unnamed, "sky + clouds", "final", "library", "linked",
                          f"comp {compute} [3=16]", f"comp {compute} [3=64]"}
    assert without_shaders(found["whole"]) == WHOLE
    size = (driver.cli.directory / "plain.vert.spv").stat().st_size
    assert re.fullmatch(f"main in plain.vert, SPIR-V [0-9a-f]{{16}} of {size} bytes",
                        found["whole"]["vertex"])
    assert found["linked"] == {**found["whole"], "Libraries linked": "4"}
    assert found[unnamed]["Cull mode"] == "dynamic" and "Viewport 0" not in found[unnamed]
    assert found[unnamed]["Dynamic state"] == "viewport, cull mode"
    for width in (16, 64):
        tuned = found[f"comp {compute} [3={width}]"]
        assert f"workgroup {width}x2x1" in tuned["compute"]
        assert tuned["compute constant 3"] == str(width)
    assert ordinary.report["lost_events"] == 0
    # Validation 1.3.239 wants the libraries' state from the pipeline that links them.
    plain = driver.plain("env", "-C", driver.cli.directory, CASES, "ordinary")
    assert ordinary.messages == plain.messages


def test_each_creation_spans_its_call(driver, ordinary):
    by_link = {call.link: call for call in of_kind(ordinary.events, "api")}
    compilations = of_kind(ordinary.events, "compilation")
    assert Counter((by_link[each.link].name, each.value) for each in compilations) == {
        ("vkCreateGraphicsPipelines", 1): 9, ("vkCreateComputePipelines", 2): 2}
    for each in compilations:
        assert (each.start, each.end) == (by_link[each.link].start, by_link[each.link].end)
    assert len(calls(ordinary, "vkCreateShaderModule")) == 20
    assert names(ordinary, "compilation")["library"] == 4
    rows = {row["name"]: row for row in driver.rows(ordinary, "pipeline_create_sum")}
    assert (rows["library"]["count"], rows["final"]["count"]) == (4, 1)


def test_pipelines_before_the_window_are_described_but_not_timed(driver, ordinary):
    early = driver.traced(CASES, "ordinary", flags=("--delay=3600s",), validate=False)
    assert states(driver, early).keys() == states(driver, ordinary).keys()
    assert of_kind(early.events, "api", "compilation") == []


def test_a_driver_without_statistics_is_named_as_the_cause(driver, ordinary):
    table, = driver.cli.json("stats", ordinary.report["id"], "-r", "shader_stats")["tables"]
    assert table["rows"] == [] and "The driver gave no shader statistics" in table["notes"][0]


def test_the_api_gives_a_pipeline_and_its_code(driver, ordinary, tmp_path):
    key = next(row["key"] for row in driver.rows(ordinary, "pipeline_state")
               if row["name"] == "whole")
    server = Guarded(tmp_path)
    try:
        server.cli.run("import", driver.cli.directory / f"{ordinary.report['id']}.wlr")
        details = server.admin("GetPipeline", report="latest", key=key)
        shaders = details["pipeline"]["shaders"]
        assert details["hashes_with_code"] == [shader["hash"] for shader in shaders]
        assert int(details["creation_ns"]) > 0
        shader = server.admin("GetShader", report="latest", hash=shaders[1]["hash"])
    finally:
        server.close()
    code = driver.cli.directory / "plain.frag.spv"
    assert base64.b64decode(shader["spirv"]) == code.read_bytes()
    assert shader["disassembly"] == subprocess.check_output(["spirv-dis", code], text=True)
    assert "note" not in shader


def test_no_ignored_pointer_is_read_and_every_other_is(driver, faked):
    found = states(driver, faked)
    input_, view, depth = {"Binding 0", "Topology"}, {"Viewport 0", "Samples"}, {"Depth test"}
    everything = {*input_, *view, *depth, BLENDING}
    expected = {
        "no tessellation": everything, "dynamic discard": everything, "linked": everything,
        "discard": input_, "linked discard": input_, "mesh": everything - input_,
        "colour pass": everything - depth, "depth pass": everything - {BLENDING},
        "no formats": input_ | view, "no rendering": input_ | view,
        "dynamic": {"Topology", "Samples", *depth}}
    assert {name: everything & set(found[name]) for name in expected} == expected


def test_statistics_of_every_format(driver, faked):
    rows = [row for row in driver.rows(faked, "shader_stats") if row["name"] == "linked"]
    assert [(row["executable"], row["stages"], row["subgroup_size"], row["statistic"], row["value"])
            for row in rows] == [
        ("VS", "vertex, geometry", 32, "Registers", 24), ("FS", "fragment", 64, "Spills", 0),
        ("FS", "fragment", 64, "Slack", -3), ("FS", "fragment", 64, "Occupancy", 0.75)]
    assert rows[0]["description"] == "Of a thread"


def test_statistics_are_asked_for_only_where_that_is_safe(driver, faked):
    found = states(driver, faked)
    assert set(found) - {row["name"] for row in driver.rows(faked, "shader_stats")} == {
        "library", "misses", "cached"}
    assert found["flags2"]["Flags"] == "dispatch base" and "Flags" not in found["compiled"]


def test_a_call_that_fails_in_part(faked):
    call, = [each for each in calls(faked, "vkCreateComputePipelines") if each.value != 0]
    assert sorted((each.name, each.value) for each in of_kind(faked.events, "compilation")
                  if each.link == call.link) == [("cached", 2), ("compiled", 2)]


def test_a_deferred_pipeline_is_read_once_it_exists(driver, faked):
    rays = states(driver, faked)["rays"]
    assert list(rays)[:2] == ["ray generation", "miss"]
    assert (rays["Shader groups"], rays["Recursion depth"]) == ("2", "2")
    assert names(faked, "compilation")["rays"] == 1


def test_a_burst_of_code_costs_no_event_while_the_agent_stands_still(driver, cluster):
    agent = cluster.start_agent(VK_ICD_FILENAMES=str(LAVAPIPE), VK_DRIVER_FILES=str(LAVAPIPE))
    waiting = driver.cli.directory / "waiting"
    profile = cluster.cli.start(
        "profile", "--format=json", "--trace=vulkan", "--sample=none",
        *driver.fake("compiler", validate=False), "--",
        "env", "-C", driver.cli.directory, CASES, "wait", "burst", "wait")
    wait_for(waiting.exists, "the program's start", timeout=120)
    agent.send_signal(signal.SIGSTOP)
    os.waitpid(agent.pid, os.WUNTRACED)
    waiting.unlink()
    wait_for(waiting.exists, "the end of the burst", timeout=120)
    agent.send_signal(signal.SIGCONT)
    waiting.unlink()
    output, messages = profile.communicate(timeout=120)
    assert profile.returncode == 0, messages
    report = json.loads(output)
    assert report["lost_events"] == 0
    assert cluster.cli.counts(report, "pipeline_create_sum") == {"large": 80, "too large": 1}
    # Half of the shared memory takes 31 of the modules.
    assert "the code of 50 of its shaders is missing" in " ".join(report["notes"])
