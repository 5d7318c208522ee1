#include "agent/collector/counters/source_map.h"

#include <fcntl.h>

#include <climits>
#include <cstdio>
#include <new>

#include "agent/collector/counters/heap_array.h"
#include "agent/collector/hash.h"
#include "agent/collector/thread_state.h"

namespace warpline::collector {
namespace {

constexpr size_t kMaxCopiedBytes = size_t{1} << 30;

// Sends nothing unless it is a plain file within the limit. Reading at an offset fails on a pipe or
// a terminal, so a path such as /dev/stdin takes nothing from the program.
void SendFile(AgentLine* agent, uint32_t id, const char* path) {
  const int fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOCTTY);
  if (fd < 0) return;
  const off_t bytes = lseek(fd, 0, SEEK_END);
  HeapArray<char> text;
  if (bytes > 0 && bytes <= off_t{wire::kMaxSourceBytes} && text.Reset(bytes) &&
      pread(fd, text.data(), text.size(), 0) == bytes) {
    agent->WritePieces(wire::PieceOf::kSourceFile, id, {text.data(), text.size()});
  }
  text.Reset();
  close(fd);
}

// Without the section, each lookup would search a module of many megabytes in vain.
bool MayHaveLines(std::string_view code) {
  constexpr std::string_view kSection = ".debug_line";
  return memmem(code.data(), code.size(), kSection.data(), kSection.size()) != nullptr;
}

}  // namespace

void SourceMap::AddModule(const CUpti_ModuleResourceData& loaded) {
  if (loaded.pCubin == nullptr) return;
  void* memory = module_bytes_.fetch_add(loaded.cubinSize) + loaded.cubinSize <= kMaxCopiedBytes
                     ? std::malloc(sizeof(Module) + loaded.cubinSize)
                     : nullptr;
  if (memory == nullptr) {
    WriteNote("The program loaded over 1 GiB of GPU code. Later kernels have no lines or SASS.");
    return;
  }
  auto* module = new (memory) Module{.next = modules_, .bytes = loaded.cubinSize};
  std::memcpy(static_cast<char*>(memory) + sizeof(Module), loaded.pCubin, loaded.cubinSize);
  while (!modules_.compare_exchange_weak(module->next, module)) {
  }
}

SourceMap::Module* SourceMap::FindModule(uint64_t crc) const {
  for (Module* module = modules_; module != nullptr; module = module->next) {
    if (!module->crc) {
      CUpti_GetCubinCrcParams params = {CUpti_GetCubinCrcParamsSize, module->bytes,
                                        module->code().data()};
      profiler.GetCubinCrc(&params);
      module->crc = params.cubinCrc;
    }
    if (module->crc == crc) return module;
  }
  return nullptr;
}

void SourceMap::EnterFunction(AgentLine* agent, const CUpti_PCSamplingPCData& pc) {
  Module* module = FindModule(pc.cubinCrc);
  if (module != nullptr && !module->sent && agent->options().send_modules &&
      module->bytes <= wire::kMaxModuleBytes) {
    agent->WritePieces(wire::PieceOf::kModule, pc.cubinCrc, module->code());
    module->sent = true;
  }
  module_ = module != nullptr && MayHaveLines(module->code()) ? module : nullptr;
  agent->Write(wire::Function{.symbol = pc.functionIndex, .module = pc.cubinCrc},
               BoundedText(pc.functionName));
}

uint32_t SourceMap::FileId(AgentLine* agent, const char* directory, const char* name) {
  const bool is_whole = name[0] == '/' || directory == nullptr || directory[0] == '\0';
  std::array<char, PATH_MAX> path{};
  std::snprintf(path.data(), path.size(), "%s%s%s", is_whole ? "" : directory, is_whole ? "" : "/",
                name);
  uint32_t* id = files_.Find(HashText(path.data()));
  if (id == nullptr) return 0;
  if (*id == 0) {
    *id = ++file_count_;
    agent->Write(wire::SourceFile{.id = *id}, path.data());
    SendFile(agent, *id, path.data());
  }
  return *id;
}

wire::Sample SourceMap::Locate(AgentLine* agent, const CUpti_PCSamplingPCData& pc) {
  wire::Sample sample = {.offset = static_cast<uint32_t>(pc.pcOffset)};
  if (module_ == nullptr || pc.functionName == nullptr) return sample;
  CUpti_GetSassToSourceCorrelationParams place = {
      .size = CUpti_GetSassToSourceCorrelationParamsSize,
      .cubin = module_->code().data(),
      .functionName = pc.functionName,
      .cubinSize = module_->bytes,
      .pcOffset = pc.pcOffset};
  if (profiler.GetSassToSourceCorrelation(&place) != CUPTI_SUCCESS) return sample;
  if (place.fileName != nullptr && place.lineNumber != 0) {
    sample.file = FileId(agent, place.dirName, place.fileName);
    sample.line = sample.file != 0 ? place.lineNumber : 0;
  }
  std::free(place.fileName);
  std::free(place.dirName);
  return sample;
}

}  // namespace warpline::collector
