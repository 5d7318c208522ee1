#include <google/protobuf/struct.pb.h>
#include <vulkan/vulkan_core.h>

#include <algorithm>
#include <cstdlib>
#include <set>

#include "agent/host/api_drivers.h"
#include "agent/host/file_start.h"
#include "common/json.h"
#include "common/process.h"
#include "common/text.h"

namespace warpline::agent {
namespace {

constexpr size_t kMaxDriverManifestBytes = size_t{64} << 10;

// Files and directories, with colons between them.
std::string VulkanSearchPath() {
  std::string path = GetVariable("VK_DRIVER_FILES", GetVariable("VK_ICD_FILENAMES"));
  if (!path.empty()) return path;
  const std::string home = GetVariable("HOME");
  const std::string bases =
      Format("{}:{}:/etc:{}:{}", GetVariable("XDG_CONFIG_HOME", home + "/.config"),
             GetVariable("XDG_CONFIG_DIRS", "/etc/xdg"),
             GetVariable("XDG_DATA_HOME", home + "/.local/share"),
             GetVariable("XDG_DATA_DIRS", "/usr/local/share:/usr/share"));
  path = GetVariable("VK_ADD_DRIVER_FILES");
  for (const std::string_view base : Split(bases, ':')) {
    if (!base.empty()) path += Format(":{}/vulkan/icd.d", base);
  }
  return path;
}

std::vector<std::string> FindVulkanDrivers() {
  const std::string search_path = VulkanSearchPath();
  std::vector<std::string> manifests;
  std::set<std::string_view> seen;
  for (const std::string_view place : Split(search_path, ':')) {
    if (!seen.insert(place).second) continue;
    if (place.ends_with(".json")) manifests.emplace_back(place);
    for (std::string& path : DriverFilesIn(std::string(place), ".json")) {
      manifests.push_back(std::move(path));
    }
  }
  return manifests;
}

void IsolateVulkanDriver(const std::string& manifest) {
  for (const char* name : {"VK_DRIVER_FILES", "VK_ICD_FILENAMES"}) {
    setenv(name, manifest.c_str(), 1);
  }
  for (const char* name :
       {"VK_ADD_DRIVER_FILES", "VK_INSTANCE_LAYERS", "VK_LOADER_LAYERS_ENABLE",
        "VK_LOADER_LAYERS_ALLOW", "VK_IMPLICIT_LAYER_PATH", "VK_ADD_IMPLICIT_LAYER_PATH"}) {
    unsetenv(name);
  }
  setenv("VK_LOADER_LAYERS_DISABLE", "~all~", 1);
  // Loaders before 1.3.234 lack that switch, so the layers' manifests are hidden too.
  for (const char* name :
       {"XDG_CONFIG_HOME", "XDG_CONFIG_DIRS", "XDG_DATA_HOME", "XDG_DATA_DIRS"}) {
    setenv(name, "/nonexistent", 1);
  }
}

// As dlopen takes it; empty if the manifest is damaged.
std::string LibraryOfManifest(const std::string& path) {
  google::protobuf::Struct manifest;
  if (!MessageFromJson(StartOfFile(path, kMaxDriverManifestBytes), &manifest).ok()) return {};
  google::protobuf::Struct* icd = (*manifest.mutable_fields())["ICD"].mutable_struct_value();
  const std::string library = (*icd->mutable_fields())["library_path"].string_value();
  const bool is_relative = library.find('/') != std::string::npos && !library.starts_with('/');
  return is_relative ? Format("{}/{}", DirectoryOf(path), library) : library;
}

// NVIDIA's library loads, but has no entry points, if it misses a library or the kernel's module.
bool VulkanDriverStarts(const std::string& library) {
  const SharedLibrary driver(library);
  uint32_t interface_version = 5;
  driver.Call("vk_icdNegotiateLoaderICDInterfaceVersion", &interface_version);
  const auto find =
      reinterpret_cast<PFN_vkGetInstanceProcAddr>(driver.Find("vk_icdGetInstanceProcAddr"));
  return find != nullptr && find(VK_NULL_HANDLE, "vkCreateInstance") != nullptr;
}

void ExplainSilentVulkanDriver(const std::string& manifest, v1::HostInfo* answer) {
  const std::string library = LibraryOfManifest(manifest);
  v1::ApiDriver* driver = AddSilentDriver(manifest, library, answer);
  // One that starts has only found none of its GPUs: Mesa installs a driver for every vendor.
  if (driver == nullptr || !driver->problem().empty() || VulkanDriverStarts(library)) return;
  driver->set_problem(
      library.find("nvidia") != std::string::npos
          ? Format("{} does not start. It needs NVIDIA's kernel module, `libegl1` and, in a "
                   "container, NVIDIA_DRIVER_CAPABILITIES=compute,graphics,utility.",
                   library)
          : Format("{} does not start as a Vulkan driver. Reinstall it, or remove {}.", library,
                   manifest));
}

uint64_t LargestLocalHeap(const SharedLibrary& loader, VkPhysicalDevice device) {
  VkPhysicalDeviceMemoryProperties memory{};
  reinterpret_cast<PFN_vkGetPhysicalDeviceMemoryProperties>(
      loader.Find("vkGetPhysicalDeviceMemoryProperties"))(device, &memory);
  uint64_t bytes = 0;
  for (const VkMemoryHeap& heap : memory.memoryHeaps) {
    if ((heap.flags & VK_MEMORY_HEAP_DEVICE_LOCAL_BIT) != 0) bytes = std::max(bytes, heap.size);
  }
  return bytes;
}

void AddVulkanDevice(const SharedLibrary& loader, VkPhysicalDevice device, v1::ApiDriver* driver,
                     v1::HostInfo* answer) {
  VkPhysicalDeviceProperties about{};
  reinterpret_cast<PFN_vkGetPhysicalDeviceProperties>(loader.Find("vkGetPhysicalDeviceProperties"))(
      device, &about);
  driver->add_devices(about.deviceName);
  if (about.deviceType != VK_PHYSICAL_DEVICE_TYPE_CPU) {
    v1::OtherGpu* gpu = answer->add_other_gpus();
    gpu->set_name(about.deviceName);
    gpu->set_pci_id(Format("{:04x}:{:04x}", about.vendorID, about.deviceID));
    if (about.deviceType == VK_PHYSICAL_DEVICE_TYPE_DISCRETE_GPU) {
      gpu->set_memory_bytes(LargestLocalHeap(loader, device));
    }
  }
  if (driver->devices_size() > 1) return;
  driver->set_version(Format("Vulkan {}.{}", VK_API_VERSION_MAJOR(about.apiVersion),
                             VK_API_VERSION_MINOR(about.apiVersion)));
  if (about.apiVersion < VK_API_VERSION_1_2) return;
  VkPhysicalDeviceDriverProperties maker = {VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_DRIVER_PROPERTIES};
  VkPhysicalDeviceProperties2 chain = {VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_PROPERTIES_2, &maker};
  reinterpret_cast<PFN_vkGetPhysicalDeviceProperties2>(
      loader.Find("vkGetPhysicalDeviceProperties2"))(device, &chain);
  const std::string name = maker.driverName;
  const std::string release = maker.driverInfo;
  if (!name.empty()) driver->set_name(name);
  if (!release.empty()) driver->set_version(Format("{}, {}", release, driver->version()));
}

void AskVulkanDriver(const SharedLibrary& loader, const std::string& manifest,
                     v1::HostInfo* answer) {
  IsolateVulkanDriver(manifest);
  const VkApplicationInfo application = {.sType = VK_STRUCTURE_TYPE_APPLICATION_INFO,
                                         .pApplicationName = "warpline-agent",
                                         .apiVersion = VK_API_VERSION_1_2};
  const VkInstanceCreateInfo wanted = {.sType = VK_STRUCTURE_TYPE_INSTANCE_CREATE_INFO,
                                       .pApplicationInfo = &application};
  const VkAllocationCallbacks* allocator = nullptr;
  VkInstance instance = VK_NULL_HANDLE;
  std::vector<VkPhysicalDevice> devices(256);
  auto count = static_cast<uint32_t>(devices.size());
  if (loader.Call("vkCreateInstance", &wanted, allocator, &instance) != VK_SUCCESS ||
      loader.Call("vkEnumeratePhysicalDevices", instance, &count, devices.data()) < VK_SUCCESS ||
      count == 0) {
    return ExplainSilentVulkanDriver(manifest, answer);
  }
  devices.resize(count);
  v1::ApiDriver* driver = answer->add_drivers();
  driver->set_name(BaseName(manifest));
  for (VkPhysicalDevice device : devices) AddVulkanDevice(loader, device, driver, answer);
}

}  // namespace

DriverApi VulkanDriverApi() {
  return {"Vulkan",     "libvulkan.so.1",  "libvulkan1",
          "vulkaninfo", FindVulkanDrivers, AskVulkanDriver};
}

}  // namespace warpline::agent
