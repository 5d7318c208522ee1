#include "agent/memory/memory_labels.h"

#include "common/report/memory_names.h"

namespace warpline::agent {

v1::Label MemoryLabels::Describe(const Description& description) {
  v1::Label label;
  label.set_kind(description.kind);
  v1::Transfer& transfer = *label.mutable_transfer();
  transfer.set_destination(description.memory);
  transfer.set_allocator(description.allocator);
  transfer.set_direction(description.direction);
  transfer.set_cause(description.cause);
  label.set_name(writer_->InternString(MemoryEventName(label)));
  return label;
}

uint32_t MemoryLabels::IdOf(const Description& description) {
  const auto [entry, added] = ids_.try_emplace(description);
  if (added) entry->second = writer_->InternLabel(Describe(description));
  return entry->second;
}

}  // namespace warpline::agent
