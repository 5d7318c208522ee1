#pragma once

#include "server/api/router.h"
#include "server/runs/run_queue.h"

namespace warpline::server {

// Implements the calls about tokens, the hosts that hold them, and the audit log.
class AccessService {
 public:
  struct Parts {
    Catalog* catalog;
    Authenticator* authenticator;
    Fleet* fleet;
    RunQueue* queue;
  };

  AccessService(Parts parts, std::string public_url)
      : parts_(parts), public_url_(std::move(public_url)) {}
  void AddTo(Router* router);

 private:
  Result<v1::Identity> GetIdentity(const Caller& caller, const v1::GetIdentityRequest& request);
  Result<v1::Token> CreateSignInToken(const Caller& caller,
                                      const v1::CreateSignInTokenRequest& request, AuditNote* note);
  Result<v1::Token> CreateToken(const Caller& caller, const v1::CreateTokenRequest& request,
                                AuditNote* note);
  Result<v1::ListTokensResponse> ListTokens(const Caller& caller,
                                            const v1::ListTokensRequest& request);
  Result<v1::RevokeTokensResponse> RevokeTokens(const Caller& caller,
                                                const v1::RevokeTokensRequest& request,
                                                AuditNote* note);
  Result<v1::ListAuditResponse> ListAudit(const Caller& caller,
                                          const v1::ListAuditRequest& request);
  Result<v1::Host> RemoveHost(const Caller& caller, const v1::RemoveHostRequest& request,
                              AuditNote* note);
  Result<v1::JoinResponse> Join(const Caller& caller, const v1::JoinRequest& request,
                                AuditNote* note);

  Parts parts_;
  std::string public_url_;
};

}  // namespace warpline::server
