#include "server/analysis/diagnosis/memory/out_of_memory.h"

#include <algorithm>
#include <optional>
#include <string>
#include <vector>

#include "common/report/gpu_name.h"
#include "common/saturating.h"
#include "common/text.h"
#include "common/units.h"
#include "server/analysis/diagnosis/memory/fullness.h"
#include "server/analysis/diagnosis/memory/site_words.h"
#include "server/analysis/memory/holdings.h"
#include "server/trace/whereabouts.h"

namespace warpline::server {
namespace {

constexpr int kHoldersInEvidence = 3;
// When a small request fails, it would have fitted but for any one thing. So a cause must also
// account for this part of the memory.
constexpr int64_t kPartsOfShortage = 10;

int64_t FigureOfBytes(uint64_t bytes) {
  return static_cast<int64_t>(std::min<uint64_t>(bytes, INT64_MAX));
}

// What is known of a failure.
struct Shortage {
  bool has_tensors() const { return space.memory_class == v1::MEMORY_CLASS_TENSORS; }
  bool is_pinned() const { return space.memory_class == v1::MEMORY_CLASS_PINNED; }
  int64_t notable_bytes() const { return capacity_bytes / kPartsOfShortage; }

  const memory::Failure& failure;
  const memory::Space& space;
  Fullness fullness;
  int64_t asked_bytes = 0;
  // 0 if it is not known.
  int64_t capacity_bytes = 0;
  int64_t own_bytes = 0;
  std::optional<int64_t> others_bytes;
};

Shortage ShortageOf(const memory::Ledger& ledger, const memory::Failure& failure) {
  const memory::Space& space = ledger.spaces()[failure.space];
  const Fullness fullness = FullnessAt(ledger, space, failure.moment);
  Shortage shortage = {failure,
                       space,
                       fullness,
                       FigureOfBytes(failure.bytes),
                       fullness.capacity_bytes,
                       fullness.held_bytes};
  if (failure.occupancy == nullptr || shortage.is_pinned()) return shortage;
  const v1::GpuOccupancy& occupancy = *failure.occupancy;
  if (occupancy.total_bytes() > 0) shortage.capacity_bytes = FigureOfBytes(occupancy.total_bytes());
  if (!occupancy.has_others_bytes()) return shortage;
  shortage.others_bytes = FigureOfBytes(occupancy.others_bytes());
  // The ledger counts the run's other processes too.
  for (const v1::GpuOccupancy::Holder& holder : occupancy.holders()) {
    if (holder.in_run()) {
      shortage.own_bytes -= std::min(shortage.own_bytes, FigureOfBytes(holder.bytes()));
    }
  }
  // The process may have released some by the time of the reading.
  shortage.own_bytes = std::max(shortage.own_bytes, FigureOfBytes(occupancy.own_bytes()));
  return shortage;
}

std::string WordsOfHolder(const v1::AllocationGroup& group, v1::MemoryGrouping grouping) {
  const std::string name = ShortName(group.site().name());
  if (grouping == v1::MEMORY_GROUPING_SIZE) {
    return Format("{} of {}", FormatCount(group.count()), name);
  }
  std::string place = "elsewhere";
  if (grouping == v1::MEMORY_GROUPING_STACK && !group.site().stack().empty()) {
    place = "from " + name;
  } else if (grouping == v1::MEMORY_GROUPING_RANGE) {
    place = group.site().range().empty() ? "outside all ranges" : Format("in '{}'", name);
  }
  return Format("{} {} ({})", FormatBytes(group.bytes()), place,
                CountOf(group.count(), "piece", "pieces"));
}

std::string SentencesOfAlive(const Shortage& shortage, const v1::LiveMemory& alive,
                             v1::MemoryGrouping grouping) {
  const Fullness& fullness = shortage.fullness;
  std::string text =
      Format(" Then {} were alive in {}", FormatBytes(alive.bytes()),
             shortage.has_tensors() ? CountOf(alive.count(), "tensor", "tensors")
                                    : CountOf(alive.count(), "allocation", "allocations"));
  if (alive.bytes() == 0) text = " Nothing of its own was alive";
  if (shortage.capacity_bytes > 0) text += ", on a GPU of " + FormatBytes(shortage.capacity_bytes);
  std::vector<std::string> holders;
  for (const v1::AllocationGroup& group : alive.groups()) {
    holders.push_back(WordsOfHolder(group, grouping));
  }
  text += holders.empty() ? "." : Format(". The largest holders: {}.", Join(holders, "; "));
  if (shortage.has_tensors()) {
    text += Format(" PyTorch had allocated {} and reserved {}.", FormatBytes(alive.bytes()),
                   FormatBytes(alive.bytes() + fullness.spare_framework_bytes));
  } else if (fullness.spare_framework_bytes > 0) {
    text += Format(" PyTorch's cache held {} unused.", FormatBytes(fullness.spare_framework_bytes));
  }
  if (fullness.spare_pool_bytes > 0) {
    text += Format(" Pools held {} unused.", FormatBytes(fullness.spare_pool_bytes));
  }
  return text;
}

std::string SentenceOfOtherHolders(const Shortage& shortage) {
  if (shortage.failure.occupancy == nullptr || shortage.is_pinned()) return "";
  const v1::GpuOccupancy& occupancy = *shortage.failure.occupancy;
  std::vector<std::string> holders;
  for (const v1::GpuOccupancy::Holder& holder : occupancy.holders()) {
    if (holders.size() == kHoldersInEvidence) break;
    holders.push_back(Format("{} in pid {}{}", FormatBytes(holder.bytes()), holder.pid(),
                             holder.name().empty() ? "" : " (" + ShortName(holder.name()) + ")"));
  }
  const std::string list = holders.empty() ? "" : ": " + Join(holders, ", ");
  std::string text;
  if (shortage.others_bytes) {
    text = *shortage.others_bytes == 0
               ? " No other process held any."
               : Format(" Other processes held {}{}.", FormatBytes(*shortage.others_bytes), list);
  } else if (!holders.empty()) {
    text = Format(" The host could not tell this process from the GPU's others{}.", list);
  }
  if (occupancy.has_free_bytes()) {
    text += Format(" Just afterwards {} were free.", FormatBytes(occupancy.free_bytes()));
  }
  return text;
}

// One reason for a failure. Several may hold.
struct ShortageCause {
  // It ends the title.
  std::string title;
  std::string advice;
  std::string api_advice;
  std::string pytorch_advice;
};

void AddGrowthCause(const Shortage& shortage, std::span<const Growth> growths,
                    std::vector<ShortageCause>* causes) {
  for (const Growth& growth : growths) {
    const bool is_pinned = growth.space->memory_class == v1::MEMORY_CLASS_PINNED;
    if (growth.space->gpu != shortage.space.gpu || is_pinned != shortage.is_pinned() ||
        growth.grown_bytes() < shortage.fullness.held_bytes / kPartsOfShortage) {
      continue;
    }
    const std::string rate = FormatBytes(growth.bytes_per_step);
    causes->push_back({Format(", after growing by {} a step", rate),
                       Format("Stop the growth of {} a step that led here (see memory_growth): "
                              "more memory would only put the failure off.",
                              rate)});
    return;
  }
}

void AddOutsideCause(const Shortage& shortage, std::vector<ShortageCause>* causes) {
  const int64_t room_bytes =
      shortage.capacity_bytes - SaturatingSum(shortage.own_bytes, shortage.asked_bytes);
  if (shortage.capacity_bytes == 0 || room_bytes < 0) return;
  const int64_t others_bytes = shortage.others_bytes.value_or(0);
  const bool had_room = room_bytes - others_bytes >= shortage.notable_bytes();
  // Without the request's size, room proves nothing.
  const bool is_unexplained = had_room && shortage.asked_bytes > 0;
  constexpr const char* kFraction = "Check torch.cuda.set_per_process_memory_fraction.";
  if (is_unexplained && shortage.others_bytes) {
    causes->push_back({", though the GPU had room",
                       "The request would have fitted the GPU, so look for a limit on the process, "
                       "such as one of MPS or of a container's share of the GPU.",
                       "Check the pool's maxSize and CUDA_MPS_PINNED_DEVICE_MEM_LIMIT.",
                       kFraction});
  } else if (is_unexplained) {
    causes->push_back({"",
                       "What the report shows would have left room, so look for other processes on "
                       "that GPU, and for a limit on this one.",
                       "", kFraction});
  } else if (others_bytes > 0 && others_bytes >= shortage.notable_bytes()) {
    causes->push_back(
        {Format(", while other processes held {}", FormatBytes(others_bytes)),
         "End the other processes, or give this one a GPU of its own. If they are "
         "ranks of one job, see that each chooses its GPU before it uses any. If they "
         "must stay, shrink the largest holders or work in smaller batches."});
  }
}

void AddReserveCause(const Shortage& shortage, const Dialect& dialect,
                     std::vector<ShortageCause>* causes) {
  const Fullness& fullness = shortage.fullness;
  const int64_t spare_bytes = std::max(fullness.spare_framework_bytes, fullness.spare_pool_bytes);
  if (spare_bytes == 0 || spare_bytes < shortage.asked_bytes ||
      spare_bytes < fullness.held_bytes / kPartsOfShortage / 2) {
    return;
  }
  ShortageCause& cause = causes->emplace_back();
  cause.title = Format(", with {} reserved and unused", FormatBytes(spare_bytes));
  if (spare_bytes == fullness.spare_pool_bytes) {
    cause.advice = "Make the pools give back what they do not use, or allocate this from them too.";
    cause.api_advice =
        "Synchronise and call cudaMemPoolTrimTo, or lower cudaMemPoolAttrReleaseThreshold.";
  } else if (shortage.has_tensors()) {
    cause.advice =
        "The allocator's cache is fragmented: it has enough, but not in one piece. Let its blocks "
        "grow, or use fewer different sizes.";
    cause.pytorch_advice =
        Format("Set {}=expandable_segments:True, and pad shapes that vary to a few sizes.",
               dialect.torch_allocator_variable);
  } else {
    cause.advice =
        "The request came from outside PyTorch's allocator, whose cache it cannot use. Empty the "
        "cache first, or make the request earlier.";
    cause.pytorch_advice = Format("Call torch.{}.empty_cache() before it.", dialect.torch_module);
  }
}

std::vector<ShortageCause> CausesOfShortage(const Shortage& shortage,
                                            std::span<const Growth> growths,
                                            const Dialect& dialect) {
  if (shortage.capacity_bytes > 0 && shortage.asked_bytes > shortage.capacity_bytes) {
    return {{", more than it has in all",
             "No release would make this request fit. Check how its size is computed, for a wrong "
             "shape or a negative number, and else do the work in parts.",
             "",
             "Look for a broadcast that makes an outer product, or attention scores that "
             "scaled_dot_product_attention would not store."}};
  }
  std::vector<ShortageCause> causes;
  AddGrowthCause(shortage, growths, &causes);
  AddOutsideCause(shortage, &causes);
  AddReserveCause(shortage, dialect, &causes);
  if (shortage.is_pinned()) {
    causes.push_back({"",
                      "Pin less at a time, by copying through a few buffers that are reused, and "
                      "check the host's free memory and the container's limit.",
                      "", "Lower the DataLoader's prefetch_factor or num_workers."});
  }
  if (!causes.empty()) return causes;
  return {
      {"",
       "The program needs more at once than the GPU has. Shrink the largest holders or release "
       "them sooner, work in smaller batches, or use more GPUs.",
       "Let phases that never overlap share a buffer, or stream the data through a smaller one.",
       "Lower the batch size and accumulate gradients, or use torch.autocast, "
       "torch.utils.checkpoint or FSDP. Run inference under torch.no_grad()."}};
}

std::string TitleOfShortage(const Trace& trace, const Shortage& shortage) {
  std::string place = shortage.is_pinned() ? "The host" : "The GPU";
  if (shortage.space.gpu && trace.gpus.size() > 1) {
    place = "GPU " + ShortName(ShortNameOfGpu(trace.gpus[*shortage.space.gpu]));
  }
  return Format(
      "{} ran out of {}memory{}", place, shortage.is_pinned() ? "pinned " : "",
      shortage.asked_bytes > 0 ? " when asked for " + FormatBytes(shortage.failure.bytes) : "");
}

void AppendAdvice(const std::string& more, std::string* text) {
  if (!more.empty()) *text += (text->empty() ? "" : " ") + more;
}

}  // namespace

const memory::Failure* FatalFailureOf(const memory::Ledger& ledger) {
  const auto last = std::find_if(ledger.failures().rbegin(), ledger.failures().rend(),
                                 [](const memory::Failure& one) { return !one.recovered; });
  return last == ledger.failures().rend() ? nullptr : &*last;
}

Suspect SuspectOfFailure(const memory::Ledger& ledger, const memory::Failure& failure,
                         std::span<const Growth> growths, const Dialect& dialect,
                         memory::Sites* sites) {
  const Trace& trace = ledger.trace();
  const Shortage shortage = ShortageOf(ledger, failure);
  const v1::AllocationSite site = sites->Describe(*failure.slice);
  memory::Holdings holdings(ledger, shortage.space, sites);
  const v1::LiveMemory alive = holdings.At(failure.moment, {.groups = kHoldersInEvidence});
  const int64_t count = std::count_if(ledger.failures().begin(), ledger.failures().end(),
                                      [](const memory::Failure& one) { return !one.recovered; });
  Suspect found;
  found.evidence =
      Format("A request{}{} failed {} into the run{}{}.",
             failure.bytes > 0 ? " for " + FormatBytes(failure.bytes) : "", WordsOfSite(site),
             FormatDuration(failure.slice->start_ns - trace.origin.start_ns()),
             trace.processes.size() > 1
                 ? Format(" ({})", ShortName(IdOfProcess(trace, trace.processes[failure.process])))
                 : "",
             count > 1 ? Format(", as the last of {}", FormatCount(count)) : "");
  found.evidence +=
      SentencesOfAlive(shortage, alive, holdings.grouping()) + SentenceOfOtherHolders(shortage);
  found.figures = {{"failure_count", count}, {"alive_bytes", FigureOfBytes(alive.bytes())}};
  if (failure.bytes > 0) found.figures["requested_bytes"] = shortage.asked_bytes;
  if (shortage.capacity_bytes > 0) found.figures["gpu_bytes"] = shortage.capacity_bytes;
  if (shortage.others_bytes) found.figures["others_bytes"] = *shortage.others_bytes;
  if (alive.has_reserved_bytes()) {
    found.figures["reserved_bytes"] = FigureOfBytes(alive.reserved_bytes());
  }
  found.times.Add(WindowOf(*failure.slice));

  const std::vector<ShortageCause> causes = CausesOfShortage(shortage, growths, dialect);
  found.title = TitleOfShortage(trace, shortage) + causes.front().title;
  for (const ShortageCause& cause : causes) {
    AppendAdvice(cause.advice, &found.advice);
    // Those words are CUDA's, and of no use for a tensor.
    if (dialect.is_cuda() && !shortage.has_tensors()) {
      AppendAdvice(cause.api_advice, &found.api_advice);
    }
    AppendAdvice(cause.pytorch_advice, &found.pytorch_advice);
  }
  if (failure.bytes == 0 && dialect.is_cuda() && !trace.origin.traced_memory()) {
    found.advice += " `profile --trace memory` records its size, and what other processes held.";
  }
  BlameSite(trace, site, &found);
  return found;
}

}  // namespace warpline::server
