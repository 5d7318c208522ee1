// Tokens and the audit log, for people.
#pragma once

#include <string>
#include <vector>

#include "warpline/v1/api.pb.h"

namespace warpline::cli {

// What comes before the token in a link that signs in.
constexpr std::string_view kTokenFragment = "#token=";

std::string RoleWord(v1::Role role);
// "everything", or like "hosts gpu1, gpu2; users ada".
std::string DescribeScope(const v1::Scope& scope);
// "never" for 0.
std::string TimeOrNever(int64_t unix_ns);

v1::Table TokensAsTable(const std::vector<v1::TokenInfo>& tokens);
v1::Table AuditAsTable(const std::vector<v1::AuditEntry>& entries);

}  // namespace warpline::cli
