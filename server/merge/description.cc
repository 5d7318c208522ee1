#include "server/merge/description.h"

#include <algorithm>
#include <set>

#include "common/process.h"
#include "common/rank.h"
#include "common/report/counter_notes.h"
#include "common/report/summary_notes.h"
#include "common/text.h"
#include "server/merge/alignment.h"

namespace warpline::server {
namespace {

constexpr size_t kMaxPartTextBytes = 200;
// Under what a reader takes.
constexpr size_t kMaxMergedOriginBytes = size_t{500} << 10;
constexpr size_t kMaxListedMissingRanks = 4096;
constexpr size_t kMaxNamedParts = 8;

// What a merge says is worked out anew by the next, which knows it by these words.
constexpr std::string_view kPartialNote = "The report is partial. ";
constexpr std::string_view kClockNote = "Clocks: ";
constexpr std::string_view kNoReportGiven = "no report was given";

std::string PartText(std::string_view text) { return ToUtf8(text.substr(0, kMaxPartTextBytes)); }

// "ranks 0-3 on a, b", or as much of that as is known.
std::string NameParts(const std::vector<const v1::Part*>& parts) {
  std::set<uint32_t> ranks;
  std::vector<std::string> hosts;
  std::vector<std::string> others;
  for (const v1::Part* part : parts) {
    ranks.insert(part->ranks().begin(), part->ranks().end());
    const bool has_ranks = part->ranks_size() > 0;
    std::vector<std::string>& names = has_ranks ? hosts : others;
    const std::string& name = has_ranks || !part->host().empty() ? part->host() : part->source();
    if (name.empty() || names.size() > kMaxNamedParts || std::ranges::count(names, name) > 0) {
      continue;
    }
    names.push_back(names.size() < kMaxNamedParts ? name : "...");
  }
  if (!ranks.empty()) {
    const std::string where = hosts.empty() ? "" : " on " + Join(hosts, ", ");
    others.insert(others.begin(), DescribeRanks({ranks.begin(), ranks.end()}) + where);
  }
  return others.empty() ? "one part" : Join(others, ", ");
}

// Texts in order of first use, each with the parts that it is true of.
class PartsByText {
 public:
  void Add(const std::string& text, const v1::Part* part) {
    const auto [place, is_new] = places_.try_emplace(text, entries_.size());
    if (is_new) entries_.push_back({text, {}});
    entries_[place->second].second.push_back(part);
  }
  const auto& entries() const { return entries_; }

 private:
  TextMap<size_t> places_;
  std::vector<std::pair<std::string, std::vector<const v1::Part*>>> entries_;
};

std::string FailureOf(const SurveyedPart& part) {
  if (!part.input->failure.empty()) return part.input->failure;
  if (!part.ending) return "the recording was cut short";
  if (!part.ending->truncated() || part.ending->cancelled()) return "";
  const v1::ProgramExit& exit = part.ending->exit();
  return exit.has_signal() ? Format("{} ended the program", SignalName(exit.signal()))
                           : "the last events may be missing";
}

v1::Part EntryOf(const SurveyedPart& part) {
  v1::Part entry = NewPart(*part.input);
  entry.set_host(part.is_merged() ? "" : PartText(part.origin.host()));
  entry.mutable_ranks()->Assign(part.ranks.begin(), part.ranks.end());
  entry.set_alignment(part.alignment);
  if (part.error_ns) entry.set_error_ns(*part.error_ns);
  entry.set_failure(PartText(FailureOf(part)));
  if (part.origin.has_placement()) *entry.mutable_placement() = part.origin.placement();
  return entry;
}

// A part of a merged report has been moved twice.
v1::Part InnerEntryOf(const SurveyedPart& outer, v1::Part inner) {
  if (inner.alignment() == v1::ALIGNMENT_UNSPECIFIED) return inner;
  if (!outer.error_ns || inner.alignment() == v1::ALIGNMENT_SAME_CLOCK) {
    inner.set_alignment(outer.alignment);
  }
  if (outer.error_ns && inner.has_error_ns()) {
    const auto held = [](int64_t ns) { return std::clamp<int64_t>(ns, 0, kMaxTimeNs - 1); };
    inner.set_error_ns(held(inner.error_ns()) + held(*outer.error_ns));
  } else {
    inner.clear_error_ns();
  }
  return inner;
}

void ListParts(const std::vector<SurveyedPart>& parts, const std::vector<v1::Part>& missing,
               v1::Origin* origin) {
  uint32_t world_size = 0;
  std::set<uint32_t> present;
  for (const SurveyedPart& part : parts) {
    world_size = std::max(world_size, part.world_size);
    present.insert(part.ranks.begin(), part.ranks.end());
    if (!part.is_merged()) *origin->add_parts() = EntryOf(part);
    for (const v1::Part& inner : part.origin.parts()) {
      if (inner.failure() != kNoReportGiven) *origin->add_parts() = InnerEntryOf(part, inner);
    }
  }
  for (const v1::Part& part : missing) *origin->add_parts() = part;

  v1::Part absent;
  absent.set_failure(std::string(kNoReportGiven));
  for (uint32_t rank = 0; rank < world_size; ++rank) {
    if (present.contains(rank)) continue;
    absent.add_ranks(rank);
    if (absent.ranks_size() == kMaxListedMissingRanks) break;
  }
  if (absent.ranks_size() > 0) *origin->add_parts() = std::move(absent);
}

void NoteFailures(const v1::Origin& origin, std::vector<std::string>* notes) {
  PartsByText failures;
  for (const v1::Part& part : origin.parts()) {
    // The summary names the missing ranks, of any report.
    if (part.failure().empty() || part.failure() == kNoReportGiven) continue;
    failures.Add(part.failure(), &part);
  }
  for (const auto& [failure, parts] : failures.entries()) {
    const bool all_missing = std::ranges::all_of(
        parts, [](const v1::Part* part) { return part->alignment() == v1::ALIGNMENT_UNSPECIFIED; });
    notes->push_back(Format("{}It lacks {}{}: {}.", kPartialNote, all_missing ? "" : "some of ",
                            NameParts(parts), failure));
  }
}

void NoteClocks(const v1::Origin& origin, std::vector<std::string>* notes) {
  PartsByText doubts;
  for (const v1::Part& part : origin.parts()) {
    if (part.alignment() == v1::ALIGNMENT_WALL_CLOCK) {
      doubts.Add("aligned by the hosts' wall clocks, whose error is not known", &part);
    } else if (part.alignment() == v1::ALIGNMENT_COLLECTIVES) {
      doubts.Add("aligned by the ends of collectives, as the hosts' clocks disagree", &part);
    } else if (part.alignment() == v1::ALIGNMENT_UNSPECIFIED && part.failure().empty()) {
      doubts.Add("not aligned, for want of a wall time", &part);
    }
  }
  for (const auto& [doubt, parts] : doubts.entries()) {
    notes->push_back(Format("{}the times of {} are {}.", kClockNote, NameParts(parts), doubt));
  }
}

void NoteRepeatedRanks(const std::vector<SurveyedPart>& parts, std::vector<std::string>* notes) {
  std::set<uint32_t> seen;
  std::set<uint32_t> repeated;
  std::set<const Siblings*> counted;
  for (const SurveyedPart& part : parts) {
    if (part.siblings != nullptr && !counted.insert(part.siblings).second) continue;
    for (const uint32_t rank : part.ranks) {
      if (!seen.insert(rank).second) repeated.insert(rank);
    }
  }
  if (repeated.empty()) return;
  notes->push_back(Format("Several parts hold {}, so they may be of different jobs or runs.",
                          DescribeRanks({repeated.begin(), repeated.end()})));
}

// Of the ranks that see a GPU, one at a time samples its counters.
bool HasCountersIn(const std::vector<SurveyedPart>& parts, const SurveyedPart& part) {
  const std::set<uint32_t>& gpus = part.metered_gpus;
  return !gpus.empty() && std::all_of(gpus.begin(), gpus.end(), [&](uint32_t gpu) {
    return std::any_of(parts.begin(), parts.end(),
                       [&](const SurveyedPart& one) { return one.counted_gpus.contains(gpu); });
  });
}

void NoteWhatPartsSay(const std::vector<SurveyedPart>& parts, std::vector<std::string>* notes) {
  std::vector<v1::Part> entries;
  entries.reserve(parts.size());
  PartsByText said;
  std::vector<const v1::Part*> lossy;
  const auto has_kernels = [](const SurveyedPart& part) {
    return std::ranges::count(part.labels, v1::SLICE_KIND_KERNEL, &SurveyedPart::LabelId::kind) > 0;
  };
  const bool any_kernels = std::ranges::any_of(parts, has_kernels);
  std::set<const Siblings*> with_kernels;
  for (const SurveyedPart& part : parts) {
    if (part.siblings != nullptr && has_kernels(part)) with_kernels.insert(part.siblings);
  }
  for (const SurveyedPart& part : parts) {
    const v1::Part* entry = &entries.emplace_back(EntryOf(part));
    if (part.has_losses) lossy.push_back(entry);
    for (const std::string& note : part.notes) {
      if (note.find(kSampledByAnother) != std::string::npos && HasCountersIn(parts, part)) continue;
      const bool is_one_table =
          with_kernels.contains(part.siblings) || (part.is_summary && any_kernels);
      if (note == kNoKernelsNote && is_one_table) continue;
      const bool is_stale = note.starts_with(kPartialNote) || note.starts_with(kClockNote);
      if (!part.is_merged() || !is_stale) said.Add(note, entry);
    }
  }
  if (!lossy.empty() && lossy.size() < parts.size()) {
    notes->push_back(Format("The lost events are of {}.", NameParts(lossy)));
  }
  for (const auto& [note, sayers] : said.entries()) {
    const bool by_all = sayers.size() == parts.size();
    notes->push_back(by_all ? note : Format("{} ({})", note, NameParts(sayers)));
  }
}

// "trace_rank-0" and "trace_rank-1" give "trace_rank". Names with no such stem give the first.
std::string CommonName(const std::string& a, const std::string& b) {
  if (b.starts_with(a)) return a;
  const std::string shared(a.begin(), std::mismatch(a.begin(), a.end(), b.begin(), b.end()).first);
  const size_t last = shared.find_last_not_of("0123456789-_. ");
  const bool is_stem = last != std::string::npos && std::isalpha(a[last + 1] & 0xff) == 0 &&
                       IsUtf8(shared.substr(0, last + 1));
  return is_stem ? shared.substr(0, last + 1) : a;
}

// Keeps only what is true of `other` too. The command and the host stay the first's.
void KeepCommon(const v1::Origin& other, v1::Origin* origin) {
  origin->set_name(CommonName(origin->name(), other.name()));
  if (other.job() != origin->job()) origin->clear_job();
  if (other.driver_version() != origin->driver_version()) origin->clear_driver_version();
  if (!other.traced_memory()) origin->clear_traced_memory();
  auto& tags = *origin->mutable_tags();
  for (auto tag = tags.begin(); tag != tags.end();) {
    const auto theirs = other.tags().find(tag->first);
    const bool shared = theirs != other.tags().end() && theirs->second == tag->second;
    tag = shared ? std::next(tag) : tags.erase(tag);
  }
  if (!origin->has_placement()) return;
  v1::Placement* placement = origin->mutable_placement();
  const v1::Placement& theirs = other.placement();
  if (theirs.pod_namespace() != placement->pod_namespace()) placement->clear_pod_namespace();
  if (theirs.pod() != placement->pod()) placement->clear_pod();
  if (theirs.pod_uid() != placement->pod_uid()) placement->clear_pod_uid();
  if (theirs.container() != placement->container()) placement->clear_container();
  if (theirs.container_id() != placement->container_id()) placement->clear_container_id();
  if (theirs.slurm_job() != placement->slurm_job()) placement->clear_slurm_job();
}

v1::Origin CommonOrigin(const std::vector<SurveyedPart>& parts, const SurveyedPart& kept) {
  v1::Origin origin = kept.origin;
  origin.clear_parts();
  origin.clear_trigger();
  origin.set_start_ns(kMaxTimeNs);
  for (const SurveyedPart& part : parts) {
    KeepCommon(part.origin, &origin);
    origin.set_start_ns(std::min(origin.start_ns(), part.time_map(part.origin.start_ns())));
    if (part.origin.has_trigger() && !origin.has_trigger()) {
      v1::Trigger& trigger = *origin.mutable_trigger() = part.origin.trigger();
      trigger.set_start_ns(part.time_map(trigger.start_ns()));
      trigger.set_end_ns(part.time_map(trigger.end_ns()));
    }
  }
  if (const std::optional<int64_t> wall_ns = WallOffsetOf(kept)) {
    origin.set_start_unix_ns(origin.start_ns() - kept.time_map.shift_ns + *wall_ns);
  }
  return origin;
}

// The exit is that of the lowest rank that failed.
v1::Ending CommonEnding(const std::vector<SurveyedPart>& parts, bool lacks_parts) {
  v1::Ending ending;
  bool truncated = lacks_parts;
  for (const SurveyedPart& part : parts) {
    ending.set_end_ns(std::max(ending.end_ns(), part.time_map(part.span.end_ns)));
    truncated |= !part.ending || part.ending->truncated() || !part.input->failure.empty();
    if (!part.ending) continue;
    if (part.ending->cancelled()) ending.set_cancelled(true);
    const bool has_failed = ending.exit().code() != 0 || ending.exit().has_signal();
    if (!has_failed && part.ending->has_exit()) *ending.mutable_exit() = part.ending->exit();
  }
  ending.set_truncated(truncated);
  return ending;
}

}  // namespace

v1::Part NewPart(const MergePart& input) {
  v1::Part part;
  part.set_host(PartText(input.host));
  part.set_source(PartText(input.source));
  part.set_failure(PartText(input.failure));
  return part;
}

Result<MergedDescription> DescribeMerge(const std::vector<SurveyedPart>& parts,
                                        const SurveyedPart& kept,
                                        const std::vector<v1::Part>& missing,
                                        const MergeOptions& options) {
  MergedDescription merged = {CommonOrigin(parts, kept), CommonEnding(parts, !missing.empty())};
  v1::Origin& origin = merged.origin;
  if (!options.name.empty()) origin.set_name(options.name);
  for (const auto& [key, value] : options.tags) (*origin.mutable_tags())[key] = value;
  ListParts(parts, missing, &origin);
  // The one more is for the ranks of which nothing came.
  if (static_cast<size_t>(origin.parts_size()) > kMaxMergeParts + 1 ||
      origin.ByteSizeLong() > kMaxMergedOriginBytes) {
    return Error(Code::kInvalidArgument,
                 "a report holds at most {} parts, described in {} KiB; merge fewer of them",
                 kMaxMergeParts, kMaxMergedOriginBytes >> 10);
  }
  NoteFailures(origin, &merged.notes);
  NoteClocks(origin, &merged.notes);
  NoteRepeatedRanks(parts, &merged.notes);
  NoteWhatPartsSay(parts, &merged.notes);
  return merged;
}

}  // namespace warpline::server
