#include "cli/commands/stats.h"

#include "cli/commands/commands.h"
#include "cli/commands/report_parts.h"
#include "cli/output/terminal.h"
#include "common/text.h"

namespace warpline::cli {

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

Status Stats(const StatsOptions& options, OutputFormat format) {
  ASSIGN_OR_RETURN(const OpenedReport opened, OpenReport(options.report));
  ASSIGN_OR_RETURN(const auto fetched, FetchStats(opened.client, opened.report, options.tables));
  const v1::Summary& summary = opened.report.summary();
  WarnOfLosses(summary);
  if (format != OutputFormat::kJson) return PrintResult(StatsAsText(fetched, format));
  return PrintResult(JsonObject()
                         .Add("tables", StatsAsJsonArray(fetched))
                         .Add("lost_events", std::to_string(summary.lost_events()))
                         .Add("truncated", Format("{}", summary.truncated()))
                         .Text() +
                     "\n");
}

}  // namespace warpline::cli
