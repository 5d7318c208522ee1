// What the sampler's threads pass on: from the watcher to the unwinder, and then to the report.
#pragma once

#include <array>
#include <atomic>
#include <map>
#include <memory>
#include <mutex>
#include <set>
#include <variant>

#include "agent/cpu/native/address_space.h"
#include "agent/cpu/python/python_process.h"
#include "warpline/v1/report.pb.h"

namespace warpline::agent {

constexpr const char* kSamplerBehindCause =
    "CPU samples and thread states: the agent fell behind the program";

// Kept apart, because a module is locked while the unwinder loads its symbols, and the watcher
// would wait for that as it looks for an interpreter.
struct SamplerModules {
  ModuleCache watched;
  ModuleCache unwound;
};

// A process, from its fork or exec to its next exec or its end.
struct ProcessImage {
  ProcessImage(SamplerModules* modules, pid_t id)
      : pid(id),
        watched(&modules->watched, id),
        python(id, &watched),
        unwound(&modules->unwound, id) {}

  // Set before it is passed on.
  pid_t pid;
  // See ProcessTracks.
  pid_t inner_pid = 0;
  std::string name;
  int64_t fork_ns = 0;
  int64_t start_ns = 0;

  // The watcher's.
  AddressSpace watched;
  PythonProcess python;
  size_t threads = 0;
  bool runs_python = false;

  // The unwinder's, which may be seconds behind.
  AddressSpace unwound;
};

struct ThreadLabel {
  // As its process sees it.
  uint32_t id = 0;
  std::array<char, 16> name{};
};

struct RawStack {
  Registers registers;
  std::string bytes;
  PythonStack python;
  bool in_kernel = false;
  // Then the registers may still be those of the program that exec replaced.
  bool maybe_in_exec = false;
};

struct Observation {
  // A sample or a state.
  struct Activity {
    ThreadLabel thread;
    v1::SliceKind kind;
    int64_t start_ns;
    int64_t end_ns;
    uint64_t value;
    // The unwinder turns the one into the other.
    std::unique_ptr<RawStack> raw;
    std::optional<CallStack> stack;
  };
  struct Count {
    ThreadLabel thread;
    // A position in the plan's counters.
    size_t counter;
    std::optional<uint64_t> value;
    bool estimated = false;
  };
  struct Forked {
    std::shared_ptr<ProcessImage> parent;
  };
  // Records of mappings may have been lost.
  struct Remapped {};
  // The image's last.
  struct Ended {
    // Absent if its process goes on.
    std::optional<int64_t> exit_ns;
  };

  size_t bytes() const {
    const auto* activity = std::get_if<Activity>(&what);
    if (activity == nullptr) return sizeof *this;
    return sizeof *this + (activity->raw ? sizeof(RawStack) + activity->raw->bytes.size() : 0) +
           (activity->stack ? activity->stack->frames.size() * sizeof(void*) : 0);
  }

  std::shared_ptr<ProcessImage> image;
  std::variant<Activity, Count, Mapping, Forked, Remapped, Ended> what;
};

// Notes and losses, from any thread.
class Remarks {
 public:
  struct Batch {
    std::map<const char*, uint64_t> losses;
    std::set<std::string> notes;
  };

  // `cause` is a constant.
  void AddLoss(const char* cause, uint64_t count) {
    const std::lock_guard lock(mutex_);
    batch_.losses[cause] += count;
  }
  void AddNote(const std::string& note) {
    const std::lock_guard lock(mutex_);
    batch_.notes.insert(note);
  }
  Batch Take() {
    const std::lock_guard lock(mutex_);
    return std::exchange(batch_, {});
  }

 private:
  std::mutex mutex_;
  Batch batch_;
};

// When the sampler records. The supervisor changes it while the sampler's threads read it.
struct SamplerGate {
  bool Covers(int64_t time_ns) const { return time_ns >= start_ns && time_ns < stop_ns; }

  int64_t start_ns = 0;
  std::atomic<int64_t> stop_ns = INT64_MAX;
  // False outside cudaProfilerStart and Stop, in a capture that they bound.
  std::atomic<bool> counting = true;
  // States that go on are passed up to this time, without waiting for their end.
  std::atomic<int64_t> told_ns = 0;
};

}  // namespace warpline::agent
