#include "server/store/catalog_internal.h"
#include "server/store/report_index.h"

namespace warpline::server {
namespace {

std::optional<int64_t> PositionOfReport(const SQLite::Database& database, const std::string& id) {
  return Query(database, "SELECT position FROM reports WHERE id = ?", id).Number();
}

void IndexPin(const SQLite::Database& database, int64_t position, bool pinned) {
  Query(database,
        pinned ? "INSERT OR IGNORE INTO pinned_reports VALUES (?)"
               : "DELETE FROM pinned_reports WHERE position = ?",
        position)
      .exec();
}

}  // namespace

void EraseReport(const SQLite::Database& database, const std::string& id) {
  const std::optional<int64_t> position = PositionOfReport(database, id);
  if (!position) return;
  UnindexReport(database, *position);
  IndexPin(database, *position, false);
  Query(database, "DELETE FROM reports WHERE position = ?", *position).exec();
}

void InsertReport(const SQLite::Database& database, v1::Report report) {
  v1::KernelNames kernels;
  if (report.summary().has_kernel_names()) {
    kernels.Swap(report.mutable_summary()->mutable_kernel_names());
    report.mutable_summary()->clear_kernel_names();
  }
  Query(database, "INSERT INTO reports (id, name, message) VALUES (?, ?, ?)", report.id(),
        report.name(), report)
      .exec();
  const int64_t position = database.getLastInsertRowid();
  IndexReport(database, position, report);
  IndexKernels(database, position, kernels);
  IndexPin(database, position, report.pinned());
}

Status Catalog::AddReport(const v1::Report& report) {
  return Guarded([&] {
    SQLite::Transaction transaction(*database_, SQLite::TransactionBehavior::IMMEDIATE);
    InsertReport(*database_, report);
    transaction.commit();
    return Status();
  });
}

Result<v1::Report> Catalog::FindReport(const std::string& reference, const Confinement& within) {
  return Reading([&](const SQLite::Database& database) {
    return FindIndexedReport(database, reference, within);
  });
}

Result<v1::Report> Catalog::UpdateReport(const std::string& id,
                                         const std::function<Status(v1::Report&)>& change) {
  return Guarded([&]() -> Result<v1::Report> {
    SQLite::Transaction transaction(*database_, SQLite::TransactionBehavior::IMMEDIATE);
    Query query(*database_, "SELECT message, position FROM reports WHERE id = ?", id);
    if (!query.executeStep()) return Error(Code::kNotFound, "there is no report '{}'", id);
    auto report = query.Parse<v1::Report>();
    const int64_t position = query.getColumn(1).getInt64();
    query.reset();
    RETURN_IF_ERROR(change(report));
    Query(*database_, "UPDATE reports SET name = ?, message = ? WHERE position = ?", report.name(),
          report, position)
        .exec();
    IndexReport(*database_, position, report);
    IndexPin(*database_, position, report.pinned());
    transaction.commit();
    return report;
  });
}

Result<v1::ListReportsResponse> Catalog::SearchReports(const ReportSearch& search) {
  return Reading([&](SQLite::Database& database) { return SearchReportIndex(database, search); });
}

Result<Listed<v1::Report>> Catalog::ListReports(
    const ListRange& range, const google::protobuf::Map<std::string, std::string>& tags,
    const Confinement& within) {
  ReportSearch search = {.page_token = range.after == 0 ? "" : std::to_string(range.after),
                         .max_items = range.max_items,
                         .max_bytes = range.max_bytes,
                         .confinement = within};
  *search.filter.mutable_tags() = tags;
  ASSIGN_OR_RETURN(const v1::ListReportsResponse found, SearchReports(search));
  return Listed<v1::Report>{{found.reports().begin(), found.reports().end()},
                            ParseInteger<int64_t>(found.next_page()).value_or(0)};
}

Result<v1::FilterChoices> Catalog::ListFilterChoices(const std::string& tag_text,
                                                     const Confinement& within) {
  return Reading([&](const SQLite::Database& database) -> Result<v1::FilterChoices> {
    return FilterChoicesOf(database, tag_text, within);
  });
}

Result<std::string> Catalog::ReportWithoutKernelNames() {
  return Reading([&](const SQLite::Database& database) -> Result<std::string> {
    Query query(database,
                "SELECT id FROM report_facts JOIN reports USING (position) "
                "WHERE kernel_set IS NULL ORDER BY position DESC LIMIT 1");
    return query.executeStep() ? query.getColumn(0).getString() : std::string();
  });
}

Status Catalog::SetKernelNames(const std::string& id, const v1::KernelNames& kernels) {
  return Guarded([&] {
    SQLite::Transaction transaction(*database_, SQLite::TransactionBehavior::IMMEDIATE);
    if (const auto position = PositionOfReport(*database_, id)) {
      IndexKernels(*database_, *position, kernels);
    }
    transaction.commit();
    return Status();
  });
}

Status Catalog::DeleteReport(const std::string& id) {
  return Guarded([&] {
    SQLite::Transaction transaction(*database_, SQLite::TransactionBehavior::IMMEDIATE);
    EraseReport(*database_, id);
    transaction.commit();
    return Status();
  });
}

}  // namespace warpline::server
