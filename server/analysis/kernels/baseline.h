// Sets another report's figures beside a finished analysis, so only one trace need be in memory.
#pragma once

#include <optional>

#include "common/status.h"
#include "server/trace/trace.h"
#include "warpline/v1/kernels.pb.h"

namespace warpline::server::kernels {

void AddBaseline(const Trace& baseline, v1::ListKernelsResponse* response);
// `kernel` is a row of the baseline's. Without it, that of the same name is taken if there is one.
Status AddBaseline(const Trace& baseline, std::optional<uint32_t> kernel,
                   v1::KernelAnalysis* analysis);

}  // namespace warpline::server::kernels
