#ifndef CL_TARGET_OPENCL_VERSION
#define CL_TARGET_OPENCL_VERSION 300
#endif
#include <CL/cl_ext.h>

#include <algorithm>
#include <array>
#include <cstdlib>
#include <set>

#include "agent/host/api_drivers.h"
#include "agent/host/file_start.h"
#include "common/process.h"
#include "common/text.h"

namespace warpline::agent {
namespace {

constexpr size_t kMaxOpenClLoaderBytes = size_t{16} << 20;

// `file` is an .icd file or a library.
std::string LibraryOfOpenClFile(const std::string& file) {
  const std::string named = file.ends_with(".icd") ? StartOfFile(file, 4096) : file;
  return std::string(Trim(Split(named, '\n').front()));
}

// Those that every loader reads.
std::vector<std::string> OpenClVendorFiles() {
  const std::string usual = GetVariable("OPENCL_VENDOR_PATH", "/etc/OpenCL/vendors");
  const std::string chosen = GetVariable("OCL_ICD_VENDORS", usual);
  std::vector<std::string> files = DriverFilesIn(chosen, ".icd");
  if (chosen.ends_with(".icd")) {
    const std::string among_usual = Format("{}/{}", usual, chosen);
    files.push_back(Exists(among_usual) ? among_usual : chosen);
  } else if (BaseName(chosen).find(".so") != std::string::npos) {
    files.push_back(chosen);
  }
  return files;
}

// The libraries that only OCL_ICD_FILENAMES names, which Khronos's loader reads and ocl-icd 2.3.1
// does not.
std::vector<std::string> OpenClLibrariesOnlyInVariable() {
  std::set<std::string> known = {""};
  for (const std::string& file : OpenClVendorFiles()) {
    known.emplace(BaseName(LibraryOfOpenClFile(file)));
  }
  std::vector<std::string> libraries;
  const std::string listed = GetVariable("OCL_ICD_FILENAMES");
  for (const std::string_view part : Split(listed, ':')) {
    const std::string library(part);
    if (!known.contains(std::string(BaseName(library)))) libraries.push_back(library);
  }
  return libraries;
}

std::vector<std::string> FindOpenClDrivers() {
  std::vector<std::string> files = OpenClLibrariesOnlyInVariable();
  for (std::string& file : OpenClVendorFiles()) files.push_back(std::move(file));
  return files;
}

// No query tells, and the version does not either: layers are an option of the loader's build. But
// a loader that reads a variable holds its name.
std::string ProblemWithOpenClLoader(const SharedLibrary& loader, const std::string& file) {
  Dl_info location{};
  if (dladdr(loader.Find("clGetPlatformIDs"), &location) == 0) return {};
  const std::string code = StartOfFile(location.dli_fname, kMaxOpenClLoaderBytes);
  const auto ignores = [&](const char* variable) {
    return !code.empty() && code.find(variable) == std::string::npos;
  };
  const std::vector<std::string> unregistered = OpenClLibrariesOnlyInVariable();
  const std::string how_to_register =
      std::find(unregistered.begin(), unregistered.end(), file) == unregistered.end()
          ? ""
          : Format(
                " For ocl-icd, write `{}` into an .icd file in /etc/OpenCL/vendors, or set "
                "OCL_ICD_VENDORS to it.",
                file);
  if (!how_to_register.empty() && ignores("OCL_ICD_FILENAMES")) {
    return Format("Programs do not find it: the loader {} ignores OCL_ICD_FILENAMES.{}",
                  location.dli_fname, how_to_register);
  }
  if (!ignores("OPENCL_LAYERS")) return {};
  return Format(
      "Programs run, but cannot be traced: the loader {} has no layers. Install ocl-icd "
      "2.3 or later (`ocl-icd-libopencl1`), and put its directory first in "
      "LD_LIBRARY_PATH.{}",
      location.dli_fname, how_to_register);
}

// All zeros if the driver does not know the query.
template <typename Value, typename Handle>
Value OpenClInfo(const SharedLibrary& loader, const char* function, Handle handle, cl_uint what) {
  Value value{};
  const int status = loader.Call(function, handle, what, sizeof value, static_cast<void*>(&value),
                                 static_cast<size_t*>(nullptr));
  return status == CL_SUCCESS ? value : Value{};
}

template <typename Handle>
std::string OpenClText(const SharedLibrary& loader, const char* function, Handle handle,
                       cl_uint what) {
  auto text = OpenClInfo<std::array<char, 1024>>(loader, function, handle, what);
  text.back() = '\0';
  return std::string(Trim(text.data()));
}

void AddOpenClDevice(const SharedLibrary& loader, cl_device_id device, v1::ApiDriver* driver,
                     v1::HostInfo* answer) {
  const auto info = [&](auto type, cl_uint what) {
    return OpenClInfo<decltype(type)>(loader, "clGetDeviceInfo", device, what);
  };
  const auto text = [&](cl_uint what) {
    return OpenClText(loader, "clGetDeviceInfo", device, what);
  };
  // AMD's plain name is that of the instruction set, such as gfx1100.
  std::string name = text(CL_DEVICE_BOARD_NAME_AMD);
  if (name.empty()) name = text(CL_DEVICE_NAME);
  driver->add_devices(name);
  if (const std::string release = text(CL_DRIVER_VERSION);
      driver->devices_size() == 1 && !release.empty()) {
    driver->set_version(Format("{}, {}", release, driver->version()));
  }
  if ((info(cl_device_type{}, CL_DEVICE_TYPE) & CL_DEVICE_TYPE_GPU) == 0) return;

  v1::OtherGpu* gpu = answer->add_other_gpus();
  gpu->set_name(name);
  const cl_uint id =
      std::max(info(cl_uint{}, CL_DEVICE_ID_INTEL), info(cl_uint{}, CL_DEVICE_PCIE_ID_AMD));
  gpu->set_pci_id(Format("{:04x}:{:04x}", info(cl_uint{}, CL_DEVICE_VENDOR_ID), id));
  const auto place = info(cl_device_pci_bus_info_khr{}, CL_DEVICE_PCI_BUS_INFO_KHR);
  if (place.pci_domain != 0 || place.pci_bus != 0 || place.pci_device != 0) {
    gpu->set_pci_address(Format("{:04x}:{:02x}:{:02x}.{:x}", place.pci_domain, place.pci_bus,
                                place.pci_device, place.pci_function));
  }
  if (info(cl_bool{}, CL_DEVICE_HOST_UNIFIED_MEMORY) == CL_FALSE) {
    gpu->set_memory_bytes(info(cl_ulong{}, CL_DEVICE_GLOBAL_MEM_SIZE));
  }
}

void AddOpenClPlatform(const SharedLibrary& loader, cl_platform_id platform,
                       const std::string& loader_problem, v1::HostInfo* answer) {
  v1::ApiDriver* driver = answer->add_drivers();
  driver->set_name(OpenClText(loader, "clGetPlatformInfo", platform, CL_PLATFORM_NAME));
  // "OpenCL 3.0", and then whatever the vendor likes.
  const std::string version =
      OpenClText(loader, "clGetPlatformInfo", platform, CL_PLATFORM_VERSION);
  driver->set_version(version.substr(0, version.find(' ', sizeof "OpenCL")));

  std::vector<cl_device_id> devices(256);
  cl_uint count = 0;
  const int status = loader.Call("clGetDeviceIDs", platform, cl_device_type{CL_DEVICE_TYPE_ALL},
                                 static_cast<cl_uint>(devices.size()), devices.data(), &count);
  if (status == CL_DEVICE_NOT_FOUND) {
    // PoCL always has the processor to offer, but users such as `nobody` have no home.
    if (driver->name() == "Portable Computing Language") {
      driver->set_problem(
          Format("PoCL offers no device, as when {} cannot write its cache. Set "
                 "POCL_CACHE_DIR to a directory where that user can.",
                 UserName()));
    }
    return;
  }
  if (status != CL_SUCCESS) {
    driver->set_problem(
        Format("It cannot list its devices (error {}). See what `clinfo` says, as "
               "the user that runs get.",
               status));
    return;
  }
  devices.resize(std::min<size_t>(count, devices.size()));
  for (cl_device_id device : devices) AddOpenClDevice(loader, device, driver, answer);
  driver->set_problem(loader_problem);
}

void AskOpenClDriver(const SharedLibrary& loader, const std::string& file, v1::HostInfo* answer) {
  const std::string library = LibraryOfOpenClFile(file);
  const std::string loader_problem = ProblemWithOpenClLoader(loader, file);
  // ocl-icd takes a library in the first. Khronos's loader finds no directory there, and takes the
  // second.
  for (const char* name : {"OCL_ICD_VENDORS", "OCL_ICD_FILENAMES"}) {
    setenv(name, library.c_str(), 1);
  }
  unsetenv("OPENCL_LAYERS");
  setenv("OPENCL_LAYER_PATH", "/nonexistent", 1);

  std::vector<cl_platform_id> platforms(16);
  cl_uint count = 0;
  if (library.empty() ||
      loader.Call("clGetPlatformIDs", static_cast<cl_uint>(platforms.size()), platforms.data(),
                  &count) != CL_SUCCESS ||
      count == 0) {
    AddSilentDriver(file, library, answer);
    return;
  }
  platforms.resize(std::min<size_t>(count, platforms.size()));
  for (cl_platform_id platform : platforms) {
    AddOpenClPlatform(loader, platform, loader_problem, answer);
  }
}

}  // namespace

DriverApi OpenClDriverApi() {
  return {"OpenCL", "libOpenCL.so.1",  "ocl-icd-libopencl1",
          "clinfo", FindOpenClDrivers, AskOpenClDriver};
}

}  // namespace warpline::agent
