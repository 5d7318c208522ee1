#include "server/store/census.h"

#include "common/run_state.h"
#include "common/text.h"
#include "server/store/query.h"
#include "server/store/restored_run.h"

namespace warpline::server {
namespace {

constexpr int kCensusBusyTimeoutMs = 1000;

template <typename Work>
Status ReadCatalogAt(const std::string& path, Work work) {
  try {
    SQLite::Database database(path, SQLite::OPEN_READONLY, kCensusBusyTimeoutMs);
    const SQLite::Transaction snapshot(database);
    work(database);
    return {};
  } catch (const SQLite::Exception& error) {
    return Error(Code::kUnavailable, "the catalog cannot be read: {}", error.what());
  }
}

// An entry for each row of `table`: that of `known` if it `is_final`, else one that `read` makes.
template <typename Message, typename Entry, typename IsFinal, typename Read>
std::vector<Entry> UpToDate(const SQLite::Database& database, std::string_view table,
                            const std::vector<Entry>& known, IsFinal is_final, Read read) {
  // Unordered, since that lets SQLite read an index in place of the messages.
  Query rows(database, Format("SELECT position FROM {}", table).c_str());
  std::vector<int64_t> positions;
  while (const std::optional<int64_t> position = rows.Number()) positions.push_back(*position);
  std::sort(positions.begin(), positions.end());

  Query row(database, Format("SELECT message FROM {} WHERE position = ?", table).c_str());
  std::vector<Entry> entries;
  auto old = known.begin();
  for (const int64_t position : positions) {
    while (old != known.end() && old->position < position) ++old;
    if (old != known.end() && old->position == position && is_final(*old)) {
      entries.push_back(*old);
      continue;
    }
    row.reset();
    row.bind(1, position);
    if (row.executeStep()) entries.push_back(read(position, row.Parse<Message>()));
  }
  return entries;
}

}  // namespace

Status Census::Check() const {
  return ReadCatalogAt(path_, [](const SQLite::Database& database) {
    Query(database, "SELECT position FROM reports LIMIT 1").Number();
  });
}

Result<Census::Totals> Census::Take() {
  RETURN_IF_ERROR(ReadCatalogAt(path_, [this](const SQLite::Database& database) {
    reports_ = UpToDate<v1::Report>(
        database, "reports", reports_, [](const KnownReport&) { return true; },
        [](int64_t position, const v1::Report& report) {
          return KnownReport{position, report.file_bytes(), report.summary().lost_events()};
        });
    runs_ = UpToDate<v1::Run>(
        database, "runs", runs_, [](const KnownRun& known) { return known.is_final; },
        [](int64_t position, const v1::Run& run) {
          return KnownRun{position, run.state(), HasEnded(run) && !WasClosedByRestore(run)};
        });
  }));
  Totals totals = {.reports = reports_.size()};
  for (const KnownReport& report : reports_) {
    totals.report_bytes += report.bytes;
    totals.lost_events += report.lost_events;
  }
  for (const KnownRun& run : runs_) ++totals.runs[run.state];
  return totals;
}

}  // namespace warpline::server
