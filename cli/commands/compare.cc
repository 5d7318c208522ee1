#include <fstream>

#include "cli/commands/budget.h"
#include "cli/commands/commands.h"
#include "cli/commands/sides.h"
#include "cli/output/check_view.h"
#include "cli/output/diff_view.h"
#include "cli/output/terminal.h"
#include "common/text.h"

namespace warpline::cli {
namespace {

constexpr int kRegressionStatus = 3;
constexpr size_t kDiffRowsInTable = 8;
constexpr uint32_t kDiffPageSize = 1000;

Status AddBudget(const std::string& path, v1::CheckReportsRequest* request) {
  ASSIGN_OR_RETURN(const std::string text, ReadFile(path));
  const Result<std::vector<v1::Limit>> limits = ParseBudget(text);
  // A file that cannot be read is a failure, not a misuse of the command.
  if (!limits.ok())
    return Error(Code::kFailedPrecondition, "{}: {}", path, limits.status().message());
  request->mutable_limits()->Assign(limits->begin(), limits->end());
  return {};
}

// In place, since CI may have made the file, or may name a pipe.
Status WriteCheckFile(const std::string& path, const std::string& text) {
  std::ofstream file(path);
  file << text;
  file.close();
  return file ? Status()
              : Status(Code::kFailedPrecondition, ErrnoError("cannot write " + path).message());
}

std::string CheckAs(const std::string& format, const v1::CheckReportsResponse& result) {
  if (format == "json") return JsonObject(result).Text() + "\n";
  if (format == "csv") return CheckAsCsv(result);
  if (format == "markdown") return CheckAsMarkdown(result);
  return format == "junit" ? CheckAsJunit(result) : CheckAsText(result, TerminalWidth());
}

}  // namespace

Status Diff(const DiffOptions& options, OutputFormat format) {
  ASSIGN_OR_RETURN(const Sides sides, Sides::Open({options.base}, {options.next}));
  v1::CompareReportsRequest request;
  *request.mutable_base_reports() = sides.base();
  *request.mutable_new_reports() = sides.next();
  request.set_range(ToUtf8(options.range));
  request.mutable_page()->set_size(kDiffPageSize);
  v1::Comparison comparison;
  google::protobuf::RepeatedPtrField<v1::Difference> differences;
  do {
    ASSIGN_OR_RETURN(comparison, sides.client().Call<v1::Comparison>(request, kAnalysisTimeout));
    differences.MergeFrom(comparison.differences());
    request.mutable_page()->set_token(comparison.next_page());
  } while (!comparison.next_page().empty());
  comparison.mutable_differences()->Swap(&differences);
  sides.RestoreIds(comparison.mutable_base_runs());
  sides.RestoreIds(comparison.mutable_new_runs());

  if (format == OutputFormat::kTable) {
    return PrintResult(
        DiffAsText(comparison, options.limit.value_or(kDiffRowsInTable), TerminalWidth()));
  }
  KeepFirstOfEachKind(options.limit.value_or(0), &comparison);
  for (const std::string& note : comparison.notes()) PrintMessage("note: " + note);
  return PrintResult(format == OutputFormat::kCsv
                         ? DiffAsCsv(comparison)
                         : JsonObject().AddFields(comparison, {"next_page"}).Text() + "\n");
}

Result<int> Check(const CheckOptions& options) {
  if (options.baseline.empty() && options.budget.empty()) {
    return Status(Code::kInvalidArgument, "give --baseline, --budget or both");
  }
  v1::CheckReportsRequest request;
  ASSIGN_OR_RETURN(const double percent, ParsePercent(options.max_slowdown));
  request.set_max_slowdown_percent(percent);
  request.set_range(ToUtf8(options.range));
  if (!options.budget.empty()) {
    RETURN_IF_ERROR(AddBudget(options.budget, &request));
  }
  ASSIGN_OR_RETURN(const Sides sides, Sides::Open(options.baseline, options.next));
  *request.mutable_base_reports() = sides.base();
  *request.mutable_new_reports() = sides.next();
  ASSIGN_OR_RETURN(auto result,
                   sides.client().Call<v1::CheckReportsResponse>(request, kAnalysisTimeout));
  sides.RestoreIds(result.mutable_base_runs());
  sides.RestoreIds(result.mutable_new_runs());

  RETURN_IF_ERROR(PrintResult(CheckAs(options.format, result)));
  if (!options.markdown.empty()) {
    RETURN_IF_ERROR(WriteCheckFile(options.markdown, CheckAsMarkdown(result)));
  }
  if (!options.junit.empty()) {
    RETURN_IF_ERROR(WriteCheckFile(options.junit, CheckAsJunit(result)));
  }
  if (result.verdict() == v1::VERDICT_REGRESSED) return kRegressionStatus;
  if (result.verdict() == v1::VERDICT_INCONCLUSIVE) {
    if (options.strict) return Status(Code::kFailedPrecondition, CheckHeadline(result));
    if (options.format != "table") PrintMessage("warning: " + CheckHeadline(result));
  }
  return 0;
}

}  // namespace warpline::cli
