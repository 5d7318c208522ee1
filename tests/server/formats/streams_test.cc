#include <zstd.h>

#include <random>

#include "common/json.h"
#include "server/formats/json_stream.h"
#include "tests/server/formats/imported.h"

namespace warpline::server {
namespace {

std::string ZstdFrame(std::string_view data) {
  std::string frame(ZSTD_compressBound(data.size()), '\0');
  frame.resize(ZSTD_compress(frame.data(), frame.size(), data.data(), data.size(), 1));
  return frame;
}

Result<std::string> UnpackedBytes(std::string_view file) {
  const Scratch scratch;
  ASSIGN_OR_RETURN(Input input, Input::Open(scratch.Write("in", file)));
  RETURN_IF_ERROR(input.CopyTo(scratch.Path("out")));
  return ReadFile(scratch.Path("out"));
}

TEST(InputTest, ReadsEveryZstdFrameAndNoticesACut) {
  std::mt19937 random(1);
  std::string data(1 << 20, '\0');
  for (char& byte : data) byte = static_cast<char>(random() % 64);
  const std::string frame = ZstdFrame(data);
  EXPECT_TRUE(Must(UnpackedBytes(frame + ZstdFrame("") + frame)) == data + data);
  EXPECT_TRUE(Fails(UnpackedBytes(frame.substr(0, frame.size() - 1)), Code::kDataLoss, "trunc"));
  EXPECT_TRUE(Fails(UnpackedBytes(frame + "garbage"), Code::kDataLoss, "zstd"));
}

TEST(InputTest, StopsABombSoonAfterItsAllowance) {
  const std::string frame = ZstdFrame(std::string(16 << 20, ' '));
  std::string bomb;
  for (int i = 0; i < 1000; ++i) bomb += frame;
  const Scratch scratch;
  Input input = Must(Input::Open(scratch.Write("in", bomb)));
  EXPECT_TRUE(Fails(input.CopyTo(scratch.Path("out")), Code::kInvalidArgument, "times its size"));
  EXPECT_LT(FileSize(scratch.Path("out")), 2 * Input::kFreeBytes);
}

TEST(JsonValueTest, ScalesNumbersExactly) {
  const std::vector<std::pair<std::string, std::optional<int64_t>>> cases = {
      {"1712867402348256.123", 1712867402348256123},
      {"1.712867402348256e+15", 1712867402348256000},
      {"68.0", 68000},
      {"7", 7000},
      {"\"2.5\"", 2500},
      {"-0.25", -250},
      {"6.8799999999", 6880},
      {"0.0004", 0},
      {"5E-4", 1},
      {"1e-9", 0},
      {"\"0e30000\"", 0},
      {"9223372036854775.807", INT64_MAX},
      {"9223372036854775.808", std::nullopt},
      {"1e300", std::nullopt},
      {"\"1,5\"", std::nullopt},
      {"\"1.2.3\"", std::nullopt},
      {"\"\"", std::nullopt},
      {"null", std::nullopt},
  };
  JsonParser parser;
  for (const auto& [number, expected] : cases) {
    std::string text = number;
    EXPECT_EQ(parser.Parse(text).Scaled(3), expected) << number;
  }
}

// The text of each member's "v", or the member's own.
Result<Texts> StreamedMembers(std::string_view document) {
  const Scratch scratch;
  ASSIGN_OR_RETURN(Input input, Input::Open(scratch.Write("in", document)));
  JsonStream json(&input);
  Texts found;
  RETURN_IF_ERROR(json.ForEachMember([&](std::string_view key) -> Status {
    if (key == "skip") return json.Skip();
    ASSIGN_OR_RETURN(const JsonValue value, json.Value());
    found.emplace_back(value["v"].exists() ? value["v"].text() : value.text());
    return {};
  }));
  RETURN_IF_ERROR(json.Finish());
  return found;
}

constexpr std::string_view kAwkwardJson =
    R"({"a\"":{"v":"}\\","w":[{"]":"\""}]},"skip":["\\\"]"],"b":"[\"x","c":-12.5,"d":"",})";

TEST(JsonStreamTest, FindsItemsWhereverAReadEnds) {
  constexpr size_t kReadBytes = size_t{256} << 10;
  for (size_t before = 0; before <= kAwkwardJson.size(); ++before) {
    const std::string document = std::string(kReadBytes - before, ' ').append(kAwkwardJson);
    EXPECT_EQ(Must(StreamedMembers(document)), (Texts{"}\\", "[\"x", "-12.5", ""})) << before;
  }
}

TEST(JsonStreamTest, FindsItemsWhereverABlockEnds) {
  const Texts parts = {"\"", "\\", "]", "}", "{", "|", "plain text that fills a block"};
  std::mt19937 random(1);
  Texts texts(2000);
  std::string document = "{";
  for (std::string& text : texts) {
    while (random() % 8 != 0) text += parts[random() % parts.size()];
    document += Format(R"("k":{{"a":"b","c":"d","e":["f"],"v":{}}},)", JsonString(text));
  }
  EXPECT_EQ(Must(StreamedMembers(document + "}")), texts);
}

TEST(JsonStreamTest, CallsEveryPrefixTruncated) {
  for (size_t size = 0; size < kAwkwardJson.size(); ++size) {
    EXPECT_TRUE(Fails(StreamedMembers(kAwkwardJson.substr(0, size)), Code::kDataLoss, "truncated"))
        << size;
  }
}

TEST(JsonStreamTest, SkipsWhatIsTooLargeToTake) {
  const std::string large = '"' + std::string(JsonStream::kMaxItemBytes, 'x') + '"';
  EXPECT_EQ(Must(StreamedMembers(R"({"skip":)" + large + R"(,"a":1})")), Texts{"1"});
  EXPECT_TRUE(Fails(StreamedMembers(R"({"a":)" + large + "}"), Code::kInvalidArgument, "8 MiB"));
}

TEST(JsonStreamTest, SaysWhereTheOutlineIsWrong) {
  EXPECT_TRUE(Fails(StreamedMembers(R"({"a":1 "b":2})"), Code::kDataLoss, "byte 7: expected ','"));
}

}  // namespace
}  // namespace warpline::server
