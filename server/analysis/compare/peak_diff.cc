#include "server/analysis/compare/peak_diff.h"

#include <algorithm>
#include <cstdlib>
#include <set>

#include "common/peak_subject.h"
#include "common/text.h"
#include "common/units.h"

namespace warpline::server {
namespace {

constexpr size_t kMaxChangedSites = 20;
constexpr size_t kMaxChangedLines = 3;

const RunPeak* FindPeak(const Measurements& run, v1::Subject subject) {
  const auto found = run.memory.peaks.find(subject);
  return found == run.memory.peaks.end() ? nullptr : &found->second;
}

// What some run of a comparison saw, and another may therefore have missed.
struct SeenOfPeak {
  bool virtual_memory = false;
  bool start = false;
};

// These two complete "TITLE ...", and are empty if there is no such doubt.
std::string WhyPeakMayBeLower(const RunMemory& memory) {
  if (memory.lost_events == 0) return {};
  return Format("lost {}, which may include allocations or releases",
                CountOf(memory.lost_events, "event", "events"));
}

std::string WhyPeakMayBeHigher(const RunMemory& memory, const RunPeak& peak, SeenOfPeak seen) {
  if (!peak.failure.empty()) return peak.failure + ", so it wanted more than its peak";
  if (seen.virtual_memory && !memory.traced) {
    return "lacks virtual memory, since it was recorded without `--trace memory`";
  }
  if (seen.start && peak.began_late) {
    return "lacks its program's first tensors, and the peak may lie among them";
  }
  return WhyPeakMayBeLower(memory);
}

// `bytes` is not empty.
void SetSpreadOfBytes(std::vector<int64_t> bytes, PeakSide* side) {
  std::sort(bytes.begin(), bytes.end());
  const size_t last = bytes.size() - 1;
  const int64_t below = bytes[last / 2];
  side->median_bytes = below + (bytes[bytes.size() / 2] - below) / 2;
  side->least_bytes = bytes.front();
  side->most_bytes = bytes.back();
  side->noise_bytes = bytes[last - bytes.size() / 4] - bytes[bytes.size() / 4];
}

PeakSide SideOfPeak(const Runs& runs, v1::Subject subject, SeenOfPeak seen, bool is_baseline) {
  const bool has_sound_run = std::any_of(runs.begin(), runs.end(), [&](const auto& run) {
    const RunPeak* peak = FindPeak(*run, subject);
    return peak != nullptr && WhyPeakMayBeHigher(run->memory, *peak, seen).empty();
  });
  PeakSide side;
  std::vector<int64_t> bytes;
  for (const auto& run : runs) {
    const auto keep_first = [&](std::string* kept, const std::string& reason) {
      if (kept->empty() && !reason.empty()) *kept = Format("{} {}", run->title, reason);
    };
    const RunPeak* peak = FindPeak(*run, subject);
    if (peak == nullptr) {
      keep_first(&side.left_out, run->memory.WhyNoPeak(subject));
      continue;
    }
    const std::string doubt = WhyPeakMayBeHigher(run->memory, *peak, seen);
    const bool counts = doubt.empty() || !has_sound_run;
    // A new run that failed is not made up for by others that did not.
    if (!peak->failure.empty() && (counts || !is_baseline)) {
      keep_first(&side.may_be_higher, doubt);
      if (side.failure.empty() || peak->wanted_bytes > side.wanted_bytes) {
        side.wanted_bytes = peak->wanted_bytes;
        side.failure = Format("{} {}", run->title, peak->failure);
      }
    }
    if (!counts) {
      keep_first(&side.left_out, doubt);
      continue;
    }
    side.runs.push_back(run);
    bytes.push_back(peak->bytes);
    keep_first(&side.may_be_higher, doubt);
    keep_first(&side.may_be_lower, WhyPeakMayBeLower(run->memory));
  }
  if (side.known()) SetSpreadOfBytes(std::move(bytes), &side);
  return side;
}

// A list for each run. Empty if one of them cannot be matched in this way.
std::vector<const PeakSites*> SiteListsOf(const PeakSide& side, v1::Subject subject,
                                          SiteMatch match) {
  std::vector<const PeakSites*> lists;
  for (const auto& run : side.runs) {
    const auto& sites = run->memory.peaks.at(subject).sites;
    const auto found = sites.find(match);
    if (found == sites.end()) return {};
    lists.push_back(&found->second);
  }
  return lists;
}

PeakSide SpreadOfSite(const std::vector<const PeakSites*>& lists, const std::string& name) {
  std::vector<int64_t> bytes;
  for (const PeakSites* list : lists) {
    const auto found = list->by_name.find(name);
    bytes.push_back(found == list->by_name.end() ? 0 : found->second.bytes);
  }
  PeakSide spread;
  SetSpreadOfBytes(std::move(bytes), &spread);
  return spread;
}

// Lines move from build to build, so they only hint at where in a function to look: at those of
// the new build that hold an amount which no line of the base held.
std::string ChangedLinesOf(const PeakSites& base, const PeakSites& next, const std::string& name) {
  const auto now = next.by_name.find(name);
  if (now == next.by_name.end()) return {};
  std::multiset<int64_t> earlier;
  if (const auto before = base.by_name.find(name); before != base.by_name.end()) {
    for (const auto& [line, bytes] : before->second.bytes_by_line) earlier.insert(bytes);
  }
  std::vector<std::string> lines;
  for (const auto& [line, bytes] : now->second.bytes_by_line) {
    if (const auto same = earlier.find(bytes); same != earlier.end()) {
      earlier.erase(same);
    } else {
      lines.push_back(std::to_string(line));
    }
  }
  if (lines.empty() || lines.size() > kMaxChangedLines) return {};
  return Format(", {} {}", lines.size() == 1 ? "line" : "lines", Join(lines, ", "));
}

std::vector<v1::MemoryDifference> CompareSiteLists(const std::vector<const PeakSites*>& base,
                                                   const std::vector<const PeakSites*>& next,
                                                   v1::Subject subject) {
  std::set<std::string> names;
  int64_t unseen_bytes = 0;
  for (const auto* lists : {&base, &next}) {
    for (const PeakSites* list : *lists) {
      for (const auto& [name, site] : list->by_name) names.insert(name);
      unseen_bytes = std::max(unseen_bytes, list->dropped_bytes);
    }
  }
  std::vector<v1::MemoryDifference> changed;
  for (const std::string& name : names) {
    const PeakSide before = SpreadOfSite(base, name);
    const PeakSide after = SpreadOfSite(next, name);
    v1::MemoryDifference site = DifferenceOfBytes(subject, before.median_bytes, after.median_bytes,
                                                  std::max(before.noise_bytes, after.noise_bytes));
    if (std::abs(site.change_bytes()) <= std::max(site.noise_bytes(), unseen_bytes)) continue;
    site.set_name(name + ChangedLinesOf(*base.front(), *next.front(), name));
    changed.push_back(std::move(site));
  }
  std::stable_sort(changed.begin(), changed.end(), [](const auto& a, const auto& b) {
    return std::abs(a.change_bytes()) > std::abs(b.change_bytes());
  });
  changed.resize(std::min(changed.size(), kMaxChangedSites));
  return changed;
}

}  // namespace

PeakPair::PeakPair(const Runs& base_runs, const Runs& next_runs, v1::Subject of) : subject(of) {
  SeenOfPeak seen;
  for (const Runs* side : {&base_runs, &next_runs}) {
    for (const auto& run : *side) {
      const RunPeak* peak = FindPeak(*run, subject);
      if (peak == nullptr) continue;
      seen.virtual_memory |= peak->has_virtual && run->memory.traced;
      seen.start |= !peak->began_late;
    }
  }
  base = SideOfPeak(base_runs, subject, seen, true);
  next = SideOfPeak(next_runs, subject, seen, false);
}

v1::MemoryDifference PeakPair::Difference() const {
  return DifferenceOfBytes(subject, base.median_bytes, next.median_bytes,
                           std::max(base.noise_bytes, next.noise_bytes));
}

std::vector<v1::MemoryDifference> PeakPair::ChangedSites() const {
  for (const SiteMatch match : {SiteMatch::kFunction, SiteMatch::kRange, SiteMatch::kSize}) {
    const std::vector<const PeakSites*> before = SiteListsOf(base, subject, match);
    const std::vector<const PeakSites*> after = SiteListsOf(next, subject, match);
    if (!before.empty() && !after.empty()) return CompareSiteLists(before, after, subject);
  }
  return {};
}

std::vector<std::string> PeakPair::Notes() const {
  std::vector<std::string> notes;
  for (const PeakSide* side : {&base, &next}) {
    if (side->known() && !side->left_out.empty()) {
      notes.push_back("some runs are left out of a peak: " + side->left_out);
    }
  }
  if (!known()) return notes;
  const size_t before = base.runs.front()->memory.peaks.at(subject).gpus;
  const size_t after = next.runs.front()->memory.peaks.at(subject).gpus;
  if (before != after && before > 0 && after > 0) {
    notes.push_back(
        Format("a peak is that of the fullest GPU, of {} in the base and {} now", before, after));
  }
  return notes;
}

v1::MemoryDifference DifferenceOfBytes(v1::Subject subject, int64_t base_bytes, int64_t new_bytes,
                                       int64_t noise_bytes) {
  v1::MemoryDifference difference;
  difference.set_subject(subject);
  difference.set_base_bytes(base_bytes);
  difference.set_new_bytes(new_bytes);
  difference.set_change_bytes(new_bytes - base_bytes);
  difference.set_noise_bytes(noise_bytes);
  if (base_bytes > 0) {
    difference.set_change_percent(100 * static_cast<double>(difference.change_bytes()) /
                                  static_cast<double>(base_bytes));
  }
  return difference;
}

void ComparePeaks(const Runs& base, const Runs& next, v1::Comparison* comparison) {
  const auto note = [&](std::string text) {
    if (!text.empty()) AddNoteOnce(std::move(text), comparison->mutable_notes());
  };
  for (const v1::Subject subject : kPeakSubjects) {
    const PeakPair pair(base, next, subject);
    if (!pair.known()) {
      // Whoever did not ask for memory is not told what they lack.
      const bool is_asked = base.front()->memory.traced || next.front()->memory.traced;
      if (is_asked && (pair.used() || subject == v1::SUBJECT_PEAK_MEMORY)) {
        note(Format("{} is not compared: {}", PeakWords(subject), pair.lack()));
      }
      continue;
    }
    if (!pair.used()) continue;
    const v1::MemoryDifference& peak = *comparison->add_peaks() = pair.Difference();
    note(pair.base.may_be_higher);
    note(pair.next.may_be_higher);
    for (std::string& text : pair.Notes()) note(std::move(text));
    if (std::abs(peak.change_bytes()) <= peak.noise_bytes()) continue;
    for (v1::MemoryDifference& site : pair.ChangedSites()) {
      *comparison->add_peak_sites() = std::move(site);
    }
  }
}

void FillPeakPoint(const Measurements& run, v1::Subject subject, v1::TrendPoint* point) {
  *point->mutable_run() = run.run;
  const RunPeak* peak = FindPeak(run, subject);
  std::string problem =
      peak == nullptr ? run.memory.WhyNoPeak(subject) : WhyPeakMayBeHigher(run.memory, *peak, {});
  if (problem.empty()) problem = run.defect;
  if (peak != nullptr && problem.empty()) {
    point->set_bytes(peak->bytes);
  } else {
    point->set_problem("it " + problem);
  }
}

void AddNoteOnce(std::string note, google::protobuf::RepeatedPtrField<std::string>* notes) {
  if (std::find(notes->begin(), notes->end(), note) == notes->end()) notes->Add(std::move(note));
}

}  // namespace warpline::server
