// The GPUs that NVIDIA's driver does not list.
#pragma once

#include <string>
#include <vector>

#include "warpline/v1/run.pb.h"

namespace warpline::agent {

// Reads ROOT/sys, and asks whether this user may open the nodes in ROOT/dev if there is such a
// directory. It opens no device, so a sleeping GPU stays asleep. A name may be empty. `container`
// is ProcFacts's.
std::vector<v1::OtherGpu> ReadOtherGpus(const std::string& root, const std::string& container);

// Adds what the drivers know: `offered` are the GPUs of all Vulkan and OpenCL drivers, each with a
// pci_id whose second half may be unknown (0000), and perhaps an address.
void CompleteFromDrivers(const std::vector<v1::OtherGpu>& offered, v1::OtherGpu* gpu);

// For a GPU that nothing names.
std::string NameByPciId(const v1::OtherGpu& gpu);

}  // namespace warpline::agent
