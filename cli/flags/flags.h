// Turns flags into calls of cli/commands.
#pragma once

#include <CLI/CLI.hpp>
#include <functional>
#include <map>
#include <memory>

#include "cli/output/table.h"

namespace warpline::cli {

constexpr int kBadUsage = 2;

class Parser {
 public:
  // Changes a command's words, which start with its name.
  using Rewrite = std::function<void(std::vector<std::string>*)>;

  Parser();

  // Returns the exit status of the command that `arguments` name.
  Result<int> Run(std::vector<std::string> arguments);

  CLI::App& app() { return app_; }

  // A variable that lives as long as the parser, for options to fill and an action to read.
  template <typename Value>
  Value& Keep(Value initial = {}) {
    auto kept = std::make_shared<Value>(std::move(initial));
    kept_.push_back(kept);
    return *kept;
  }

  // `action` returns a Status, or a Result that holds the exit status.
  template <typename Action>
  CLI::App* Command(CLI::App* parent, const char* name, const char* help, Action action) {
    return Add(parent, name, help, [action] { return ExitStatusOf(action()); });
  }
  template <typename Action>
  CLI::App* Command(const char* name, const char* help, Action action) {
    return Command(&app_, name, help, action);
  }
  void BeforeParsing(const CLI::App* command, Rewrite rewrite);

  CLI::App* WithFormat(CLI::App* command);
  OutputFormat format() const;

 private:
  static Result<int> ExitStatusOf(Result<int> result) { return result; }
  static Result<int> ExitStatusOf(const Status& status) {
    return status.ok() ? Result<int>(0) : status;
  }

  CLI::App* Add(CLI::App* parent, const char* name, const char* help,
                std::function<Result<int>()> action);
  bool IsCommand(const std::string& name) const;

  CLI::App app_{"Profiles GPU programs, on this machine or on remote hosts.", "warpline"};
  std::vector<std::shared_ptr<void>> kept_;
  std::map<std::string, Rewrite> rewrites_;
  std::function<Result<int>()> action_;
  std::string format_ = "table";
};

CLI::Option* Choice(CLI::App* command, const char* name, std::string& value, const char* help,
                    const std::vector<std::string>& choices);
// Takes one value each time that it is given.
CLI::Option* Repeatable(CLI::App* command, const char* name, std::vector<std::string>& values,
                        const char* help);

void AddProfileCommand(Parser& parser);
void AddReportCommands(Parser& parser);
void AddServiceCommands(Parser& parser);

}  // namespace warpline::cli
