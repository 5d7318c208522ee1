#include "agent/cpu/python/code_cache.h"

#include <algorithm>
#include <utility>

#include "agent/cpu/python/decode.h"

namespace warpline::agent {
namespace {

using cpython::Field;

constexpr size_t kMaxLineTableBytes = 4 << 20;
constexpr size_t kMaxCodeCacheBytes = 32 << 20;
constexpr size_t kComparedLineTableBytes = 256;

}  // namespace

void PythonCodeCache::Refresh(const std::vector<uint64_t>& addresses) {
  if (loaded_bytes_ > kMaxCodeCacheBytes) {
    codes_.clear();
    loaded_bytes_ = 0;
  }
  ++refreshes_;
  headers_.Clear();
  std::vector<std::pair<uint64_t, size_t>> first_pieces;
  first_pieces.reserve(addresses.size());
  for (const uint64_t address : addresses) {
    PythonCode& code = codes_[address];
    if (std::exchange(code.checked_in, refreshes_) == refreshes_) continue;
    first_pieces.emplace_back(address, headers_.Add(address, python_.layout.code_bytes));
    for (const auto& part : code.contents) headers_.Add(part.address, part.bytes.size());
  }
  headers_.Fetch();
  for (const auto& [address, piece] : first_pieces) {
    PythonCode& code = codes_[address];
    const char* header = headers_.Get(piece);
    const bool is_code =
        header != nullptr && Field(header, cpython::kObjectType) == python_.code_type;
    if (!is_code || (!IsUnchanged(code, piece) && !Load(header, &code))) codes_.erase(address);
  }
}

PythonCode* PythonCodeCache::Find(uint64_t address) {
  const auto found = codes_.find(address);
  return found == codes_.end() ? nullptr : &found->second;
}

const Frame* PythonCodeCache::FrameAt(PythonCode* code, int64_t instruction) {
  if (const auto known = code->frames.find(instruction); known != code->frames.end()) {
    return known->second;
  }
  const int64_t instructions = code->identity.instructions;
  if (instruction < -1 || (instructions != 0 && instruction >= instructions)) return nullptr;
  const uint32_t line =
      cpython::LineOf(python_.layout, code->line_table.data(), code->line_table.size(),
                      code->identity.first_line, instruction);
  loaded_bytes_ += 4 * sizeof(void*);
  return code->frames[instruction] = pool_->Get(code->name, code->file, line);
}

PythonCode::Identity PythonCodeCache::Identify(const char* header) const {
  const cpython::Layout& layout = python_.layout;
  PythonCode::Identity identity{.name = Field(header, layout.code_name),
                                .file = Field(header, layout.code_file),
                                .line_table = Field(header, layout.code_line_table),
                                .first_line = Field<int32_t>(header, layout.code_first_line)};
  if (layout.code_version != cpython::kAbsent) {
    identity.version = Field<uint32_t>(header, layout.code_version);
  }
  if (layout.code_instructions != cpython::kAbsent) {
    identity.instructions = Field<int64_t>(header, cpython::kObjectSize);
    const int64_t slots = int64_t{Field<int32_t>(header, layout.code_locals)} +
                          Field<int32_t>(header, layout.code_stack_size);
    identity.frame_bytes = layout.frame_bytes + slots * 8;
  }
  return identity;
}

bool PythonCodeCache::IsUnchanged(const PythonCode& code, size_t first_piece) const {
  if (code.identity.name == 0 || code.identity != Identify(headers_.Get(first_piece))) return false;
  size_t piece = first_piece;
  for (const auto& part : code.contents) {
    const char* now = headers_.Get(++piece);
    if (now == nullptr || std::string_view(now, part.bytes.size()) != part.bytes) return false;
  }
  return true;
}

bool PythonCodeCache::Load(const char* header, PythonCode* code) {
  *code = {};
  code->identity = Identify(header);
  parts_.Clear();
  // One stack's code objects may not take memory without bound either.
  if (loaded_bytes_ > 2 * kMaxCodeCacheBytes ||
      !LoadString(code->identity.name, &code->name, code) ||
      !LoadString(code->identity.file, &code->file, code) || !LoadLineTable(code)) {
    return false;
  }
  if (code->identity.version != 0) code->contents.clear();
  loaded_bytes_ += sizeof *code + code->name.size() + code->file.size() + code->line_table.size();
  return true;
}

bool PythonCodeCache::LoadString(uint64_t address, std::string* text, PythonCode* code) {
  const char* header = parts_.Read(address, python_.layout.ascii_text);
  if (header == nullptr) return false;
  const cpython::StringShape shape = cpython::ParseString(python_.layout, header);
  if (Field(header, cpython::kObjectType) != python_.string_type || shape.width == 0) {
    // A subclass of str keeps its characters elsewhere. Anything else is a freed object.
    constexpr uint8_t kCompact = 32;
    *text = "?";
    return (Field<uint8_t>(header, cpython::kStringState) & kCompact) == 0;
  }
  // With its terminator, which tells it from a longer one.
  const size_t size = (shape.length + 1) * shape.width;
  const char* characters = parts_.Read(address + shape.offset, size);
  if (characters == nullptr) return false;
  char utf8[cpython::kMaxTextBytes];
  text->assign(utf8, cpython::ToUtf8(shape, characters, utf8));
  code->contents.push_back({address + shape.offset, {characters, size}});
  return true;
}

bool PythonCodeCache::LoadLineTable(PythonCode* code) {
  const uint64_t address = code->identity.line_table + cpython::kBytesData;
  const char* header = parts_.Read(code->identity.line_table, cpython::kBytesData);
  if (header == nullptr || Field(header, cpython::kObjectType) != python_.bytes_type) return false;
  const size_t size = std::min<uint64_t>(Field(header, cpython::kObjectSize), kMaxLineTableBytes);
  const char* table = parts_.Read(address, size);
  if (table == nullptr) return false;
  code->line_table.assign(table, size);
  code->contents.push_back({address, code->line_table.substr(0, kComparedLineTableBytes)});
  return true;
}

}  // namespace warpline::agent
