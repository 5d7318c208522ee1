// What `stats` shares with `profile --stats` and `flame`.
#pragma once

#include "cli/client.h"
#include "cli/output/table.h"

namespace warpline::cli {

struct StatsOptions;
Result<v1::EventFilter> EventFilterOf(const StatsOptions& options);

// With no tables named, the summaries that have rows.
Result<std::vector<v1::Table>> FetchStats(const Client& client, const v1::Report& report,
                                          std::vector<std::string> names);
// For text, which shows the first rows of each table, and CSV.
std::string StatsAsText(const std::vector<v1::Table>& tables, OutputFormat format);
std::string StatsAsJsonArray(const std::vector<v1::Table>& tables);

}  // namespace warpline::cli
