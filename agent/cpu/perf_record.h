// What the kernel writes into a perf ring buffer.
#pragma once

#include <sys/types.h>

#include <optional>
#include <string>
#include <string_view>
#include <variant>

#include "agent/cpu/native/module_cache.h"
#include "agent/cpu/native/registers.h"

namespace warpline::agent {

// For perf_event_attr.sample_regs_user: those that ParsePerfRecord expects.
uint64_t SampledRegisters();

struct PerfRecord {
  struct Sample {
    bool in_kernel;
    // None is known of a 32-bit program.
    Registers registers;
    std::string stack;
  };
  struct Switch {
    enum class Way { kIn, kBlocked, kPreempted };
    Way way;
  };
  struct Fork {
    pid_t parent_pid;
    pid_t parent_tid;
  };
  struct Name {
    std::string name;
    bool exec;
  };
  struct Exit {};
  // One counter of a thread that has ended, on one CPU.
  struct Count {
    uint64_t value;
    uint64_t enabled_ns;
    uint64_t running_ns;
    uint64_t event_id;
    // Then it was read from a thread that runs on, and is the only one.
    bool all_cpus;
  };
  struct Lost {
    uint64_t records;
  };
  struct Throttle {
    bool lifted;
  };

  size_t bytes() const;

  int64_t time_ns = 0;
  pid_t pid = 0;
  pid_t tid = 0;
  int cpu = 0;
  std::variant<Sample, Switch, Mapping, Fork, Name, Exit, Count, Lost, Throttle> what;
};

// `bytes` starts with a perf_event_header. Nothing for a type that is of no use here.
std::optional<PerfRecord> ParsePerfRecord(std::string_view bytes, int cpu);

}  // namespace warpline::agent
