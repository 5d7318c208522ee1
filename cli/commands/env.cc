#include "cli/commands/env.h"

#include "cli/output/terminal.h"
#include "common/file.h"
#include "common/json.h"
#include "common/process.h"
#include "common/text.h"

namespace warpline::cli {
namespace {

Result<std::string> CollectorPathFor(const EnvOptions& options) {
  const bool own = options.directory.empty();
  std::string directory = own ? DirectoryOf(ExecutablePath()) : options.directory;
  if (!directory.starts_with('/') || Printable(directory) != directory) {
    return Error(Code::kInvalidArgument,
                 "--directory needs an absolute path without control characters, not {}",
                 directory);
  }
  while (directory.ends_with('/')) directory.pop_back();
  std::string path = directory + "/libwarpline_collector.so";
  if (own && !Exists(path)) {
    return Error(Code::kFailedPrecondition,
                 "the collector is not in {}; run this where the agent is installed, or say with "
                 "--directory where the program will find it",
                 directory);
  }
  return path;
}

}  // namespace

Status PrintEnv(const EnvOptions& options, OutputFormat format) {
  ASSIGN_OR_RETURN(const std::string collector, CollectorPathFor(options));
  const std::vector<std::pair<std::string, std::string>> variables = {
      {"CUDA_INJECTION64_PATH", collector},
      {"NVTX_INJECTION64_PATH", collector},
      {"WARPLINE_STANDBY", "1"}};
  JsonObject object;
  v1::Table table = NewTable({{"Name"}, {"Value"}});
  std::string lines;
  for (const auto& [name, value] : variables) {
    object.Add(name, JsonString(value));
    AddRow(&table, {name, value});
    lines += options.plain ? Format("{}={}\n", name, value)
                           : Format("export {}={}\n", name, ShellQuoted(value));
  }
  if (format == OutputFormat::kJson) {
    return PrintResult(JsonObject().Add("variables", object.Text()).Text() + "\n");
  }
  return PrintResult(format == OutputFormat::kCsv ? TableAsCsv(table) : lines);
}

}  // namespace warpline::cli
