#include "server/api/paging.h"

#include "common/file.h"
#include "common/text.h"

namespace warpline::server {
namespace {

constexpr uint32_t kDefaultPageSize = 100;
constexpr uint32_t kMaxPageSize = 1000;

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

Status KeepPage(const v1::Page& page, v1::Table* table) {
  ASSIGN_OR_RETURN(const ListRange range, RangeOf(page));
  google::protobuf::RepeatedPtrField<v1::Row> kept;
  auto row = static_cast<int>(std::min<int64_t>(range.after, table->rows_size()));
  for (size_t bytes = 0; row < table->rows_size() && bytes < range.max_bytes &&
                         static_cast<size_t>(kept.size()) < range.max_items;
       ++row) {
    bytes += table->rows(row).ByteSizeLong();
    kept.Add(std::move(*table->mutable_rows(row)));
  }
  table->set_next_page(PageToken(row < table->rows_size() ? row : 0));
  table->mutable_rows()->Swap(&kept);
  return {};
}

}  // namespace warpline::server
