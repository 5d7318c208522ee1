#include "cli/commands/run_hosts.h"

#include "cli/local.h"
#include "common/group_spec.h"
#include "common/labels.h"
#include "common/text.h"

namespace warpline::cli {

Result<bool> IsLocalRun(const ProfileOptions& options) {
  if (options.hosts.empty() && options.selector.empty()) return IsLocalHost(options.host);
  ASSIGN_OR_RETURN(const auto chosen, ChosenServer());
  if (chosen || AdvertisedServer()) return false;
  return Status(Code::kNotFound,
                "several hosts, and labels, need a server; choose one with `warpline login URL`");
}

Status SetHostsOfRun(const ProfileOptions& options, v1::StartRunRequest* request) {
  request->set_host(ToUtf8(options.host));
  for (const std::string& host : options.hosts) request->add_hosts(ToUtf8(host));
  ASSIGN_OR_RETURN(*request->mutable_selector(), ParseHostLabels(options.selector));
  return ValidateGroupRequest(*request);
}

std::string DescribeOpenHosts(const v1::Run& run) {
  std::vector<std::string> hosts;
  for (const v1::Member& member : run.members()) {
    if (member.state() < v1::RUN_STATE_DONE) hosts.push_back(member.host());
  }
  return hosts.empty() ? DescribeHostsOf(run) : DescribeHostNames(hosts);
}

}  // namespace warpline::cli
