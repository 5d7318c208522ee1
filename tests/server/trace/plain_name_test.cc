#include "server/trace/plain_name.h"

#include <gtest/gtest.h>

namespace warpline::server {
namespace {

TEST(NameHolds, FindsANameAsItIsShown) {
  const char* name =
      "void at::native::(anonymous namespace)::norm<at::Var, std::array<char*, 2> >(int)";
  EXPECT_EQ(WithoutNamespaces(name), "void norm<Var, array<char*, 2>>(int)");
  for (const char* part : {"norm<Var, array<char*, 2>>", "NORM<var, arr…", "at::native"}) {
    EXPECT_TRUE(NameHolds(name, part)) << part;
  }
  for (const char* part : {"norm<Mean", "aten::norm", "…"})
    EXPECT_FALSE(NameHolds(name, part)) << part;
}

}  // namespace
}  // namespace warpline::server
