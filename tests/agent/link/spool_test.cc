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

TEST(Spool, KeepsOutcomesAndOpeningsForTheNextAgent) {
  const Scratch scratch;
  v1::OpenRunRequest opening;
  opening.set_run("00000000000b");
  opening.set_user("ada");
  v1::RunOutcome cancelled;
  cancelled.set_cancelled(true);
  {
    const Spool spool = Must(Spool::Open(scratch.root()));
    Must(spool.Add(kSpooledRun));
    Must(spool.Add(opening));
    Must(spool.SetOutcome(opening.run(), cancelled));
  }
  const Spool spool = Must(Spool::Open(scratch.root()));
  EXPECT_FALSE(spool.Outcome(kSpooledRun).has_value());
  EXPECT_FALSE(spool.Opening(kSpooledRun).has_value());
  EXPECT_TRUE(spool.Outcome(opening.run()).value_or(v1::RunOutcome()).cancelled());
  const v1::OpenRunRequest kept = spool.Opening(opening.run()).value_or(v1::OpenRunRequest());
  EXPECT_EQ(kept.user(), "ada");
  EXPECT_EQ(kept.spool_id(), spool.id());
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
