#include "common/host_inventory.h"

#include <string>
#include <string_view>

#include "common/control_characters.h"
#include "common/text.h"

namespace warpline {
namespace {

constexpr int kMaxListedGpus = 64;
constexpr int kMaxListedDrivers = 32;
constexpr int kMaxDevicesOfDriver = 16;
constexpr size_t kMaxInventoryNameBytes = 128;
constexpr size_t kMaxInventoryProblemBytes = 768;

void BoundInventoryText(std::string* text, size_t max_bytes = kMaxInventoryNameBytes) {
  constexpr std::string_view kCutMark = "…";
  *text = WithoutControlCharacters(*text);
  if (text->size() <= max_bytes) return;
  size_t end = max_bytes - kCutMark.size();
  while ((static_cast<unsigned char>((*text)[end]) & 0xC0) == 0x80) --end;
  text->replace(end, std::string::npos, kCutMark);
}

// If `list` is too long, makes room for one more item and returns its words.
template <typename List>
std::string CutInventoryList(List* list, int max_items) {
  if (list->size() <= max_items) return {};
  const int left_out = list->size() - (max_items - 1);
  list->DeleteSubrange(max_items - 1, left_out);
  return Format("and {} more", left_out);
}

}  // namespace

void BoundInventory(v1::HostInfo* info) {
  std::string rest = CutInventoryList(info->mutable_other_gpus(), kMaxListedGpus);
  if (!rest.empty()) info->add_other_gpus()->set_name(rest);
  for (v1::OtherGpu& gpu : *info->mutable_other_gpus()) {
    for (std::string* text : {gpu.mutable_vendor(), gpu.mutable_name(), gpu.mutable_pci_address(),
                              gpu.mutable_pci_id(), gpu.mutable_kernel_driver()}) {
      BoundInventoryText(text);
    }
    BoundInventoryText(gpu.mutable_problem(), kMaxInventoryProblemBytes);
  }

  rest = CutInventoryList(info->mutable_drivers(), kMaxListedDrivers);
  if (!rest.empty()) {
    v1::ApiDriver* last = info->add_drivers();
    last->set_name(rest);
    last->set_problem("There are too many drivers to list. Remove those that are not used.");
  }
  for (v1::ApiDriver& driver : *info->mutable_drivers()) {
    rest = CutInventoryList(driver.mutable_devices(), kMaxDevicesOfDriver);
    if (!rest.empty()) driver.add_devices(rest);
    for (std::string& device : *driver.mutable_devices()) BoundInventoryText(&device);
    for (std::string* text :
         {driver.mutable_api(), driver.mutable_name(), driver.mutable_version()}) {
      BoundInventoryText(text);
    }
    BoundInventoryText(driver.mutable_problem(), kMaxInventoryProblemBytes);
  }
}

}  // namespace warpline
