#include "server/analysis/diagnosis/memory/memory_findings.h"

#include <algorithm>
#include <utility>

#include "common/text.h"
#include "common/units.h"
#include "server/analysis/diagnosis/memory/growth.h"
#include "server/analysis/diagnosis/memory/out_of_memory.h"

namespace warpline::server {
namespace {

// With no release in the loop, there is nothing to reuse until the growth has stopped.
void TieAllocationsToGrowth(v1::Finding* finding) {
  for (v1::Finding& other : *finding->mutable_alternatives()) TieAllocationsToGrowth(&other);
  const auto releases = finding->figures().find("release_count");
  if (finding->id() != "alloc_in_loop" || releases == finding->figures().end()) return;
  if (releases->second > 0) {
    *finding->mutable_advice() += " Some of it is never released: see memory_growth.";
    return;
  }
  finding->set_advice(
      "Nothing is released in the loop, so these calls are the price of the growth: see "
      "memory_growth. If the memory is needed, allocate it before the loop.");
  finding->clear_cuda_advice();
  finding->clear_pytorch_advice();
}

void NoteRecoveredFailures(const memory::Ledger& ledger, v1::Diagnosis* diagnosis) {
  const auto count = std::count_if(ledger.failures().begin(), ledger.failures().end(),
                                   [](const memory::Failure& one) { return one.recovered; });
  if (count == 0) return;
  diagnosis->add_notes(Format(
      "Memory is short: {} failed at first and then succeeded. `warpline memory` has the details.",
      CountOf(count, "allocation", "allocations")));
}

}  // namespace

std::vector<v1::Finding> FindMemoryFindings(const memory::Ledger& ledger,
                                            std::span<const Step> steps) {
  if (ledger.spaces().empty()) return {};
  const Trace& trace = ledger.trace();
  memory::Sites sites(trace);
  const memory::Failure* failure = FatalFailureOf(ledger);
  // A program may release everything once it has failed, and go on.
  size_t before = 0;
  while (failure != nullptr && before < steps.size() &&
         steps[before].host.start_ns <= failure->slice->start_ns) {
    ++before;
  }
  const std::vector<Growth> leading = FindGrowths(ledger, steps.first(before), &sites);
  const std::vector<Growth> growths =
      leading.empty() && before < steps.size() ? FindGrowths(ledger, steps, &sites) : leading;
  std::vector<v1::Finding> findings;
  if (failure != nullptr) {
    const Dialect& dialect = DialectOf(trace, failure->process);
    findings.push_back(FindingOf(trace, dialect, kOutOfMemoryId,
                                 SuspectOfFailure(ledger, *failure, leading, dialect, &sites)));
  }
  if (!growths.empty()) {
    findings.push_back(FindingOf(trace, DialectOf(trace, growths.front().example->process),
                                 kMemoryGrowthId, SuspectOfGrowths(ledger, growths, &sites)));
  }
  return findings;
}

void AddMemoryFindings(const memory::Ledger& ledger, std::vector<v1::Finding> findings,
                       v1::Diagnosis* diagnosis) {
  NoteRecoveredFailures(ledger, diagnosis);
  std::vector<std::string> sentences;
  for (v1::Finding& finding : findings) {
    sentences.push_back(finding.title() + ".");
    if (finding.id() == kMemoryGrowthId) {
      for (v1::Finding& other : *diagnosis->mutable_findings()) TieAllocationsToGrowth(&other);
    }
    *diagnosis->add_findings() = std::move(finding);
  }
  if (!diagnosis->verdict().empty()) sentences.push_back(diagnosis->verdict());
  diagnosis->set_verdict(Join(sentences, " "));
}

}  // namespace warpline::server
