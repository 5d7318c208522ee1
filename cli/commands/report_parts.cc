#include "cli/commands/report_parts.h"

#include <unistd.h>

#include <filesystem>

#include "cli/output/report_view.h"
#include "cli/output/terminal.h"
#include "common/text.h"

namespace warpline::cli {
namespace {

constexpr size_t kTopRows = 8;

}  // namespace

Result<std::string> SummaryAsText(const Client& client, const v1::Report& report) {
  const char* table = report.summary().kernel_count() > 0 ? "cuda_gpu_kern_sum" : "nvtx_sum";
  ASSIGN_OR_RETURN(const v1::Table top, client.GetStats(report.id(), table, kTopRows));
  return ReportAsText(report, top, TerminalWidth());
}

Result<std::vector<v1::Table>> FetchStats(const Client& client, const v1::Report& report,
                                          std::vector<std::string> names) {
  if (names.empty())
    names = {"nvtx_sum", "cuda_api_sum", "cuda_gpu_kern_sum", "cuda_gpu_mem_time_sum"};
  std::vector<v1::Table> tables;
  for (const std::string& name : names) {
    ASSIGN_OR_RETURN(tables.emplace_back(), client.GetStats(report.id(), ToUtf8(name), 0));
  }
  return tables;
}

std::string StatsAsText(const std::vector<v1::Table>& tables, OutputFormat format) {
  std::vector<std::string> parts;
  for (const v1::Table& table : tables) {
    if (format == OutputFormat::kCsv) {
      parts.push_back(TableAsCsv(table));
      continue;
    }
    parts.push_back(Format("{} ({})\n{}", table.title(), table.name(),
                           table.rows().empty() ? "Nothing of this kind was recorded.\n"
                                                : TableAsText(table, TerminalWidth())));
  }
  return Join(parts, "\n");
}

std::string StatsAsJsonArray(const std::vector<v1::Table>& tables) {
  std::vector<std::string> values;
  values.reserve(tables.size());
  for (const v1::Table& table : tables) values.push_back(TableAsJson(table).Text());
  return JsonArray(values);
}

Status CheckOutputPath(const std::string& path, bool force_overwrite) {
  std::error_code ignored;
  if (Exists(path) && !std::filesystem::is_regular_file(path, ignored)) {
    return Error(Code::kFailedPrecondition, "{} is not a file that a report can replace", path);
  }
  if (Exists(path) && !force_overwrite) {
    return Error(Code::kAlreadyExists, "{} exists; --force-overwrite replaces it", path);
  }
  return access(DirectoryOf(path).c_str(), W_OK) == 0 ? Status()
                                                      : ErrnoError("cannot write " + path);
}

Status ParsePairs(const std::vector<std::string>& pairs, std::string_view flag,
                  google::protobuf::Map<std::string, std::string>* map) {
  for (const std::string& pair : pairs) {
    const size_t equals = pair.find('=');
    if (equals == 0 || equals == std::string::npos || !IsUtf8(pair)) {
      return Error(Code::kInvalidArgument, "{} takes KEY=VALUE in UTF-8, not '{}'", flag, pair);
    }
    (*map)[pair.substr(0, equals)] = pair.substr(equals + 1);
  }
  return {};
}

}  // namespace warpline::cli
