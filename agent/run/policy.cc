#include "agent/run/policy.h"

#include <fnmatch.h>
#include <grp.h>
#include <pwd.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <algorithm>
#include <filesystem>
#include <thread>

#include "common/file.h"
#include "common/process.h"
#include "common/text.h"

namespace warpline::agent {
namespace {

namespace fs = std::filesystem;

Result<Account> FindAccount(const std::string& name) {
  const auto uid = ParseInteger<uid_t>(name);
  const passwd* entry = uid ? getpwuid(*uid) : getpwnam(name.c_str());
  if (entry == nullptr) return Error(Code::kNotFound, "--run-as: there is no user '{}'", name);
  Account account = {entry->pw_name, entry->pw_dir, entry->pw_uid, entry->pw_gid, {}};
  int count = 0;
  getgrouplist(account.name.c_str(), account.gid, nullptr, &count);
  account.groups.resize(count);
  getgrouplist(account.name.c_str(), account.gid, account.groups.data(), &count);
  return account;
}

bool IsDirectory(const fs::path& path) {
  std::error_code ignored;
  return fs::is_directory(path, ignored);
}

// The raw system calls change only the calling thread, which is why this has one of its own.
bool CanEnter(const std::optional<Account>& account, const fs::path& directory) {
  bool can_enter = false;
  std::thread([&] {
    if (account) {
      syscall(SYS_setgroups, account->groups.size(), account->groups.data());
      syscall(SYS_setfsgid, account->gid);
      syscall(SYS_setfsuid, account->uid);
    }
    can_enter = IsDirectory(directory / ".");
  }).join();
  return can_enter;
}

// As a shell finds it. Links are not followed: a virtual environment's python is one.
Result<std::string> FindProgram(const std::string& name, const fs::path& directory,
                                std::string_view search_path) {
  if (name.find('/') != std::string::npos) {
    return (directory / (name.starts_with("./") ? name.substr(2) : name)).string();
  }
  for (const std::string_view folder : Split(search_path, ':')) {
    const fs::path candidate = directory / folder / name;
    if (!IsDirectory(candidate) && access(candidate.c_str(), X_OK) == 0) return candidate.string();
  }
  if (!name.empty() && Exists(directory / name)) {
    return Error(Code::kNotFound, "cannot run {}: it is not on PATH; did you mean ./{}?", name,
                 name);
  }
  return Error(Code::kNotFound, "cannot run {}: no such program on PATH", name);
}

}  // namespace

Result<Policy> Policy::Create(PolicyOptions options) {
  Policy policy;
  policy.user_ = UserName();
  if (!options.run_as.empty() && options.run_as != policy.user_) {
    ASSIGN_OR_RETURN(const Account account, FindAccount(options.run_as));
    if (account.uid != geteuid() && geteuid() != 0) {
      return Error(Code::kPermissionDenied,
                   "--run-as {}: only root can run programs as another user", options.run_as);
    }
    policy.user_ = account.name;
    if (account.uid != geteuid()) policy.account_ = account;
  }
  if (options.run_as.empty() && geteuid() == 0 && !options.allowed_programs.empty()) {
    return Status(
        Code::kInvalidArgument,
        "the agent is root, so say whom programs run as: --run-as USER, or --run-as root");
  }
  for (const std::string& pattern : options.allowed_programs) {
    if (!pattern.starts_with('/') && !pattern.starts_with('*')) {
      return Error(Code::kInvalidArgument, "--allow {}: give an absolute path, a pattern or '*'",
                   pattern);
    }
  }
  if (!options.work_directory.empty()) {
    if (!IsDirectory(options.work_directory)) {
      return Error(Code::kNotFound, "--work-dir {}: no such directory", options.work_directory);
    }
    options.work_directory = fs::absolute(options.work_directory);
  }
  policy.options_ = std::move(options);
  return policy;
}

bool Policy::AllowsAnyProgram() const {
  const auto& patterns = options_.allowed_programs;
  return options_.local_caller ||
         std::find(patterns.begin(), patterns.end(), "*") != patterns.end();
}

std::string Policy::Describe() const {
  if (AllowsAnyProgram()) return "any program, as " + user_;
  if (options_.allowed_programs.empty()) return "no programs";
  return ToUtf8(Format("{}, as {}", Join(options_.allowed_programs, ", "), user_));
}

LaunchPlan Policy::BasePlan() const {
  LaunchPlan plan;
  plan.directory = options_.work_directory;
  plan.account = account_;
  plan.environment = Environment();
  UnsetVariable(&plan.environment, "WARPLINE_TOKEN");
  if (account_) {
    SetVariable(&plan.environment, "HOME", account_->home);
    SetVariable(&plan.environment, "USER", account_->name);
    SetVariable(&plan.environment, "LOGNAME", account_->name);
  }
  return plan;
}

// Too many variables make a program load code (LD_PRELOAD, PYTHONPATH, BASH_ENV) to list the bad.
Status Policy::CheckVariables(const v1::RunSpec& spec) const {
  const auto& allowed = options_.allowed_variables;
  for (const auto& [name, value] : spec.environment()) {
    if (!AllowsAnyProgram() && std::find(allowed.begin(), allowed.end(), name) == allowed.end()) {
      return Error(Code::kPermissionDenied,
                   "the host does not let callers set {}; its agent needs --allow-env {}", name,
                   name);
    }
  }
  return {};
}

Status Policy::CheckProgram(const std::string& path) const {
  const auto matches = [&](const std::string& pattern) {
    return fnmatch(pattern.c_str(), path.c_str(), 0) == 0;
  };
  const auto& patterns = options_.allowed_programs;
  if (std::any_of(patterns.begin(), patterns.end(), matches)) return {};
  return Error(Code::kPermissionDenied,
               "the host does not allow {}; it allows {}, and its agent's --allow can add more",
               path, Describe());
}

Result<LaunchPlan> Policy::Authorize(const v1::RunSpec& spec) const {
  if (spec.command().empty()) return Status(Code::kInvalidArgument, "the run names no program");
  RETURN_IF_ERROR(CheckVariables(spec));
  LaunchPlan plan = BasePlan();
  plan.inherit_files = options_.local_caller;
  plan.arguments.assign(spec.command().begin(), spec.command().end());
  // Python holds back what it prints to a pipe, and the caller is watching.
  if (!plan.inherit_files) SetVariable(&plan.environment, "PYTHONUNBUFFERED", "1");
  for (const auto& [name, value] : spec.environment()) SetVariable(&plan.environment, name, value);

  fs::path directory = plan.directory.empty() ? WorkingDirectory() : plan.directory;
  if (!spec.directory().empty() &&
      (!spec.directory_is_optional() || CanEnter(account_, directory / spec.directory()))) {
    directory /= spec.directory();
    plan.directory = directory;
  }
  if (!plan.directory.empty()) SetVariable(&plan.environment, "PWD", plan.directory);

  const auto path = spec.environment().find("PATH");
  const std::string search_path =
      path != spec.environment().end() ? path->second : GetVariable("PATH", "/usr/bin:/bin");
  ASSIGN_OR_RETURN(plan.program, FindProgram(spec.command(0), directory, search_path));
  if (AllowsAnyProgram()) return plan;

  // The path that is checked is the one that runs, so ".." cannot lead out of an allowed folder.
  plan.program = fs::path(plan.program).lexically_normal();
  RETURN_IF_ERROR(CheckProgram(plan.program));
  return plan;
}

}  // namespace warpline::agent
