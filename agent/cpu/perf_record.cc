#include "agent/cpu/perf_record.h"

#include <linux/perf_event.h>
#include <sys/sysmacros.h>

#include <algorithm>
#include <cstring>

namespace warpline::agent {
namespace {

#ifdef __x86_64__
// Bits 0 to 8 and 16 to 23 of asm/perf_regs.h, in that order.
constexpr uint64_t kPerfRegisterMask = 0xff01ff;
#else
constexpr uint64_t kPerfRegisterMask = 0;
#endif
constexpr std::array kPerfRegisterOrder = {
    Registers::kRax, Registers::kRbx, Registers::kRcx, Registers::kRdx, Registers::kRsi,
    Registers::kRdi, Registers::kRbp, Registers::kSp,  Registers::kPc,  Registers::kR8,
    Registers::kR9,  Registers::kR10, Registers::kR11, Registers::kR12, Registers::kR13,
    Registers::kR14, Registers::kR15};

// PERF_SAMPLE_TID and PERF_SAMPLE_TIME, which start a sample and end every other record.
struct PerfStamp {
  pid_t pid;
  pid_t tid;
  int64_t time_ns;
};

// Reads zeroes past the end.
class PerfFields {
 public:
  explicit PerfFields(std::string_view bytes) : rest_(bytes) {}

  std::string_view Bytes(uint64_t count) {
    const std::string_view taken = rest_.substr(0, count);
    rest_.remove_prefix(taken.size());
    return taken;
  }
  template <typename Field>
  Field Next() {
    Field field{};
    const std::string_view bytes = Bytes(sizeof field);
    std::memcpy(&field, bytes.data(), bytes.size());
    return field;
  }
  std::string Text() const { return std::string(rest_.substr(0, rest_.find('\0'))); }

 private:
  std::string_view rest_;
};

PerfRecord::Sample ParsePerfSample(uint16_t misc, PerfFields* fields) {
  PerfRecord::Sample sample = {.in_kernel =
                                   (misc & PERF_RECORD_MISC_CPUMODE_MASK) != PERF_RECORD_MISC_USER};
  if (const auto abi = fields->Next<uint64_t>(); abi != PERF_SAMPLE_REGS_ABI_NONE) {
    for (const Registers::Name name : kPerfRegisterOrder) {
      sample.registers.Set(name, fields->Next<uint64_t>());
    }
    if (abi != PERF_SAMPLE_REGS_ABI_64) sample.registers = {};
  }
  const std::string_view room = fields->Bytes(fields->Next<uint64_t>());
  sample.stack = room.substr(0, fields->Next<uint64_t>());
  return sample;
}

Mapping ParsePerfMapping(PerfFields* fields) {
  fields->Bytes(2 * sizeof(pid_t));
  Mapping mapping;
  mapping.start = fields->Next<uint64_t>();
  mapping.length = fields->Next<uint64_t>();
  mapping.file_offset = fields->Next<uint64_t>();
  const auto device = fields->Next<std::array<uint32_t, 2>>();
  mapping.device = makedev(device[0], device[1]);
  mapping.inode = fields->Next<uint64_t>();
  // The inode's generation, the protection and the flags.
  fields->Bytes(16);
  mapping.path = fields->Text();
  return mapping;
}

PerfRecord::Switch ParsePerfSwitch(uint16_t misc) {
  using enum PerfRecord::Switch::Way;
  if ((misc & PERF_RECORD_MISC_SWITCH_OUT) == 0) return {kIn};
  return {(misc & PERF_RECORD_MISC_SWITCH_OUT_PREEMPT) != 0 ? kPreempted : kBlocked};
}

// The stamp names the thread that was running, which need not be the one that a record is about.
bool ParsePerfBody(const perf_event_header& header, PerfFields* fields, PerfRecord* record) {
  switch (header.type) {
    case PERF_RECORD_SWITCH:
      record->what = ParsePerfSwitch(header.misc);
      return true;
    case PERF_RECORD_MMAP2:
      record->what = ParsePerfMapping(fields);
      return true;
    case PERF_RECORD_FORK: {
      const auto [pid, parent_pid, tid, parent_tid] = fields->Next<std::array<pid_t, 4>>();
      record->pid = pid;
      record->tid = tid;
      record->what = PerfRecord::Fork{parent_pid, parent_tid};
      return true;
    }
    case PERF_RECORD_COMM:
      record->pid = fields->Next<pid_t>();
      record->tid = fields->Next<pid_t>();
      record->what =
          PerfRecord::Name{fields->Text(), (header.misc & PERF_RECORD_MISC_COMM_EXEC) != 0};
      return true;
    case PERF_RECORD_EXIT:
      record->what = PerfRecord::Exit{};
      return true;
    case PERF_RECORD_READ: {
      record->pid = fields->Next<pid_t>();
      record->tid = fields->Next<pid_t>();
      const auto values = fields->Next<std::array<uint64_t, 4>>();
      record->what = PerfRecord::Count{values[0], values[1], values[2], values[3], false};
      return true;
    }
    case PERF_RECORD_LOST:
      record->what = PerfRecord::Lost{fields->Next<std::array<uint64_t, 2>>()[1]};
      return true;
    case PERF_RECORD_THROTTLE:
    case PERF_RECORD_UNTHROTTLE:
      record->what = PerfRecord::Throttle{header.type == PERF_RECORD_UNTHROTTLE};
      return true;
    default:
      return false;
  }
}

}  // namespace

uint64_t SampledRegisters() { return kPerfRegisterMask; }

size_t PerfRecord::bytes() const {
  const auto* sample = std::get_if<Sample>(&what);
  return sizeof *this + (sample != nullptr ? sample->stack.size() : 0);
}

std::optional<PerfRecord> ParsePerfRecord(std::string_view bytes, int cpu) {
  if (bytes.size() < sizeof(perf_event_header) + sizeof(PerfStamp)) return std::nullopt;
  PerfFields fields(bytes);
  const auto header = fields.Next<perf_event_header>();
  const bool is_sample = header.type == PERF_RECORD_SAMPLE;
  PerfFields tail(bytes.substr(bytes.size() - sizeof(PerfStamp)));
  const auto stamp = (is_sample ? fields : tail).Next<PerfStamp>();
  PerfRecord record = {stamp.time_ns, stamp.pid, stamp.tid, cpu, PerfRecord::Exit{}};
  if (is_sample) {
    record.what = ParsePerfSample(header.misc, &fields);
  } else if (!ParsePerfBody(header, &fields, &record)) {
    return std::nullopt;
  }
  return record;
}

}  // namespace warpline::agent
