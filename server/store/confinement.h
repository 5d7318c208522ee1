// Which hosts, runs and reports a token's scope admits. The catalog's searches apply the same
// rules in SQL.
#pragma once

#include <string>

#include "warpline/v1/api.pb.h"

namespace warpline::server {

// The default admits everything.
struct Confinement {
  bool IsConfined() const { return IsPlaced() || !scope.users().empty(); }
  // To some hosts or namespaces.
  bool IsPlaced() const { return !scope.hosts().empty() || !scope.namespaces().empty(); }

  // A namespace gives no host, unless the scope names that too.
  bool CoversHost(const std::string& host) const;
  bool CoversUser(const std::string& user) const;
  bool Covers(const v1::Run& run) const;
  // Anyone can write a host or a namespace into a file, so an imported report is on no host and in
  // no namespace. Those who are confined to such places see only their own imports.
  bool Covers(const v1::Report& report) const;

  v1::Scope scope;
  // The token's holder.
  std::string name;
};

}  // namespace warpline::server
