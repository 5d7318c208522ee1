#include "common/clock.h"
#include "server/store/catalog_internal.h"

namespace warpline::server {

Status Catalog::AddToken(const std::string& hash, const TokenRecord& token) {
  return Guarded([&] {
    Query(*database_, "DELETE FROM tokens WHERE expires_unix_ns < ?", UnixNs()).exec();
    Query(*database_, "INSERT OR REPLACE INTO tokens VALUES (?, ?, ?, ?)", hash, token.name,
          int64_t{token.role}, token.expires_unix_ns)
        .exec();
    return Status();
  });
}

Result<TokenRecord> Catalog::FindToken(const std::string& hash) {
  return Guarded([&]() -> Result<TokenRecord> {
    Query query(*database_, "SELECT name, role, expires_unix_ns FROM tokens WHERE hash = ?", hash);
    if (!query.executeStep()) return Status(Code::kNotFound, "there is no such token");
    return TokenRecord{query.getColumn(0).getString(),
                       static_cast<v1::Role>(query.getColumn(1).getInt()),
                       query.getColumn(2).getInt64()};
  });
}

Status Catalog::DeleteToken(const std::string& hash) {
  return Guarded([&] {
    Query(*database_, "DELETE FROM tokens WHERE hash = ?", hash).exec();
    return Status();
  });
}

}  // namespace warpline::server
