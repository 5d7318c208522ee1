#include "cli/output/parts_view.h"

#include <set>

#include "cli/output/table.h"
#include "common/rank.h"
#include "common/text.h"
#include "common/units.h"

namespace warpline::cli {
namespace {

constexpr int kMaxShownParts = 16;

std::string DescribeClock(const v1::Part& part) {
  switch (part.alignment()) {
    case v1::ALIGNMENT_SAME_CLOCK:
      return "same clock";
    case v1::ALIGNMENT_SERVER:
      return "by the server";
    case v1::ALIGNMENT_WALL_CLOCK:
      return "by wall clocks";
    case v1::ALIGNMENT_COLLECTIVES:
      return "by collectives";
    default:
      return part.failure().empty() ? "not aligned" : "";
  }
}

std::string DescribeClockError(const v1::Part& part) {
  if (part.alignment() == v1::ALIGNMENT_UNSPECIFIED) return "";
  if (!part.has_error_ns()) return "unknown";
  return part.error_ns() == 0 ? "none" : "±" + FormatDuration(part.error_ns());
}

}  // namespace

std::string PartsAsText(const v1::Origin& origin, size_t width) {
  if (origin.parts().empty()) return "";
  v1::Table table = NewTable({{"Ranks"}, {"Host"}, {"Aligned"}, {"Error"}, {"From"}});
  for (const v1::Part& part : origin.parts()) {
    // The notes name every part that failed.
    if (table.rows_size() == kMaxShownParts) break;
    const std::string ranks = DescribeRanks({part.ranks().begin(), part.ranks().end()});
    const char* state = part.alignment() == v1::ALIGNMENT_UNSPECIFIED ? "missing" : "incomplete";
    const std::string from =
        part.failure().empty() ? part.source() : Format("{}: {}", state, part.failure());
    AddRow(&table, {ranks.substr(ranks.find(' ') + 1), part.host(), DescribeClock(part),
                    DescribeClockError(part), from});
  }
  const std::string some = table.rows_size() == origin.parts_size()
                               ? ""
                               : Format(" ({} of {})", table.rows_size(), origin.parts_size());
  return Format("\nParts{}\n{}", some, TableAsText(table, width));
}

std::string DescribeHosts(const v1::Origin& origin) {
  std::set<std::string> hosts;
  for (const v1::Part& part : origin.parts()) {
    if (!part.host().empty()) hosts.insert(part.host());
  }
  return hosts.size() > 1 ? CountOf(hosts.size(), "host", "hosts") : origin.host();
}

}  // namespace warpline::cli
