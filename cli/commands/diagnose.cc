#include "cli/commands/commands.h"
#include "cli/commands/report_parts.h"
#include "cli/output/terminal.h"
#include "common/text.h"

namespace warpline::cli {

Status Diagnose(const DiagnoseOptions& options, OutputFormat) {
  ASSIGN_OR_RETURN(const OpenedReport opened, OpenReport(options.report));
  v1::DiagnoseRequest request;
  request.set_report(opened.report.id());
  request.set_range(ToUtf8(options.range));
  ASSIGN_OR_RETURN(const auto diagnosis,
                   opened.client.Call<v1::Diagnosis>(request, kAnalysisTimeout));
  return PrintResult(JsonObject(diagnosis).Text() + "\n");
}

}  // namespace warpline::cli
