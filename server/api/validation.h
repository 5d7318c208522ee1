// The limits on what a request may hold.
#pragma once

#include "common/status.h"
#include "warpline/v1/agent.pb.h"
#include "warpline/v1/api.pb.h"

namespace warpline::server {

// A host's or a person's name. It may be pasted into a shell or a URL as it is.
Status ValidateIdentityName(const std::string& name);
Status ValidateNameAndTags(const std::string& name,
                           const google::protobuf::Map<std::string, std::string>& tags);
Status ValidateReportFilter(const v1::ReportFilter& filter);
Status ValidateRunSpec(const v1::RunSpec& spec);
Status ValidateStandingSpec(v1::RunSpec spec);
Status ValidateOpenRun(const v1::OpenRunRequest& request);
Status ValidateTokenRequest(const v1::CreateTokenRequest& request);

}  // namespace warpline::server
