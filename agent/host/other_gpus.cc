#include "agent/host/other_gpus.h"

#include <grp.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <filesystem>
#include <optional>
#include <string_view>

#include "agent/host/file_start.h"
#include "common/process.h"
#include "common/text.h"

namespace warpline::agent {
namespace {

constexpr uint32_t kPciDisplayClass = 0x03;
constexpr uint32_t kPciAcceleratorClass = 0x12;
constexpr uint32_t kPciAmd = 0x1002;
constexpr uint32_t kPciIntel = 0x8086;
// ATI's Rage XL and ES1000, which only show a server's console.
constexpr std::array<std::string_view, 3> kConsoleChips = {"1002:4752", "1002:515e", "1002:5969"};
constexpr size_t kMaxPciIdsBytes = size_t{8} << 20;

std::string PciAttribute(const std::string& device, const char* name) {
  return std::string(Trim(StartOfFile(device + "/" + name, 256)));
}

// Such as "0x1002"; 0 if it is missing.
uint32_t PciNumber(const std::string& device, const char* name) {
  const std::string text = PciAttribute(device, name);
  return text.starts_with("0x") ? ParseInteger<uint32_t>(text.substr(2), 16).value_or(0) : 0;
}

std::string RenderNodeOf(const std::string& device) {
  for (const std::string& name : ListDirectory(device + "/drm")) {
    if (name.starts_with("renderD")) return "/dev/dri/" + name;
  }
  return {};
}

// Without its name and problem. Nothing if the device is no GPU, or is NVML's to list.
std::optional<v1::OtherGpu> ReadPciGpu(const std::string& device) {
  const uint32_t base_class = PciNumber(device, "class") >> 16;
  if (base_class != kPciDisplayClass && base_class != kPciAcceleratorClass) return std::nullopt;
  const uint32_t vendor = PciNumber(device, "vendor");
  // AMD's Instinct GPUs are accelerators. Those of other vendors are NPUs and FPGAs.
  if (base_class == kPciAcceleratorClass && vendor != kPciAmd) return std::nullopt;

  v1::OtherGpu gpu;
  gpu.set_vendor(vendor == kPciAmd ? "AMD" : vendor == kPciIntel ? "Intel" : "");
  gpu.set_pci_address(BaseName(device));
  gpu.set_pci_id(Format("{:04x}:{:04x}", vendor, PciNumber(device, "device")));
  std::error_code unbound;
  gpu.set_kernel_driver(std::filesystem::read_symlink(device + "/driver", unbound).filename());
  // Only amdgpu states it. The kernel's i915 and xe tell it to the Vulkan and OpenCL drivers alone.
  gpu.set_memory_bytes(
      ParseInteger<uint64_t>(PciAttribute(device, "mem_info_vram_total")).value_or(0));
  if (gpu.kernel_driver() == "nvidia" ||
      std::find(kConsoleChips.begin(), kConsoleChips.end(), gpu.pci_id()) != kConsoleChips.end()) {
    return std::nullopt;
  }
  if (!RenderNodeOf(device).empty()) return gpu;
  // What cannot render is a BMC's or an emulated display, a spare virtual function or a GPU's
  // second head, unless it is a whole AMD or Intel device, which then lacks its driver.
  const bool is_whole = gpu.pci_address().ends_with(".0") && !Exists(device + "/physfn");
  if (gpu.vendor().empty() || !is_whole) return std::nullopt;
  return gpu;
}

std::string ReadPciIds(const std::string& root) {
  for (const char* path : {"/usr/share/misc/pci.ids", "/usr/share/hwdata/pci.ids"}) {
    std::string ids = StartOfFile(root + path, kMaxPciIdsBytes);
    if (!ids.empty()) return "\n" + ids;
  }
  return {};
}

// A vendor's line is "1002  NAME", and each of its devices follows as "\t744c  CHIP [PRODUCT]".
void NameFromPciIds(std::string_view ids, v1::OtherGpu* gpu) {
  const std::vector<std::string_view> id = Split(gpu->pci_id(), ':');
  const std::string vendor_start = Format("\n{}  ", id.front());
  const std::string device_start = Format("\t{}  ", id.back());
  const auto next_line = [&ids] {
    const std::string_view line = ids.substr(0, ids.find('\n'));
    ids.remove_prefix(std::min(ids.size(), line.size() + 1));
    return line;
  };
  const size_t found = ids.find(vendor_start);
  if (found == std::string_view::npos) return;
  ids.remove_prefix(found + vendor_start.size());
  const std::string_view vendor = next_line();
  if (gpu->vendor().empty()) gpu->set_vendor(std::string(vendor.substr(0, vendor.find(' '))));
  while (ids.starts_with('\t') || ids.starts_with('#')) {
    std::string_view name = next_line();
    if (!name.starts_with(device_start)) continue;
    name.remove_prefix(device_start.size());
    if (const size_t open = name.find('['); open != std::string_view::npos && name.ends_with(']')) {
      name = name.substr(open + 1, name.size() - open - 2);
    }
    gpu->set_name(name.starts_with(gpu->vendor()) ? std::string(name)
                                                  : Format("{} {}", gpu->vendor(), name));
    return;
  }
}

std::string HowToPassNode(const v1::OtherGpu& gpu, const std::string& node,
                          const std::string& container) {
  if (container == "Kubernetes") {
    return gpu.vendor() == "AMD" ? "Request `amd.com/gpu` for the pod."
           : gpu.vendor() == "Intel"
               ? Format("Request `gpu.intel.com/{}` for the pod.", gpu.kernel_driver())
               : "Request the GPU from its device plugin.";
  }
  if (!container.empty()) return Format("Start the container with `--device {}`.", node);
  return Format(
      "Ask the scheduler for the GPU, or allow it (systemd: `DeviceAllow={} rw` and "
      "`PrivateDevices=no`).",
      node);
}

std::string HowToJoinGroup(gid_t gid, const std::string& container) {
  if (container == "Kubernetes") {
    return Format("Add {} to the pod's securityContext.supplementalGroups.", gid);
  }
  if (!container.empty()) return Format("Start the container with `--group-add {}`.", gid);
  group entry{};
  group* found = nullptr;
  std::array<char, 16384> buffer;
  getgrgid_r(gid, &entry, buffer.data(), buffer.size(), &found);
  return Format("Run `usermod -aG {} {}`, then log in again or restart the agent.",
                found != nullptr ? found->gr_name : std::to_string(gid), UserName());
}

// Empty if this user may open it.
std::string ProblemWithNode(const v1::OtherGpu& gpu, const std::string& root,
                            const std::string& node, const std::string& container) {
  const std::string path = root + node;
  if (access(path.c_str(), R_OK | W_OK) == 0) return {};
  // File modes refuse with EACCES, and a cgroup's device filter with EPERM.
  const bool is_filtered = errno == EPERM;
  struct stat about {};
  if (is_filtered || stat(path.c_str(), &about) != 0) {
    return Format("{} is {}. {}", node, is_filtered ? "forbidden to this cgroup" : "missing",
                  HowToPassNode(gpu, node, container));
  }
  const bool group_may = about.st_gid != 0 && (about.st_mode & 060) == 060;
  return Format("{} may not open {}. {}", UserName(), node,
                group_may ? HowToJoinGroup(about.st_gid, container)
                          : "Give it to the group `render` with a udev rule, and add the user.");
}

std::string ProblemWithGpu(const v1::OtherGpu& gpu, const std::string& root,
                           const std::string& device, const std::string& container) {
  const std::string& driver = gpu.kernel_driver();
  if (driver.empty()) {
    return Format(
        "No kernel driver is bound to it. On the host, run {}; `dmesg` then says if it "
        "needs firmware or a newer kernel.",
        gpu.vendor() == "AMD" ? "`modprobe amdgpu`" : "`modprobe -a i915 xe`");
  }
  if (driver == "vfio-pci" || driver == "pci-stub") {
    return Format("{} keeps it for a virtual machine. Run the agent in that machine.", driver);
  }
  const std::string node = RenderNodeOf(device);
  if (node.empty()) return Format("{} gives it no render node; `dmesg` may say why.", driver);
  if (!Exists(root + "/dev")) return {};
  std::string problem = ProblemWithNode(gpu, root, node, container);
  if (!problem.empty() || driver != "amdgpu" || !Exists(root + "/sys/class/kfd/kfd")) {
    return problem;
  }
  problem = ProblemWithNode(gpu, root, "/dev/kfd", container);
  return problem.empty() ? problem : "ROCm's OpenCL cannot use it, though Vulkan can: " + problem;
}

}  // namespace

std::vector<v1::OtherGpu> ReadOtherGpus(const std::string& root, const std::string& container) {
  const std::string bus = root + "/sys/bus/pci/devices/";
  std::vector<v1::OtherGpu> gpus;
  std::string ids;
  for (const std::string& address : ListDirectory(bus)) {
    const std::string device = bus + address;
    std::optional<v1::OtherGpu> gpu = ReadPciGpu(device);
    if (!gpu) continue;
    if (gpus.empty()) ids = ReadPciIds(root);
    NameFromPciIds(ids, &*gpu);
    // AMD's server cards have it.
    const std::string product = PciAttribute(device, "product_name");
    if (!product.empty()) gpu->set_name(product);
    gpu->set_problem(ProblemWithGpu(*gpu, root, device, container));
    gpus.push_back(*std::move(gpu));
  }
  return gpus;
}

void CompleteFromDrivers(const std::vector<v1::OtherGpu>& offered, v1::OtherGpu* gpu) {
  const std::string vendor = gpu->pci_id().substr(0, gpu->pci_id().find(':') + 1);
  bool may_be_offered = false;
  for (const v1::OtherGpu& device : offered) {
    const bool is_it = device.pci_address().empty() ? device.pci_id() == gpu->pci_id()
                                                    : device.pci_address() == gpu->pci_address();
    may_be_offered |= is_it || (device.pci_address().empty() && device.pci_id() == vendor + "0000");
    if (is_it && gpu->name().empty()) gpu->set_name(device.name());
    if (is_it && gpu->memory_bytes() == 0) gpu->set_memory_bytes(device.memory_bytes());
  }
  if (may_be_offered || !gpu->problem().empty()) return;
  const char* opencl = gpu->vendor() == "AMD"     ? "ROCm's `rocm-opencl-runtime`"
                       : gpu->vendor() == "Intel" ? "`intel-opencl-icd`"
                                                  : "its vendor's driver";
  gpu->set_problem(
      Format("No Vulkan or OpenCL driver offers it. Install `mesa-vulkan-drivers` for "
             "Vulkan or {} for OpenCL, in a version that knows this GPU.",
             opencl));
}

std::string NameByPciId(const v1::OtherGpu& gpu) {
  return std::string(Trim(Format("{} GPU {}", gpu.vendor(), gpu.pci_id())));
}

}  // namespace warpline::agent
