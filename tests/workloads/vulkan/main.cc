// Vulkan programs without a window, each of which prints what it did and a checksum of its results.
#include <pthread.h>

#include <algorithm>
#include <atomic>
#include <charconv>
#include <csignal>
#include <cstdio>
#include <cstdlib>
#include <iterator>
#include <string>
#include <string_view>
#include <thread>

#include "tests/workloads/vulkan/cases.h"
#include "tests/workloads/vulkan/tally.h"

namespace vulkan_cases {
namespace {

template <Twist kTwist, Setup kSetup = Setup::kUsual>
void SceneWith(const Options& options) {
  RunScene(options, kTwist, kSetup);
}

template <bool kRelay>
void DynamicWith(const Options& options) {
  RunDynamic(options, kRelay);
}

void DescribeDevice(const Options&) {
  const Gpu gpu;
  Note("device", '"' + std::string(gpu.properties.deviceName) + '"');
  Note("hardware", gpu.properties.deviceType == VK_PHYSICAL_DEVICE_TYPE_CPU ? "false" : "true");
}

void RunTwoDevices(const Options& options) {
  RunScene(options, Twist::kNone);
  RunScene(options, Twist::kNone);
}

// Its loop spends most of its time in the layer, and takes no lock of the driver's or of glibc's.
void RunInterrupted(const Options&) {
  const Gpu gpu;
  // NOLINTNEXTLINE(bugprone-signal-handler,concurrency-mt-unsafe): programs do so.
  std::signal(SIGINT, [](int) { std::exit(0); });
  std::atomic<int> calls = 0;
  std::thread([&calls, looping = pthread_self()] {
    while (calls < 1000) std::this_thread::yield();
    pthread_kill(looping, SIGINT);
  }).detach();
  for (;; ++calls) vkFreeMemory(gpu.device, nullptr, nullptr);
}

struct Case {
  const char* name;
  void (*run)(const Options&);
  const char* description;
};

constexpr Case kCases[] = {
    {"device", DescribeDevice, "only says which device the cases use"},
    {"scene", SceneWith<Twist::kNone>, "four labelled passes, one of them heavy, and a dispatch"},
    {"hitch_pipeline", SceneWith<Twist::kLatePipeline>, "it compiles `water` in the middle frame"},
    {"hitch_cured", SceneWith<Twist::kEarlyPipeline>, "it compiles `water` before the first"},
    {"hitch_gpu", SceneWith<Twist::kGpuSpike>, "its heavy pass is far heavier in the middle frame"},
    {"wait_idle", SceneWith<Twist::kWaitIdle>, "it calls vkQueueWaitIdle in every frame"},
    {"vulkan_1_0", SceneWith<Twist::kNone, Setup::kVulkan10>, "it asks for Vulkan 1.0"},
    {"features2", SceneWith<Twist::kNone, Setup::kReadOnlyFeatures>, "its features are read-only"},
    {"two_devices", RunTwoDevices, "it runs twice, each time on a new instance and device"},
    {"no_cleanup", SceneWith<Twist::kNoCleanup>, "it exits without destroying anything"},
    {"killed", SceneWith<Twist::kKilled>, "it prints its counts, and goes on until SIGKILL comes"},
    {"interrupted", RunInterrupted, "a signal handler calls exit in the middle of a call"},
    {"compute", RunCompute, "dispatches, copies and fills, without labels"},
    {"reuse", RunReuse, "command buffers that are recorded once"},
    {"secondary", RunSecondary, "secondary command buffers"},
    {"queues", RunQueues, "a thread for each kind of queue"},
    {"timeline", RunTimeline, "submissions that wait for the host"},
    {"dynamic", DynamicWith<false>, "dynamic rendering, subpasses and multiview"},
    {"relay", DynamicWith<true>, "the same, with a command buffer that resumes and suspends"},
    {"newer", RunNewerCommands, "commands that are newer than Vulkan 1.3, which a fake offers"},
    {"shared_queue", RunSharedQueue, "threads that submit without a lock, which that fake allows"},
    {"own_queries", RunOwnQueries, "queries of the program's own"},
    {"labels", RunLabels, "every kind of debug label"},
    {"past_limits", RunPastLimits, "labels 40 deep, and one secondary buffer twice in a primary"},
    {"invalid", RunInvalid, "a mistake for the validation layer to find"},
    {"after_end", RunAfterEnd, "a command after vkEndCommandBuffer, which lavapipe survives"},
    {"game", RunGame, "ten passes, 2,000 draws and 20 dispatches; prints the median frame time"},
};

struct Flag {
  const char* name;
  uint32_t Options::*value;
};

constexpr Flag kFlags[] = {{"--frames", &Options::frames},   {"--sleep-ms", &Options::sleep_ms},
                           {"--heavy", &Options::heavy},     {"--shading", &Options::shading},
                           {"--compute", &Options::compute}, {"--think", &Options::think},
                           {"--height", &Options::height},   {"--draws", &Options::draws}};

template <typename Entry, size_t kSize>
const Entry* FindNamed(const Entry (&entries)[kSize], std::string_view name) {
  const Entry* found = std::find_if(entries, std::end(entries),
                                    [&](const Entry& each) { return each.name == name; });
  return found == std::end(entries) ? nullptr : found;
}

bool SetOption(std::string_view name, std::string_view text, Options& options) {
  const Flag* flag = FindNamed(kFlags, name);
  if (flag == nullptr) return false;
  const auto [end, error] = std::from_chars(text.begin(), text.end(), options.*flag->value);
  return error == std::errc() && end == text.end();
}

int PrintUsage() {
  std::fprintf(stderr, "Usage: vulkan_cases CASE");
  for (const Flag& flag : kFlags) std::fprintf(stderr, " [%s N]", flag.name);
  std::fprintf(stderr, "\n");
  for (const Case& each : kCases) std::fprintf(stderr, "  %-16s%s\n", each.name, each.description);
  return 2;
}

}  // namespace
}  // namespace vulkan_cases

int main(int argc, char** argv) {
  namespace cases = vulkan_cases;
  const cases::Case* chosen = argc % 2 == 0 ? cases::FindNamed(cases::kCases, argv[1]) : nullptr;
  if (chosen == nullptr) return cases::PrintUsage();
  cases::Options options;
  for (int i = 2; i < argc; i += 2) {
    if (!cases::SetOption(argv[i], argv[i + 1], options)) return cases::PrintUsage();
  }
  chosen->run(options);
  cases::PrintTally();
}
