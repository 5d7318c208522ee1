// The shared memory between a profiled process and the agent.
//
// A process connects once to the socket that kSocketVariable names, receives a sealed memfd that
// holds one SharedMemory, and closes both descriptors; one that is already running gets the memfd
// as attach_protocol.h describes. From then on neither side waits for the
// other. A writer (a thread, or the CUPTI translator) claims a block, appends records and publishes
// their length. The agent reads blocks in the order of their claims and frees those that are
// closed.
//
// The process can write anything here, so the agent checks all that it reads.
#pragma once

#include <linux/futex.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <array>
#include <atomic>
#include <cstddef>
#include <cstdint>

#include "agent/collector/counter_protocol.h"
#include "agent/collector/layers/options.h"

namespace warpline::wire {

// Holds the name of an abstract Unix socket or, to cross a network namespace, a socket's path.
constexpr const char* kSocketVariable = "WARPLINE_COLLECTOR_SOCKET";
// Comes with a path, which other containers can reach too. The process then sends a Greeting first.
constexpr const char* kTicketVariable = "WARPLINE_COLLECTOR_TICKET";
constexpr uint32_t kVersion = 6;

constexpr size_t kBlockBytes = size_t{32} << 10;
constexpr size_t kBlockCount = 2048;
// Longer texts are cut.
constexpr size_t kMaxTextBytes = size_t{16} << 10;
constexpr size_t kMaxDomainBytes = 1024;
// Kernel and call names are sent once into a slot, and records name the slot.
constexpr uint32_t kNameSlots = 1U << 14;
// Of a deeper stack, the inner part is sent.
constexpr size_t kMaxStackBytes = size_t{256} << 10;
constexpr int64_t kNever = INT64_MAX;
// See Control::lease_ns.
constexpr int64_t kLeaseNs = 10'000'000'000;

struct Greeting {
  std::array<char, 32> ticket;
  // As the process knows them. An agent that cannot see the process uses these.
  int32_t pid;
  std::array<char, 16> name;
};

// Set by the agent before the process sees the memory.
struct Options {
  uint32_t version;
  bool cuda;
  bool nvtx;
  bool all_api_calls;
  bool capture_profiler_api;
  // For synchronisations, copies and allocations.
  bool backtrace;
  // False if the agent cannot see the process, and so could not unwind them.
  bool stacks;
  int64_t start_ns;
  // 0 if OS calls are not traced.
  int64_t os_call_threshold_ns;
  // The host's libcupti, for a program that has none. A bare name is beside the collector.
  std::array<char, 1024> cupti_path;
  CounterOptions counters;
  bool opencl;
  bool vulkan;
  VulkanOptions vulkan_options;
  // Failed allocations, virtual memory, pools and paging.
  bool memory;
  // PyTorch's tensors from the start, rather than when the program asks.
  bool tensors;
};

enum class CudaState : uint32_t {
  // CUDA has not started, or the capture has not.
  kUnused,
  // CUPTI may hold records that have not been written here.
  kTracing,
  kFlushed,
};

// What a capture that has ended leaves in the process.
enum class Residue : uint32_t {
  // CUPTI was never started, or has been detached.
  kNone,
  // The process has made too few CUDA calls since, and CUPTI leaves during one.
  kUntilNextCalls,
  // In the rest CUPTI is switched off but stays attached, which slows CUDA calls a little.
  kUntriedVersion,
  kBusyThreads,
  kSwitchedOffBefore,
  kOtherClient,
};

// A process that has sent stacks may wait, as it exits, for the agent to read its mappings.
enum class ExitState : uint32_t { kRunning, kWaiting, kReleased };

enum Loss : uint32_t {
  kLossNoBlock,
  kLossInCupti,
  kLossInvalidTimes,
  kLossReentered,
  kLossTooDeep,
  // The agent counts these itself, as ranges that never close.
  kLossRangeEnd,
  kLossStack,
  kLossStackUnreadable,
  kLossLayerMemory,
  kLossUntimed,
  kLossCount,
};

struct Control {
  Options options;
  // The agent may bring this forward, and then calls Wake.
  std::atomic<int64_t> stop_ns;
  std::atomic<uint32_t> wakeups;

  // Unless this is 0, the collector ends the session when `heartbeats` stands still for so long.
  std::atomic<int64_t> lease_ns;
  std::atomic<uint32_t> heartbeats;

  std::atomic<uint32_t> attached;
  // These two are for a session in a process that was already running (agent/attach/handshake.h).
  std::atomic<int64_t> recording_since_ns;
  // Everything has been flushed, and nothing more will be written.
  std::atomic<uint32_t> let_go;
  std::atomic<Residue> residue;
  std::atomic<CudaState> cuda_state;
  std::atomic<ExitState> exit_state;
  std::atomic<uint32_t> cupti_version;
  // If this is 0 when the process dies, CUPTI took no record with it.
  std::atomic<int32_t> buffers_in_cupti;
  std::array<std::atomic<uint64_t>, kLossCount> losses;
  // When the capture began, ended, began again and so on: a ring of the latest times.
  std::array<std::atomic<int64_t>, 64> capture_edges_ns;
  std::atomic<uint32_t> capture_edge_count;
  CounterControl counters;

  alignas(64) std::atomic<uint64_t> next_sequence;
  // A bit for each block: writers set it and the agent clears it.
  std::array<std::atomic<uint64_t>, kBlockCount / 64> claimed;
};

inline void Wake(Control* control) {
  control->wakeups.fetch_add(1);
  syscall(SYS_futex, &control->wakeups, FUTEX_WAKE, INT32_MAX, nullptr, nullptr, 0);
}

enum class BlockState : uint32_t { kUnused, kOpen, kClosed };

struct alignas(64) BlockHeader {
  // The fields after `used` are valid once this leaves kUnused.
  std::atomic<BlockState> state;
  std::atomic<uint32_t> used;
  uint64_t sequence;
  // The writing thread; 0 for the CUPTI translator.
  uint32_t thread;
  std::array<char, 16> thread_name;
};

struct SharedMemory {
  Control control;
  std::array<BlockHeader, kBlockCount> headers;
  alignas(4096) std::array<std::array<std::byte, kBlockBytes>, kBlockCount> blocks;
};

// ---- Records. Each is a Header and fixed fields, then its text, then padding to 8 bytes.

enum class Type : uint16_t {
  kNote = 1,
  kName,
  kClock,
  kDevice,
  kCall,
  kKernel,
  kCopy,
  kMemset,
  kMemory,
  kSync,
  kAnnotation,
  kRangeEnd,
  kThreadName,
  kQuestion,
  kMeasuring,
  kValues,
  kStallReason,
  kFunction,
  kSample,
  kSampled,
  kSourceFile,
  kPiece,
  kOsCall,
  kBacktrace,
  kStackBytes,
  kStack,
  // See the protocol.h of layers/, vulkan/ and opencl/.
  kLayerDevice,
  kLayerQueue,
  kLayerCall,
  kSubmission,
  kQueueWork,
  kFinished,
  kFrame,
  kShaderCode,
  kPipeline,
  kPipelinePart,
  kPipelineName,
  kOpenClEnqueued,
  kOpenClWork,
  kOpenClSync,
  kOpenClMemory,
  // See memory/protocol.h.
  kFailedAllocation,
  kVirtualMemory,
  kPool,
  kPaging,
  kTensor,
};

// Whether it counts as a lost event if it is dropped.
constexpr bool IsEvent(Type type) {
  return (type >= Type::kCall && type <= Type::kAnnotation) || type == Type::kOsCall ||
         type == Type::kBacktrace || type == Type::kLayerCall || type == Type::kQueueWork ||
         type == Type::kFrame || type == Type::kPipeline || type == Type::kOpenClEnqueued ||
         type == Type::kOpenClSync || (type >= Type::kOpenClMemory && type <= Type::kTensor);
}

struct Header {
  Type type;
  // Of the fixed fields and the text, without the padding.
  uint16_t bytes;
};

constexpr size_t Padded(size_t bytes) { return (bytes + 7) & ~size_t{7}; }

// Text: a sentence for the report.
struct Note {
  static constexpr Type kType = Type::kNote;
  Header header;
};

// Text: the name that `slot` stands for from now on.
struct Name {
  static constexpr Type kType = Type::kName;
  Header header;
  uint32_t slot;
};

// One moment on both clocks. Times called `cupti` are on CUPTI's; the rest are monotonic.
struct Clock {
  static constexpr Type kType = Type::kClock;
  Header header;
  int64_t cupti_ns;
  int64_t monotonic_ns;
};

// Text: the GPU's name.
struct Device {
  static constexpr Type kType = Type::kDevice;
  Header header;
  uint32_t device;
  std::array<uint8_t, 16> uuid;
  uint64_t memory_bytes;
  uint32_t compute_major;
  uint32_t compute_minor;
  uint32_t multiprocessors;
};

struct Call {
  static constexpr Type kType = Type::kCall;
  Header header;
  uint32_t name_slot;
  int64_t cupti_start_ns;
  int64_t cupti_end_ns;
  uint32_t thread;
  uint32_t correlation;
  uint32_t result;
};

struct GpuWork {
  int64_t cupti_start_ns;
  int64_t cupti_end_ns;
  uint64_t graph_node;
  uint32_t device;
  uint32_t stream;
  uint32_t correlation;
};

struct Kernel {
  static constexpr Type kType = Type::kKernel;
  Header header;
  uint32_t name_slot;
  GpuWork work;
  LaunchShape shape;
};

// The kinds in the next three records are CUPTI's numbers.
struct Copy {
  static constexpr Type kType = Type::kCopy;
  Header header;
  uint8_t copy_kind;
  uint8_t source_kind;
  uint8_t destination_kind;
  GpuWork work;
  uint64_t bytes;
};

struct Memset {
  static constexpr Type kType = Type::kMemset;
  Header header;
  uint8_t memory_kind;
  GpuWork work;
  uint64_t bytes;
};

struct Memory {
  static constexpr Type kType = Type::kMemory;
  Header header;
  uint8_t memory_kind;
  uint8_t is_release;
  uint8_t is_pooled;
  int64_t cupti_ns;
  uint64_t address;
  uint64_t bytes;
  uint32_t device;
  uint32_t correlation;
};

enum class SyncKind : uint32_t { kStreamSync, kEventSync, kStreamWait, kEventRecord };

struct Sync {
  static constexpr Type kType = Type::kSync;
  Header header;
  SyncKind kind;
  int64_t time_ns;
  uint64_t event;
  uint32_t stream;
  uint32_t correlation;
};

enum class AnnotationKind : uint8_t { kMark, kPush, kStart };
enum class PayloadType : uint8_t { kNone, kUnsigned, kSigned, kDouble };

struct AnnotationStyle {
  uint32_t category;
  uint32_t color_argb;
  // How much of the text is the domain's name; the rest is the message.
  uint16_t domain_bytes;
  AnnotationKind kind;
  PayloadType payload_type;
};

// A mark, or the start of a range. `style` and the text adjoin, so together they are a label's key.
struct Annotation {
  static constexpr Type kType = Type::kAnnotation;
  Header header;
  // Counts cudaProfilerStart and cudaProfilerStop calls, so it is odd between them.
  uint32_t capture_epoch;
  int64_t time_ns;
  // Unique in the thread for kPush and in the process for kStart.
  uint64_t range;
  uint64_t payload;
  uint32_t reserved;
  AnnotationStyle style;
};
static_assert(offsetof(Annotation, style) + sizeof(AnnotationStyle) == sizeof(Annotation));

// Ranges from nvtxRangeStart have this bit in their id.
constexpr uint64_t kStartEndBit = uint64_t{1} << 63;

struct RangeEnd {
  static constexpr Type kType = Type::kRangeEnd;
  Header header;
  uint32_t capture_epoch;
  int64_t time_ns;
  uint64_t range;
};

// Text: the name.
struct ThreadName {
  static constexpr Type kType = Type::kThreadName;
  Header header;
  uint32_t thread;
};

// A blocking call that has returned. Text: its name.
struct OsCall {
  static constexpr Type kType = Type::kOsCall;
  Header header;
  // Then the thread's last Stack is this call's.
  uint32_t has_stack;
  int64_t start_ns;
  int64_t end_ns;
};

// ---- A call's stack is StackBytes for what differs from the thread's last one, then a Stack, then
// the OsCall or the Backtrace.

// Text: bytes of the stack, which start `depth` bytes before its end.
struct StackBytes {
  static constexpr Type kType = Type::kStackBytes;
  Header header;
  uint32_t depth;
};

// Text: a capture by cpython::Walker, unless `same_python`.
struct Stack {
  static constexpr Type kType = Type::kStack;
  Header header;
  // From `sp` up.
  uint32_t bytes;
  // Counts the thread's stacks. Unless this one is `whole`, it needs the one before.
  uint32_t sequence;
  uint16_t whole;
  uint16_t same_python;
  uint64_t sp;
  uint64_t pc;
  // rbx, rbp and r12 to r15.
  std::array<uint64_t, 6> saved_registers;
};

struct Backtrace {
  static constexpr Type kType = Type::kBacktrace;
  Header header;
  uint32_t correlation;
  int64_t time_ns;
};

// ---- Records of a counter run, all from one writer. Questions aside, a launch's are a Measuring
// and then its Values, or a Measuring, what its samples need and a Sampled. A launch that fails
// has a Measuring alone, and any launch's may come twice.

// Is this kernel wanted? The process waits for the Verdict. Text: its mangled name.
struct Question {
  static constexpr Type kType = Type::kQuestion;
  Header header;
  // From 1.
  uint32_t id;
};

// Comes before the launch, and after a Device record for `device`. Text: the mangled name.
struct Measuring {
  static constexpr Type kType = Type::kMeasuring;
  Header header;
  uint32_t device;
  uint64_t launch;
  LaunchShape shape;
};

// Text: a double for each of CounterOptions::metrics. NaN where the GPU lacks it or gave none.
struct Values {
  static constexpr Type kType = Type::kValues;
  Header header;
  uint32_t passes;
};

// Text: CUPTI's name for the reason that `index` stands for from now on, without its prefix.
struct StallReason {
  static constexpr Type kType = Type::kStallReason;
  Header header;
  uint32_t index;
};

// The function of the Samples that follow. Text: its mangled name.
struct Function {
  static constexpr Type kType = Type::kFunction;
  Header header;
  // In the module's ELF symbol table.
  uint32_t symbol;
  // The module's Pieces, if they are sent, have all come before. Each module is sent once.
  uint64_t module;
};

struct StallCount {
  uint32_t reason;
  uint32_t samples;
};

// An offset may come several times in a launch, and its counts add up. Text: StallCounts.
struct Sample {
  static constexpr Type kType = Type::kSample;
  Header header;
  uint32_t offset;
  // Of an earlier SourceFile; 0 without line information.
  uint32_t file;
  uint32_t line;
};

struct Sampled {
  static constexpr Type kType = Type::kSampled;
  Header header;
  uint64_t dropped;
};

// Sent once, and followed by its Pieces if the process can read it. Text: the path.
struct SourceFile {
  static constexpr Type kType = Type::kSourceFile;
  Header header;
  // From 1.
  uint32_t id;
};

enum class PieceOf : uint32_t { kSourceFile, kModule };

// Text: the next bytes of a source file or of a module's cubin, which has `total_bytes`.
struct Piece {
  static constexpr Type kType = Type::kPiece;
  Header header;
  PieceOf of;
  uint64_t id;
  uint64_t total_bytes;
};

}  // namespace warpline::wire
