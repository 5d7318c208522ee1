#include "server/analysis/memory/ledger.h"

#include <algorithm>
#include <array>
#include <map>
#include <set>
#include <string_view>
#include <tuple>
#include <utility>

#include "common/deadline.h"
#include "common/report/gpu_name.h"
#include "common/text.h"
#include "server/analysis/call_role.h"
#include "server/analysis/memory/bookkeeping.h"
#include "server/analysis/memory/stays.h"
#include "server/trace/append.h"
#include "server/trace/sort.h"

namespace warpline::server::memory {
namespace {

constexpr uint32_t kGpuOfNoSpace = UINT32_MAX;

// What a label's slices mean to a ledger. Without a class, nothing.
struct EntryForm {
  v1::MemoryClass memory_class = v1::MEMORY_CLASS_UNSPECIFIED;
  Entry entry;
};

v1::MemoryClass ClassOfKind(v1::MemoryKind kind) {
  switch (kind) {
    case v1::MEMORY_KIND_PAGEABLE:
    case v1::MEMORY_KIND_PINNED:
      return v1::MEMORY_CLASS_PINNED;
    case v1::MEMORY_KIND_MANAGED:
    case v1::MEMORY_KIND_MANAGED_STATIC:
      return v1::MEMORY_CLASS_MANAGED;
    default:
      return v1::MEMORY_CLASS_DEVICE;
  }
}

v1::MemoryClass ClassAskedBy(std::string_view call) {
  constexpr size_t kLongestCallName = 128;
  const auto holds = [&](std::string_view part) { return call.find(part) != call.npos; };
  if (call.size() > kLongestCallName || ApiOfCall(call) != GpuApi::kCuda ||
      RoleOfCall(call) != CallRole::kAllocate || holds("Free")) {
    return v1::MEMORY_CLASS_UNSPECIFIED;
  }
  if (holds("Host")) return v1::MEMORY_CLASS_PINNED;
  return holds("Managed") ? v1::MEMORY_CLASS_MANAGED : v1::MEMORY_CLASS_DEVICE;
}

EntryForm FormOfLabel(const Trace& trace, const v1::Label& label) {
  const v1::MemoryKind where = label.transfer().destination();
  const auto form = [&](Entry::Kind kind) -> EntryForm {
    return {ClassOfKind(where),
            {.kind = kind,
             .is_pooled = label.transfer().allocator() == v1::ALLOCATOR_POOL,
             .is_virtual = label.transfer().allocator() == v1::ALLOCATOR_VIRTUAL,
             .is_static = where == v1::MEMORY_KIND_DEVICE_STATIC ||
                          where == v1::MEMORY_KIND_MANAGED_STATIC}};
  };
  switch (label.kind()) {
    case v1::SLICE_KIND_ALLOCATION:
      return form(Entry::Kind::kAllocation);
    case v1::SLICE_KIND_RELEASE:
      return form(Entry::Kind::kRelease);
    case v1::SLICE_KIND_FAILED_ALLOCATION:
      return form(Entry::Kind::kFailure);
    case v1::SLICE_KIND_RESERVATION:
      return form(Entry::Kind::kReservation);
    case v1::SLICE_KIND_API:
      return {ClassAskedBy(trace.NameOf(label)), {.kind = Entry::Kind::kFailedCall}};
    default:
      return {};
  }
}

// A space's entries, as they come from the tracks.
struct Journal {
  v1::MemoryClass memory_class = v1::MEMORY_CLASS_UNSPECIFIED;
  std::optional<uint32_t> gpu;
  std::string_view host;
  std::vector<uint32_t> processes;
  std::map<uint32_t, uint32_t> accounts;
  std::vector<Entry> entries;
};

class Journals {
 public:
  using Key = std::tuple<bool, uint32_t, v1::MemoryClass, std::string_view>;

  explicit Journals(const Trace& trace) : trace_(trace) {
    forms_.reserve(trace.labels.size());
    for (const v1::Label& label : trace.labels) forms_.push_back(FormOfLabel(trace, label));
    for (const Track& track : trace.tracks) {
      const v1::TrackKind kind = track.description.kind();
      if (kind == v1::TRACK_KIND_MEMORY || kind == v1::TRACK_KIND_TENSORS) AddEvents(track);
    }
    AddFailedCalls();
  }

  std::map<Key, Journal> Take() && { return std::move(journals_); }

 private:
  struct Opened {
    Journal* journal = nullptr;
    uint32_t account = 0;
  };

  Opened Open(v1::MemoryClass memory_class, uint32_t process, std::optional<uint32_t> gpu) {
    const bool is_pinned = memory_class == v1::MEMORY_CLASS_PINNED;
    if (is_pinned) gpu.reset();
    const std::string_view host = gpu ? std::string_view() : trace_.processes[process].host();
    Journal& journal = journals_[{is_pinned, gpu.value_or(kGpuOfNoSpace), memory_class, host}];
    journal.memory_class = memory_class;
    journal.gpu = gpu;
    journal.host = host;
    const auto [account, added] = journal.accounts.try_emplace(process, journal.processes.size());
    if (added) journal.processes.push_back(process);
    return {&journal, account->second};
  }

  void Add(const Opened& to, const Slice& slice) {
    Entry entry = forms_[slice.label].entry;
    entry.time_ns = slice.start_ns;
    entry.slice = &slice;
    entry.account = to.account;
    Append(&to.journal->entries, entry);
    CheckDeadlineAt(to.journal->entries.size());
  }

  void AddEvents(const Track& track) {
    const v1::Track& about = track.description;
    const auto gpu = about.has_gpu() ? std::optional(about.gpu()) : std::nullopt;
    const bool has_tensors = about.kind() == v1::TRACK_KIND_TENSORS;
    std::array<Opened, v1::MemoryClass_ARRAYSIZE> opened;
    for (const Slice& slice : track.slices) {
      const EntryForm& form = forms_[slice.label];
      if (form.memory_class == v1::MEMORY_CLASS_UNSPECIFIED ||
          form.entry.kind == Entry::Kind::kFailedCall) {
        continue;
      }
      if (form.entry.kind == Entry::Kind::kFailure && !has_tensors && slice.link != 0) {
        failed_links_.insert(slice.link);
      }
      const v1::MemoryClass kind = has_tensors ? v1::MEMORY_CLASS_TENSORS : form.memory_class;
      if (opened[kind].journal == nullptr) opened[kind] = Open(kind, about.process(), gpu);
      Add(opened[kind], slice);
    }
  }

  // A call does not name its GPU, so it gets the one that its process used most.
  std::vector<std::optional<uint32_t>> MainGpus() const {
    std::vector<std::optional<uint32_t>> gpus(trace_.processes.size());
    std::vector<size_t> most(gpus.size());
    for (const Track& track : trace_.tracks) {
      const v1::Track& about = track.description;
      if (!about.has_gpu() || about.kind() == v1::TRACK_KIND_GPU_METRIC) continue;
      if (track.slices.size() < most[about.process()]) continue;
      most[about.process()] = track.slices.size();
      gpus[about.process()] = about.gpu();
    }
    if (trace_.gpus.size() == 1) std::fill(gpus.begin(), gpus.end(), 0);
    return gpus;
  }

  void AddFailedCalls() {
    const std::vector<std::optional<uint32_t>> gpus = MainGpus();
    for (const Track& track : trace_.tracks) {
      if (track.description.kind() != v1::TRACK_KIND_API) continue;
      const uint32_t process = track.description.process();
      for (const Slice& call : track.slices) {
        if (call.value != kCudaOutOfMemory) continue;
        const EntryForm& form = forms_[call.label];
        // A runtime call and the driver's inside it share their link.
        if (form.memory_class != v1::MEMORY_CLASS_UNSPECIFIED &&
            form.entry.kind == Entry::Kind::kFailedCall &&
            (call.link == 0 || failed_links_.insert(call.link).second)) {
          Add(Open(form.memory_class, process, gpus[process]), call);
        }
      }
    }
  }

  const Trace& trace_;
  std::vector<EntryForm> forms_;
  std::set<uint64_t> failed_links_;
  std::map<Key, Journal> journals_;
};

std::string TitleOfJournal(const Trace& trace, const Journal& journal) {
  std::string title = journal.memory_class == v1::MEMORY_CLASS_TENSORS   ? "tensors"
                      : journal.memory_class == v1::MEMORY_CLASS_MANAGED ? "managed memory"
                                                                         : "memory";
  if (journal.gpu) return Format("GPU {} {}", ShortNameOfGpu(trace.gpus[*journal.gpu]), title);
  title = (journal.memory_class == v1::MEMORY_CLASS_PINNED ? "Pinned " : "GPU ") + title;
  return journal.host.empty() ? title : Format("{} on {}", title, journal.host);
}

// Puts a journal in order, with its processes' arrivals and exits.
void CompleteJournal(int64_t start_ns, Stays* of_trace, Journal* journal, Space* space) {
  const auto earlier = [](const Entry& a, const Entry& b) { return a.time_ns < b.time_ns; };
  std::vector<Entry>& entries = journal->entries;
  SortRuns(&entries, earlier);
  const std::vector<Stay> stays = of_trace->Of(journal->processes, entries.back().time_ns);
  std::vector<Entry> moves;
  for (uint32_t account = 0; account < stays.size(); ++account) {
    const std::optional<int64_t> exit_ns = stays[account].exit_ns;
    if (!exit_ns) continue;
    if (stays[account].exit_is_guessed)
      space->silent_processes.push_back(journal->processes[account]);
    moves.push_back({.time_ns = *exit_ns, .account = account, .kind = Entry::Kind::kExit});
  }
  for (uint32_t account = 0; account < stays.size(); ++account) {
    moves.push_back(
        {.time_ns = std::max(start_ns, stays[account].arrival_ns.value_or(0)), .account = account});
  }
  entries.insert(entries.begin(), moves.begin(), moves.end());
  SortRuns(&entries, earlier);
}

// The time of the last allocation or failure that its thread had before.
int64_t LastRequestBefore(const Trace& trace, const Slice& failed) {
  for (const Slice* slice = &failed; slice != trace.tracks[failed.track].slices.data();) {
    const v1::SliceKind kind = trace.KindOf(*--slice);
    if (kind == v1::SLICE_KIND_ALLOCATION || kind == v1::SLICE_KIND_FAILED_ALLOCATION) {
      return slice->start_ns;
    }
  }
  return 0;
}

// A framework asks the driver, perhaps several times, before it gives up.
void FoldIntoTensors(const Trace& trace, const std::vector<Space>& spaces,
                     std::vector<Failure>* failures) {
  std::map<std::pair<uint32_t, std::optional<uint32_t>>, std::vector<Failure*>> drivers;
  for (Failure& failure : *failures) {
    const Space& space = spaces[failure.space];
    std::vector<Failure*>& before = drivers[{failure.process, space.gpu}];
    if (space.memory_class == v1::MEMORY_CLASS_DEVICE) before.push_back(&failure);
    if (space.memory_class != v1::MEMORY_CLASS_TENSORS) continue;
    const int64_t since_ns = std::max(LastRequestBefore(trace, *failure.slice),
                                      failure.slice->start_ns - kLongestRetryNs);
    for (; !before.empty() && before.back()->slice->start_ns >= since_ns; before.pop_back()) {
      if (failure.occupancy == nullptr) failure.occupancy = before.back()->occupancy;
      before.back()->slice = nullptr;
    }
  }
  std::erase_if(*failures, [](const Failure& failure) { return failure.slice == nullptr; });
}

}  // namespace

Ledger::Ledger(const Trace& trace) : trace_(&trace) {
  window_ = {trace.origin.start_ns(), trace.origin.start_ns()};
  if (trace.ending) window_.end_ns = std::max(window_.end_ns, trace.ending->end_ns());
  for (const Track& track : trace.tracks) {
    if (track.slices.empty()) continue;
    window_.end_ns = std::max(window_.end_ns, track.slices.back().start_ns);
  }
  auto journals = Journals(trace).Take();
  for (const auto& [key, journal] : journals) {
    for (const Entry& entry : journal.entries) {
      window_.start_ns = std::min(window_.start_ns, entry.time_ns);
    }
  }
  Stays stays(trace, window_.end_ns);
  for (auto& [key, journal] : journals) {
    Space& space = spaces_.emplace_back();
    CompleteJournal(window_.start_ns, &stays, &journal, &space);
    space.memory_class = journal.memory_class;
    space.gpu = journal.gpu;
    space.title = TitleOfJournal(trace, journal);
    for (Failure failure :
         KeepBooks(std::move(journal.entries), journal.processes, window_.start_ns, &space)) {
      const v1::Label& label = trace.LabelOf(*failure.slice);
      failure.space = spaces_.size() - 1;
      failure.occupancy = label.has_occupancy() ? &label.occupancy() : nullptr;
      failures_.push_back(failure);
    }
  }
  SortRuns(&failures_, [](const Failure& a, const Failure& b) {
    return a.slice->start_ns < b.slice->start_ns;
  });
  FoldIntoTensors(trace, spaces_, &failures_);
}

const Space* Ledger::Fullest(v1::MemoryClass memory_class) const {
  const Space* fullest = nullptr;
  for (const Space& space : spaces_) {
    if (space.memory_class != memory_class) continue;
    if (fullest == nullptr || space.peak().bytes > fullest->peak().bytes) fullest = &space;
  }
  return fullest;
}

}  // namespace warpline::server::memory
