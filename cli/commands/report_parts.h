// What the report commands share with `profile`.
#pragma once

#include "cli/client.h"
#include "cli/output/table.h"

namespace warpline::cli {

Result<std::string> SummaryAsText(const Client& client, const v1::Report& report);

// With no tables named, all of them.
Result<std::vector<v1::Table>> FetchStats(const Client& client, const v1::Report& report,
                                          std::vector<std::string> names);
// For text and CSV.
std::string StatsAsText(const std::vector<v1::Table>& tables, OutputFormat format);
std::string StatsAsJsonArray(const std::vector<v1::Table>& tables);

// Fails if a report could not be saved at `path`, so that it can be said before a long run.
Status CheckOutputPath(const std::string& path, bool force_overwrite);

// Each of `pairs` is KEY=VALUE. `flag` names their source in an error.
Status ParsePairs(const std::vector<std::string>& pairs, std::string_view flag,
                  google::protobuf::Map<std::string, std::string>* map);

}  // namespace warpline::cli
