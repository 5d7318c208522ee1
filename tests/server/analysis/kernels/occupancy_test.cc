#include "server/analysis/kernels/occupancy.h"

#include <gtest/gtest.h>

#include <climits>
#include <map>
#include <random>

#if __has_include(<cuda_occupancy.h>)
#include <cuda_occupancy.h>
#define WARPLINE_HAVE_CALCULATOR
#endif

namespace warpline::server {
namespace {

v1::Gpu GpuOfCapability(uint32_t major, uint32_t minor) {
  v1::Gpu gpu;
  gpu.set_compute_major(major);
  gpu.set_compute_minor(minor);
  return gpu;
}

v1::KernelLaunch BlockUsing(uint32_t threads, uint32_t registers, uint32_t shared_bytes = 0) {
  v1::KernelLaunch launch;
  launch.set_block_x(threads);
  launch.set_block_y(1);
  launch.set_block_z(1);
  launch.set_registers_per_thread(registers);
  launch.set_dynamic_shared_bytes(shared_bytes);
  return launch;
}

TEST(Occupancy, NamesTheLowestLimit) {
  const auto expect = [](const v1::KernelLaunch& launch, const char* limiter, double percent) {
    const auto occupancy = TheoreticalOccupancy(GpuOfCapability(9, 0), launch).value();
    EXPECT_EQ(occupancy.limiter(), limiter);
    EXPECT_DOUBLE_EQ(occupancy.theoretical_percent(), percent);
  };
  // Registers allow eight blocks too, but fewer of them would not help.
  expect(BlockUsing(256, 32), "warps", 100);
  expect(BlockUsing(256, 33), "registers", 75);
  expect(BlockUsing(32, 16), "blocks", 50);
  expect(BlockUsing(128, 16, 113 * 1024), "shared_memory", 12.5);
  expect(BlockUsing(128, 16, 113 * 1024 + 1), "shared_memory", 6.25);
  expect(BlockUsing(1024, 72), "registers", 0);
  expect(BlockUsing(UINT32_MAX, UINT32_MAX, UINT32_MAX), "warps", 0);
}

TEST(Occupancy, IsNotGuessed) {
  EXPECT_FALSE(TheoreticalOccupancy(GpuOfCapability(13, 0), BlockUsing(256, 32)));
  EXPECT_FALSE(TheoreticalOccupancy(v1::Gpu(), BlockUsing(256, 32)));
  EXPECT_FALSE(TheoreticalOccupancy(GpuOfCapability(9, 0), BlockUsing(0, 32)));
  EXPECT_FALSE(TheoreticalOccupancy(GpuOfCapability(9, 0), BlockUsing(256, 0)));
  v1::Occupancy occupancy;
  AddBlockSizeCurve(v1::Gpu(), BlockUsing(256, 32), &occupancy);
  EXPECT_EQ(occupancy.by_block_size_size(), 0);
}

TEST(Occupancy, HasAPointForEachNumberOfWarps) {
  v1::Occupancy occupancy;
  AddBlockSizeCurve(GpuOfCapability(8, 6), BlockUsing(1024, 32), &occupancy);
  ASSERT_EQ(occupancy.by_block_size_size(), 32);
  EXPECT_EQ(occupancy.by_block_size(15).block_threads(), 512);
  EXPECT_DOUBLE_EQ(occupancy.by_block_size(15).percent(), 100);
  EXPECT_DOUBLE_EQ(occupancy.by_block_size(31).percent(), 100.0 * 32 / 48);
}

#ifdef WARPLINE_HAVE_CALCULATOR
// What cudaGetDeviceProperties gives.
cudaOccDeviceProp PropertiesOf(int capability, int threads, size_t shared_kib, size_t opt_in_kib) {
  cudaOccDeviceProp device;
  device.computeMajor = capability / 10;
  device.computeMinor = capability % 10;
  device.maxThreadsPerBlock = 1024;
  device.maxThreadsPerMultiprocessor = threads;
  device.regsPerBlock = capability == 62 ? 32768 : 65536;
  device.regsPerMultiprocessor = 65536;
  device.warpSize = 32;
  device.sharedMemPerBlock = 49152;
  device.sharedMemPerMultiprocessor = shared_kib * 1024;
  device.numSms = 1;
  device.sharedMemPerBlockOptin = opt_in_kib * 1024;
  device.reservedSharedMemPerBlock = capability >= 80 ? 1024 : 0;
  return device;
}

TEST(Occupancy, EqualsTheToolkitsCalculator) {
  std::mt19937 random(6);
  const auto up_to = [&](size_t most) { return static_cast<uint32_t>(random() % (most + 1)); };
  std::map<std::string, int> limiters;
  for (const cudaOccDeviceProp& device : {
           PropertiesOf(60, 2048, 64, 48),
           PropertiesOf(61, 2048, 96, 48),
           PropertiesOf(62, 2048, 64, 48),
           PropertiesOf(70, 2048, 96, 96),
           PropertiesOf(72, 2048, 96, 96),
           PropertiesOf(75, 1024, 64, 64),
           PropertiesOf(80, 2048, 164, 163),
           PropertiesOf(86, 1536, 100, 99),
           PropertiesOf(87, 1536, 164, 163),
           PropertiesOf(88, 1536, 100, 99),
           PropertiesOf(89, 1536, 100, 99),
           PropertiesOf(90, 2048, 228, 227),
           PropertiesOf(100, 2048, 228, 227),
           PropertiesOf(101, 1536, 228, 227),
           PropertiesOf(103, 2048, 228, 227),
           PropertiesOf(110, 1536, 228, 227),
           PropertiesOf(120, 1536, 100, 99),
           PropertiesOf(121, 1536, 100, 99),
       }) {
    const v1::Gpu gpu = GpuOfCapability(static_cast<uint32_t>(device.computeMajor),
                                        static_cast<uint32_t>(device.computeMinor));
    for (int i = 0; i < 2000; ++i) {
      v1::KernelLaunch launch =
          BlockUsing(1 + up_to(1100 >> up_to(4)), 1 + up_to(260 >> up_to(3)),
                     up_to((device.sharedMemPerMultiprocessor + 2048) >> up_to(12)));
      launch.set_static_shared_bytes(up_to(1) * up_to(4096));
      cudaOccFuncAttributes kernel;
      kernel.maxThreadsPerBlock = INT_MAX;
      kernel.numRegs = static_cast<int>(launch.registers_per_thread());
      kernel.sharedSizeBytes = launch.static_shared_bytes();
      kernel.shmemLimitConfig = FUNC_SHMEM_LIMIT_OPTIN;
      kernel.maxDynamicSharedSizeBytes = launch.dynamic_shared_bytes();
      const cudaOccDeviceState state;
      cudaOccResult expected{};
      const cudaOccError error = cudaOccMaxActiveBlocksPerMultiprocessor(
          &expected, &device, &kernel, &state, static_cast<int>(launch.block_x()),
          launch.dynamic_shared_bytes());
      // An older toolkit does not know the newer GPUs.
      if (error == CUDA_OCC_ERROR_UNKNOWN_DEVICE && device.computeMajor > 9) break;
      ASSERT_EQ(error, CUDA_OCC_SUCCESS);
      const v1::Occupancy occupancy = TheoreticalOccupancy(gpu, launch).value();
      ASSERT_EQ(occupancy.blocks(), expected.activeBlocksPerMultiprocessor)
          << gpu.ShortDebugString() << " " << launch.ShortDebugString();
      ASSERT_EQ(occupancy.max_warps() * 32, device.maxThreadsPerMultiprocessor);
      ++limiters[occupancy.limiter()];
    }
  }
  EXPECT_EQ(limiters.size(), 4);
}
#else
TEST(Occupancy, EqualsTheToolkitsCalculator) { GTEST_SKIP() << "No CUDA Toolkit"; }
#endif

}  // namespace
}  // namespace warpline::server
