#include "agent/link/spool.h"

#include "tests/support/unit.h"

namespace warpline::agent {
namespace {

constexpr const char* kSpooledRun = "00000000000a";

TEST(Spool, BelongsToOneAgentAtATimeAndKeepsItsId) {
  const Scratch scratch;
  std::string id;
  {
    const Spool spool = Must(Spool::Open(scratch.root()));
    id = spool.id();
    EXPECT_TRUE(Fails(Spool::Open(scratch.root()), Code::kFailedPrecondition, "another agent"));
  }
  EXPECT_EQ(Must(Spool::Open(scratch.root())).id(), id);
  EXPECT_NE(Must(Spool::Open(scratch.Path("other"))).id(), id);
}

TEST(Spool, TakesARunOnceAndOnlyByAnId) {
  const Scratch scratch;
  const Spool spool = Must(Spool::Open(scratch.root()));
  Must(spool.Add(kSpooledRun));
  EXPECT_TRUE(Fails(spool.Add(kSpooledRun), Code::kAlreadyExists));
  EXPECT_TRUE(Fails(spool.Add("../elsewhere"), Code::kInvalidArgument));
  EXPECT_EQ(spool.Runs(), Texts{kSpooledRun});
  EXPECT_FALSE(spool.Outcome(kSpooledRun).has_value());
  spool.Remove(kSpooledRun);
  EXPECT_FALSE(spool.HoldsData());
}

TEST(Spool, EndsOnlyTheRunsThatADeadAgentLeftUnfinished) {
  const Scratch scratch;
  const std::string finished = "00000000000b";
  v1::RunOutcome cancelled;
  cancelled.set_cancelled(true);
  {
    const Spool spool = Must(Spool::Open(scratch.root()));
    Must(spool.Add(kSpooledRun));
    Must(WriteFileDurably(spool.PathOf(kSpooledRun, v1::RUN_FILE_REPORT), "part"));
    Must(spool.Add(finished));
    Must(spool.SetOutcome(finished, cancelled));
  }
  const Spool spool = Must(Spool::Open(scratch.root()));
  const v1::RunOutcome outcome = spool.Outcome(kSpooledRun).value_or(v1::RunOutcome());
  EXPECT_TRUE(outcome.started());
  EXPECT_TRUE(Mentions(outcome.error(), "the agent died"));
  EXPECT_TRUE(spool.Outcome(finished).value_or(v1::RunOutcome()).cancelled());
}

TEST(Spool, NeedsNoRoomOnTheDiskToOpenAgain) {
  const Scratch scratch;
  Must(Must(Spool::Open(scratch.root())).Add(kSpooledRun));
  EXPECT_TRUE(Must(Spool::Open(scratch.root())).Outcome(kSpooledRun).has_value());
  EXPECT_EQ(ListDirectory(scratch.Path("runs/") + kSpooledRun), Texts{});
}

TEST(Spool, KeepsTheFilesOfARefusedRun) {
  const Scratch scratch;
  const Spool spool = Must(Spool::Open(scratch.root()));
  Must(spool.Add(kSpooledRun));
  Must(WriteFileDurably(spool.PathOf(kSpooledRun, v1::RUN_FILE_REPORT), "data"));
  EXPECT_EQ(Must(ReadFile(spool.SetAside(kSpooledRun) + "/report.wlr")), "data");
  EXPECT_EQ(spool.Runs(), Texts{});
  EXPECT_TRUE(spool.HoldsData());
}

}  // namespace
}  // namespace warpline::agent
