#include "cli/commands/commands.h"
#include "cli/commands/report_parts.h"
#include "cli/output/report_view.h"
#include "cli/output/terminal.h"
#include "common/text.h"
#include "common/units.h"

namespace warpline::cli {
namespace {

Status PrintReports(const std::vector<v1::Report>& reports, OutputFormat format) {
  if (format == OutputFormat::kJson) return PrintResult(JsonList("reports", reports, ReportAsJson));
  v1::Table table = NewTable({{"Id"},
                              {"Name"},
                              {"Host"},
                              {"Created"},
                              {"Kernels", v1::UNIT_COUNT},
                              {"Kernel Time (ns)", v1::UNIT_NANOSECONDS},
                              {"Remarks"}});
  for (const v1::Report& report : reports) {
    AddRow(&table, {report.id(), report.name(), report.origin().host(),
                    FormatLocalTime(report.created_unix_ns()),
                    static_cast<int64_t>(report.summary().kernel_count()),
                    report.summary().kernel_ns(), ReportFlags(report)});
  }
  return PrintList(table, format, "There are no reports yet. Try `warpline profile -- PROGRAM`.");
}

// Goes on past a failure, and reports each one.
template <typename Action>
Status ForEach(const std::vector<std::string>& items, Action action) {
  Status failure;
  for (const std::string& item : items) {
    Status status = action(item);
    if (status.ok()) continue;
    if (!failure.ok()) PrintMessage("warpline: " + failure.message());
    failure = std::move(status);
  }
  return failure;
}

}  // namespace

Status ListReports(size_t limit, OutputFormat format) {
  ASSIGN_OR_RETURN(const Client client, Client::Connect());
  ASSIGN_OR_RETURN(const auto reports,
                   client.List(v1::ListReportsRequest(), &v1::ListReportsResponse::reports, limit));
  return PrintReports(reports, format);
}

Status Show(const std::string& report, OutputFormat format) {
  ASSIGN_OR_RETURN(const OpenedReport opened, OpenReport(report));
  if (format == OutputFormat::kJson) return PrintResult(ReportAsJson(opened.report).Text() + "\n");
  if (format == OutputFormat::kCsv) return PrintResult(TableAsCsv(ReportAsRow(opened.report)));
  ASSIGN_OR_RETURN(const std::string text, SummaryAsText(opened.client, opened.report, report));
  return PrintResult(text);
}

Status Delete(const std::vector<std::string>& reports) {
  ASSIGN_OR_RETURN(const Client client, Client::Connect());
  return ForEach(reports, [&](const std::string& reference) -> Status {
    v1::DeleteReportRequest request;
    request.set_report(ToUtf8(reference));
    ASSIGN_OR_RETURN(const auto deleted, client.Call<v1::Report>(request));
    PrintMessage(Format("Deleted {} ({}).", deleted.name(), deleted.id()));
    return {};
  });
}

Status Import(const ImportOptions& options, OutputFormat format) {
  v1::ImportReportRequest request;
  request.set_name(ToUtf8(options.name));
  RETURN_IF_ERROR(ParsePairs(options.tags, "--tag", request.mutable_tags()));
  ASSIGN_OR_RETURN(const Client client, Client::Connect());
  std::vector<v1::Report> imported;
  Status status = ForEach(options.files, [&](const std::string& file) -> Status {
    ASSIGN_OR_RETURN(v1::Report report, client.Import(file, request));
    imported.push_back(std::move(report));
    return {};
  });
  if (!imported.empty()) {
    RETURN_IF_ERROR(PrintReports(imported, format));
  }
  return status;
}

Status Export(const ExportOptions& options) {
  RETURN_IF_ERROR(CheckOutputPath(options.output, options.force_overwrite));
  ASSIGN_OR_RETURN(const OpenedReport opened, OpenReport(options.report));
  return opened.client.Download(opened.report.id(), options.output);
}

}  // namespace warpline::cli
