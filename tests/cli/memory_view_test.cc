#include "cli/output/memory_view.h"

#include <google/protobuf/text_format.h>
#include <gtest/gtest.h>

#include "cli/output/diagnosis_view.h"
#include "cli/output/memory_chart.h"
#include "cli/output/memory_tables.h"
#include "cli/output/table.h"
#include "cli/output/terminal.h"
#include "common/text.h"
#include "tests/support/unit.h"

namespace warpline::cli {
namespace {

v1::Memory MemoryThatRanOut() {
  v1::Memory memory;
  EXPECT_TRUE(google::protobuf::TextFormat::ParseFromString(R"(
      spaces { title: "GPU 0\033" peak_bytes: 4096 peak_ns: 500 failure_count: 3 }
      chart {
        start_ns: [0, 500, 510] max_ns: [0, 500, 510] end_ns: 1000
        max_bytes: [0, 4096, 1024] last_bytes: [0, 1024, 1024] reserved_bytes: [0, 4096, 4096]
      }
      grouping: MEMORY_GROUPING_STACK
      alive {
        time_ns: 500 bytes: 4096 count: 9 other_bytes: 768 other_group_count: 2 unknown_bytes: 256
        groups {
          bytes: 3072 count: 3
          site {
            name: "=grow\033" range: "step\n" own_frame: 1
            stack { name: "cudaMalloc" module: "/lib/libcudart.so" }
            stack { name: "grow\033" file: "/src/cache.cc" line: 41 }
          }
        }
      }
      failures {
        time_ns: 900 bytes: 2048
        site { call: "cudaMalloc" range: "load" pid: 7 }
        alive { bytes: 1024 count: 1 groups { bytes: 1024 site { name: "keep" } }
                groups { bytes: 600 count: 3 largest_bytes: 200 site { name: "200 B" } }
                groups { bytes: 90 count: 1 largest_bytes: 90 site { name: "90 B" } } }
        occupancy {
          total_bytes: 8192 free_bytes: 0 own_bytes: 1024 others_bytes: 7168
          holders { pid: 9 name: "hog\033" bytes: 7168 }
        }
      }
      failures { time_ns: 950 space: 99 recovered: true }
      paging {
        total { to_gpu_bytes: 8192 to_host_bytes: 4096 gpu_faults: 1 }
        allocations { site { name: "grid" } address: 255 figures { to_gpu_bytes: 8192 } }
        allocation_count: 1
      }
      notes: "Mind\033 this.")",
                                                            &memory));
  return memory;
}

TEST(MemoryViewTest, FailuresComeFirstAndAllIsPlainText) {
  const std::string page = MemoryAsText(MemoryThatRanOut(), {.stacks = true}, 100);
  EXPECT_TRUE(page.starts_with("Failed to allocate 2.00 KiB of GPU 0\uFFFD")) << page;
  for (const char* part :
       {"cudaMalloc, in 'load', process 7",
        "1.00 KiB: keep; 600 B: 3 allocations of 200 B; 90 B: 1 allocation\n",
        "other processes held 7.00 KiB", "7.00 KiB: hog\uFFFD (9)", "and then got it",
        "2 of 3 failures", "75.0%      3  =grow\uFFFD",
        "\n      cudaMalloc (libcudart.so)\n    > grow\uFFFD (cache.cc:41)\n", "[2 other groups]",
        "Never freed: nothing", "8.00 KiB to GPUs and 4.00 KiB to the host", "Mind\uFFFD this."}) {
    EXPECT_TRUE(Mentions(page, part));
  }
  EXPECT_EQ(page.find('\033'), std::string::npos);
  const std::string narrow = MemoryAsText(MemoryThatRanOut(), {.stacks = true}, 60);
  for (const std::string_view line : Split(narrow, '\n')) EXPECT_LE(Width(line), 60) << line;
}

TEST(MemoryViewTest, TheChartKeepsASpikeThatIsNarrowerThanAColumn) {
  const std::string chart = MemoryChartAsText(MemoryThatRanOut(), 21);
  const std::vector<std::string_view> lines = Split(chart, '\n');
  EXPECT_EQ(lines.at(0), " 4.00 KiB ┤     █░░░░");
  EXPECT_EQ(lines.at(3), "          │     █▂▂▂▂");
  EXPECT_EQ(lines.at(4), "          │     █████");
  EXPECT_EQ(lines.at(5), "        0 └─────▲───✗");
}

TEST(MemoryViewTest, TheRowsOfCsvAddUpAndRunNoFormula) {
  const std::string csv = TableAsCsv(MemoryTable(MemoryThatRanOut(), "alive"));
  for (const char* part : {"\n3072,75.0,3,0,0,0,'=grow", "cudaMalloc < grow\033 (cache.cc:41)\n",
                           "\n768,18.8,,,,,[2 other groups],", "\n256,6.3,,,,,[not recorded],"}) {
    EXPECT_TRUE(Mentions(csv, part));
  }
  EXPECT_TRUE(Mentions(TableAsCsv(MemoryTable(MemoryThatRanOut(), "failures")),
                       ",2048,false,1024,,8192,0,1024,7168,"));
}

TEST(MemoryViewTest, ASummarySpeaksOfMemoryOnlyIfItHasSome) {
  v1::Summary summary;
  EXPECT_EQ(MemoryHint(summary, "a b", 200), "");
  summary.set_failed_allocation_count(1);
  summary.set_peak_memory_bytes(2048);
  EXPECT_TRUE(Mentions(MemoryHint(summary, "a b", 200),
                       "1 failed allocation; 2.00 KiB at the GPU's peak. `warpline memory 'a b'`"));
}

TEST(MemoryViewTest, AFindingThatSavesNoTimeIsShownWithoutASavingOrAWindow) {
  v1::Diagnosis diagnosis;
  for (const char* id : {"out_of_memory", "memory_growth"}) diagnosis.add_findings()->set_id(id);
  for (const std::string& text :
       {DiagnosisAsText(diagnosis, 100), TopFindingsAsText(diagnosis, "r", 100)}) {
    EXPECT_TRUE(Mentions(text, "[memory_growth]\n"));
    EXPECT_EQ(text.find("sav"), std::string::npos);
  }
}

}  // namespace
}  // namespace warpline::cli
