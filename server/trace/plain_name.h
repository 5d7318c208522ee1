#pragma once

#include <string>
#include <string_view>

namespace warpline::server {

// A C++ name as views show it: without namespaces, or a space before '>'. People search for what
// they see.
std::string WithoutNamespaces(std::string_view name);

// In either case, with or without its namespaces. `part` may end in the ellipsis of a cut name.
bool NameHolds(std::string_view name, std::string_view part);

}  // namespace warpline::server
