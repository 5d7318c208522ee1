#include "common/group_spec.h"

#include <algorithm>
#include <cctype>
#include <set>

#include "common/labels.h"
#include "common/text.h"

namespace warpline {

bool IsGroupVariable(std::string_view name, std::string_view value) {
  if (name == kHostIndexVariable || name == kHostCountVariable) {
    return ParseInteger<uint16_t>(value).has_value();
  }
  return name == kFirstHostVariable && !value.starts_with('-') &&
         std::all_of(value.begin(), value.end(), [](unsigned char c) {
           return std::isalnum(c) != 0 || c == '.' || c == '-' || c == '_' || c == '@';
         });
}

Status ValidateGroupRequest(const v1::StartRunRequest& request) {
  const auto refuse = [](std::string why) {
    return Status(Code::kInvalidArgument, std::move(why));
  };
  const v1::RunSpec& spec = request.spec();
  if (spec.start_server_ns() != 0) return refuse("only the server sets start_server_ns");
  if (!IsGroupRequest(request)) return {};
  if (!request.host().empty() || (!request.hosts().empty() && !request.selector().empty())) {
    return refuse("choose hosts either by name or by their labels, not both");
  }
  if (request.hosts_size() > kMaxHostsOfRun) {
    return refuse(Format("a run takes at most {} hosts", kMaxHostsOfRun));
  }
  std::set<std::string_view> seen;
  for (const std::string& host : request.hosts()) {
    if (host.empty()) return refuse("a host's name is empty");
    if (!seen.insert(host).second) return refuse(Format("the host {} is named twice", host));
  }
  if (spec.has_counters()) {
    return refuse(
        "kernels are measured on one host at a time, since replaying them would leave the other "
        "hosts waiting; choose one with --host");
  }
  if (spec.has_watch()) return refuse("a watch stands on one host; make one for each");
  if (!spec.sent().empty()) {
    return refuse("--send works with one host; for several, put the files where all can read them");
  }
  return ValidateHostLabels(request.selector());
}

std::string DescribeHostNames(const std::vector<std::string>& hosts) {
  constexpr size_t kMostNamed = 4;
  if (hosts.size() <= kMostNamed) return Join(hosts, ", ");
  return Format("{}, {} and {} more", hosts[0], hosts[1], hosts.size() - 2);
}

std::string DescribeHostsOf(const v1::Run& run) {
  std::vector<std::string> hosts;
  for (const v1::Member& member : run.members()) hosts.push_back(member.host());
  return IsGroup(run) ? DescribeHostNames(hosts) : run.host();
}

}  // namespace warpline
