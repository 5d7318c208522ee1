#include "server/store/report_index.h"

#include <algorithm>

#include "common/text.h"
#include "common/token.h"
#include "server/store/query.h"
#include "server/store/report_hosts.h"

namespace warpline::server {
namespace {

// A NUL would hide the rest of a text from SQLite's functions.
std::string WithoutNul(std::string text) {
  std::replace(text.begin(), text.end(), '\0', ' ');
  return text;
}

// No word of a search holds a space, so none matches across two parts.
std::string SearchedTextOf(const v1::Report& report) {
  std::string text = report.name() + " " + Join(report.origin().command(), " ");
  for (const auto& [key, value] : report.tags()) text += Format(" {}={}", key, value);
  const v1::Placement& place = report.origin().placement();
  if (!place.pod_namespace().empty() || !place.pod().empty()) {
    text += Format(" {}/{}", place.pod_namespace(), place.pod());
  }
  for (const std::string* part :
       {&place.pod_uid(), &place.container(), &place.container_id(), &place.slurm_job()}) {
    if (!part->empty()) text += " " + *part;
  }
  return WithoutNul(std::move(text));
}

// Below every share if there was no GPU work.
int64_t KernelSharePpm(const v1::Breakdown& headline) {
  const auto window_ns = static_cast<double>(headline.end_ns() - headline.start_ns());
  if (window_ns <= 0) return -1;
  return static_cast<int64_t>(1e6 * static_cast<double>(headline.kernel_ns()) / window_ns);
}

// Its statements are prepared once for any number of reports.
class ReportIndexer {
 public:
  explicit ReportIndexer(const SQLite::Database& database)
      // A page token carries a name or a host, hence their limit.
      : put_facts_(database,
                   "INSERT OR REPLACE INTO report_facts VALUES (?1, substr(?2, 1, 256), "
                   "substr(?3, 1, 256), ?4, ?5, ?6, ?7, "
                   "(SELECT kernel_set FROM report_facts WHERE position = ?1), ?8, ?9, ?10)"),
        add_label_(database, "INSERT OR IGNORE INTO report_labels VALUES (?, ?, ?, ?)"),
        add_text_(database, "INSERT INTO report_text (rowid, text) VALUES (?, ?)") {}

  void Add(int64_t position, const v1::Report& report) {
    const v1::Summary& summary = report.summary();
    put_facts_.Run(position, report.name(), report.origin().host(), report.created_unix_ns(),
                   static_cast<int64_t>(summary.kernel_count()), summary.wall_ns(),
                   KernelSharePpm(summary.headline()), report.user(),
                   report.imported() ? std::string() : report.origin().placement().pod_namespace(),
                   int64_t{report.imported()});
    const auto label = [&](const std::string& kind, const std::string& key,
                           const std::string& value) {
      if (!key.empty() || !value.empty()) add_label_.Run(kind, key, value, position);
    };
    for (const std::string& host : HostsOfReport(report)) label("host", "", host);
    label("user", "", report.user());
    for (const v1::GpuSummary& entry : summary.gpus()) label("gpu", "", entry.gpu().name());
    for (const auto& [key, value] : report.tags()) label("tag", key, value);
    add_text_.Run(position, SearchedTextOf(report));
  }

 private:
  Query put_facts_;
  Query add_label_;
  Query add_text_;
};

void RemoveLabelsAndText(const SQLite::Database& database, int64_t position) {
  Query(database, "DELETE FROM report_labels WHERE position = ?", position).exec();
  Query(database, "DELETE FROM report_text WHERE rowid = ?", position).exec();
}

int64_t FindOrAddKernelSet(const SQLite::Database& database, const v1::KernelNames& kernels) {
  const std::string digest = Sha256Hex(kernels.SerializeAsString());
  if (const auto known =
          Query(database, "SELECT id FROM kernel_sets WHERE digest = ?", digest).Number()) {
    return *known;
  }
  Query(database, "INSERT INTO kernel_sets (digest) VALUES (?)", digest).exec();
  const int64_t set = database.getLastInsertRowid();
  Query add_name(database, "INSERT OR IGNORE INTO kernels (text) VALUES (?)");
  Query add_member(database,
                   "INSERT OR IGNORE INTO kernel_set_members "
                   "VALUES (?, (SELECT id FROM kernels WHERE text = ?))");
  for (const std::string& name : kernels.names()) {
    const std::string text = WithoutNul(name);
    add_name.Run(text);
    add_member.Run(set, text);
  }
  return set;
}

void RemoveKernelSetIfUnused(const SQLite::Database& database, int64_t set) {
  if (Query(database, "SELECT 1 FROM report_facts WHERE kernel_set = ?", set).Number()) return;
  Query(database,
        "DELETE FROM kernels "
        "WHERE id IN (SELECT kernel FROM kernel_set_members WHERE kernel_set = ?1) AND NOT EXISTS "
        "(SELECT 1 FROM kernel_set_members WHERE kernel = kernels.id AND kernel_set != ?1)",
        set)
      .exec();
  Query(database, "DELETE FROM kernel_set_members WHERE kernel_set = ?", set).exec();
  Query(database, "DELETE FROM kernel_sets WHERE id = ?", set).exec();
}

}  // namespace

void IndexReport(const SQLite::Database& database, int64_t position, const v1::Report& report) {
  RemoveLabelsAndText(database, position);
  ReportIndexer(database).Add(position, report);
}

void IndexKernels(const SQLite::Database& database, int64_t position,
                  const v1::KernelNames& kernels) {
  Query(database, "UPDATE report_facts SET kernel_set = ? WHERE position = ?",
        FindOrAddKernelSet(database, kernels), position)
      .exec();
}

void UnindexReport(const SQLite::Database& database, int64_t position) {
  const std::optional<int64_t> set =
      Query(database, "SELECT kernel_set FROM report_facts WHERE position = ?", position).Number();
  RemoveLabelsAndText(database, position);
  Query(database, "DELETE FROM report_facts WHERE position = ?", position).exec();
  if (set) RemoveKernelSetIfUnused(database, *set);
}

void IndexWaitingReports(SQLite::Database* database) {
  if (!Query(*database, "SELECT 1 FROM unindexed_reports").Number()) return;
  SQLite::Transaction transaction(*database, SQLite::TransactionBehavior::IMMEDIATE);
  ReportIndexer indexer(*database);
  Query waiting(*database,
                "SELECT message, position FROM unindexed_reports JOIN reports USING (position)");
  while (waiting.executeStep()) {
    indexer.Add(waiting.getColumn(1).getInt64(), waiting.Parse<v1::Report>());
  }
  database->exec("DELETE FROM unindexed_reports");
  transaction.commit();
}

}  // namespace warpline::server
