// Writes the report of a program that allocates N times: generate_allocations SHAPE N FILE
//
// Each allocation has a stack of 26 frames and lies in three ranges. As `driver` and `tensors`, a
// step makes 200 from 2,000 sites, and releases all but one. As `alive`, nothing is released, and
// there is a site for every ten allocations. It prints the peak that it knows.

#include <algorithm>
#include <cstdio>
#include <random>
#include <vector>

#include "common/text.h"
#include "tests/support/allocating_process.h"

namespace warpline {
namespace {

constexpr uint64_t kAllocationsInStep = 200;
constexpr uint64_t kAllocationsInLayer = 10;

uint32_t Called(ReportWriter* writer, uint32_t caller, const std::string& name,
                const std::string& home, uint32_t line) {
  v1::Frame frame;
  frame.set_name(writer->InternString(name));
  frame.set_line(line);
  if (home.ends_with(".py")) {
    frame.set_kind(v1::FRAME_KIND_PYTHON);
    frame.set_file(writer->InternString(home));
  } else {
    frame.set_module(writer->InternString(home));
  }
  return writer->InternStack(caller, writer->InternFrame(frame));
}

std::vector<uint32_t> WriteSites(ReportWriter* writer, uint64_t count) {
  uint32_t outer = 0;
  for (uint32_t depth = 0; depth < 8; ++depth) {
    outer = Called(writer, outer, "forward", "/app/model.py", 10 + depth);
    outer = Called(writer, outer, "_call_impl", "/venv/site-packages/torch/nn/module.py", 1784);
  }
  std::vector<uint32_t> stacks;
  for (uint64_t site = 0; site < count; ++site) {
    uint32_t stack =
        Called(writer, outer, Format("layer_{}", site / 20), "/app/layers.py", site + 1);
    for (uint32_t depth = 0; depth < 9; ++depth) {
      stack = Called(writer, stack, Format("at::native::inner_{}", depth), "libtorch_cuda.so", 0);
    }
    stacks.push_back(stack);
  }
  return stacks;
}

class AllocatingJob {
 public:
  AllocatingJob(ReportWriter* writer, std::string_view shape, uint64_t count)
      : process_(writer, 4242),
        are_tensors_(shape == "tensors"),
        releases_(shape != "alive"),
        stacks_(
            WriteSites(writer, std::clamp<uint64_t>(count / 10, 1, releases_ ? 2000 : 500'000))) {
    process_.Tensors(are_tensors_);
  }

  void Step(uint64_t number, uint64_t count) {
    const int64_t start_ns = Tick();
    std::vector<AllocatingProcess::Event> made;
    while (made.size() < count) {
      const int64_t layer_ns = Tick();
      const uint64_t layer = made.size() / kAllocationsInLayer;
      for (uint64_t i = 0; i < kAllocationsInLayer && made.size() < count; ++i) {
        made.push_back(Allocate());
      }
      process_.Range({layer_ns, Tick()}, Format("layer {}", layer));
    }
    process_.Range({start_ns + 1, Tick()}, "forward");
    for (; releases_ && made.size() > 1; made.pop_back()) {
      const AllocatingProcess::Event& last = made.back();
      process_.Release({Tick(), last.bytes, last.address, 0, are_tensors_ ? 2U : 1U});
      bytes_ -= last.bytes;
      free_addresses_.push_back(last.address);
    }
    process_.Range({start_ns, Tick()}, Format("step {}", number));
  }

  // Without the jitter of real times, the file would pack too well for a server to accept it.
  int64_t Tick() { return now_ns_ += 2000 + static_cast<int64_t>(random_() % 8000); }
  uint64_t peak_bytes() const { return peak_bytes_; }

 private:
  AllocatingProcess::Event Allocate() {
    AllocatingProcess::Event event = {.time_ns = Tick(),
                                      .bytes = 512 * (1 + random_() % (releases_ ? 4096 : 256)),
                                      .stack = stacks_[random_() % stacks_.size()]};
    if (free_addresses_.empty()) free_addresses_.push_back(top_address_ += 2 << 20);
    event.address = free_addresses_.back();
    free_addresses_.pop_back();
    process_.Allocate(event);
    peak_bytes_ = std::max(peak_bytes_, bytes_ += event.bytes);
    if (are_tensors_ && bytes_ > reserved_bytes_) {
      reserved_bytes_ = bytes_ + (20 << 20);
      process_.Reserve({event.time_ns, reserved_bytes_, bytes_});
    }
    return event;
  }

  AllocatingProcess process_;
  bool are_tensors_;
  bool releases_;
  std::vector<uint32_t> stacks_;
  std::mt19937 random_{1};
  int64_t now_ns_ = 0;
  uint64_t top_address_ = 0x7f0000000000;
  std::vector<uint64_t> free_addresses_;
  uint64_t bytes_ = 0;
  uint64_t peak_bytes_ = 0;
  uint64_t reserved_bytes_ = 0;
};

Status GenerateAllocations(std::string_view shape, uint64_t count, const std::string& path) {
  v1::Origin origin;
  origin.set_traced_memory(true);
  ASSIGN_OR_RETURN(ReportWriter writer, ReportWriter::Create(path, origin));
  AllocatingJob job(&writer, shape, count);
  for (uint64_t done = 0; done < count; done += kAllocationsInStep) {
    job.Step(done / kAllocationsInStep, std::min(kAllocationsInStep, count - done));
  }
  v1::Ending ending;
  ending.set_end_ns(job.Tick());
  ending.mutable_exit()->set_code(0);
  RETURN_IF_ERROR(writer.Finish(ending));
  std::puts(Format(R"({{"events": {}, "peak_bytes": {}}})", writer.slice_count(), job.peak_bytes())
                .c_str());
  return {};
}

}  // namespace
}  // namespace warpline

int main(int argc, char** argv) {
  const std::string_view shape = argc == 4 ? argv[1] : "";
  const auto count = warpline::ParseInteger<uint64_t>(argc == 4 ? argv[2] : "");
  if ((shape != "driver" && shape != "tensors" && shape != "alive") || !count ||
      *count > 10'000'000) {
    std::fputs("usage: generate_allocations driver|tensors|alive COUNT FILE, with up to 10000000\n",
               stderr);
    return 2;
  }
  const warpline::Status status = warpline::GenerateAllocations(shape, *count, argv[3]);
  if (!status.ok()) std::fprintf(stderr, "generate_allocations: %s\n", status.message().c_str());
  return status.ok() ? 0 : 1;
}
