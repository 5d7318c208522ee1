// The views and tables that are meant for people. The views look names up in subqueries and join
// nothing, so SQLite folds them into any query and computes only the columns that it uses.
#include "common/text.h"
#include "server/formats/sqlite/schema.h"
#include "server/formats/sqlite/view_fields.h"
#include "warpline/v1/report.pb.h"

namespace warpline::server::sqlite {
namespace {

std::string TextOf(std::string_view id) {
  return Format("(SELECT value FROM StringIds WHERE id = {})", id);
}

Fields OfStream(const Fields& more) {
  Fields fields = {{"gpu", "In gpus", "e.deviceId"},
                   {"stream", "Its stream", "e.streamId"},
                   {"correlation", "That of the call that launched it", "e.correlationId"},
                   {"graph_node", "Set if a graph launched it", "e.graphNodeId"}};
  fields.insert(fields.end(), more.begin(), more.end());
  return fields;
}

std::vector<Relation> GpuViews() {
  return {
      {"kernels", "Every kernel or dispatch that ran",
       Timed("Demangled",
             OfStream(
                 {{"short_name", "The function's bare name", TextOf("e.shortName"), kText},
                  {"name_id", "Stands for the name, and is quicker to group by", "e.demangledName"},
                  {"grid_x", "Blocks", "gridX"},
                  {"grid_y", "Blocks", "gridY"},
                  {"grid_z", "Blocks", "gridZ"},
                  {"block_x", "Threads", "blockX"},
                  {"block_y", "Threads", "blockY"},
                  {"block_z", "Threads", "blockZ"},
                  {"registers", "For each thread", "registersPerThread"},
                  {"shared_bytes", "Static and dynamic, for each block",
                   "staticSharedMemory + dynamicSharedMemory"},
                  {"collective", "Such as allreduce", FromLabel("collective"), kText},
                  {"collective_bytes", "Its message's size", FromLabel("collectiveBytes")},
                  {"pipeline", "A dispatch's, in pipelines", FromLabel("pipeline"), kText},
                  {"label", "A dispatch's innermost debug label", FromLabel("pass"), kText},
                  {"invocations", "A dispatch's, if they are known", "wlInvocations"}})),
       "CUPTI_ACTIVITY_KIND_KERNEL e"},
      {"copies", "Every copy",
       Timed("With its direction",
             OfStream({{"bytes", "Its size"},
                       MemoryField("source", "Such as Pageable, Pinned or Device", "e.srcKind"),
                       MemoryField("destination", "Likewise", "e.dstKind")})),
       "CUPTI_ACTIVITY_KIND_MEMCPY e WHERE wlTrack != -1"},
      {"memsets", "Every memset", Timed("What it is called", OfStream({{"bytes", "Its size"}})),
       "CUPTI_ACTIVITY_KIND_MEMSET e"},
  };
}

// These numbers are spelt out in the views below.
static_assert(v1::SLICE_KIND_OPERATOR == 13 && v1::SLICE_KIND_FUNCTION == 14 &&
              v1::SLICE_KIND_RUNNING == 16 && v1::SLICE_KIND_BLOCKED == 17 &&
              v1::SLICE_KIND_PREEMPTED == 18 && v1::SLICE_KIND_READING == 21 &&
              v1::SLICE_KIND_FRAME == 22);

std::vector<Relation> HostViews() {
  return {
      {"calls", "Calls into CUDA, HIP or another GPU API",
       Timed("The function",
             OfThread({{"correlation", "Shared with the GPU work that it caused", "correlationId"},
                       {"result", "Its return code",
                        "iif(returnValue >> 31 = 1, returnValue - 4294967296, returnValue)"},
                       {"operator", "The innermost that made it, in operators", "wlOperator"},
                       {"stack", "In stacks, if it was recorded", "callchainId"}})),
       "CUPTI_ACTIVITY_KIND_RUNTIME e"},
      {"ranges", "NVTX ranges and other annotations, with marks",
       Timed("Without its domain",
             OfThread({{"domain", "NULL for the default", FromLabel(TextOf("l.domainId")), kText},
                       {"is_mark", "1 for an instant", "e.end IS NULL"},
                       {"payload", "The number that the program gave it",
                        "coalesce(uint64Value, int64Value, doubleValue)", kAnyType}}),
             "e.start", "coalesce(e.end, e.start)"),
       "NVTX_EVENTS e WHERE eventType != 75"},
      {"operators", "A framework's operators",
       Timed("Such as aten::mm", OfThread({{"id", "What a call refers to", "object"}})),
       "WARPLINE_EVENTS e WHERE kind = 13"},
      {"functions", "Traced functions, such as Python's", Timed("The function", OfThread({})),
       "WARPLINE_EVENTS e WHERE kind = 14"},
      {"os_calls", "Blocking calls into the C library",
       Timed("The function", OfThread({{"stack", "In stacks", "nullif(callchainId, 0)"}})),
       "OSRT_API e"},
      {"samples", "CPU samples",
       Timed("The innermost function",
             OfThread({{"cpu_ns", "The CPU time that it stands for", "wlCpuTime"},
                       {"stack", "In stacks", "nullif(wlStack, 0)"}}),
             "e.wlStart", "e.start"),
       "COMPOSITE_EVENTS e"},
      {"thread_states", "When threads ran, were blocked or were preempted",
       Timed("What it is called",
             OfThread({{"state", "running, blocked or preempted", FromLabel("l.kind"), kText},
                       {"core", "That it ran on, or lost", "iif(kind = 17, NULL, value)"},
                       {"stack", "Where it blocked, in stacks", "nullif(object, 0)"}})),
       "WARPLINE_EVENTS e WHERE kind IN (16, 17, 18)"},
      {"stacks",
       "The frames of call stacks",
       {{"stack", "What an event refers to"},
        {"depth", "0 for the innermost frame"},
        {"name", "The function", TextOf("nameId"), kText},
        {"module", "The program or library", TextOf("moduleId"), kText},
        {"file", "The source file", TextOf("fileId"), kText},
        {"line", "The line in it"}},
       "WARPLINE_STACKS"},
      {"counters", "Readings over time, of GPUs and of processes",
       Timed("Such as SM activity", {FromTrack("gpu", "In gpus"),
                                     {"key", "Such as sm_active", FromLabel("key"), kText},
                                     {"value", "The mean from start to end", "", kReal},
                                     {"unit", "Such as %, W or B/s", FromLabel("unit"), kText}}),
       "(SELECT wlStart AS start, timestamp AS end, value, wlTrack, wlLabel FROM GPU_METRICS\n"
       "  UNION ALL\n"
       "  SELECT start, end, value, wlTrack, wlLabel FROM WARPLINE_EVENTS WHERE kind = 21) e"},
      {"frames", "Presented frames, each from the last present to its own",
       Timed("What it is called",
             {{"swap_chain", "In its process", FromTrack("stream", "").sql},
              {"gpu_busy_ns", "How long the GPU worked on it", "nullif(value, 0) - 1"},
              {"cpu_busy_ns", "How long the CPU did", "nullif(object, 0) - 1"}}),
       "WARPLINE_EVENTS e WHERE kind = 22"},
  };
}

std::vector<Relation> FigureTables() {
  return {
      {"totals",
       "What a summary says of events that it does not list",
       {{"kind", "Such as kernel, copy, api or function", "", kText},
        {"name", "What was summed", "", kText},
        {"pid", "Its process"},
        {"gpu", "In gpus"},
        {"count", "NULL if the source does not say"},
        {"total_ns", "With what it called"},
        {"self_ns", "Without"},
        {"min_ns", "The shortest"},
        {"max_ns", "The longest"},
        {"median_ns", "The median", "", kReal},
        {"deviation_ns", "The standard deviation", "", kReal},
        {"bytes", "In all"}}},
      {"source_cells",
       "A source's own tables, a cell a row",
       {{"source", "The table's name", "", kText},
        {"line", "The row, from 1"},
        {"name", "The column's key", "", kText},
        {"value", "A number or text", "", kAnyType}}},
      {"kernel_metrics",
       "Hardware counters of measured launches, a metric a row",
       {{"name", "The kernel", TextOf("nameId"), kText},
        {"measurement", "Shared by the metrics of one launch"},
        {"pid", "Its process"},
        {"gpu", "In gpus"},
        {"launch", "Its place among the process's launches, from 0"},
        {"metric", "Such as dram__bytes_read.sum", TextOf("metricId"), kText},
        {"value", "In nanoseconds, bytes, a second or percent", "e.value", kReal}},
       "WARPLINE_METRICS e"},
      {"kernel_samples",
       "Where kernels' warps were found, and why they waited",
       {{"name", "The kernel", TextOf("nameId"), kText},
        {"function", "The kernel, or what it calls", TextOf("functionId"), kText},
        {"address", "Bytes from the function's start"},
        {"sass", "The instruction", TextOf("sassId"), kText},
        {"file", "The source file", TextOf("fileId"), kText},
        {"line", "The line in it"},
        {"reason", "Such as long_scoreboard", TextOf("reasonId"), kText},
        {"samples", "How often"}},
       "WARPLINE_INSTRUCTIONS"},
      {"thread_counts",
       "Threads' CPU counters, over the whole recording",
       {{"name", "Such as cycles", "", kText},
        {"pid", "The process"},
        {"tid", "The thread"},
        {"value", "NULL if the host cannot count it"},
        {"estimated", "1 if it was scaled up"}}},
  };
}

std::vector<Relation> PlaceTables() {
  return {
      {"gpus",
       "The GPUs",
       {{"id", "Its device number, or a count from 0 if those repeat"},
        {"name", "Its model", "", kText},
        {"host", "Its host", "wlHost", kText},
        {"memory_bytes", "Its memory", "totalMemory"},
        {"multiprocessors", "Or compute units", "smCount"},
        {"uuid", "If it is known", "", kText}},
       "TARGET_INFO_GPU"},
      {"tracks",
       "Where events lie: a stream, a counter, or one kind of a thread's events",
       {{"id", "What an event refers to", "PRIMARY KEY"},
        {"kind", "Such as stream, api or nvtx", "", kText},
        {"host", "Its host", "", kText},
        {"pid", "Its process"},
        {"process_name", "That process's name", "", kText},
        {"rank", "In a distributed job"},
        {"tid", "Its thread"},
        {"thread_name", "That thread's name", "", kText},
        {"gpu", "In gpus"},
        {"stream", "Its stream, queue or swap chain"},
        {"stream_name", "Its queue's name, or what ends its frames", "", kText}}},
      {"notes",
       "What the report lost, and what else its reader should know",
       {{"note", "A cause of loss, or a remark", "", kText}, {"lost_events", "NULL for a remark"}}},
  };
}

}  // namespace

std::string FromLabel(std::string_view expression) {
  return Format("(SELECT {} FROM WARPLINE_LABELS l WHERE l.id = e.wlLabel)", expression);
}

Field FromTrack(const char* name, const char* description) {
  return {name, description, Format("(SELECT {} FROM tracks WHERE id = e.wlTrack)", name)};
}

Field MemoryField(const char* name, const char* description, std::string_view kind) {
  return {name, description, Format("(SELECT label FROM ENUM_CUDA_MEM_KIND WHERE id = {})", kind),
          kText};
}

Fields Timed(const char* name, const Fields& more, const char* start, const char* end) {
  Fields fields = {{"name", name, FromLabel(TextOf("l.nameId")), kText},
                   {"start_ns", "From the recording's start", start},
                   {"end_ns", "Likewise", end},
                   {"duration_ns", "The end less the start", Format("{} - {}", end, start)},
                   {"track", "In tracks", "e.wlTrack"},
                   FromTrack("pid", "Its process"),
                   FromTrack("rank", "In a distributed job")};
  fields.insert(fields.end(), more.begin(), more.end());
  return fields;
}

Fields OfThread(const Fields& more) {
  Fields fields = {FromTrack("tid", "Its thread"),
                   {"thread", "Unique to that thread, and indexed: join on it", "e.globalTid"}};
  fields.insert(fields.end(), more.begin(), more.end());
  return fields;
}

std::vector<Relation> FriendlyRelations() {
  std::vector<Relation> all;
  for (const auto part :
       {GpuViews, MemoryRelations, HostViews, GraphicsRelations, FigureTables, PlaceTables}) {
    for (Relation& one : part()) all.push_back(std::move(one));
  }
  return all;
}

}  // namespace warpline::server::sqlite
