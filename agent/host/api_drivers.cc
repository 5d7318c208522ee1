#include "agent/host/api_drivers.h"

#include <cstdlib>
#include <functional>
#include <set>

#include "agent/host/ask_apart.h"
#include "agent/host/other_gpus.h"
#include "common/clock.h"
#include "common/file.h"
#include "common/host_inventory.h"
#include "common/text.h"

namespace warpline::agent {
namespace {

constexpr int64_t kDriverAnswerNs = 10 * kSecond;
// Of each API. Mesa has about ten for each word size.
constexpr size_t kMaxDriverFiles = 32;

struct DriverFile {
  DriverApi api;
  std::string path;
};

std::string WhyNotLoaded() {
  const char* error = dlerror();
  return error != nullptr ? error : "no reason is given";
}

v1::HostInfo AskAboutDriver(const DriverFile& file) {
  for (const char* name : {"DISPLAY", "WAYLAND_DISPLAY"}) unsetenv(name);
  v1::HostInfo answer;
  const SharedLibrary loader(file.api.loader);
  if (loader.loaded()) {
    file.api.ask(loader, file.path, &answer);
  } else {
    // The same for each file, so it is listed once.
    const std::string reason = WhyNotLoaded();
    v1::ApiDriver* driver = answer.add_drivers();
    driver->set_name(file.api.loader);
    driver->set_problem(
        Format("Drivers are installed, but their loader does not load ({}). Only "
               "programs that bring their own can use them. Install `{}`.",
               reason, file.api.loader_package));
  }
  BoundInventory(&answer);
  return answer;
}

}  // namespace

std::vector<std::string> DriverFilesIn(const std::string& directory, std::string_view suffix) {
  std::vector<std::string> paths;
  for (const std::string& name : ListDirectory(directory)) {
    if (name.ends_with(suffix)) paths.push_back(Format("{}/{}", directory, name));
  }
  return paths;
}

v1::ApiDriver* AddSilentDriver(const std::string& file, const std::string& library,
                               v1::HostInfo* answer) {
  std::string problem;
  if (library.empty()) {
    problem = Format(
        "{} cannot be read, or names no library. Reinstall the driver, or remove the "
        "file.",
        file);
  } else if (!SharedLibrary(library).loaded()) {
    const std::string reason = WhyNotLoaded();
    if (reason.find("wrong ELF class") != std::string::npos) return nullptr;
    problem = Format("Its library does not load ({}). Install what is missing, or remove {}.",
                     reason, file);
    if (library.find("nvidia") != std::string::npos) {
      problem += " In a container, set NVIDIA_DRIVER_CAPABILITIES=compute,graphics,utility.";
    }
  }
  v1::ApiDriver* driver = answer->add_drivers();
  driver->set_name(BaseName(file));
  driver->set_problem(problem);
  return driver;
}

void ListApiDrivers(v1::HostInfo* info) {
  std::vector<DriverFile> files;
  for (const DriverApi& api : {VulkanDriverApi(), OpenClDriverApi()}) {
    std::vector<std::string> paths = api.find();
    if (paths.size() > kMaxDriverFiles) {
      v1::ApiDriver* rest = info->add_drivers();
      rest->set_api(api.name);
      rest->set_name(Format("{} more", paths.size() - kMaxDriverFiles));
      rest->set_problem(
          Format("Only {} drivers are asked. Remove those that are not used.", kMaxDriverFiles));
      paths.resize(kMaxDriverFiles);
    }
    for (const std::string& path : paths) files.push_back({api, path});
  }
  std::vector<std::function<v1::HostInfo()>> questions;
  questions.reserve(files.size());
  for (const DriverFile& file : files) {
    questions.emplace_back([&file] { return AskAboutDriver(file); });
  }
  const std::vector<Result<v1::HostInfo>> answers = AskApart(questions, kDriverAnswerNs);

  std::vector<v1::OtherGpu> offered;
  // Two files may name one driver.
  std::set<std::string> listed;
  for (size_t i = 0; i < files.size(); ++i) {
    const auto& [api, path] = files[i];
    v1::HostInfo answer = answers[i].ok() ? *answers[i] : v1::HostInfo();
    if (!answers[i].ok()) {
      v1::ApiDriver* failed = answer.add_drivers();
      failed->set_name(BaseName(path));
      failed->set_problem(
          Format("The driver {}, and may do so in every {} program. See what `{}` "
                 "says, and reinstall it or remove {}.",
                 answers[i].status().message(), api.name, api.tool, path));
      BoundInventory(&answer);
    }
    offered.insert(offered.end(), answer.other_gpus().begin(), answer.other_gpus().end());
    for (v1::ApiDriver& driver : *answer.mutable_drivers()) {
      driver.set_api(api.name);
      if (listed.insert(driver.SerializeAsString()).second) *info->add_drivers() = driver;
    }
  }
  for (v1::OtherGpu& gpu : *info->mutable_other_gpus()) CompleteFromDrivers(offered, &gpu);
}

}  // namespace warpline::agent
