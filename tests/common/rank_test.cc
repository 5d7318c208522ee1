#include "common/rank.h"

#include "common/text.h"
#include "tests/support/unit.h"

namespace warpline {
namespace {

std::string PlaceBy(std::string_view variables) {
  const std::vector<std::string_view> words = Split(variables, ' ');
  const std::optional<JobRank> found = FindRank({words.begin(), words.end()});
  return found ? Format("{}/{} {}", found->rank, found->world_size, found->job) : "none";
}

TEST(RankTest, TheInnermostLauncherCounts) {
  const std::string srun = "SLURM_JOB_ID=7 SLURM_STEP_ID=2 SLURM_PROCID=1 SLURM_STEP_NUM_TASKS=4";
  const std::string mpirun = " OMPI_COMM_WORLD_RANK=5 OMPI_COMM_WORLD_SIZE=8 PMIX_NAMESPACE=99";
  const std::string torchrun = " RANK=9 WORLD_SIZE=16 MASTER_ADDR=a MASTER_PORT=1";
  EXPECT_EQ(PlaceBy(srun), "1/4 slurm 7.2");
  EXPECT_EQ(PlaceBy(srun + " PMIX_RANK=1 PMIX_NAMESPACE=slurm.pmix.7.2"), "1/4 slurm 7.2");
  EXPECT_EQ(PlaceBy(srun + " PMI_RANK=3 PMI_SIZE=6"), "3/6 slurm 7.2");
  EXPECT_EQ(PlaceBy(srun + mpirun), "5/8 mpi 99");
  EXPECT_EQ(PlaceBy(srun + mpirun + torchrun + " TORCHELASTIC_RUN_ID=none"), "9/16 torchrun a:1");
  EXPECT_EQ(PlaceBy(srun + torchrun + " TORCHELASTIC_RUN_ID=x"), "9/16 torchrun x");
  EXPECT_EQ(PlaceBy("MV2_COMM_WORLD_RANK=1 MV2_COMM_WORLD_SIZE=2"), "1/2 ");
  EXPECT_EQ(PlaceBy("PMIX_RANK=3 PMIX_NAMESPACE=a\x1b\xff"), "3/0 mpi a??");
}

TEST(RankTest, OtherUsesOfTheVariablesGiveNoRank) {
  for (const char* variables :
       {"RANK=1", "RANK=first WORLD_SIZE=2", "RANK=2 WORLD_SIZE=2", "RANK=-1 WORLD_SIZE=2",
        "RANK=1 WORLD_SIZE=4000000000", "LOCAL_RANK=1 LOCAL_WORLD_SIZE=2",
        "SLURM_JOB_ID=7 SLURM_JOB_NODELIST=a SLURM_PROCID=0 SLURM_NTASKS=8",
        "SLURM_JOB_ID=7 SLURM_STEP_ID=4294967290 SLURM_PROCID=0 SLURM_NTASKS=8"}) {
    EXPECT_EQ(PlaceBy(variables), "none") << variables;
  }
}

TEST(RankTest, RanksAreDescribedInRuns) {
  EXPECT_EQ(DescribeRanks({3}), "rank 3");
  EXPECT_EQ(DescribeRanks({0, 1, 2, 5, 7, 8}), "ranks 0-2, 5, 7, 8");
}

}  // namespace
}  // namespace warpline
