#include "common/clock.h"
#include "common/deadline.h"
#include "common/quantity.h"
#include "server/operation/rate_limiter.h"
#include "tests/support/unit.h"

namespace warpline::server {
namespace {

int CountAllowed(RateLimiter* limiter, const std::string& key, int64_t now_ns) {
  int allowed = 0;
  for (int i = 0; i < 1000; ++i) allowed += limiter->Allow(key, now_ns) ? 1 : 0;
  return allowed;
}

TEST(RateLimiter, AllowsABurstThenTheRateAndForgetsFullBuckets) {
  RateLimiter limiter(5);
  EXPECT_EQ(CountAllowed(&limiter, "a", kSecond), 50);
  EXPECT_EQ(CountAllowed(&limiter, "b", kSecond), 50);
  EXPECT_EQ(CountAllowed(&limiter, "a", 3 * kSecond), 10);
  EXPECT_EQ(CountAllowed(&limiter, "a", 3600 * kSecond), 50);
  EXPECT_EQ(limiter.size(), 1U);

  RateLimiter off(0);
  EXPECT_EQ(CountAllowed(&off, "a", kSecond), 1000);
}

TEST(Deadline, StopsEndlessWorkAndEndsWithItsScope) {
  const auto endless = []() -> Status {
    for (uint64_t i = 0;; ++i) CheckDeadlineAt(i);
  };
  EXPECT_TRUE(Fails(WithDeadline(kMillisecond, endless), Code::kDeadlineExceeded));
  EXPECT_FALSE(DeadlineHasPassed());
  const auto missing = [] { return Status(Code::kNotFound, "gone"); };
  EXPECT_TRUE(Fails(WithDeadline(3600 * kSecond, missing), Code::kNotFound));
}

TEST(ParseSize, ReadsBinaryAndDecimalUnits) {
  EXPECT_EQ(Must(ParseSize("7")), 7U);
  EXPECT_EQ(Must(ParseSize("1.5KiB")), 1536U);
  EXPECT_EQ(Must(ParseSize("500Gi")), uint64_t{500} << 30);
  EXPECT_EQ(Must(ParseSize("2TB")), 2'000'000'000'000U);
  for (const char* text : {"", "B", "GiB", "-1", "1 GiB", "1gib", "nan", "9999999TiB"}) {
    EXPECT_TRUE(Fails(ParseSize(text), Code::kInvalidArgument, "is not a size")) << text;
  }
}

}  // namespace
}  // namespace warpline::server
