#include "agent/collector/nvtx_strings.h"

#include <atomic>
#include <bit>
#include <cstdlib>
#include <cstring>
#include <new>

#include "agent/collector/guest.h"
#include "agent/collector/hash.h"

namespace warpline::collector {
namespace {

std::array<std::atomic<const RegisteredText*>, 1024> registered_texts;

}  // namespace

const RegisteredText* RegisterText(std::string_view text) {
  auto& bucket = registered_texts[HashText(text) % registered_texts.size()];
  const RegisteredText* head = bucket.load();
  while (true) {
    for (const RegisteredText* entry = head; entry != nullptr; entry = entry->next) {
      if (entry->text() == text) return entry;
    }
    const KeepErrno keep_errno;
    void* memory = std::malloc(sizeof(RegisteredText) + text.size());
    if (memory == nullptr) return nullptr;
    auto* entry = new (memory) RegisteredText{head, text.size()};
    if (!text.empty()) std::memcpy(entry + 1, text.data(), text.size());
    if (bucket.compare_exchange_strong(head, entry)) return entry;
    std::free(memory);
  }
}

// By hand, because wcstombs follows the program's locale.
NarrowText::NarrowText(const wchar_t* wide) {
  constexpr std::array<uint32_t, 4> kLeadBits = {0x00, 0xC0, 0xE0, 0xF0};
  for (; wide != nullptr && *wide != 0 && size_ + 4 <= bytes_.size(); ++wide) {
    const auto code = std::bit_cast<uint32_t>(*wide);
    const int extra = int{code >= 0x80} + int{code >= 0x800} + int{code >= 0x10000};
    bytes_[size_++] = static_cast<char>(kLeadBits[extra] | code >> (6 * extra));
    for (int i = extra - 1; i >= 0; --i) {
      bytes_[size_++] = static_cast<char>(0x80 | (code >> (6 * i) & 0x3F));
    }
  }
}

}  // namespace warpline::collector
