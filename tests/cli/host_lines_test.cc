#include "cli/output/host_lines.h"

#include <gtest/gtest.h>

namespace warpline::cli {
namespace {

std::string AddFromHost(HostLines* lines, const char* host, const std::string& data,
                        bool is_stderr = false) {
  v1::Output output;
  output.set_host(host);
  output.set_data(data);
  output.set_is_stderr(is_stderr);
  return lines->Add(output).data();
}

TEST(HostLines, KeepsEachLineWholeHoweverThePiecesInterleave) {
  HostLines lines;
  EXPECT_EQ(AddFromHost(&lines, "a", "one\n\ntw"), "a: one\na: \n");
  EXPECT_EQ(AddFromHost(&lines, "b", "other\nlast"), "b: other\n");
  EXPECT_EQ(AddFromHost(&lines, "a", "error\n", true), "a: error\n");
  EXPECT_EQ(AddFromHost(&lines, "a", "o\n"), "a: two\n");
  const std::vector<v1::Output> rest = lines.Finish();
  ASSERT_EQ(rest.size(), 1);
  EXPECT_EQ(rest[0].data(), "b: last\n");
}

TEST(HostLines, HoldsBackNeitherAProgressBarNorAnEndlessLine) {
  HostLines lines;
  EXPECT_EQ(AddFromHost(&lines, "a", "\r10%\r20%\r\n"), "a: 10%\ra: 20%\r\n");
  EXPECT_TRUE(AddFromHost(&lines, "a", std::string(100'000, 'x')).ends_with("x\n"));
}

}  // namespace
}  // namespace warpline::cli
