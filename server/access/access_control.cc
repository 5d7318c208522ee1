#include "server/access/access_control.h"

#include "common/file.h"
#include "common/process.h"
#include "common/text.h"
#include "common/token.h"

namespace warpline::server {
namespace {

Result<ProxyRoles> ProxyRolesOf(const AccessOptions& options) {
  ProxyRoles roles = {.usual = v1::ROLE_UNSPECIFIED};
  for (const v1::Role role : {v1::ROLE_VIEWER, v1::ROLE_OPERATOR, v1::ROLE_ADMIN}) {
    if (RoleName(role) == options.proxy_role) roles.usual = role;
  }
  if (roles.usual == v1::ROLE_UNSPECIFIED) {
    return Error(Code::kInvalidArgument, "--proxy-role is viewer, operator or admin, not '{}'",
                 options.proxy_role);
  }
  for (const std::string& name : options.proxy_operators) roles.by_name[name] = v1::ROLE_OPERATOR;
  for (const std::string& name : options.proxy_admins) roles.by_name[name] = v1::ROLE_ADMIN;
  return roles;
}

bool IsFullSecret(std::string_view secret) {
  return secret.size() == NewTokenSecret().size() && secret.starts_with("wl_") &&
         secret.find_first_not_of("0123456789abcdefABCDEF", 3) == std::string_view::npos;
}

// Adds the hash of each good line, even if another is bad. The error quotes none.
Status HashTokenLines(std::string_view text, std::set<std::string>* hashes) {
  Status status;
  for (const std::string_view line : Split(text, '\n')) {
    if (IsFullSecret(TokenSecret(Trim(line)))) {
      hashes->insert(HashOfToken(Trim(line)));
    } else if (!Trim(line).empty()) {
      status = {Code::kInvalidArgument, "each line must be wl_ and 40 hexadecimal digits"};
    }
  }
  return status;
}

}  // namespace

AccessControl::AccessControl(Setting setting, TrustedProxies proxies, ProxyRoles roles)
    : setting_(std::move(setting)),
      proxies_(std::move(proxies)),
      authenticator_(setting_.catalog, setting_.pin, std::move(roles)),
      audit_(setting_.catalog) {}

AccessControl::~AccessControl() {
  authenticator_.RecordUses({}).status().Ignore();
  audit_.EndMinute();
}

Result<std::unique_ptr<AccessControl>> AccessControl::Start(Setting setting) {
  ASSIGN_OR_RETURN(TrustedProxies proxies, TrustedProxies::Parse(setting.options.trusted_proxies,
                                                                 setting.options.proxy_header));
  ASSIGN_OR_RETURN(ProxyRoles roles, ProxyRolesOf(setting.options));
  std::unique_ptr<AccessControl> control(
      new AccessControl(std::move(setting), std::move(proxies), std::move(roles)));
  if (control->is_private()) {
    control->admin_token_ =
        control->authenticator_.IssueInMemory(NewTokenRecord(ToUtf8(UserName()), v1::ROLE_ADMIN));
    return control;
  }
  ASSIGN_OR_RETURN(control->admin_token_, control->KeepAdminToken());
  RETURN_IF_ERROR(control->FollowTokenFiles());
  return control;
}

// Whoever can read the data directory is its admin, so a token that was revoked is replaced.
Result<std::string> AccessControl::KeepAdminToken() {
  const std::string& path = setting_.admin_token_path;
  const Result<std::string> saved = ReadFile(path);
  if (saved.ok()) {
    ASSIGN_OR_RETURN(const auto found,
                     setting_.catalog->FindTokens({.hash = HashOfToken(Trim(*saved))}));
    // The pin changes with the certificate.
    std::string token = TokenWithPin(TokenSecret(Trim(*saved)), setting_.pin);
    if (!found.empty() && token != Trim(*saved)) {
      RETURN_IF_ERROR(WriteFileDurably(path, token + "\n"));
    }
    if (!found.empty()) return token;
  } else if (saved.status().code() != Code::kNotFound) {
    return saved.status();
  }
  TokenRecord record = NewTokenRecord(ToUtf8(UserName()), v1::ROLE_ADMIN);
  record.info.set_created_by(BaseName(path));
  ASSIGN_OR_RETURN(const IssuedToken issued, authenticator_.Issue(record));
  if (Status written = WriteFileDurably(path, issued.token + "\n"); !written.ok()) {
    setting_.catalog->DeleteTokens({issued.info.id()}).Ignore();
    return written;
  }
  return issued.token;
}

Status AccessControl::FollowTokenFile(const std::string& flag, const std::string& path, Need need) {
  const Result<std::string> text = path.empty() ? std::string() : ReadFile(path);
  // A file that is gone holds no token, but one that cannot be read just now may.
  if (!text.ok() && text.status().code() != Code::kNotFound) return text.status().In(flag);
  std::set<std::string> wanted;
  const Status read = text.ok() ? HashTokenLines(*text, &wanted).In(path) : text.status();

  const auto note = [&](const char* action, const v1::TokenInfo& info) {
    AuditNote entry(&audit_, {}, action);
    entry.SetSubject(info.id());
    entry.SetDetail("by " + flag);
    entry.Finish({});
  };
  ASSIGN_OR_RETURN(const auto held, setting_.catalog->FindTokens({.created_by = flag}));
  for (const TokenRecord& record : held) {
    if (wanted.erase(record.hash) != 0) continue;
    RETURN_IF_ERROR(setting_.catalog->DeleteTokens({record.info.id()}));
    note("RevokeTokens", record.info);
  }
  for (const std::string& hash : wanted) {
    TokenRecord record = NewTokenRecord(need.joins ? "join" : "admin", need.role);
    record.info.set_joins(need.joins);
    record.info.set_created_by(flag);
    record.kind = TokenKind::kInstalled;
    record.hash = hash;
    RETURN_IF_ERROR(setting_.catalog->AddToken(record).In(flag));
    note("CreateToken", record.info);
  }
  return read.In(flag);
}

Status AccessControl::FollowTokenFiles() {
  const AccessOptions& options = setting_.options;
  const Status admin =
      FollowTokenFile("--admin-token-file", options.admin_token_file, v1::ROLE_ADMIN);
  const Status join = FollowTokenFile("--join-token-file", options.join_token_file, kJoiningAgent);
  return admin.ok() ? join : admin;
}

Status AccessControl::FollowConnections() {
  ASSIGN_OR_RETURN(const auto gone, authenticator_.RecordUses(setting_.fleet->TokensInUse()));
  setting_.fleet->EvictTokens(gone);
  return {};
}

Status AccessControl::PruneAudit() {
  if (MonotonicNs() < next_minute_ns_) return {};
  next_minute_ns_ = MonotonicNs() + 60 * kSecond;
  audit_.EndMinute();
  return is_private() ? Status() : audit_.Prune(setting_.options.retain_audit_ns);
}

Status AccessControl::Attend() {
  if (MonotonicNs() < next_second_ns_) return last_attended_;
  next_second_ns_ = MonotonicNs() + kSecond;
  // One that fails must not hold up the others.
  last_attended_ = {};
  for (const Status& status :
       {FollowConnections(), PruneAudit(), is_private() ? Status() : FollowTokenFiles(),
        is_private() ? Status() : KeepAdminToken().status()}) {
    if (!status.ok()) last_attended_ = status;
  }
  return last_attended_;
}

}  // namespace warpline::server
