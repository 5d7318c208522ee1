// The gate's verdicts on the step times of 72 recordings from a shared H200 host.

#include "common/text.h"
#include "server/analysis/compare/check.h"
#include "tests/support/simulated_program.h"

namespace warpline::server {
namespace {

// A program with one kernel a step, whose steps take as long as the recorded ones.
Runs ReplayedRuns(std::string_view workload, std::string_view kind) {
  const std::string table = Must(ReadFile(FixturePath("check/steps.tsv")));
  Runs runs;
  for (const std::string_view line : Split(table, '\n')) {
    const std::vector<std::string_view> cells = Split(line, '\t');
    if (cells[0] != workload || cells[1] != kind) continue;
    const auto time_ns = [&](size_t at) {
      return std::stol(std::string(cells[at])) * kMicrosecond;
    };
    SimulatedProgram program;
    for (size_t at = 3; at < cells.size(); ++at) {
      const int64_t end_ns = program.now_ns() + time_ns(at);
      program.InRange("step", [&] {
        program.Launch("work", time_ns(2));
        program.Compute(end_ns - program.now_ns());
      });
    }
    runs.push_back(std::make_shared<const Measurements>(Must(Measure(program.Finish()))));
  }
  return runs;
}

// How many of the recordings of `kind`, taken `together` at a time, get each verdict.
std::map<v1::Verdict, int> RecordedVerdicts(std::string_view workload, std::string_view kind,
                                            int together) {
  const Runs base = ReplayedRuns(workload, "base");
  const Runs runs = ReplayedRuns(workload, kind);
  v1::CheckReportsRequest request;
  request.add_base_reports("base");
  std::map<v1::Verdict, int> verdicts;
  for (auto first = runs.begin(); runs.end() - first >= together; first += together) {
    ++verdicts[Must(CheckRuns(base, Runs(first, first + together), request)).verdict()];
  }
  return verdicts;
}

TEST(RecordedGate, OneRunOfTrainIsEnough) {
  EXPECT_EQ(RecordedVerdicts("train", "same", 1)[v1::VERDICT_PASSED], 20);
  EXPECT_EQ(RecordedVerdicts("train", "slow", 1)[v1::VERDICT_REGRESSED], 3);
}

TEST(RecordedGate, ThreeRunsOfDecodeAreEnough) {
  auto unchanged = RecordedVerdicts("decode", "same", 3);
  EXPECT_EQ(unchanged[v1::VERDICT_PASSED] + unchanged[v1::VERDICT_INCONCLUSIVE], 7);
  EXPECT_EQ(RecordedVerdicts("decode", "slow", 3)[v1::VERDICT_REGRESSED], 5);
}

// Single unchanged and slower runs overlap, so some error is unavoidable.
TEST(RecordedGate, OneRunOfDecodeIsRarelyWrongAndNeverSilentlyMissed) {
  auto unchanged = RecordedVerdicts("decode", "same", 1);
  EXPECT_GE(unchanged[v1::VERDICT_PASSED] + unchanged[v1::VERDICT_INCONCLUSIVE], 20);
  auto slower = RecordedVerdicts("decode", "slow", 1);
  EXPECT_GE(slower[v1::VERDICT_REGRESSED], 12);
  EXPECT_EQ(slower[v1::VERDICT_PASSED], 0);
}

}  // namespace
}  // namespace warpline::server
