// What retention, the sweep for strays and backups ask of the catalog.

#include "server/store/catalog_internal.h"

namespace warpline::server {

Result<Holdings> Catalog::ListHoldings() {
  return Reading([](const SQLite::Database& database) -> Result<Holdings> {
    Holdings holdings;
    // A report is listed even if it has no facts, as its file would otherwise count as a stray.
    Query reports(database,
                  "SELECT id, created_unix_ns, position IN pinned_reports "
                  "FROM reports LEFT JOIN report_facts USING (position) ORDER BY position");
    while (reports.executeStep()) {
      const int64_t created = reports.isColumnNull(1) ? INT64_MAX : reports.getColumn(1).getInt64();
      holdings.reports.push_back(
          {reports.getColumn(0).getString(), created, reports.getColumn(2).getInt() != 0});
    }
    Query runs(database,
               "SELECT message FROM runs WHERE id NOT IN (SELECT id FROM reports) "
               "ORDER BY position");
    while (runs.executeStep()) {
      const auto run = runs.Parse<v1::Run>();
      holdings.runs.push_back({run.id(), HasEnded(run), run.ended_unix_ns()});
    }
    return holdings;
  });
}

Result<std::optional<v1::Report>> Catalog::ExpireReport(const std::string& id) {
  return Guarded([&]() -> Result<std::optional<v1::Report>> {
    SQLite::Transaction transaction(*database_, SQLite::TransactionBehavior::IMMEDIATE);
    std::optional<v1::Report> report;
    if (Query query(*database_, "SELECT message FROM reports WHERE id = ?", id);
        query.executeStep()) {
      report = query.Parse<v1::Report>();
    }
    if (!report || report->pinned()) return std::optional<v1::Report>();
    EraseReport(*database_, id);
    Query(*database_, "DELETE FROM runs WHERE id = ? AND ended", id).exec();
    transaction.commit();
    return report;
  });
}

Result<std::optional<v1::Run>> Catalog::ExpireRun(const std::string& id) {
  return Guarded([&]() -> Result<std::optional<v1::Run>> {
    SQLite::Transaction transaction(*database_, SQLite::TransactionBehavior::IMMEDIATE);
    std::optional<v1::Run> run;
    Query query(*database_,
                "DELETE FROM runs WHERE id = ?1 AND ended "
                "AND NOT EXISTS (SELECT 1 FROM reports WHERE id = ?1) RETURNING message",
                id);
    while (query.executeStep()) run = query.Parse<v1::Run>();
    transaction.commit();
    return run;
  });
}

}  // namespace warpline::server
