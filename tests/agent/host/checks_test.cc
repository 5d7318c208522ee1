#include "agent/host/checks.h"

#include <linux/capability.h>

#include <cerrno>

#include "agent/host/other_gpus.h"
#include "agent/host/proc_facts.h"
#include "tests/support/unit.h"

namespace warpline::agent {
namespace {

TEST(ProcFacts, ReadsARealDriversFiles) {
  const Scratch root;
  root.Write("proc/driver/nvidia/params", Must(ReadFile(FixturePath("nvidia-params-580.txt"))));
  root.Write("proc/driver/nvidia/version",
             "NVRM version: NVIDIA UNIX x86_64 Kernel Module  580.105.08  Wed Oct 29 23:15:11\n");
  root.Write("proc/sys/kernel/perf_event_paranoid", "-1\n");
  root.Write("proc/self/status",
             "CapPrm:\t0000000000200000\nCapEff:\t0000004000000000\nSeccomp:\t2\n");
  root.Write("proc/self/uid_map", "         0          0 4294967295\n");
  const ProcFacts facts = ProcFacts::Read(root.root());
  EXPECT_TRUE(facts.driver_loaded);
  EXPECT_EQ(facts.driver_version, "580.105.08");
  EXPECT_EQ(facts.profiling_admin_only, false);
  EXPECT_EQ(facts.perf_event_paranoid, -1);
  EXPECT_TRUE(facts.seccomp_filter);
  EXPECT_TRUE(facts.HasHostCapability(CAP_PERFMON));
  EXPECT_FALSE(facts.HasHostCapability(CAP_SYS_ADMIN));

  root.Write("proc/self/uid_map", "0 100000 65536\n");
  root.Write("proc/driver/nvidia/params", "RmProfilingAdminOnly: 1\n");
  EXPECT_FALSE(ProcFacts::Read(root.root()).HasHostCapability(CAP_PERFMON));
  EXPECT_EQ(ProcFacts::Read(root.root()).profiling_admin_only, true);
}

TEST(ProcFacts, WhatIsAbsentStaysUnknown) {
  const Scratch root;
  EXPECT_FALSE(ProcFacts::Read(root.root()).driver_loaded);
  root.Write("proc/driver/nvidia/params", "ModifyDeviceFiles: 1\n");
  const ProcFacts facts = ProcFacts::Read(root.root());
  EXPECT_FALSE(facts.profiling_admin_only.has_value());
  EXPECT_FALSE(facts.perf_event_paranoid.has_value());
  EXPECT_FALSE(facts.in_user_namespace);
}

TEST(ProcFacts, TellsAContainerFromAHostThatRunsThem) {
  const auto container = [](const char* cgroup, const char* mounts) {
    const Scratch root;
    root.Write("proc/self/cgroup", cgroup);
    root.Write("proc/self/mountinfo", mounts);
    return ProcFacts::Read(root.root()).container;
  };
  EXPECT_EQ(container("0::/kubepods/besteffort/pod1\n", ""), "Kubernetes");
  EXPECT_EQ(container("0::/machine.slice/libpod-1.scope\n", ""), "Podman");
  EXPECT_EQ(container("0::/\n", "1 2 8:1 /var/lib/docker/containers/1/hosts /etc/hosts rw\n"),
            "Docker");
  EXPECT_EQ(container("0::/user.slice\n", "1 2 0:5 / /var/lib/docker/overlay2/1/merged rw\n"), "");
}

v1::OtherGpu GpuWithId(const char* id, const char* address, const char* name = "",
                       uint64_t memory_bytes = 0) {
  v1::OtherGpu gpu;
  gpu.set_vendor("Intel");
  gpu.set_pci_id(id);
  gpu.set_pci_address(address);
  gpu.set_name(name);
  gpu.set_memory_bytes(memory_bytes);
  return gpu;
}

v1::OtherGpu ArcAmong(const std::vector<v1::OtherGpu>& offered, const char* known_name = "") {
  v1::OtherGpu gpu = GpuWithId("8086:56a0", "0000:03:00.0", known_name);
  CompleteFromDrivers(offered, &gpu);
  return gpu;
}

TEST(OtherGpus, TakeANameAndMemoryFromTheDeviceWithTheirIdOrAddress) {
  const v1::OtherGpu integrated = GpuWithId("8086:46a6", "", "Iris");
  for (const v1::OtherGpu& arc :
       {GpuWithId("8086:56a0", "", "Arc", 16), GpuWithId("8086:0000", "0000:03:00.0", "Arc", 16)}) {
    const v1::OtherGpu gpu = ArcAmong({integrated, arc});
    EXPECT_EQ(gpu.name(), "Arc");
    EXPECT_EQ(gpu.memory_bytes(), 16U);
    EXPECT_EQ(gpu.problem(), "");
    EXPECT_EQ(ArcAmong({arc}, "From pci.ids").name(), "From pci.ids");
  }
}

TEST(OtherGpus, OneThatNoDriverCanBeOfferingHasAProblem) {
  EXPECT_TRUE(Mentions(ArcAmong({}).problem(), "intel-opencl-icd"));
  EXPECT_TRUE(Mentions(ArcAmong({GpuWithId("8086:46a6", ""), GpuWithId("1002:0000", ""),
                                 GpuWithId("8086:56a0", "0000:04:00.0")})
                           .problem(),
                       "mesa-vulkan-drivers"));
  const v1::OtherGpu unsure = ArcAmong({GpuWithId("8086:0000", "", "Perhaps it")});
  EXPECT_EQ(unsure.problem(), "");
  EXPECT_EQ(unsure.name(), "");
}

// Starts from a bare host with driver 580, on which counters need a privilege that the user lacks.
class JudgeHostTest : public testing::Test {
 protected:
  testing::AssertionResult Says(std::string_view id, v1::CheckStatus status,
                                std::string_view part = "") const {
    for (const v1::Check& check : JudgeHost(proc_, live_)) {
      if (check.id() != id) continue;
      if (check.status() != status || check.fix().empty() != (status == v1::CHECK_STATUS_OK)) {
        return testing::AssertionFailure() << check.ShortDebugString();
      }
      return Mentions(check.detail() + " " + check.fix(), part);
    }
    return testing::AssertionFailure() << "there is no check " << id;
  }

  LiveFacts& GoLive() {
    return live_.emplace(
        LiveFacts{.nvml = {NvmlFacts::State::kOk, "580.105.08", 13000, {v1::Gpu()}},
                  .cupti_path = "/cuda/libcupti.so",
                  .cupti_version = 130001});
  }
  void Probe(CounterProbe::Answer answer, const char* cause = "") {
    GoLive().counters = CounterProbe{answer, cause};
  }
  void Grant(int capability) { proc_.capabilities = uint64_t{1} << capability; }

  ProcFacts proc_ = {.driver_loaded = true,
                     .driver_version = "580.105.08",
                     .profiling_admin_only = true,
                     .perf_event_paranoid = 2};
  std::optional<LiveFacts> live_;
};

TEST_F(JudgeHostTest, AdminOnlyDeniesCountersButNotTracing) {
  EXPECT_TRUE(Says("gpu_trace", v1::CHECK_STATUS_OK));
  for (const char* step : {"options nvidia NVreg_RestrictProfilingToAdminUsers=0",
                           "/etc/modprobe.d", "initramfs", "reboot", "On the host"}) {
    EXPECT_TRUE(Says("gpu_counters", v1::CHECK_STATUS_DENIED, step));
  }
  proc_.profiling_admin_only = false;
  EXPECT_TRUE(Says("gpu_counters", v1::CHECK_STATUS_OK));
}

TEST_F(JudgeHostTest, AnotherVendorsGpuIsPointedOutOnlyWhereNvidiaHasNone) {
  LiveFacts& live = GoLive();
  live.other_gpu = "AMD Radeon";
  EXPECT_FALSE(Says("gpu_trace", v1::CHECK_STATUS_OK, "vulkan"));
  EXPECT_TRUE(Says("gpu_trace", v1::CHECK_STATUS_OK));
  live.nvml = {NvmlFacts::State::kNoLibrary};
  proc_.driver_loaded = false;
  EXPECT_TRUE(Says("gpu_trace", v1::CHECK_STATUS_UNAVAILABLE,
                   "AMD Radeon, use `--trace vulkan` or `--trace opencl`"));
  EXPECT_TRUE(Says("gpu_counters", v1::CHECK_STATUS_UNAVAILABLE, "no counters of the host's AMD"));
  live.other_gpu.clear();
  EXPECT_FALSE(Says("gpu_trace", v1::CHECK_STATUS_UNAVAILABLE, "vulkan"));
}

TEST_F(JudgeHostTest, PerfmonSufficesFromDriver565) {
  proc_.driver_version = "565.57.01";
  EXPECT_TRUE(Says("gpu_counters", v1::CHECK_STATUS_DENIED, "AmbientCapabilities=CAP_PERFMON"));
  Grant(CAP_PERFMON);
  EXPECT_TRUE(Says("gpu_counters", v1::CHECK_STATUS_OK));
  proc_.driver_version = "560.35.03";
  EXPECT_TRUE(Says("gpu_counters", v1::CHECK_STATUS_DENIED, "AmbientCapabilities=CAP_SYS_ADMIN"));
  Grant(CAP_SYS_ADMIN);
  EXPECT_TRUE(Says("gpu_counters", v1::CHECK_STATUS_OK));
}

TEST_F(JudgeHostTest, CapabilitiesInAUserNamespaceDoNotCount) {
  Grant(CAP_SYS_ADMIN);
  proc_.in_user_namespace = true;
  EXPECT_TRUE(Says("gpu_counters", v1::CHECK_STATUS_DENIED, "outside the user namespace"));
}

TEST_F(JudgeHostTest, AnAbsentKeyMeansUnknown) {
  proc_.profiling_admin_only.reset();
  EXPECT_TRUE(Says("gpu_counters", v1::CHECK_STATUS_UNKNOWN));
}

TEST_F(JudgeHostTest, ALiveProbeOutranksTheSetting) {
  Probe(CounterProbe::Answer::kGranted);
  EXPECT_TRUE(Says("gpu_counters", v1::CHECK_STATUS_OK));
  proc_.profiling_admin_only = false;
  Probe(CounterProbe::Answer::kDenied);
  EXPECT_TRUE(Says("gpu_counters", v1::CHECK_STATUS_DENIED, "ERR_NVGPUCTRPERM"));
  Probe(CounterProbe::Answer::kInconclusive, "it crashed");
  EXPECT_EQ(JudgeHost(proc_, live_).at(1).status(), v1::CHECK_STATUS_UNKNOWN);
}

TEST_F(JudgeHostTest, BusyOrUnsupportedCountersLeaveTracingAlone) {
  Probe(CounterProbe::Answer::kBusy);
  EXPECT_TRUE(Says("gpu_counters", v1::CHECK_STATUS_BUSY, "dcgmi profile --pause"));
  EXPECT_TRUE(Says("gpu_trace", v1::CHECK_STATUS_OK));
  Probe(CounterProbe::Answer::kUnsupported, "a vGPU");
  EXPECT_TRUE(Says("gpu_counters", v1::CHECK_STATUS_UNAVAILABLE, "a vGPU"));
  EXPECT_TRUE(Says("gpu_trace", v1::CHECK_STATUS_OK));
}

TEST_F(JudgeHostTest, Paranoid3BlocksSamplingDespitePerfmon) {
  EXPECT_TRUE(Says("cpu_sampling", v1::CHECK_STATUS_OK));
  Grant(CAP_PERFMON);
  proc_.perf_event_paranoid = 3;
  EXPECT_TRUE(Says("cpu_sampling", v1::CHECK_STATUS_DENIED, "kernel.perf_event_paranoid=2"));
  GoLive().perf_errno = 0;
  EXPECT_TRUE(Says("cpu_sampling", v1::CHECK_STATUS_OK));
}

TEST_F(JudgeHostTest, TellsSeccompFromOtherRefusals) {
  proc_.seccomp_filter = true;
  EXPECT_TRUE(Says("cpu_sampling", v1::CHECK_STATUS_UNKNOWN, "seccomp"));
  GoLive().perf_errno = EPERM;
  EXPECT_TRUE(Says("cpu_sampling", v1::CHECK_STATUS_DENIED, "seccomp filter blocks it"));
  GoLive().perf_errno = EACCES;
  EXPECT_TRUE(Says("cpu_sampling", v1::CHECK_STATUS_DENIED, "SELinux"));
}

TEST_F(JudgeHostTest, AdviceFitsTheContainer) {
  proc_.container = "Kubernetes";
  EXPECT_TRUE(Says("gpu_counters", v1::CHECK_STATUS_DENIED, "securityContext"));
  proc_.container = "Docker";
  EXPECT_TRUE(Says("gpu_counters", v1::CHECK_STATUS_DENIED, "--cap-add PERFMON"));
  proc_.driver_loaded = false;
  EXPECT_TRUE(Says("gpu_trace", v1::CHECK_STATUS_UNAVAILABLE, "--gpus all"));
}

TEST_F(JudgeHostTest, ChecksTheDriverAgainstCupti) {
  LiveFacts& live = GoLive();
  live.nvml.cuda_version = 12040;
  EXPECT_TRUE(Says("gpu_trace", v1::CHECK_STATUS_UNAVAILABLE, "cuda-cupti-12"));
  live.cupti_version = 26;
  EXPECT_TRUE(Says("gpu_trace", v1::CHECK_STATUS_OK));
  live.cupti_version = 17;
  EXPECT_TRUE(Says("gpu_trace", v1::CHECK_STATUS_UNAVAILABLE, "API version 17"));
  live.cupti_path.clear();
  EXPECT_TRUE(Says("gpu_trace", v1::CHECK_STATUS_UNKNOWN, "no CUPTI"));
  live.nvml.cuda_version = 11080;
  EXPECT_TRUE(Says("gpu_trace", v1::CHECK_STATUS_UNAVAILABLE, "too old"));
}

TEST_F(JudgeHostTest, AttachFollowsPtraceScope) {
  EXPECT_TRUE(Says("attach", v1::CHECK_STATUS_OK));
  proc_.ptrace_scope = 1;
  EXPECT_TRUE(Says("attach", v1::CHECK_STATUS_DENIED, "CAP_SYS_PTRACE"));
  Grant(CAP_SYS_PTRACE);
  EXPECT_TRUE(Says("attach", v1::CHECK_STATUS_OK));
  proc_.ptrace_scope = 3;
  EXPECT_TRUE(Says("attach", v1::CHECK_STATUS_DENIED, "reboot"));
}

}  // namespace
}  // namespace warpline::agent
