#include "server/api/paging.h"

#include "common/file.h"
#include "common/text.h"
#include "server/analysis/stats/stats.h"

namespace warpline::server {
namespace {

constexpr uint32_t kDefaultPageSize = 100;
constexpr uint32_t kMaxPageSize = 1000;
constexpr size_t kKeptTables = 12;

}  // namespace

Result<ListRange> RangeOf(const v1::Page& page) {
  const std::optional<int64_t> after =
      page.token().empty() ? 0 : ParseInteger<int64_t>(page.token());
  if (!after || *after < 0) return Status(Code::kInvalidArgument, "the page token is malformed");
  if (page.size() > kMaxPageSize) {
    return Error(Code::kInvalidArgument, "a page holds at most {} items", kMaxPageSize);
  }
  return ListRange{*after, page.size() == 0 ? kDefaultPageSize : page.size(), kTransferBytes};
}

std::string PageToken(int64_t next) { return next == 0 ? std::string() : std::to_string(next); }

std::shared_ptr<const stats::Table> StatsPager::Find(const Trace& trace, const std::string& key) {
  const std::lock_guard lock(mutex_);
  kept_.remove_if([](const Kept& kept) { return kept.trace.expired(); });
  for (auto kept = kept_.begin(); kept != kept_.end(); ++kept) {
    if (kept->key != key || kept->trace.lock().get() != &trace) continue;
    kept_.splice(kept_.begin(), kept_, kept);
    return kept->table;
  }
  return nullptr;
}

void StatsPager::Keep(Kept kept) {
  const std::lock_guard lock(mutex_);
  kept_.push_front(std::move(kept));
  if (kept_.size() > kKeptTables) kept_.pop_back();
}

Result<v1::Table> StatsPager::Page(const std::shared_ptr<const Trace>& trace,
                                   const v1::GetStatsRequest& request) {
  ASSIGN_OR_RETURN(const ListRange range, RangeOf(request.page()));
  v1::GetStatsRequest asked = request;
  asked.clear_report();
  asked.clear_page();
  const std::string key = asked.SerializeAsString();
  std::shared_ptr<const stats::Table> table = Find(*trace, key);
  const bool was_kept = table != nullptr;
  if (!was_kept) {
    ASSIGN_OR_RETURN(stats::Table prepared,
                     PrepareStats(*trace, request.table(), request.filter()));
    table = std::make_shared<const stats::Table>(std::move(prepared));
  }

  v1::Table page = table->head();
  const auto rows = static_cast<int64_t>(page.total_rows());
  int64_t next = range.after;
  for (size_t bytes = 0; next < rows && bytes < range.max_bytes &&
                         static_cast<size_t>(page.rows_size()) < range.max_items;
       ++next) {
    v1::Row* row = page.add_rows();
    table->WriteRow(next, row);
    bytes += row->ByteSizeLong();
  }
  page.set_next_page(PageToken(next < rows ? next : 0));
  if (next < rows && !was_kept) Keep({trace, key, std::move(table)});
  return page;
}

}  // namespace warpline::server
