// A launch's figures, as the tables and charts of a kernel's page.
#pragma once

#include "server/analysis/kernels/figures.h"
#include "server/trace/trace.h"

namespace warpline::server::kernels {

// After the occupancy, whose metrics are then not listed again.
void AddSections(const Trace& trace, const Figures& figures, v1::KernelAnalysis* analysis);

// Each adds nothing where the figures lack what it needs.
void AddMemoryChart(const Figures& figures, v1::KernelAnalysis* analysis);
void AddRoofline(const Figures& figures, v1::KernelAnalysis* analysis);

}  // namespace warpline::server::kernels
