// A model of a distributed job whose ranks wait for each other, and the merged report of it.
#pragma once

#include <algorithm>
#include <map>
#include <numeric>
#include <random>

#include "common/clock.h"
#include "common/text.h"
#include "tests/support/test_report.h"

namespace warpline {

class SimulatedJob {
 public:
  static constexpr int64_t kStartNs = 100 * kSecond;
  static constexpr const char* kAllReduce = "ncclDevKernel_AllReduce_Sum_f32_RING_LL(Args)";

  struct Rank {
    // What its clock is ahead by, at first and for each nanosecond after.
    int64_t offset_ns = 0;
    double drift = 0;
    // As its part states it.
    std::optional<int64_t> error_ns = 0;
    // Only what lies inside is in the report.
    server::TimeWindow recorded = {0, kMaxTimeNs};
  };
  struct Collective {
    // Empty for all.
    std::vector<int> ranks;
    int64_t transfer_ns = 500 * kMicrosecond;
    const char* kernel = kAllReduce;
    v1::Collective told;
    // Stream 0 computes, and goes on beside a collective on another.
    uint32_t stream = 0;
    // It waits for no one.
    std::optional<int> root;
  };

  // Each rank has a host of its own, "node" and its number, with pid 7 and GPU 0.
  explicit SimulatedJob(int count, uint32_t seed = 1)
      : ranks(count), states_(count), random_(seed) {
    for (int rank = 0; rank < count; ++rank) {
      v1::Process process;
      process.set_id(writer().NewProcessId());
      process.set_pid(7);
      process.set_name("python");
      process.set_rank(rank);
      process.set_world_size(count);
      process.set_host(Format("node{}", rank));
      writer().Put(process);
      v1::Gpu gpu;
      gpu.set_id(writer().NewGpuId());
      gpu.set_ordinal(0);
      gpu.set_host(process.host());
      writer().Put(gpu);
    }
  }

  std::vector<Rank> ranks;
  v1::Origin origin;
  // The standard deviation of every duration, as a share of it.
  double jitter = 0.01;

  int size() const { return static_cast<int>(ranks.size()); }
  int64_t now_ns() const { return states_[0].host_ns; }
  ReportWriter& writer() { return report_.writer(); }
  const TestReport& report() const { return report_; }

  void Host(int rank, std::string_view range, int64_t duration_ns) {
    const int64_t start_ns = states_[rank].host_ns;
    states_[rank].host_ns += Jittered(duration_ns);
    AddRange(rank, range, start_ns);
  }

  void Kernel(int rank, std::string_view name, int64_t duration_ns) {
    const int64_t start_ns = Launch(rank, 0);
    Work(rank, report_.Kernel(name), 0, start_ns, start_ns + Jittered(duration_ns));
  }

  // The ends differ by up to 3 µs.
  void Run(Collective collective) {
    if (collective.ranks.empty()) {
      collective.ranks.resize(ranks.size());
      std::iota(collective.ranks.begin(), collective.ranks.end(), 0);
    }
    v1::Label label;
    label.set_kind(v1::SLICE_KIND_KERNEL);
    label.set_name(writer().InternString(collective.kernel));
    if (collective.told.ByteSizeLong() > 0) *label.mutable_collective() = collective.told;
    std::vector<int64_t> starts_ns;
    starts_ns.reserve(collective.ranks.size());
    for (const int rank : collective.ranks) starts_ns.push_back(Launch(rank, collective.stream));
    const int64_t last_ns = *std::max_element(starts_ns.begin(), starts_ns.end());
    const int64_t transfer_ns = Jittered(collective.transfer_ns);
    for (size_t at = 0; at < starts_ns.size(); ++at) {
      const int rank = collective.ranks[at];
      const int64_t from_ns = collective.root == rank ? starts_ns[at] : last_ns;
      Work(rank, writer().InternLabel(label), collective.stream, starts_ns[at],
           from_ns + transfer_ns + static_cast<int64_t>(random_() % 3000));
    }
  }

  // Every host waits for its GPU, and closes a range "step".
  void EndStep() {
    for (int rank = 0; rank < size(); ++rank) {
      State& state = states_[rank];
      int64_t done_ns = state.host_ns;
      for (const auto& [stream, free_ns] : state.free_ns) done_ns = std::max(done_ns, free_ns);
      Call(rank, "cudaDeviceSynchronize", done_ns + 2 * kMicrosecond);
      AddRange(rank, "step", std::exchange(state.step_ns, state.host_ns));
    }
  }

  // One reading for all the time so far.
  void Read(int rank, const char* key, double value) {
    v1::Label label;
    label.set_kind(v1::SLICE_KIND_READING);
    label.set_name(writer().InternString(key));
    label.mutable_gauge()->set_key(key);
    const uint32_t id = writer().InternLabel(label);
    Add(rank, {.value = PackReading(value), .label = id}, v1::TRACK_KIND_GPU_METRIC, id, kStartNs,
        now_ns());
  }

  server::Trace Finish() {
    origin.set_start_ns(kStartNs);
    for (int rank = 0; rank < size(); ++rank) {
      v1::Part* part = origin.add_parts();
      part->set_host(Format("node{}", rank));
      part->add_ranks(rank);
      const std::optional<int64_t> error_ns = ranks[rank].error_ns;
      part->set_alignment(!error_ns        ? v1::ALIGNMENT_WALL_CLOCK
                          : *error_ns == 0 ? v1::ALIGNMENT_SAME_CLOCK
                                           : v1::ALIGNMENT_SERVER);
      if (error_ns) part->set_error_ns(*error_ns);
    }
    writer().Put(origin);
    return report_.FinishAndLoad(now_ns());
  }

 private:
  struct State {
    int64_t host_ns = kStartNs;
    int64_t step_ns = kStartNs;
    uint64_t link = 0;
    std::map<uint32_t, int64_t> free_ns;
  };

  // A sum of twelve, so that a seed gives the same job with every standard library.
  int64_t Jittered(int64_t duration_ns) {
    double deviations = -6;
    for (int i = 0; i < 12; ++i) deviations += static_cast<double>(random_()) / 0x1p32;
    return static_cast<int64_t>(static_cast<double>(duration_ns) * (1 + jitter * deviations));
  }

  void Call(int rank, std::string_view name, int64_t end_ns) {
    State& state = states_[rank];
    state.link = ++last_link_;
    Add(rank, {.link = state.link, .label = report_.Label(v1::SLICE_KIND_API, name)},
        v1::TRACK_KIND_API, 0, state.host_ns, end_ns);
    state.host_ns = end_ns;
  }

  // Returns when the work can start.
  int64_t Launch(int rank, uint32_t stream) {
    State& state = states_[rank];
    Call(rank, "cudaLaunchKernel", state.host_ns + 5 * kMicrosecond);
    return std::max({state.host_ns, state.free_ns[0], state.free_ns[stream]}) + 2 * kMicrosecond;
  }

  void Work(int rank, uint32_t label, uint32_t stream, int64_t start_ns, int64_t end_ns) {
    states_[rank].free_ns[stream] = end_ns;
    Add(rank, {.link = states_[rank].link, .label = label}, v1::TRACK_KIND_STREAM, stream, start_ns,
        end_ns);
  }

  void AddRange(int rank, std::string_view name, int64_t start_ns) {
    Add(rank, {.label = report_.Label(v1::SLICE_KIND_RANGE, name)}, v1::TRACK_KIND_NVTX, 0,
        start_ns, states_[rank].host_ns);
  }

  void Add(int rank, Slice slice, v1::TrackKind kind, uint32_t number, int64_t start_ns,
           int64_t end_ns) {
    const Rank& own = ranks[rank];
    if (start_ns < own.recorded.start_ns || end_ns > own.recorded.end_ns) return;
    const auto [entry, added] = tracks_.try_emplace({rank, kind, number});
    if (added) {
      v1::Track track;
      track.set_id(entry->second = writer().NewTrackId());
      track.set_kind(kind);
      track.set_process(rank);
      if (kind == v1::TRACK_KIND_STREAM || kind == v1::TRACK_KIND_GPU_METRIC) {
        track.set_gpu(rank);
        track.set_stream(number);
      } else {
        track.set_thread(7);
      }
      writer().Put(track);
    }
    const auto on_its_clock = [&](int64_t time_ns) {
      return time_ns + own.offset_ns +
             static_cast<int64_t>(own.drift * static_cast<double>(time_ns - kStartNs));
    };
    slice.start_ns = on_its_clock(start_ns);
    slice.duration_ns = on_its_clock(end_ns) - slice.start_ns;
    slice.track = entry->second;
    writer().Add(slice);
  }

  TestReport report_;
  std::vector<State> states_;
  std::mt19937 random_;
  std::map<std::tuple<int, v1::TrackKind, uint32_t>, uint32_t> tracks_;
  uint64_t last_link_ = 0;
};

}  // namespace warpline
