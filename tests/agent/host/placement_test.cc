#include "agent/host/placement.h"

#include "common/text.h"
#include "tests/support/unit.h"

namespace warpline::agent {
namespace {

constexpr const char* kPodUid = "0b7632a2-a56e-4278-987a-22de18008dbe";
constexpr const char* kSliceUid = "0b7632a2_a56e_4278_987a_22de18008dbe";
constexpr const char* kOtherUid = "11111111-2222-3333-4444-555555555555";

class PlacementTest : public testing::Test {
 protected:
  PlacementTest() {
    scratch_.Write(Format("log/pods/vision_trainer-0_{}/main/0.log", kPodUid), "");
    scratch_.Write(Format("log/pods/finance_ledger_{}/main/0.log", kOtherUid), "");
  }

  // In `cgroup`, {0} and {1} are the pod's uid in its two spellings, and {2} the container's id.
  std::string Fill(const std::string& cgroup) const {
    return Format(fmt::runtime(cgroup), kPodUid, kSliceUid, id_, kOtherUid) + "\n";
  }

  std::string Describe(const v1::Placement& found) const {
    return Format("{}/{} {} {}", found.pod_namespace(), found.pod(),
                  found.container_id() == id_ ? "ID" : found.container_id(), found.slurm_job());
  }

  v1::Placement Find(const std::string& cgroup, const std::string& own = "0::/") const {
    scratch_.Write("proc/7/cgroup", Fill(cgroup));
    scratch_.Write("proc/self/cgroup", Fill(own));
    return PlacementOf(7, sources_);
  }

  Scratch scratch_;
  std::string id_ = std::string(64, 'c');
  PlacementSources sources_ = {scratch_.Path("proc"), scratch_.Path("log/pods")};
};

TEST_F(PlacementTest, KnowsEachRuntimesPods) {
  for (const char* cgroup : {
           "0::/kubepods/burstable/pod{0}/{2}",
           "0::/kubepods/pod{0}/crio-{2}",
           "0::/kubepods.slice/kubepods-pod{1}.slice/cri-containerd-{2}.scope",
           "0::/kubepods.slice/kubepods-burstable.slice/kubepods-burstable-pod{1}.slice/"
           "crio-{2}.scope/container",
           "0::/kubelet.slice/kubelet-kubepods.slice/kubelet-kubepods-pod{1}.slice/"
           "docker-{2}.scope",
           "0::/system.slice/containerd.service/kubepods-burstable-pod{1}.slice:cri-containerd:{2}",
           "0::/../../kubepods-besteffort-pod{1}.slice/cri-containerd-{2}.scope",
           "0::/../../../burstable/pod{0}/{2}",
           "9:cpu,cpuacct:/\n6:freezer:/kubepods/besteffort/pod{0}/{2}\n0::/",
       }) {
    EXPECT_EQ(Describe(Find(cgroup)), "vision/trainer-0 ID ") << cgroup;
  }
  EXPECT_EQ(Find("0::/own/kubepods/pod{0}/{2}", "0::/own/kubepods/pod{3}/a").pod(), "trainer-0");
}

TEST_F(PlacementTest, KnowsContainersAndJobs) {
  for (const char* cgroup :
       {"0::/docker/{2}", "0::/../docker-{2}.scope", "0::/machine.slice/libpod-{2}.scope/container",
        "0::/user.slice/user-7.slice/user@7.service/libpod-{2}.scope"}) {
    EXPECT_EQ(Describe(Find(cgroup)), "/ ID ") << cgroup;
  }
  for (const char* cgroup : {"0::/system.slice/slurmstepd.scope/job_42/step_0/user/task_0",
                             "0::/system.slice/n1_slurmstepd.scope/job_42/step_batch",
                             "4:memory:/system.slice\n3:freezer:/slurm/uid_7/job_42/step_0"}) {
    EXPECT_EQ(Describe(Find(cgroup)), "/  42") << cgroup;
  }
  for (const char* cgroup : {"0::/", "", "0::/machine.slice/libpod-conmon-{2}.scope"}) {
    EXPECT_EQ(Find(cgroup).ByteSizeLong(), 0U) << cgroup;
  }
}

TEST_F(PlacementTest, NestedCgroupsClaimNothing) {
  EXPECT_EQ(Find("0::/kubepods/pod{0}/{2}/kubepods/pod{3}/{2}").pod_namespace(), "vision");
  EXPECT_EQ(Find("1:rdma:/kubepods/pod{3}\n2:freezer:/kubepods/pod{0}\n0::/kubepods/pod{3}").pod(),
            "trainer-0");
  for (const char* cgroup :
       {"0::/user.slice/user-7.slice/user@7.service/kubepods/pod{3}",
        "0::/system.slice/docker-{2}.scope/kubepods/pod{3}", "0::/../../docker/{2}/pod{3}",
        "0::/user.slice/slurmstepd.scope/job_1"}) {
    EXPECT_EQ(Find(cgroup).pod_uid() + Find(cgroup).slurm_job(), "") << cgroup;
  }
}

TEST_F(PlacementTest, NamesAContainerOnlyWhereTheNodeTells) {
  const std::string cgroup = "0::/kubepods/pod{0}/{2}";
  EXPECT_EQ(Find(cgroup).container(), "main");
  scratch_.Write(Format("log/pods/vision_trainer-0_{}/side-car/0.log", kPodUid), "");
  EXPECT_EQ(Find(cgroup).container(), "");
  scratch_.Write(Format("log/containers/trainer-0_vision_side-car-{}.log", id_), "");
  EXPECT_EQ(Find(cgroup).container(), "side-car");
}

TEST_F(PlacementTest, AContainerFindsItselfByItsMounts) {
  scratch_.Write("proc/self/cgroup", "0::/\n");
  scratch_.Write("proc/self/mountinfo", Fill("9 8 8:1 /docker/containers/{2}/hosts /etc/hosts rw"));
  EXPECT_EQ(Describe(OwnPlacement(sources_)), "/ ID ");
  scratch_.Write("proc/self/mountinfo", Fill("9 8 8:1 /kubelet/pods/{0}/etc-hosts /etc/hosts rw"));
  EXPECT_EQ(Describe(OwnPlacement(sources_)), "vision/trainer-0  ");
}

}  // namespace
}  // namespace warpline::agent
