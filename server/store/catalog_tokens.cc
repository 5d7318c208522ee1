#include "common/clock.h"
#include "server/store/catalog_internal.h"
#include "server/store/link_sessions.h"

namespace warpline::server {
namespace {

constexpr int64_t kMaxSignInsOfName = 1000;
constexpr int64_t kLastUseStepNs = 300 * kSecond;

constexpr std::string_view kSelectTokens =
    "SELECT scope, position, id, name, role, created_unix_ns, created_by, expires_unix_ns, "
    "last_used_unix_ns, joins, parent, kind, sliding_ns, hash FROM tokens";

TokenRecord TokenOfRow(Query* row) {
  const auto text = [&](const char* column) { return row->getColumn(column).getString(); };
  const auto number = [&](const char* column) { return row->getColumn(column).getInt64(); };
  TokenRecord token = {.kind = static_cast<TokenKind>(number("kind")),
                       .sliding_ns = number("sliding_ns"),
                       .hash = text("hash")};
  *token.info.mutable_scope() = row->Parse<v1::Scope>();
  token.info.set_id(text("id"));
  token.info.set_name(text("name"));
  token.info.set_role(static_cast<v1::Role>(number("role")));
  token.info.set_created_unix_ns(number("created_unix_ns"));
  token.info.set_created_by(text("created_by"));
  token.info.set_expires_unix_ns(number("expires_unix_ns"));
  token.info.set_last_used_unix_ns(number("last_used_unix_ns"));
  token.info.set_joins(number("joins") != 0);
  token.info.set_parent(text("parent"));
  return token;
}

Condition ConditionOf(const TokenChoice& choice) {
  Condition condition;
  condition.Require("expires_unix_ns = 0 OR expires_unix_ns > ?", UnixNs());
  if (!choice.id.empty()) condition.Require("id = ?", choice.id);
  if (!choice.hash.empty()) condition.Require("hash = ?", choice.hash);
  if (!choice.name.empty()) condition.Require("name = ?", choice.name);
  if (!choice.created_by.empty()) condition.Require("created_by = ?", choice.created_by);
  if (choice.hosts_only) condition.Require("role = ? AND NOT joins", int64_t{v1::ROLE_AGENT});
  return condition;
}

std::vector<TokenRecord> SelectTokens(const SQLite::Database& database, const TokenChoice& choice) {
  const Condition condition = ConditionOf(choice);
  Query query(database, Format("{} WHERE {}", kSelectTokens, condition.sql()).c_str());
  condition.AddValuesTo(&query);
  std::vector<TokenRecord> tokens;
  while (query.executeStep()) tokens.push_back(TokenOfRow(&query));
  return tokens;
}

Status InsertToken(const SQLite::Database& database, const TokenRecord& token) {
  const v1::TokenInfo& info = token.info;
  Query(database, "DELETE FROM tokens WHERE expires_unix_ns BETWEEN 1 AND ?", UnixNs()).exec();
  if (Query(database, "SELECT 1 FROM tokens WHERE hash = ?", token.hash).Number()) {
    return {Code::kAlreadyExists, "that secret is another token's"};
  }
  if (!info.parent().empty()) {
    Query(database,
          "DELETE FROM tokens WHERE position IN (SELECT position FROM tokens "
          "WHERE name = ? AND parent != '' ORDER BY position DESC LIMIT -1 OFFSET ?)",
          info.name(), kMaxSignInsOfName - 1)
        .exec();
  }
  Query(database,
        "INSERT INTO tokens (scope, id, name, role, created_unix_ns, created_by, expires_unix_ns, "
        "joins, parent, kind, sliding_ns, hash) VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)",
        info.scope(), info.id(), info.name(), int64_t{info.role()}, info.created_unix_ns(),
        info.created_by(), info.expires_unix_ns(), int64_t{info.joins()}, info.parent(),
        static_cast<int64_t>(token.kind), token.sliding_ns, token.hash)
      .exec();
  return {};
}

}  // namespace

Status Catalog::AddToken(const TokenRecord& token) {
  return Guarded([&] {
    SQLite::Transaction transaction(*database_, SQLite::TransactionBehavior::IMMEDIATE);
    RETURN_IF_ERROR(InsertToken(*database_, token));
    transaction.commit();
    return Status();
  });
}

Result<bool> Catalog::AddFirstTokenOfHost(const TokenRecord& token) {
  return Guarded([&]() -> Result<bool> {
    SQLite::Transaction transaction(*database_, SQLite::TransactionBehavior::IMMEDIATE);
    const std::string& host = token.info.name();
    const auto held = SelectTokens(*database_, {.name = host, .hosts_only = true});
    for (const TokenRecord& other : held) {
      if (other.hash == token.hash) return false;
    }
    // Not only while it has a token: the runs that wait for a host hold their users' secrets.
    const bool taken =
        !held.empty() || Query(*database_, "SELECT 1 FROM hosts WHERE name = ?", host).Number();
    const std::string free_name = Format("have an admin run `warpline hosts remove {}`", host);
    if (Query(*database_, "SELECT 1 FROM revoked_secrets WHERE hash = ?", token.hash).Number()) {
      return Error(Code::kPermissionDenied,
                   "this agent's token was revoked; to join again, {}delete the file `token` in "
                   "the agent's spool",
                   taken ? free_name + ", and " : "");
    }
    if (taken) {
      return Error(Code::kPermissionDenied, "the host {} {}; choose another --name, or {} first",
                   host, held.empty() ? "is known, and has no valid token" : "has a token already",
                   free_name);
    }
    if (const Status inserted = InsertToken(*database_, token); !inserted.ok()) {
      return Error(inserted.code(),
                   "{}; to join under a new name, delete the file `token` in the agent's spool",
                   inserted.message());
    }
    v1::Host entry;
    entry.set_name(host);
    Query(*database_, "INSERT INTO hosts (name, message) VALUES (?, ?)", host, entry).exec();
    transaction.commit();
    return true;
  });
}

Result<std::vector<TokenRecord>> Catalog::FindTokens(const TokenChoice& choice) {
  return Reading([&](const SQLite::Database& database) -> Result<std::vector<TokenRecord>> {
    return SelectTokens(database, choice);
  });
}

Result<Listed<v1::TokenInfo>> Catalog::ListTokens(const ListRange& range) {
  return Reading([&](const SQLite::Database& database) -> Result<Listed<v1::TokenInfo>> {
    Condition condition = ConditionOf({});
    condition.Require("position > ?", range.after);
    // A private server's sessions have parents that were never stored.
    condition.Require("parent = '' OR parent IN (SELECT id FROM tokens)");
    Query query(database,
                Format("{} WHERE {} ORDER BY position", kSelectTokens, condition.sql()).c_str());
    condition.AddValuesTo(&query);
    return ListRows<v1::TokenInfo>(&query, range, [&] { return TokenOfRow(&query).info; });
  });
}

Status Catalog::DeleteTokens(const std::vector<std::string>& ids) {
  return Guarded([&] {
    SQLite::Transaction transaction(*database_, SQLite::TransactionBehavior::IMMEDIATE);
    Query remember(*database_,
                   "INSERT OR IGNORE INTO revoked_secrets "
                   "SELECT hash FROM tokens WHERE id = ? AND role = ? AND NOT joins");
    Query remove(*database_, "DELETE FROM tokens WHERE id = ?1 OR parent = ?1 OR created_by = ?2");
    for (const std::string& id : ids) {
      remember.Run(id, int64_t{v1::ROLE_AGENT});
      remove.Run(id, CreatedByLink(id));
    }
    transaction.commit();
    return Status();
  });
}

Result<std::vector<std::string>> Catalog::TouchTokens(const std::vector<std::string>& ids) {
  const int64_t now = UnixNs();
  std::vector<std::string> missing;
  std::vector<std::string> due;
  RETURN_IF_ERROR(Reading([&](const SQLite::Database& database) {
    Query query(database, "SELECT last_used_unix_ns, sliding_ns FROM tokens WHERE id = ?");
    for (const std::string& id : ids) {
      query.bind(1, id);
      if (const std::optional<int64_t> last_used = query.Number()) {
        const int64_t sliding_ns = query.getColumn(1).getInt64();
        const int64_t step_ns =
            sliding_ns == 0 ? kLastUseStepNs : std::min(kLastUseStepNs, sliding_ns / 8);
        if (now - *last_used >= step_ns) due.push_back(id);
      } else {
        missing.push_back(id);
      }
      query.reset();
    }
    return Status();
  }));
  if (due.empty()) return missing;
  RETURN_IF_ERROR(Guarded([&] {
    SQLite::Transaction transaction(*database_, SQLite::TransactionBehavior::IMMEDIATE);
    Query touch(
        *database_,
        "UPDATE tokens SET last_used_unix_ns = ?1, "
        "expires_unix_ns = iif(sliding_ns, ?1 + sliding_ns, expires_unix_ns) WHERE id = ?2");
    for (const std::string& id : due) touch.Run(now, id);
    transaction.commit();
    return Status();
  }));
  return missing;
}

Status Catalog::AddUpload(const std::string& id, const std::string& user) {
  constexpr int64_t kForgottenAfterNs = int64_t{7} * 24 * 3600 * kSecond;
  return Guarded([&] {
    SQLite::Transaction transaction(*database_, SQLite::TransactionBehavior::IMMEDIATE);
    Query(*database_, "DELETE FROM uploads WHERE created_unix_ns < ?", UnixNs() - kForgottenAfterNs)
        .exec();
    Query(*database_, "INSERT INTO uploads VALUES (?, ?, ?)", id, user, UnixNs()).exec();
    transaction.commit();
    return Status();
  });
}

Result<bool> Catalog::IsUploadOf(const std::string& id, const std::string& user) {
  return Reading([&](const SQLite::Database& database) -> Result<bool> {
    return Query(database, "SELECT 1 FROM uploads WHERE id = ? AND user = ?", id, user)
        .Number()
        .has_value();
  });
}

}  // namespace warpline::server
