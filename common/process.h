// Facts about this process and its host.
#pragma once

#include <string>
#include <vector>

namespace warpline {

const char* Version();

// `fallback` if the variable is unset or empty.
std::string GetVariable(const char* name, const std::string& fallback = {});
// Every variable, as NAME=VALUE.
std::vector<std::string> Environment();
// These edit such a list, for a child; this process's own variables stay as they are.
void SetVariable(std::vector<std::string>* environment, const std::string& name,
                 const std::string& value);
void UnsetVariable(std::vector<std::string>* environment, const std::string& name);

std::string ExecutablePath();
// Empty if the directory has been deleted.
std::string WorkingDirectory();
std::string HostName();
// The user id as a number, if it has no name.
std::string UserName();
std::string UserName(unsigned uid);
// WARPLINE_HOME, else ~/.warpline.
std::string WarplineHome();

// "SIGSEGV", or "signal 40" for one without a name.
std::string SignalName(int signal);

// The null-terminated array that exec takes. It points into `strings`.
std::vector<char*> ExecArray(const std::vector<std::string>& strings);

}  // namespace warpline
