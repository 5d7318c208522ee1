#include "server/analysis/flame/function_table.h"

#include "server/trace/named_frame.h"

namespace warpline::server::flame {

uint32_t FunctionTable::Text(std::string_view text) {
  if (const auto found = text_ids_.find(text); found != text_ids_.end()) return found->second;
  texts_.emplace_back(text_ids_.emplace(text, texts_.size()).first->first);
  return texts_.size() - 1;
}

uint32_t FunctionTable::Find(const Place& identity, const Place& shown) {
  const auto [entry, added] = ids_.try_emplace({static_cast<uint32_t>(identity.kind), identity.name,
                                                identity.module, identity.file, identity.line},
                                               shown_.size());
  if (added) shown_.push_back(shown);
  return entry->second;
}

uint32_t FunctionTable::Find(v1::FrameKind kind, std::string_view name) {
  const Place place = {.kind = kind, .name = Text(name)};
  return Find(place, place);
}

v1::NamedFrame FunctionTable::Describe(uint32_t function) const {
  const Place& place = shown_[function];
  return FrameForReply(place.kind, texts_[place.name], texts_[place.module], texts_[place.file],
                       place.line);
}

}  // namespace warpline::server::flame
