#include "common/kernel_name.h"

#include "tests/support/unit.h"

namespace warpline {
namespace {

TEST(FunctionName, DropsTheReturnTypeAndParameters) {
  for (const auto& [name, function] : std::vector<std::pair<const char*, const char*>>{
           {"", ""},
           {"add_kernel", "add_kernel"},
           {"scale(float*, int)", "scale"},
           {"(anonymous namespace)::scale(void (*)(int))", "(anonymous namespace)::scale"},
           {"void a::k<4, f(int)::{lambda()#1}>(int)", "a::k<4, f(int)::{lambda()#1}>"},
           {"std::enable_if<!(false), void>::type gemv<int, int>(P<int>)", "gemv<int, int>"},
           {"void cut<float, (anonymous", "cut<float, (anonymous"},
           {"odd)", "odd)"}}) {
    EXPECT_EQ(FunctionName(name), function);
  }
}

TEST(KernelPattern, SearchesTheFunctionNameAlone) {
  const auto matches = [](const char* pattern) {
    return Must(KernelPattern::Parse(pattern)).Matches("void ns::scale<float>(double*)");
  };
  EXPECT_TRUE(matches("") && matches("^ns::sc") && matches("<float>$") && matches("x|scale"));
  EXPECT_FALSE(matches("void") || matches("double") || matches("Scale"));
  EXPECT_TRUE(Fails(KernelPattern::Parse("a("), Code::kInvalidArgument, "missing )"));
}

}  // namespace
}  // namespace warpline
