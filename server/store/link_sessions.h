#pragma once

#include <string>

namespace warpline::server {

// The `created_by` of the sessions that were made from a sign-in link, by which revoking the link
// finds them. Their parent is the link's, as they outlast it. No user's name has a space.
inline std::string CreatedByLink(const std::string& link_id) { return "link " + link_id; }

}  // namespace warpline::server
