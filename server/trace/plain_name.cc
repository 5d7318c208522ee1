#include "server/trace/plain_name.h"

#include <cctype>

#include "common/text.h"

namespace warpline::server {

std::string WithoutNamespaces(std::string_view name) {
  std::string plain;
  for (const char letter : name) {
    if (letter == '>' && plain.ends_with(' ')) plain.pop_back();
    plain += letter;
    if (!plain.ends_with("::")) continue;
    size_t end = plain.size() - 2;
    for (const std::string_view unnamed : {"(anonymous namespace)::", "<unnamed>::"}) {
      if (plain.ends_with(unnamed)) end = plain.size() - unnamed.size();
    }
    while (end > 0 &&
           (std::isalnum(static_cast<unsigned char>(plain[end - 1])) != 0 || plain[end - 1] == '_'))
      --end;
    if (end < plain.size() - 2) plain.resize(end);
  }
  return plain;
}

bool NameHolds(std::string_view name, std::string_view part) {
  constexpr std::string_view kEllipsis = "…";
  if (part.size() > kEllipsis.size() && part.ends_with(kEllipsis))
    part.remove_suffix(kEllipsis.size());
  const std::string whole = Lowercase(name);
  const std::string sought = Lowercase(part);
  return whole.find(sought) != std::string::npos ||
         WithoutNamespaces(whole).find(sought) != std::string::npos;
}

}  // namespace warpline::server
