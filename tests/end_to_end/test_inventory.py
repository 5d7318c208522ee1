"""GPUs from fake sysfs trees, and drivers through the real Vulkan and OpenCL loaders."""

import csv
import ctypes
import json
import os
import shutil
import subprocess
from contextlib import closing
from pathlib import Path

import pytest

from support.fake_host import FAKES
from support.guarded import Guarded
from support.harness import Cli, stop, wait_for
from support.python_client import warpline

pytestmark = pytest.mark.agent

PCI_IDS = """# A comment
1001  Before
\t744c  Not this
1002  Advanced Micro Devices, Inc. [AMD/ATI]
\t7448  Navi 31 [Radeon Pro W7900]
\t\t1002 744c  Nor this
# Another
\t744c  Navi 31 [Radeon RX 7900 XTX]
10de  NVIDIA Corporation
\t2684  AD102 [GeForce RTX 4090]
8086  Intel Corporation
\t0bd5  Ponte Vecchio XT
8087  After
\t56a0  Nor that
"""
PR_CAPBSET_DROP, CAP_DAC_OVERRIDE = 24, 1


def write(path, text):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text)
    return path


class Tree:
    """A root directory whose sys is laid out as the kernel's."""

    def __init__(self, cli):
        self.cli = cli
        self.root = cli.directory / "root"
        write(self.root / "proc/self/cgroup", "0::/\n")
        (self.root / "sys/bus/pci/devices").mkdir(parents=True)

    def add(self, address, ids, kind=0x030000, driver=None, node=None, **files):
        device = self.root / f"sys/devices/pci0000:00/0000:{address}"
        vendor, product = ids.split(":")
        files.update({"vendor": f"0x{vendor}", "device": f"0x{product}", "class": f"{kind:#08x}"})
        for name, value in files.items():
            write(device / name, f"{value}\n")
        (self.root / "sys/bus/pci/devices" / device.name).symlink_to(device)
        if driver:
            (device / "driver").symlink_to(f"../../../bus/pci/drivers/{driver}")
            (device / "drm/card0").mkdir(parents=True)
        if node:
            (device / f"drm/renderD{node}").mkdir()
        return device

    def gpus(self):
        # Root heeds file modes once it lacks this capability. For others the call fails.
        doctor = self.cli.start("doctor", "--format=json", "--root", self.root, preexec_fn=lambda:
                                ctypes.CDLL(None).prctl(PR_CAPBSET_DROP, CAP_DAC_OVERRIDE, 0, 0, 0))
        return json.loads(doctor.communicate()[0])["other_gpus"]

    def problem(self):
        [gpu] = self.gpus()
        return gpu["problem"]


@pytest.fixture
def tree(cli):
    return Tree(cli)


def test_gpus_are_told_from_other_devices_and_named(tree):
    checks = tree.cli.json("doctor", "--root", tree.root)["checks"]
    write(tree.root / "usr/share/hwdata/pci.ids", PCI_IDS)
    tree.add("00:02.0", "8086:0bd5", 0x038000, "i915", 128)
    tree.add("03:00.0", "1002:744c", 0x030000, "amdgpu", 129, mem_info_vram_total=24 << 30,
             product_name="")
    tree.add("04:00.0", "1002:74a1", 0x120000, "amdgpu", 130, product_name="AMD Instinct MI300X")
    tree.add("05:00.0", "8086:56a0", 0x030000, "xe", 131)
    tree.add("06:00.0", "10de:2684", 0x030000, "nouveau", 132)
    # NVML's, three BMCs', an NPU, a sound card, a second head and a spare virtual function.
    tree.add("10:00.0", "10de:2330", 0x030200, "nvidia", 133)
    tree.add("11:00.0", "1a03:2000", 0x030000, "ast")
    tree.add("12:00.0", "102b:0536", 0x030000, "mgag200")
    tree.add("13:00.0", "1002:515e", 0x030000, "radeon", 134)
    tree.add("00:0b.0", "8086:7d1d", 0x120000, "intel_vpu")
    tree.add("03:00.1", "1002:ab30", 0x040300, "snd_hda_intel")
    tree.add("00:02.1", "8086:2a43", 0x038000)
    tree.add("04:02.0", "1002:74b5", 0x120000, physfn="")

    assert [list(gpu.values()) for gpu in tree.gpus()] == [
        ["Intel", "Intel Ponte Vecchio XT", "0000:00:02.0", "8086:0bd5", "i915", 0, ""],
        ["AMD", "AMD Radeon RX 7900 XTX", "0000:03:00.0", "1002:744c", "amdgpu", 24 << 30, ""],
        ["AMD", "AMD Instinct MI300X", "0000:04:00.0", "1002:74a1", "amdgpu", 0, ""],
        ["Intel", "Intel GPU 8086:56a0", "0000:05:00.0", "8086:56a0", "xe", 0, ""],
        ["NVIDIA", "NVIDIA GeForce RTX 4090", "0000:06:00.0", "10de:2684", "nouveau", 0, ""]]
    info = tree.cli.json("doctor", "--root", tree.root)
    assert info["checks"] == checks and info["drivers"] == []
    assert ("GPU 0000:03:00.0: AMD Radeon RX 7900 XTX, 24.0 GiB, amdgpu\n"
            in tree.cli.run("doctor", "--root", tree.root).stdout)


@pytest.mark.parametrize("driver, words", [
    (None, "modprobe amdgpu"), ("vfio-pci", "virtual machine"), ("amdgpu", "no render node")])
def test_a_gpu_without_a_working_kernel_driver(tree, driver, words):
    tree.add("03:00.0", "1002:744c", driver=driver)
    assert words in tree.problem()
    assert "\n  problem: " in tree.cli.run("doctor", "--root", tree.root).stdout


def test_the_nodes_that_a_user_cannot_open(tree):
    tree.add("03:00.0", "1002:744c", driver="amdgpu", node=128)
    (tree.root / "dev").mkdir()
    for cgroup, fix in [("/", "DeviceAllow=/dev/dri/renderD128"), ("/kubepods/a", "amd.com/gpu"),
                        ("/docker/a", "--device /dev/dri/renderD128")]:
        write(tree.root / "proc/self/cgroup", f"0::{cgroup}\n")
        assert fix in tree.problem()
    node = write(tree.root / "dev/dri/renderD128", "")
    assert tree.problem() == ""
    (tree.root / "sys/class/kfd/kfd").mkdir(parents=True)
    assert "though Vulkan can" in tree.problem() and "--device /dev/kfd" in tree.problem()
    write(tree.root / "dev/kfd", "")
    assert tree.problem() == ""

    # Its owner is refused even if its group is not.
    group = os.getgid() or 4242
    os.chown(node, -1, group)
    node.chmod(0o060)
    assert f"--group-add {group}" in tree.problem()
    write(tree.root / "proc/self/cgroup", "0::/\n")
    assert "may not open /dev/dri/renderD128. Run `usermod -aG " in tree.problem()
    node.chmod(0)
    assert "udev rule" in tree.problem()


def test_a_damaged_tree_gives_clean_and_bounded_text(tree):
    device = tree.add("03:00.0", "1002:744c", driver="amdgpu", node=128, mem_info_vram_total="-1")
    (device / "product_name").write_bytes(b"\x1b[2J\xff" + "é".encode() * 5000)
    (tree.root / "usr/share/misc").mkdir(parents=True)
    os.mkfifo(tree.root / "usr/share/misc/pci.ids")
    for bus in range(0x10, 0x60):
        tree.add(f"{bus:x}:00.0", "8086:56a0")
    gpus = tree.gpus()
    assert gpus[0]["name"] == "\ufffd[2J\ufffd" + "é" * 58 + "…" and gpus[0]["memory_bytes"] == 0
    assert len(gpus) == 64 and gpus[-1]["name"] == "and 18 more"


# ---- Drivers

def installed(pattern, what):
    found = sorted(Path("/").glob(pattern))
    if not found:
        pytest.skip(f"{what} is not installed")
    return found[-1]


class Drivers:
    """The only drivers that `cli` sees: lavapipe, PoCL and those that are added."""

    def __init__(self, directory):
        self.vulkan, self.opencl, self.lib = (directory / name for name in ("vk", "cl", "lib"))
        for folder in self.vulkan, self.opencl, self.lib:
            folder.mkdir()
        shutil.copy(installed("usr/share/vulkan/icd.d/lvp_icd*.json", "lavapipe"), self.vulkan)
        shutil.copy(installed("etc/OpenCL/vendors/pocl.icd", "PoCL"), self.opencl)
        # The CUDA Toolkit's would otherwise come first on many machines.
        self.loader = self.lib / "libOpenCL.so.1"
        shutil.copy(installed("usr/lib/*/libOpenCL.so.1", "ocl-icd"), self.loader)
        self.variables = {"VK_DRIVER_FILES": str(self.vulkan), "OCL_ICD_VENDORS": str(self.opencl),
                          "LD_LIBRARY_PATH": str(self.lib), "OCL_ICD_FILENAMES": "",
                          "POCL_CACHE_DIR": str(directory / "pocl")}
        self.cli = Cli(directory / "user", WARPLINE_SKIP_DRIVERS="false", **self.variables)

    def library(self, name):
        return shutil.copy(FAKES / "libbad_driver.so", self.lib / f"{name}.so")

    def add(self, name, library=None):
        library = str(library or self.library(name))
        write(self.opencl / f"{name}.icd", library + "\n")
        write(self.vulkan / f"{name}.json", json.dumps({
            "file_format_version": "1.0.0",
            "ICD": {"library_path": library, "api_version": "1.3.0"}}))

    def listed(self):
        return by_name(self.cli.json("doctor"))


def by_name(info):
    return {driver["name"]: driver for driver in info["drivers"]}


def pocl_in(listed):
    return listed["Portable Computing Language"]


def assert_both_work(listed):
    for driver, api in (listed["llvmpipe"], "Vulkan"), (pocl_in(listed), "OpenCL"):
        assert (driver["api"], driver["problem"], len(driver["devices"])) == (api, "", 1)
        assert f", {api} " in driver["version"]


def loading(library):
    """Whether any process has it mapped."""
    maps = [f"/proc/{name}/maps" for name in os.listdir("/proc") if name.isdigit()]
    return subprocess.run(["grep", "-qsF", library, *maps]).returncode == 0


@pytest.fixture(scope="module")
def bad_host(tmp_path_factory):
    """Drivers of every bad kind, and a `doctor` that waits for them while the other tests run."""
    drivers = Drivers(tmp_path_factory.mktemp("bad"))
    for name in "crashes", "exits", "hangs", "empty":
        drivers.add(name)
    drivers.add("gone", "libnvidia-gone.so.1")
    narrow = Path(drivers.library("narrow"))
    narrow.write_bytes(b"\x7fELF\x01" + narrow.read_bytes()[5:])
    drivers.add("narrow", narrow)
    write(drivers.vulkan / "damaged.json", '{"ICD": [')
    write(drivers.opencl / "damaged.icd", "")
    with drivers.cli.start("doctor", "--format=json") as doctor:
        yield drivers, doctor


@pytest.fixture
def drivers(tmp_path, bad_host):
    return Drivers(tmp_path)


def test_the_drivers_in_each_format(drivers):
    shutil.copy(next(drivers.vulkan.iterdir()), drivers.vulkan / "again.json")
    info = drivers.cli.json("doctor")
    assert len(info["drivers"]) == 2 and len(info["checks"]) == 4
    assert_both_work(by_name(info))
    assert by_name(info)["llvmpipe"]["version"].startswith("Mesa ")
    assert drivers.cli.json("hosts")["hosts"][0]["drivers"] == info["drivers"]
    assert "Vulkan: llvmpipe, Mesa " in drivers.cli.run("doctor").stdout
    assert "\nVulkan  llvmpipe  " in drivers.cli.run("hosts").stdout
    [row] = csv.DictReader(drivers.cli.run("hosts", "--format=csv").stdout.splitlines())
    assert (row["Vulkan"], row["OpenCL"]) == ("llvmpipe", "Portable Computing Language")


def test_the_usual_directories_are_searched_and_no_layer_is_loaded(drivers, tmp_path):
    layer = drivers.library("crashes")
    share = tmp_path / "share"
    shutil.copytree(drivers.vulkan, share / "vulkan/icd.d")
    write(share / "vulkan/implicit_layer.d/layer.json", json.dumps({
        "file_format_version": "1.0.0",
        "layer": {"name": "VK_LAYER_TEST_crash", "type": "GLOBAL", "library_path": str(layer),
                  "api_version": "1.3.0", "implementation_version": "1", "description": "Crashes",
                  "disable_environment": {"NO_CRASH": "1"}}}))
    drivers.cli.env.update(VK_DRIVER_FILES="", VK_ICD_FILENAMES="", XDG_DATA_DIRS=f"/none:{share}",
                           VK_INSTANCE_LAYERS="VK_LAYER_TEST_crash", OPENCL_LAYERS=str(layer))
    assert_both_work(drivers.listed())


def test_a_loader_that_is_missing_or_has_no_layers(drivers):
    drivers.add("other")
    write(drivers.lib / "libvulkan.so.1", "")
    drivers.loader.write_bytes(
        drivers.loader.read_bytes().replace(b"OPENCL_LAYERS", b"SOMETHING_ELS"))
    info = drivers.cli.json("doctor")
    [vulkan] = [driver for driver in info["drivers"] if driver["api"] == "Vulkan"]
    assert vulkan["name"] == "libvulkan.so.1" and "Install `libvulkan1`" in vulkan["problem"]
    pocl = pocl_in(by_name(info))
    assert f"{drivers.loader} has no layers" in pocl["problem"] and pocl["devices"]
    assert "Portable Computing Language (see doctor)" in drivers.cli.run("hosts").stdout


def test_a_driver_that_only_a_variable_names(drivers):
    library = (drivers.opencl / "pocl.icd").read_text().strip()
    drivers.cli.env["OCL_ICD_FILENAMES"] = library
    info = drivers.cli.json("doctor")
    assert len(info["drivers"]) == 2
    assert_both_work(by_name(info))

    (drivers.opencl / "pocl.icd").unlink()
    code = drivers.loader.read_bytes().replace(b"OCL_ICD_FILENAMES", b"SOMETHING_ELSE_17")
    drivers.loader.write_bytes(code)
    problem = pocl_in(drivers.listed())["problem"]
    assert "ignores OCL_ICD_FILENAMES" in problem and f"write `{library}` into" in problem
    # As the CUDA Toolkit's, whose replacement would lose the driver.
    drivers.loader.write_bytes(
        code.replace(b"OPENCL_LAYERS", b"SOMETHING_ELS") + b"OCL_ICD_FILENAMES")
    problem = pocl_in(drivers.listed())["problem"]
    assert "has no layers" in problem and f"write `{library}` into" in problem


def test_pocl_without_a_cache(drivers):
    drivers.cli.env["POCL_CACHE_DIR"] = "/dev/null/cache"
    pocl = pocl_in(drivers.listed())
    assert pocl["devices"] == [] and "POCL_CACHE_DIR" in pocl["problem"]


def test_a_local_run_loads_no_driver(drivers):
    # The dynamic loader logs what each process loads.
    drivers.cli.env.update(LD_DEBUG="files", LD_DEBUG_OUTPUT=str(drivers.lib / "log"))

    def loaded():
        return "".join(log.read_text() for log in drivers.lib.glob("log.*"))

    drivers.cli.profile("--", "true")
    assert "libnvidia-ml" in loaded()
    assert "libvulkan" not in loaded() and "libOpenCL" not in loaded()
    drivers.cli.run("hosts")
    assert "libvulkan" in loaded() and "libOpenCL" in loaded()


def test_an_agent_lists_its_drivers_after_connecting_and_keeps_them(drivers, cluster):
    def listed(name):
        return by_name(next(h for h in cluster.cli.json("hosts")["hosts"] if h["name"] == name))

    cluster.start_agent("skips", WARPLINE_SKIP_DRIVERS="true", **drivers.variables)
    cluster.start_agent("gpu1", WARPLINE_SKIP_DRIVERS="false", **drivers.variables)
    assert_both_work(wait_for(lambda: listed("gpu1"), "the drivers"))
    assert listed("skips") == {}
    assert by_name(cluster.cli.json("doctor", "--host", "skips")) == listed("skips") != {}
    assert "2: skips, gpu1" in cluster.cli.run("hosts").stdout
    info = warpline.Client(cluster.url, cluster.token).hosts()[1].info
    assert [driver.name for driver in info.drivers] == list(listed("gpu1"))

    stop(cluster.agents["skips"])
    shutil.rmtree(drivers.vulkan)
    stop(cluster.server)
    cluster.start_server()
    cluster.wait_until_online("gpu1")
    assert_both_work(listed("gpu1"))


def test_an_agent_works_and_stops_while_a_driver_hangs(drivers, cluster):
    drivers.add("hangs")
    agent = cluster.start_agent(WARPLINE_SKIP_DRIVERS="false", **drivers.variables)
    cluster.cli.profile("--host", "gpu1", "--", "true")
    assert stop(agent) == 0
    wait_for(lambda: not loading(drivers.lib / "hangs.so"), "the drivers that hang to be ended")


def test_the_server_bounds_and_cleans_what_an_agent_says(tmp_path):
    def said(name):
        return {"drivers": [{"api": "Vulkan", "name": name, "version": "é" * 200,
                             "devices": ["d"] * 20, "problem": "p" * 2000}] * 40,
                "other_gpus": [{"name": "a\nb"}] * 100}

    with closing(Guarded(tmp_path)) as server:
        def stored():
            return server.admin("ListHosts")["hosts"][0]["info"]

        agent = server.grpc.connect(server.host_token("gpu1"), info=said("\x1b[2Jfirst"))
        assert "welcome" in agent.next()
        info = stored()
        assert [gpu["name"] for gpu in info["other_gpus"]] == ["a b"] * 63 + ["and 37 more"]
        assert len(info["drivers"]) == 32 and info["drivers"][-1]["name"] == "and 9 more"
        assert info["drivers"][0] == {
            "api": "Vulkan", "name": "\ufffd[2Jfirst", "version": "é" * 62 + "…",
            "devices": ["d"] * 15 + ["and 5 more"], "problem": "p" * 765 + "…"}
        for name in "\x07second", "third":
            agent.send(check_result={"info": said(name)})
        agent.close()
        assert stored()["drivers"][0]["name"] == "\ufffdsecond"


def test_a_bad_driver_costs_only_its_own_line(bad_host):
    drivers, doctor = bad_host
    output, errors = doctor.communicate()
    assert (doctor.returncode, errors) == (0, "")
    listed = by_name(json.loads(output))
    assert_both_work(listed)
    for name, words in {"crashes": "crashed with SIGABRT", "exits": "ended the process",
                        "hangs": "did not answer within 10 s", "damaged": "names no library",
                        "gone": "libnvidia-gone.so.1: cannot open"}.items():
        for file in drivers.vulkan / f"{name}.json", drivers.opencl / f"{name}.icd":
            problem = listed.pop(file.name)["problem"]
            assert words in problem and str(file) in problem
    assert "does not start" in listed.pop("empty.json")["problem"]
    assert listed.pop("empty.icd")["devices"] == []
    assert len(listed) == 2
    wait_for(lambda: not loading(drivers.lib / "hangs.so"), "the drivers that hang to be ended")
