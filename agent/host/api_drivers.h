// Vulkan's drivers and OpenCL's platforms, as this user's programs would find them.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "agent/host/shared_library.h"
#include "warpline/v1/run.pb.h"

namespace warpline::agent {

// Fills `drivers`, and completes `other_gpus`. Each driver is loaded in a process of its own, for
// 10 s at most, and makes no device or context. The caller must have no other thread.
void ListApiDrivers(v1::HostInfo* info);

// What differs between the two.
struct DriverApi {
  const char* name;
  const char* loader;
  // Debian's name for the loader's package.
  const char* loader_package;
  // A program that shows the same drivers, with their own messages.
  const char* tool;
  // The files that name drivers, in the loader's order. It loads nothing.
  std::vector<std::string> (*find)();
  // Asks the loader about that file's driver alone, with no layer. Adds to `drivers`, and to
  // `other_gpus` as CompleteFromDrivers wants them. It changes the process's variables.
  void (*ask)(const SharedLibrary& loader, const std::string& file, v1::HostInfo* answer);
};
DriverApi VulkanDriverApi();
DriverApi OpenClDriverApi();

// For those two.

// The paths of the files in `directory` that end with `suffix`.
std::vector<std::string> DriverFilesIn(const std::string& directory, std::string_view suffix);
// For a driver whose loader got nothing from it: adds one that is named by `file`, with a problem
// if its library does not load. Returns it, or null for a driver of another word size.
v1::ApiDriver* AddSilentDriver(const std::string& file, const std::string& library,
                               v1::HostInfo* answer);

}  // namespace warpline::agent
