#include "common/metric_sets.h"

#include <algorithm>

#include "common/text.h"

namespace warpline {
namespace {

constexpr const char* kDurationMetric = "gpu__time_duration.sum";
constexpr const char* kOfElapsed = ".avg.pct_of_peak_sustained_elapsed";
constexpr const char* kOfActive = ".avg.pct_of_peak_sustained_active";

class MetricList {
 public:
  // `stems` are separated by spaces.
  void Add(std::string_view prefix, std::string_view stems, std::string_view suffix) {
    for (const std::string_view stem : Split(stems, ' ')) {
      std::string name = Format("{}{}{}", prefix, stem, suffix);
      if (std::ranges::count(names_, name) == 0) names_.push_back(std::move(name));
    }
  }
  void Add(std::string_view names) { Add("", names, ""); }

  std::vector<std::string> Take() && { return std::move(names_); }

 private:
  std::vector<std::string> names_;
};

void AddSpeedOfLight(MetricList* list) {
  list->Add(kDurationMetric);
  list->Add("", "sm dram", "__cycles_elapsed.avg.per_second");
  list->Add("", "sm__throughput gpu__compute_memory_throughput gpu__dram_throughput", kOfElapsed);
  list->Add("", "sm__warps_active", kOfActive);
  list->Add("", "l1tex__throughput lts__throughput sm__cycles_active", kOfElapsed);
  list->Add("sm__cycles_elapsed.avg");
  list->Add("dram__bytes_", "read write op_read op_write", ".sum");
  list->Add("dram__bytes.sum.peak_sustained");
}

// What the findings need most, in few passes more than Speed of Light takes. CUPTI packs counters
// into passes as they come, so another order can cost another pass.
void AddBasic(MetricList* list) {
  list->Add("l1tex__t_sectors_pipe_lsu_mem_local_op_", "ld st", ".sum");
  list->Add("l1tex__data_", "bank_conflicts_pipe_lsu pipe_lsu_wavefronts", "_mem_shared.sum");
  list->Add("l1tex__t_", "requests sectors", "_pipe_lsu_mem_global_op_ld.sum");
  list->Add("l1tex__t_", "requests sectors", "_pipe_lsu_mem_global_op_st.sum");
  AddSpeedOfLight(list);
  list->Add("sm__pipe_", "alu fma fp64 tensor", Format("_cycles_active{}", kOfActive));
  list->Add("", "sm__pipe_tensor_cycles_active_v2", kOfActive);
  list->Add("sm__inst_executed_pipe_", "lsu xu adu cbu tex uniform tma", kOfActive);
  list->Add("l1tex__m_l1tex2xbar_write_bytes.sum lts__t_sector_hit_rate.pct");
  list->Add("smsp__inst_executed.sum");
  list->Add("smsp__thread_inst_", "executed executed_pred_on", "_per_inst_executed.ratio");
  list->Add("", "smsp__issue_active", kOfActive);
  list->Add("smsp__warps_", "active eligible", ".avg.per_cycle_active");
  list->Add("l1tex__m_xbar2l1tex_read_bytes.sum");
  list->Add("l1tex__t_sector_hit_rate.pct");
  list->Add("smsp__inst_executed_op_", "shared_ld ldsm shared_st", ".sum");
  list->Add("sm__inst_executed_pipe_", "fp16 fma_type_fp16", kOfActive);
}

// The smsp__sass metrics share one pass, in which the kernel runs patched and far slower.
void AddArithmetic(MetricList* list) {
  list->Add("sm__inst_executed_pipe_", "fp16 fma_type_fp16", kOfActive);
  list->Add("smsp__sass_thread_inst_executed_op_", "fadd fmul ffma dadd dmul dfma hadd hmul hfma",
            "_pred_on.sum");
  list->Add("sm__sass_thread_inst_executed_op_", "ffma dfma hfma", "_pred_on.sum.peak_sustained");
  const char* tensor = "sm__ops_path_tensor_src_";
  const char* with_peaks =
      "fp16 fp16_dst_fp16 bf16_dst_fp32 tf32_dst_fp32 fp8 fp8_dst_fp16 fp4_fp6_fp8_dst_fp16 int8 "
      "fp64";
  list->Add(tensor, with_peaks, ".sum");
  list->Add(tensor, with_peaks, ".sum.peak_sustained");
  list->Add(tensor, "fp16 fp16_bf16_tf32 fp8 fp4_fp6_fp8", "_dst_fp32.sum");
}

void AddDetail(MetricList* list) {
  list->Add("l1tex__t_requests_pipe_lsu_mem_local_op_", "ld st", ".sum");
  list->Add("smsp__average_warp_latency_per_inst_issued.ratio");
  list->Add("smsp__average_warps_issue_stalled_",
            "barrier branch_resolving dispatch_stall drain gmma imc_miss lg_throttle "
            "long_scoreboard math_pipe_throttle membar mio_throttle misc no_instruction "
            "not_selected selected short_scoreboard sleeping tex_throttle wait",
            "_per_issue_active.ratio");
  list->Add("smsp__sass_average_data_bytes_per_sector_mem_global_op_", "ld st", ".ratio");
  list->Add("smsp__sass_thread_inst_executed_op_",
            "bit control conversion fp16 fp32 fp64 integer inter_thread_communication memory misc "
            "uniform",
            "_pred_on.sum");
}

}  // namespace

std::vector<std::string> MetricsOfSet(std::string_view set) {
  MetricList list;
  if (set == "basic" || set == "full") AddBasic(&list);
  if (set == "full") AddDetail(&list);
  if (set == "roofline") AddSpeedOfLight(&list);
  if (set == "full" || set == "roofline") AddArithmetic(&list);
  return std::move(list).Take();
}

std::string SetOf(const v1::CounterSpec& spec) {
  if (!spec.set().empty()) return spec.set();
  if (spec.deep()) return "full";
  return spec.metrics().empty() ? "basic" : "";
}

std::vector<std::string> MetricsOf(const v1::CounterSpec& spec) {
  std::vector<std::string> metrics = MetricsOfSet(SetOf(spec));
  if (metrics.empty()) metrics.emplace_back(kDurationMetric);
  for (const std::string& metric : spec.metrics()) {
    if (std::ranges::count(metrics, metric) == 0) metrics.push_back(metric);
  }
  return metrics;
}

bool SamplesSource(const v1::CounterSpec& spec) {
  return spec.has_source() ? spec.source() : SetOf(spec) == "full";
}

}  // namespace warpline
