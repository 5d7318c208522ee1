#include "cli/output/kernel_view.h"

#include <google/protobuf/text_format.h>
#include <gtest/gtest.h>

#include <filesystem>

#include "cli/commands/source_root.h"
#include "cli/output/kernel_data.h"
#include "cli/output/terminal.h"
#include "tests/support/unit.h"

namespace warpline::cli {
namespace {

v1::KernelAnalysis SampledKernel() {
  v1::KernelAnalysis analysis;
  EXPECT_TRUE(google::protobuf::TextFormat::ParseFromString(R"(
      kernel { name: "k" }
      launches {}
      sections { id: "memory" }
      memory {
        units { id: "global" label: "Global" }
        flows { from: "global" to: "kernel" amount { value: 4 suffix: "requests" } }
        flows { from: "l1" to: "global" amount { value: 512 unit: FIGURE_UNIT_BYTES } }
        flows { from: "kernel" to: "global" amount {} }
      }
      roofline {
        peak_bytes_per_second: 2e12
        precisions { name: "FP32" peak_flops: 6e13 flops: 4e11 flop_per_byte: 0.25 }
        precisions { name: "FP64" peak_flops: 3e13 flops: 3e12 flop_per_byte: 100 }
      }
      source {
        samples: 200
        reasons { id: "wait" label: "Wait" samples: 200 }
        files { path: "/src/a.cu" text: "one\r\n\tsum += x;\033[2J\r\n" }
        files { path: "/src/b\033.cu" }
        lines { file: 0 line: 2 samples: 150 stalls { reason: 0 samples: 150 } }
        lines { file: 1 line: 9 samples: 50 stalls { reason: 7 samples: 50 } }
        functions: "k\033"
        instructions { offset: 16 sass: "FADD R0\033" file: 0 line: 2 samples: 150 }
      })",
                                                            &analysis));
  return analysis;
}

TEST(KernelViewTest, ShowsTrafficHotLinesAndTheRoofAsPlainText) {
  const std::string page = KernelPageAsText(SampledKernel(), {.sass = true}, 100);
  for (const char* part :
       {"75.0%  a.cu:2   sum += x;\uFFFD[2J\n", "└ Wait 100.0%",
        "│ Global  ↑ 4 requests, 512 B  ↓ unavailable", "No text for /src/b\uFFFD.cu",
        "75.0%  0010  FADD R0\uFFFD", "500 GFLOP/s  DRAM           80.0%",
        "30 TFLOP/s  compute        10.0%"}) {
    EXPECT_TRUE(Mentions(page, part));
  }
  EXPECT_EQ(page.find_first_of("\033\r\t"), std::string::npos);
  const std::string narrow = KernelPageAsText(SampledKernel(), {.sass = true}, 40);
  for (const std::string_view line : Split(narrow, '\n')) EXPECT_LE(Width(line), 40) << line;
}

TEST(KernelViewTest, NamesFilesAndStallsInJson) {
  const std::string json = KernelAsJson(SampledKernel(), {}).Text();
  EXPECT_TRUE(Mentions(json, R"({"file":"/src/a.cu","line":2,"samples":150,)"
                             R"("text":"sum += x;\u001b[2J","stalls":{"wait":150}})"));
  EXPECT_EQ(json.find("FADD"), std::string::npos);
}

TEST(SourceRootTest, TakesTheLongestEndingAndNeverLeaves) {
  const Scratch scratch;
  const std::string& top = scratch.root();
  for (const std::string file : {"root/k.cu", "root/src/k.cu", "root-secret"}) {
    scratch.Write(file, "/" + file);
  }
  std::filesystem::create_symlink(top + "/root-secret", top + "/root/link");
  const Result<SourceRoot> root = SourceRoot::Open(top + "/root/");
  EXPECT_EQ(root->TextOf("/build/src/k.cu"), "/root/src/k.cu");
  EXPECT_EQ(root->TextOf("/build/src/../k.cu"), "/root/k.cu");
  EXPECT_EQ(root->TextOf("../other/k.cu"), "/root/k.cu");
  for (const std::string& path :
       std::vector<std::string>{"../root-secret", top + "/root-secret", "/x/link", "/src", ""}) {
    EXPECT_EQ(root->TextOf(path), std::nullopt) << path;
  }
}

}  // namespace
}  // namespace warpline::cli
