#include <ctime>

#include "cli/commands/commands.h"
#include "cli/commands/report_parts.h"
#include "cli/output/report_view.h"
#include "cli/output/terminal.h"
#include "common/clock.h"
#include "common/text.h"
#include "common/units.h"

namespace warpline::cli {
namespace {

Status PrintReports(const std::vector<v1::Report>& reports, OutputFormat format,
                    bool filtered = false) {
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
  return PrintList(table, format,
                   filtered ? "No report matches."
                            : "There are no reports yet. Try `warpline profile -- PROGRAM`.");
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

// The local midnight that comes `days_later` days after the start of `day`; 0 if `day` is empty.
Result<int64_t> MidnightUnixNs(const std::string& day, int days_later) {
  if (day.empty()) return int64_t{0};
  std::tm asked{};
  const char* end = strptime(day.c_str(), "%Y-%m-%d", &asked);
  // mktime turns 30 February into a day in March.
  std::tm real = asked;
  // Nanoseconds since 1970 overflow in 2262.
  if (end == nullptr || *end != '\0' || asked.tm_year < 71 || asked.tm_year > 360 ||
      mktime(&real) < 0 || real.tm_mday != asked.tm_mday) {
    return Error(Code::kInvalidArgument, "'{}' is not a day such as 2025-03-31", day);
  }
  asked.tm_mday += days_later;
  asked.tm_isdst = -1;
  return int64_t{mktime(&asked)} * kSecond;
}

Result<v1::ReportFilter> FilterOfList(const ListOptions& options) {
  v1::ReportFilter filter;
  filter.set_text(ToUtf8(Join(options.words, " ")));
  filter.set_host(ToUtf8(options.host));
  filter.set_gpu(ToUtf8(options.gpu));
  filter.set_user(ToUtf8(options.user));
  RETURN_IF_ERROR(ParsePairs(options.tags, "--tag", filter.mutable_tags()));
  ASSIGN_OR_RETURN(const int64_t since_unix_ns, MidnightUnixNs(options.since, 0));
  ASSIGN_OR_RETURN(const int64_t before_unix_ns, MidnightUnixNs(options.until, 1));
  filter.set_since_unix_ns(since_unix_ns);
  filter.set_before_unix_ns(before_unix_ns);
  return filter;
}

Status AwaitSearchIndex(const Client& client, v1::ListReportsRequest request) {
  request.mutable_page()->set_size(1);
  for (bool first = true;; first = false) {
    ASSIGN_OR_RETURN(const auto page, client.Call<v1::ListReportsResponse>(request));
    if (page.unsearched() == 0) return {};
    if (first)
      PrintMessage(Format("Reading the kernel names of {} older reports.", page.unsearched()));
  }
}

}  // namespace

Status ListReports(const ListOptions& options, OutputFormat format) {
  v1::ListReportsRequest request;
  ASSIGN_OR_RETURN(*request.mutable_filter(), FilterOfList(options));
  ASSIGN_OR_RETURN(const Client client, Client::Connect());
  if (!options.words.empty()) {
    RETURN_IF_ERROR(AwaitSearchIndex(client, request));
  }
  ASSIGN_OR_RETURN(const auto reports,
                   client.List(request, &v1::ListReportsResponse::reports, options.limit));
  return PrintReports(reports, format, request.filter().ByteSizeLong() > 0);
}

Status Relabel(const RelabelOptions& options) {
  v1::UpdateReportRequest request;
  request.set_report(ToUtf8(options.report));
  if (options.name) request.set_name(ToUtf8(*options.name));
  RETURN_IF_ERROR(ParsePairs(options.tags, "tag", request.mutable_set_tags()));
  for (const std::string& key : options.removed_tags) request.add_remove_tags(ToUtf8(key));
  if (!options.name && options.tags.empty() && options.removed_tags.empty()) {
    return Status(Code::kInvalidArgument, "give a KEY=VALUE to set, or --remove KEY");
  }
  ASSIGN_OR_RETURN(const Client client, Client::Connect());
  ASSIGN_OR_RETURN(const auto report, client.Call<v1::Report>(request));
  PrintMessage(options.name ? Format("{} is now named {}.", report.id(), report.name())
                            : Format("Changed the tags of {} ({}).", report.name(), report.id()));
  return {};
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
