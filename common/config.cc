#include "common/config.h"

#include <CLI/CLI.hpp>

#include "common/log.h"
#include "common/process.h"
#include "common/quantity.h"
#include "common/text.h"

namespace warpline {
namespace {

constexpr const char* kNoVariablesFlag = "--no-variables";

template <typename Value>
CLI::Option* AddParsedOption(CLI::App* app, const std::string& name, Value* value,
                             Result<Value> (*parse)(std::string_view), const std::string& help) {
  const auto assign = [name, value, parse](const std::string& text) {
    const Result<Value> parsed = parse(text);
    if (!parsed.ok()) throw CLI::ValidationError(name, parsed.status().message());
    *value = *parsed;
  };
  return app->add_option_function<std::string>(name, assign, help);
}

struct SetVariableOption {
  CLI::Option* option;
  std::string variable;
  std::string value;
};

// The options whose variables are set.
std::vector<SetVariableOption> FindVariables(CLI::App* app, bool only_named) {
  std::vector<SetVariableOption> found;
  for (CLI::Option* option : app->get_options()) {
    std::string variable = option->get_envname();
    if (variable.empty()) {
      if (only_named || option->get_group().empty() || !option->get_configurable()) continue;
      variable = "WARPLINE_";
      for (const unsigned char c : option->get_single_name()) {
        variable += c == '-' ? '_' : static_cast<char>(std::toupper(c));
      }
    }
    if (std::string value = GetVariable(variable.c_str()); !value.empty()) {
      // CLI11 would apply it, and not name it in an error.
      option->envname("");
      found.push_back({option, std::move(variable), std::move(value)});
    }
  }
  return found;
}

void ApplyVariable(const SetVariableOption& set) {
  if (set.option->count() > 0) return;
  if (set.option->get_items_expected_max() > 1) {
    for (const std::string_view item : Split(set.value, ',')) {
      if (!Trim(item).empty()) set.option->add_result(std::string(Trim(item)));
    }
  } else {
    set.option->add_result(set.value);
  }
  try {
    if (set.option->count() > 0) set.option->run_callback();
  } catch (const CLI::ParseError& error) {
    throw CLI::ValidationError(set.variable, error.what());
  }
}

// CLI11 lets the file beat variables, so it is not shown what they set.
class FileBelowVariables : public CLI::ConfigTOML {
 public:
  explicit FileBelowVariables(std::vector<SetVariableOption> variables)
      : variables_(std::move(variables)) {}

  std::vector<CLI::ConfigItem> from_config(std::istream& input) const override {
    std::vector<CLI::ConfigItem> entries = CLI::ConfigTOML::from_config(input);
    for (const SetVariableOption& set : variables_) {
      std::erase_if(entries, [&](const CLI::ConfigItem& item) {
        return set.option->check_lname(item.fullname());
      });
    }
    return entries;
  }

 private:
  std::vector<SetVariableOption> variables_;
};

void AddLogOptions(CLI::App* app) {
  static const std::map<std::string, LogLevel> kLevels = {{"debug", LogLevel::kDebug},
                                                          {"info", LogLevel::kInfo},
                                                          {"warning", LogLevel::kWarning},
                                                          {"error", LogLevel::kError}};
  app->option_defaults()->group("Logs");
  app->add_option_function<std::string>(
         "--log-format", [](const std::string& name) { SetJsonLogs(name == "json"); },
         "json gives one object a line (default: text)")
      ->check(CLI::IsMember({"text", "json"}));
  app->add_option_function<std::string>(
         "--log-level", [](const std::string& name) { SetLogLevel(kLevels.at(name)); },
         "The least that is logged (default: info)")
      ->check(CLI::IsMember(kLevels));
  app->add_flag_callback(
      "--quiet", [] { SetLogLevel(LogLevel::kError); }, "Log only errors");
}

}  // namespace

CLI::Option* AddTimeOption(CLI::App* app, const std::string& name, int64_t* ns,
                           const std::string& help) {
  return AddParsedOption(app, name, ns, ParseDuration, help)->type_name("TIME");
}

CLI::Option* AddSizeOption(CLI::App* app, const std::string& name, uint64_t* bytes,
                           const std::string& help) {
  return AddParsedOption(app, name, bytes, ParseSize, help)->type_name("SIZE");
}

std::optional<int> Configure(CLI::App* app, int argc, char** argv) {
  const bool only_named =
      std::find(argv, argv + argc, std::string_view(kNoVariablesFlag)) != argv + argc;
  app->option_defaults()->group("Options");
  app->set_version_flag("--version", Version());
  const std::string file = only_named ? "" : GetVariable("WARPLINE_CONFIG");
  app->set_config("--config", file, "A TOML file that sets these options", !file.empty())
      ->type_name("FILE");
  app->allow_config_extras(false);
  app->add_flag(kNoVariablesFlag)->group("");
  AddLogOptions(app);
  app->footer(
      "Each option also has a variable: WARPLINE_LOG_LEVEL for --log-level. A flag beats "
      "its variable,\nwhich beats the file.");

  const std::vector<SetVariableOption> variables = FindVariables(app, only_named);
  app->config_formatter(std::make_shared<FileBelowVariables>(variables));
  try {
    app->parse(argc, argv);
    for (const SetVariableOption& set : variables) {
      // Two spellings of one setting, of which a flag must win.
      const bool overruled = (set.option->check_lname("log-level") && app->count("--quiet") > 0) ||
                             (set.option->check_lname("quiet") && app->count("--log-level") > 0);
      if (!overruled) ApplyVariable(set);
    }
  } catch (const CLI::ParseError& error) {
    return app->exit(error) == 0 ? 0 : 2;
  }
  return std::nullopt;
}

}  // namespace warpline
