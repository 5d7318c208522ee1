#include <random>

#include "common/endpoint.h"
#include "common/output_log.h"
#include "common/report/slice_codec.h"
#include "common/text.h"
#include "common/token.h"
#include "tests/support/unit.h"

namespace warpline {
namespace {

std::vector<Slice> ThroughCodec(const std::vector<Slice>& slices) {
  std::vector<Slice> decoded(3);
  Must(DecodeSlices(EncodeSlices(slices).bytes, &decoded));
  return decoded;
}

TEST(SliceCodec, KeepsExtremeValues) {
  const std::vector<Slice> slices = {
      {INT64_MAX, INT64_MAX, UINT64_MAX, UINT64_MAX, UINT64_MAX, UINT32_MAX, UINT32_MAX},
      {},
      {INT64_MIN, INT64_MIN, uint64_t{1} << 63, 1, uint64_t{1} << 63, 1U << 31, 1},
      {-1, -1, 1, 0, 1, 0, 0}};
  EXPECT_EQ(ThroughCodec(slices), slices);
}

TEST(SliceCodec, KeepsRandomSlicesOfEveryWidth) {
  std::mt19937_64 random(1);
  for (int shift = 0; shift < 64; ++shift) {
    const auto draw = [&] { return random() >> shift; };
    std::vector<Slice> slices(shift == 0 ? kMaxSlicesPerChunk : 63 - shift);
    for (Slice& slice : slices) {
      slice = {static_cast<int64_t>(draw()),  static_cast<int64_t>(draw()), draw(), draw(), draw(),
               static_cast<uint32_t>(draw()), static_cast<uint32_t>(draw())};
    }
    EXPECT_EQ(ThroughCodec(slices), slices) << shift;
  }
}

TEST(SliceCodec, RefusesCutColumnsAndIgnoresExtraOnes) {
  const std::vector<Slice> slices = {{1000, 20, 3, 4, 5, 6, 7}, {90000, 300, 4, 4, 9, 6, 8}};
  const std::string bytes = EncodeSlices(slices).bytes;
  std::vector<Slice> decoded;
  for (size_t size = 0; size < bytes.size(); ++size) {
    EXPECT_TRUE(Fails(DecodeSlices(bytes.substr(0, size), &decoded), Code::kDataLoss)) << size;
  }
  EXPECT_TRUE(Fails(DecodeSlices("\xff\xff\xff\xff" + bytes.substr(4), &decoded), Code::kDataLoss));
  Must(DecodeSlices(bytes + "\001xy", &decoded));
  EXPECT_EQ(decoded, slices);
}

TEST(Endpoint, ChoosesTlsAndPortFromTheAddress) {
  const auto url = [](const char* address) { return Must(Endpoint::Parse(address)).Url(); };
  EXPECT_EQ(url("localhost"), "http://localhost:7460");
  EXPECT_EQ(url("127.8.0.1:9"), "http://127.8.0.1:9");
  EXPECT_EQ(url("[::1]:80"), "http://[::1]:80");
  EXPECT_EQ(url("GPU1.example"), "https://gpu1.example:7460");
  EXPECT_EQ(url("127.0.0.1.example"), "https://127.0.0.1.example:7460");
  EXPECT_EQ(url("https://localhost/"), "https://localhost:443");
  EXPECT_EQ(url("http://gpu1"), "http://gpu1:80");
}

TEST(Endpoint, RefusesWhatIsNoAddress) {
  for (const char* address : {"", ":80", "ftp://a", "a:", "a:65536", "a:-1", "a/path", "user@a",
                              "[::1", "[::1]80", "[]", "a b"}) {
    EXPECT_TRUE(Fails(Endpoint::Parse(address), Code::kInvalidArgument, "not an address"))
        << address;
  }
}

TEST(Token, CarriesAnOptionalPin) {
  const std::string secret = NewTokenSecret();
  EXPECT_EQ(secret.size(), 43U);
  EXPECT_NE(secret, NewTokenSecret());
  EXPECT_EQ(TokenWithPin(secret, ""), secret);
  EXPECT_EQ(TokenPin(secret), "");
  const std::string token = TokenWithPin(secret, "abc");
  EXPECT_EQ(TokenSecret(token), secret);
  EXPECT_EQ(TokenPin(token), "abc");
  EXPECT_TRUE(LooksLikeToken(token));
  EXPECT_FALSE(LooksLikeToken(token + "\r\n"));
  EXPECT_FALSE(LooksLikeToken("abc"));
  EXPECT_EQ(Sha256Hex("abc"), "ba7816bf8f01cfea414140de5dae2223b00361a396177a9cb410ff61f20015ad");
}

TEST(Token, IdsAreSafeAsFileNames) {
  EXPECT_TRUE(IsId(NewId()));
  for (const char* text : {"", "0123456789a", "0123456789AB", "../456789abc"}) {
    EXPECT_FALSE(IsId(text)) << text;
  }
}

TEST(Utf8, ReplacesEachInvalidByte) {
  EXPECT_EQ(ToUtf8("µs 核 😀"), "µs 核 😀");
  EXPECT_EQ(ToUtf8("x\xffy"), "x\uFFFDy");
  EXPECT_EQ(ToUtf8("cut\xe6\xa0"), "cut\uFFFD\uFFFD");
  EXPECT_FALSE(IsUtf8("\xc0\xaf"));
  EXPECT_FALSE(IsUtf8("\xed\xa0\x80"));
  std::mt19937 random(2);
  for (int round = 0; round < 500; ++round) {
    std::string bytes(random() % 24, '\0');
    for (char& byte : bytes) byte = static_cast<char>(random());
    ASSERT_TRUE(IsUtf8(ToUtf8(bytes))) << Hex(bytes);
  }
}

TEST(OutputLog, GivesTheSameFramesWhereverItIsCut) {
  const std::string log = EncodeOutputFrame({false, "out"}) + EncodeOutputFrame({true, "error"});
  EXPECT_EQ(Hex(log), "030000006f7574050000806572726f72");
  for (size_t cut = 0; cut <= log.size(); ++cut) {
    std::string_view head = std::string_view(log).substr(0, cut);
    std::vector<OutputFrame> frames = TakeOutputFrames(&head);
    std::string_view tail = std::string_view(log).substr(cut - head.size());
    for (const OutputFrame& frame : TakeOutputFrames(&tail)) frames.push_back(frame);
    ASSERT_EQ(frames.size(), 2U);
    EXPECT_TRUE(!frames[0].is_stderr && frames[0].data == "out");
    EXPECT_TRUE(frames[1].is_stderr && frames[1].data == "error");
  }
}

}  // namespace
}  // namespace warpline
