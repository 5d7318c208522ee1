// The parts of the layers that need no driver.
#include <deque>
#include <map>
#include <random>

#include "agent/collector/layers/handle_map.h"
#include "agent/collector/vulkan/gpu_clock.h"
#include "agent/collector/vulkan/label_stack.h"
#include "agent/collector/vulkan/result_ring.h"
#include "tests/support/unit.h"

namespace warpline::collector::vulkan {
namespace {

TEST(HandleMap, AgreesWithAnOrderedMap) {
  std::mt19937_64 random(1);
  // Few handles keep the table small, so that searches often go round its end.
  for (const uint64_t handles : {8, 60, 3000}) {
    std::vector<uint64_t> keys(handles);
    for (uint64_t& key : keys) key = random() | 1;
    HandleMap<uint64_t> map;
    std::map<uint64_t, uint64_t> model;
    for (uint64_t step = 1; step < 20000; ++step) {
      const uint64_t key = keys[random() % handles];
      ASSERT_EQ(map.Get(key), model[key]);
      if (random() % 2 == 0) {
        ASSERT_EQ(map.Take(key), std::exchange(model[key], 0));
      } else {
        ASSERT_TRUE(map.Put(key, model[key] = step));
      }
    }
    uint64_t difference = 0;
    map.ForEach([&](uint64_t value) { difference += value; });
    for (const auto& [key, value] : model) difference -= value;
    EXPECT_EQ(difference, 0);
    EXPECT_FALSE(map.Put(uint64_t{0}, 1));
    EXPECT_EQ(map.Take(uint64_t{0}), 0);
    map.Clear();
    EXPECT_EQ(map.Get(keys[0]), 0);
  }
}

TEST(GpuClock, CountsAcrossAWrapInEitherDirection) {
  for (const uint32_t bits : {36, 48, 64}) {
    const uint64_t last = UINT64_MAX >> (64 - bits);
    GpuClock clock(52.5, bits);
    clock.Set(last - 9, 1'000'000);
    EXPECT_EQ(clock.ToNs(10), 1'001'050);
    clock.Set(10, 1'000'000);
    EXPECT_EQ(clock.ToNs(last - 9), 998'950);
  }
}

TEST(GpuClock, WithoutCalibrationKeepsWorkBetweenItsSubmissionAndItsReading) {
  GpuClock clock(1, 64);
  const auto start_of = [&](uint64_t ticks, int64_t submitted_ns, int64_t seen_ns) {
    clock.Fit(ticks, ticks + 100, submitted_ns, seen_ns);
    EXPECT_EQ(clock.ToNs(ticks + 100) - clock.ToNs(ticks), 100);
    return clock.ToNs(ticks);
  };
  EXPECT_EQ(start_of(70'000, 1000, 5000), 1000);
  EXPECT_EQ(start_of(70'500, 1200, 5000), 1500);
  EXPECT_EQ(start_of(71'000, 2300, 5000), 2300);
  EXPECT_EQ(start_of(79'000, 3000, 6000), 5900);
  EXPECT_EQ(clock.ToNs(uint64_t{1} << 62), 0);
  EXPECT_EQ(start_of(uint64_t{1} << 62, 7000, 9000), 7000);
}

std::string PathOfEndedLabel(LabelStack* labels, bool on_queue) {
  std::string ended = "none";
  labels->Pop(on_queue, [&](const LabelStack::Label&, std::string_view path) { ended = path; });
  return ended;
}

TEST(LabelStack, AQueuesLabelsAndItsBuffersNeedNotNest) {
  LabelStack labels;
  labels.Push({.is_frame = true}, "Frame 7");
  EXPECT_EQ(labels.Innermost(), nullptr);
  labels.Push({.on_queue = true}, "tick");
  labels.Start(100, 1);
  labels.Push({}, "sky");
  labels.Start(200, 2);
  labels.Pop(true, [](const LabelStack::Label& tick, auto) { EXPECT_EQ(tick.start_ns, 100); });
  EXPECT_EQ(labels.Innermost()->start_ns, 200);
  EXPECT_EQ(PathOfEndedLabel(&labels, true), "none");
  EXPECT_EQ(PathOfEndedLabel(&labels, false), "sky");
  EXPECT_EQ(PathOfEndedLabel(&labels, false), "Frame 7");
}

TEST(LabelStack, LabelsThatAreTooDeepEndNoOthers) {
  LabelStack labels;
  const std::string name(kMaxNameBytes, 'x');
  for (size_t i = 1; i < LabelStack::kMaxDepth; ++i) EXPECT_TRUE(labels.Push({}, name + "cut"));
  EXPECT_TRUE(labels.Push({.on_queue = true}, name));
  EXPECT_FALSE(labels.Push({}, "too deep"));
  EXPECT_EQ(PathOfEndedLabel(&labels, true).size(), 32 * 256 - 1);
  EXPECT_FALSE(labels.Push({}, "inside it"));
  EXPECT_EQ(PathOfEndedLabel(&labels, false), "none");
  EXPECT_EQ(PathOfEndedLabel(&labels, false), "none");
  EXPECT_EQ(PathOfEndedLabel(&labels, false).size(), 31 * 256 - 1);
}

// Its one type of memory has these properties.
void GiveMemoryForRing(VkMemoryPropertyFlags properties, Device* device) {
  static uint64_t mapped = 0;
  const auto succeed = [](auto...) { return VK_SUCCESS; };
  device->memory = {.memoryTypeCount = 1, .memoryTypes = {{properties}}};
  device->next.CreateBuffer = succeed;
  device->next.AllocateMemory = succeed;
  device->next.BindBufferMemory = succeed;
  device->next.GetBufferMemoryRequirements = [](auto, auto, auto* needs) {
    needs->memoryTypeBits = 1;
  };
  device->next.MapMemory = [](auto, auto, auto, auto, auto, void** place) {
    *place = &mapped;
    return VK_SUCCESS;
  };
}

TEST(ResultRing, NeverGivesOutWordsThatAreInUse) {
  Device device;
  GiveMemoryForRing(VK_MEMORY_PROPERTY_HOST_VISIBLE_BIT | VK_MEMORY_PROPERTY_HOST_COHERENT_BIT,
                    &device);
  ResultRing ring(&device);
  struct Loan {
    size_t first, end, taken;
  };
  std::deque<Loan> loans;
  std::mt19937_64 random(1);
  for (int step = 0; step < 20000; ++step) {
    const size_t words = 1 + random() % (ResultRing::kWords >> random() % 6);
    if (const std::optional<size_t> place = ring.Take(words)) {
      ASSERT_LE(*place + words, ResultRing::kWords);
      for (const Loan& loan : loans)
        ASSERT_TRUE(*place >= loan.end || *place + words <= loan.first);
      loans.push_back({*place, *place + words, ring.taken()});
    } else {
      ASSERT_FALSE(loans.empty());
      ring.Release(loans.front().taken);
      loans.pop_front();
    }
  }
  ring.Release(ring.taken());
  EXPECT_EQ(ring.Take(ResultRing::kWords + 1), std::nullopt);
  EXPECT_EQ(ring.Take(ResultRing::kWords), 0);
}

TEST(ResultRing, NeedsCoherentMemory) {
  Device device;
  GiveMemoryForRing(VK_MEMORY_PROPERTY_HOST_VISIBLE_BIT, &device);
  EXPECT_EQ(ResultRing(&device).Take(1), std::nullopt);
}

}  // namespace
}  // namespace warpline::collector::vulkan
