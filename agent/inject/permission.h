#pragma once

#include <sys/types.h>

#include <string>
#include <string_view>

#include "agent/host/proc_facts.h"

namespace warpline::agent {

// What the kernel weighs when one process asks to trace another.
struct TraceRequest {
  ProcFacts tracer;
  uid_t tracer_uid = 0;
  gid_t tracer_gid = 0;
  // The other's /proc/PID/status.
  std::string_view status;
  bool dumpable = true;
};

// Why the kernel refused, and the fix.
std::string ExplainTraceDenial(const TraceRequest& request);

}  // namespace warpline::agent
