#include "common/process.h"

#include <pwd.h>
#include <sys/utsname.h>
#include <unistd.h>

#include <array>
#include <cstdlib>
#include <cstring>
#include <filesystem>

namespace warpline {
namespace {

std::string AccountField(uid_t uid, char* passwd::*field, const std::string& fallback) {
  passwd entry{};
  passwd* found = nullptr;
  std::array<char, 16384> buffer;
  getpwuid_r(uid, &entry, buffer.data(), buffer.size(), &found);
  return found != nullptr ? found->*field : fallback;
}

}  // namespace

const char* Version() { return WARPLINE_VERSION; }

std::string GetVariable(const char* name, const std::string& fallback) {
  const char* value = std::getenv(name);
  return value != nullptr && *value != '\0' ? value : fallback;
}

std::vector<std::string> Environment() {
  std::vector<std::string> variables;
  for (char** variable = environ; *variable != nullptr; ++variable) {
    variables.emplace_back(*variable);
  }
  return variables;
}

void SetVariable(std::vector<std::string>* environment, const std::string& name,
                 const std::string& value) {
  UnsetVariable(environment, name);
  environment->push_back(name + "=" + value);
}

void UnsetVariable(std::vector<std::string>* environment, const std::string& name) {
  const std::string prefix = name + "=";
  std::erase_if(*environment, [&](const std::string& old) { return old.starts_with(prefix); });
}

std::string ExecutablePath() {
  std::error_code ignored;
  return std::filesystem::read_symlink("/proc/self/exe", ignored);
}

std::string WorkingDirectory() {
  std::error_code ignored;
  return std::filesystem::current_path(ignored);
}

std::string HostName() {
  utsname names{};
  uname(&names);
  return names.nodename;
}

std::string UserName() { return UserName(geteuid()); }

std::string UserName(unsigned uid) {
  return AccountField(uid, &passwd::pw_name, std::to_string(uid));
}

std::string WarplineHome() {
  std::string home = GetVariable("WARPLINE_HOME");
  if (home.empty())
    home = GetVariable("HOME", AccountField(geteuid(), &passwd::pw_dir, ".")) + "/.warpline";
  std::error_code ignored;
  return std::filesystem::absolute(home, ignored);
}

std::string SignalName(int signal) {
  const char* name = sigabbrev_np(signal);
  return name != nullptr ? std::string("SIG") + name : "signal " + std::to_string(signal);
}

std::vector<char*> ExecArray(const std::vector<std::string>& strings) {
  std::vector<char*> array;
  array.reserve(strings.size() + 1);
  for (const std::string& text : strings) array.push_back(const_cast<char*>(text.c_str()));
  array.push_back(nullptr);
  return array;
}

}  // namespace warpline
