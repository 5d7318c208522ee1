#include "server/analysis/diagnosis/memory/site_words.h"

#include <algorithm>

#include "common/text.h"

namespace warpline::server {

std::string WordsOfSite(const v1::AllocationSite& site) {
  const std::string& maker = site.operator_name().empty() ? site.call() : site.operator_name();
  std::string words = maker.empty() ? "" : " by " + ShortName(maker);
  if (!site.stack().empty()) return words + " at " + ShortName(site.name());
  return site.range().empty() ? words : Format("{} in '{}'", words, ShortName(site.name()));
}

void BlameSite(const Trace& trace, const v1::AllocationSite& site, Suspect* found) {
  const bool has_place = !site.stack().empty() || !site.range().empty();
  for (const std::string& name :
       {has_place ? site.name() : std::string(), site.operator_name(), site.call()}) {
    if (!name.empty()) found->names.push_back(ShortName(name));
  }
  if (site.stack().empty()) {
    // Another profiler has no such flag.
    if (trace.origin.traced_memory())
      found->advice += " `profile --backtrace` would name the line.";
    return;
  }
  const int own = std::min(static_cast<int>(site.own_frame()), site.stack_size() - 1);
  found->stack.assign(site.stack().begin() + own, site.stack().end());
  // What lies outside the program's entry only started it.
  const auto entry = std::find_if(found->stack.rbegin(), found->stack.rend(), [](const auto& one) {
    return one.name() == "main" || one.name() == "<module>";
  });
  if (entry != found->stack.rend()) found->stack.erase(entry.base(), found->stack.end());
}

}  // namespace warpline::server
