#include "agent/inject/permission.h"

#include <gtest/gtest.h>
#include <linux/capability.h>

#include "common/text.h"

namespace warpline::agent {
namespace {

std::string DenialFor(const ProcFacts& tracer, int gid = 100, int capabilities = 0) {
  const std::string status =
      Format("Uid:\t7\t7\t7\t7\nGid:\t100\t{}\t100\t100\nCapPrm:\t{:016x}\n", gid, capabilities);
  return ExplainTraceDenial({tracer, 7, 100, status});
}

TEST(TraceDenial, NamesTheRuleThatRefused) {
  const auto says = [](const std::string& text, const char* words) {
    EXPECT_NE(text.find(words), std::string::npos) << text;
  };
  constexpr uint64_t kPtrace = uint64_t{1} << CAP_SYS_PTRACE;
  says(DenialFor({.ptrace_scope = 1}), "sysctl -w kernel.yama.ptrace_scope=0");
  says(DenialFor({.ptrace_scope = 3, .capabilities = kPtrace}), "until the next boot");
  says(DenialFor({.ptrace_scope = 1}, 200), "group 200");
  says(DenialFor({}, 100, 1 << CAP_NET_RAW), "holds capabilities");
  says(DenialFor({.capabilities = kPtrace, .in_user_namespace = true}), "user namespace");
  says(DenialFor({.ptrace_scope = 1, .capabilities = kPtrace}, 200), "AppArmor");
}

}  // namespace
}  // namespace warpline::agent
