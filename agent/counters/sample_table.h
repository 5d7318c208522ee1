#pragma once

#include <functional>
#include <map>
#include <memory>
#include <set>

#include "agent/counters/sass_listing.h"
#include "common/report/writer.h"

namespace warpline::agent {

// Adds up the PC samples of an execution's processes, until they are written at its end.
class SampleTable {
 public:
  using Cubin = std::shared_ptr<const std::string>;
  using Disassemble =
      std::function<Result<SassListing>(std::string_view cubin, const std::set<uint32_t>& symbols)>;
  // The string id of each of a listing's files.
  using PathIds = std::map<uint32_t, uint32_t>;

  struct Instruction {
    // A string id.
    uint32_t file = 0;
    uint32_t line = 0;
    // Pairs of what ReasonId gave and a count.
    std::vector<std::pair<uint32_t, uint64_t>> samples;
    std::string sass;
  };

  struct Function {
    // Mangled.
    std::string name;
    // Null unless it was sent.
    Cubin cubin;
    uint32_t symbol = 0;
    // By offset.
    std::map<uint32_t, Instruction> instructions;
  };

  struct Kernel {
    uint32_t launches = 0;
    uint64_t dropped = 0;
    // By the string id of their names.
    std::map<uint32_t, Function> functions;
  };

  explicit SampleTable(ReportWriter* writer) : writer_(writer) {}

  // Each of these gives nothing once the table is full. What they point to stays in place.
  Kernel* KernelOf(uint32_t label);
  Function* FunctionOf(Kernel* kernel, uint32_t name_id, std::string_view name);
  Instruction* InstructionOf(Function* function, uint32_t offset);
  std::optional<uint32_t> ReasonId(std::string_view name);
  bool Count(Instruction* instruction, uint32_t reason, uint32_t samples);
  // Whether the processes may hold so many more bytes of cubins and source files.
  bool ReserveFile(uint64_t bytes);
  // False if a file with this path has been claimed before.
  bool ClaimSource(uint32_t path_id) { return sources_.insert(path_id).second; }

  // Gives the sampled functions all their instructions. Notes those for which that fails.
  void AddSass(const Disassemble& disassemble);
  void Write(uint32_t period_cycles);

 private:
  bool Charge(uint64_t bytes);
  // Returns false if the listing lacks it. `others` are the functions that its kernel sampled.
  bool Annotate(Function* function, const Kernel& others, const SassListing& listing,
                PathIds* path_ids);
  void WriteKernel(uint32_t label, const Kernel& kernel, uint32_t period_cycles);

  ReportWriter* writer_;
  std::map<uint32_t, Kernel> kernels_;
  std::vector<std::string> reasons_;
  std::set<uint32_t> sources_;
  uint64_t table_bytes_ = 0;
  uint64_t file_bytes_ = 0;
};

}  // namespace warpline::agent
