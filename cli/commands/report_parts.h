// What the report commands share with `profile`.
#pragma once

#include "cli/client.h"
#include "cli/output/table.h"

namespace warpline::cli {

// With the top findings. `reference` is how a further command can name the report.
Result<std::string> SummaryAsText(const Client& client, const v1::Report& report,
                                  const std::string& reference);

// Of the steady state if `range` is empty.
Result<v1::Diagnosis> FetchDiagnosis(const Client& client, const v1::Report& report,
                                     const std::string& range = "", const std::string& gpu = "");

// For output that alone would not show that the report is incomplete.
void WarnOfLosses(const v1::Summary& summary);

// Fails if a report could not be saved at `path`, so that it can be said before a long run.
Status CheckOutputPath(const std::string& path, bool force_overwrite);

// Each of `pairs` is KEY=VALUE. `flag` names their source in an error.
Status ParsePairs(const std::vector<std::string>& pairs, std::string_view flag,
                  google::protobuf::Map<std::string, std::string>* map);

}  // namespace warpline::cli
