#include <cmath>
#include <set>

#include "common/metric_sets.h"
#include "common/text.h"
#include "server/analysis/kernels/figure_table.h"
#include "tests/server/analysis/kernels/measured.h"

namespace warpline::server::kernels {
namespace {

Reading Evaluated(std::string_view text) {
  return Formula::Parse(text).Evaluate([](const std::string& name) {
    if (name == "refused") return Reading::Of(NAN);
    return name == "two" ? Reading::Of(2) : Reading();
  });
}

TEST(Formula, Calculates) {
  EXPECT_EQ(Evaluated("1 + two * 3 - 8 / two / two").value, 5);
  EXPECT_EQ(Evaluated("(1 + two) * min(3, two)").value, 6);
  EXPECT_EQ(Evaluated("missing * 2 | refused | t{en,wo} + 1 | 9").value, 3);
  EXPECT_EQ(Evaluated("some(refused, two, missing, 3)").value, 5);
  EXPECT_EQ(Evaluated("unless_idle(0, 3) + unless_idle(missing, two)").value, 2);
  EXPECT_THROW(Formula::Parse("(two +"), std::logic_error);
}

TEST(Formula, TellsUnavailableFromAbsent) {
  EXPECT_EQ(Evaluated("two + refused").state, Reading::kUnavailable);
  EXPECT_EQ(Evaluated("missing | refused").state, Reading::kUnavailable);
  EXPECT_EQ(Evaluated("refused + missing").state, Reading::kAbsent);
  EXPECT_EQ(Evaluated("sum(two, refused)").state, Reading::kUnavailable);
  EXPECT_EQ(Evaluated("some(0, refused)").state, Reading::kUnavailable);
  EXPECT_EQ(Evaluated("sum(0, missing)").state, Reading::kAbsent);
  EXPECT_EQ(Evaluated("two / 0").state, Reading::kAbsent);
}

// All different, so that no difference is zero.
Counters CountersOfSet(std::string_view set) {
  Counters counters;
  double value = 1;
  for (const std::string& metric : MetricsOfSet(set)) counters[metric] = value += 0.25;
  return counters;
}

std::string ShownValues(const Counters& counters) {
  const v1::KernelAnalysis analysis = AnalysisOf(counters);
  std::string text;
  for (const v1::FigureSection& section : analysis.sections()) {
    for (const v1::Figure& figure : section.figures()) {
      if (section.id() != "other") text += Format("{}={} ", figure.id(), figure.value());
    }
  }
  return text;
}

// Whether some figure changes with the metric, on a chip that lacks the spellings before it.
bool IsShown(const std::string& metric, Counters counters) {
  for (const char* lacking : {"", "dram__bytes_read.", "dram__bytes_write.", "_v2.", "pipe_fp16.",
                              "src_fp16.", "src_fp16_dst_fp32.", "src_fp8.", "src_fp8_dst"}) {
    if (*lacking != 0) {
      std::erase_if(counters,
                    [&](const auto& one) { return one.first.find(lacking) != metric.npos; });
    }
    if (!counters.contains(metric)) return false;
    Counters changed = counters;
    changed[metric] *= 1.01;
    if (ShownValues(changed) != ShownValues(counters)) return true;
  }
  return false;
}

TEST(MetricSets, AskOnlyForWhatIsShown) {
  for (const char* set : {"basic", "full", "roofline"}) {
    const Counters counters = CountersOfSet(set);
    for (const auto& [metric, value] : counters)
      EXPECT_TRUE(IsShown(metric, counters)) << set << " " << metric;
  }
  Counters more = CountersOfSet("basic");
  more["sm__ctas_launched.sum"] = 1;
  EXPECT_FALSE(IsShown("sm__ctas_launched.sum", more));
}

TEST(MetricSets, FullGivesEveryFigureEachDefinedOnce) {
  MeasuredTrace measured;
  const uint32_t label = measured.Measure(measured.Label("work"), CountersOfSet("full"));
  measured.trace.labels[label].mutable_launch()->set_local_bytes_per_thread(8);
  const v1::KernelAnalysis analysis = measured.Analyze(label);
  std::set<std::string> ids;
  for (const SectionKind& section : FigureTable()) {
    for (const FigureKind& kind : section.figures) {
      const std::string& id = kind.blank.id();
      EXPECT_TRUE(ids.insert(id).second) << id;
      for (const std::string& name : kind.formula.Names()) {
        if (!IsMetricName(name) && !IsLaunchFact(name)) {
          EXPECT_NO_THROW(FigureById(name));
        }
      }
      if (kind.shown == Shown::kNever) continue;
      EXPECT_NO_THROW(ValueIn(analysis, id)) << id;
      EXPECT_TRUE(kind.blank.definition().ends_with('.') && !kind.blank.label().empty()) << id;
    }
  }
  EXPECT_EQ(analysis.sections().rbegin()->id(), "launch");
  EXPECT_EQ(analysis.memory().flows_size(), 14);
  EXPECT_EQ(analysis.roofline().precisions_size(), 4);
}

TEST(MetricSets, BasicPatchesNoCodeAndSaysWhatFullAdds) {
  const Counters full = CountersOfSet("full");
  for (const std::string& metric : MetricsOfSet("basic")) EXPECT_FALSE(Mentions(metric, "sass"));
  for (const char* set : {"basic", "roofline"}) {
    for (const std::string& metric : MetricsOfSet(set))
      EXPECT_TRUE(full.contains(metric)) << metric;
  }
  const v1::KernelAnalysis basic = AnalysisOf(CountersOfSet("basic"));
  EXPECT_TRUE(
      Mentions(Join(basic.notes(), " "), "the stall reasons, the roofline and source lines"));
  EXPECT_FALSE(basic.has_roofline());
  EXPECT_EQ(AnalysisOf(CountersOfSet("roofline")).roofline().precisions_size(), 4);
}

TEST(Figures, AreUnavailableOrLeftOutButNeverZero) {
  const v1::KernelAnalysis analysis =
      AnalysisOf({{kCompute, NAN},
                  {kDramRead, NAN},
                  {"dram__bytes_op_read.sum", 64},
                  {"smsp__average_warp_latency_per_inst_issued.ratio", 8},
                  {Stall("gmma"), NAN},
                  {Stall("barrier"), NAN},
                  {Stall("drain"), 1},
                  {Stall("wait"), 4}});
  EXPECT_FALSE(FigureIn(analysis, "compute_throughput")->has_value());
  EXPECT_FALSE(analysis.kernel().has_compute_percent());
  EXPECT_TRUE(Mentions(analysis.kernel().verdict(), "gave no value"));
  EXPECT_EQ(FigureIn(analysis, "memory_throughput"), nullptr);
  EXPECT_EQ(ValueIn(analysis, "dram_read"), 64);
  EXPECT_EQ(Join(FigureIn(analysis, "dram_read")->metrics(), " "), "dram__bytes_op_read.sum");
  const auto stalls = std::ranges::find(analysis.sections(), "stalls", &v1::FigureSection::id);
  Texts ids;
  for (const v1::Figure& figure : stalls->figures()) ids.push_back(figure.id());
  EXPECT_EQ(ids, (Texts{"stall_wait", "stall_drain", "stall_barrier"}));
  EXPECT_EQ(ValueIn(analysis, "stall_wait"), 50);
}

TEST(Figures, ListOtherMetricsWithTheirDescriptions) {
  const std::string sectors = "l1tex__t_sectors_pipe_lsu_mem_global_op_ld.sum";
  MeasuredTrace measured;
  for (const std::string& name : Texts{"lts__t_bytes.sum", kCompute, sectors}) {
    measured.trace.metrics[name].set_description("about " + name);
  }
  measured.trace.metrics["lts__t_bytes.sum"].set_unit("byte");
  const v1::KernelAnalysis analysis = measured.Analyze(
      measured.Measure(measured.Label("work"),
                       {{"lts__t_bytes.sum", 96}, {kCompute, 5}, {sectors, 3}, {"x__y.sum", NAN}}));
  EXPECT_EQ(analysis.sections().rbegin()->figures_size(), 3);
  EXPECT_EQ(FigureIn(analysis, "lts__t_bytes.sum")->definition(), "about lts__t_bytes.sum");
  EXPECT_EQ(FigureIn(analysis, "lts__t_bytes.sum")->unit(), v1::FIGURE_UNIT_BYTES);
  EXPECT_EQ(ValueIn(analysis, sectors), 3);
  EXPECT_FALSE(FigureIn(analysis, "x__y.sum")->has_value());
}

TEST(Roofline, HasDensePeaksAtTheMeasuredClocks) {
  const v1::Roofline roofline =
      AnalysisOf({{kDurationNs, 1000},
                  {"sm__cycles_elapsed.avg.per_second", 2e9},
                  {"dram__cycles_elapsed.avg.per_second", 3e9},
                  {"dram__bytes.sum.peak_sustained", 1000},
                  {kDramRead, 30},
                  {kDramWritten, 20},
                  {"smsp__sass_thread_inst_executed_op_fadd_pred_on.sum", 10},
                  {"smsp__sass_thread_inst_executed_op_fmul_pred_on.sum", 30},
                  {"smsp__sass_thread_inst_executed_op_ffma_pred_on.sum", 80},
                  {"sm__sass_thread_inst_executed_op_ffma_pred_on.sum.peak_sustained", 100},
                  {"sm__ops_path_tensor_src_fp16.sum", 0},
                  {"sm__ops_path_tensor_src_fp16.sum.peak_sustained", 8000},
                  {"sm__ops_path_tensor_src_tf32_dst_fp32.sum", 500},
                  {"sm__ops_path_tensor_src_tf32_dst_fp32.sum.peak_sustained", 4000}})
          .roofline();
  EXPECT_DOUBLE_EQ(roofline.peak_bytes_per_second(), 3e12);
  ASSERT_EQ(roofline.precisions_size(), 2);
  EXPECT_DOUBLE_EQ(roofline.precisions(0).peak_flops(), 4e11);
  EXPECT_DOUBLE_EQ(roofline.precisions(0).flops(), 2e8);
  EXPECT_DOUBLE_EQ(roofline.precisions(0).flop_per_byte(), 4);
  EXPECT_DOUBLE_EQ(roofline.precisions(1).peak_flops(), 4e12);
  EXPECT_DOUBLE_EQ(roofline.precisions(1).flop_per_byte(), 10);
}

TEST(Figures, TakeAnImportedOccupancyWhereRegistersAreUnknown) {
  const v1::KernelAnalysis analysis = AnalysisOf({{kCompute, 9},
                                                  {kMemory, 20},
                                                  {kAchieved, 11},
                                                  {"sm__maximum_warps_per_active_cycle_pct", 16.67},
                                                  {"launch__occupancy_limit_blocks", 24},
                                                  {"launch__occupancy_limit_registers", 2},
                                                  {"launch__occupancy_limit_shared_mem", 4},
                                                  {"launch__occupancy_limit_warps", 12}},
                                                 {.threads = 128, .registers = 0});
  EXPECT_EQ(analysis.kernel().occupancy_limiter(), "registers");
  EXPECT_EQ(analysis.occupancy().warps(), 8);
  EXPECT_EQ(analysis.occupancy().max_warps(), 48);
  EXPECT_EQ(FigureIn(analysis, "static_shared"), nullptr);
  EXPECT_EQ(FindingsOf(analysis.kernel()), Texts{"low_occupancy"});
}

}  // namespace
}  // namespace warpline::server::kernels
