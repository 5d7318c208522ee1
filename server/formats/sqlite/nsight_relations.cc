// The tables that are named as in the file that `nsys export --type sqlite` writes. A column whose
// name starts with "wl" is Warpline's own.
#include "server/formats/sqlite/schema.h"

namespace warpline::server::sqlite {
namespace {

// GPU work and synchronisations begin alike.
std::vector<Field> OnStream(const std::vector<Field>& more) {
  std::vector<Field> fields = {{"start", "Nanoseconds from the recording's start"},
                               {"end", "Likewise"},
                               {"deviceId", "In TARGET_INFO_GPU"},
                               {"contextId", "The context"},
                               {"streamId", "The stream"},
                               {"correlationId", "The call's, in CUPTI_ACTIVITY_KIND_RUNTIME"},
                               {"globalPid", "In PROCESSES"}};
  fields.insert(fields.end(), more.begin(), more.end());
  return fields;
}

Relation Enumeration(const char* name, const char* description) {
  return {name,
          description,
          {{"id", "The number", "PRIMARY KEY"},
           {"name", "As in code", "", kText},
           {"label", "For people", "", kText}}};
}

Relation NamedValues(const char* name, const char* description) {
  return {name, description, {{"name", "The key", "", kText}, {"value", "Its value", "", kText}}};
}

// Views, since most stacks occur many times.
Relation CallChains(const char* name, const char* description, const char* id, const char* from) {
  return {name,
          description,
          {{"id", "What refers to it", id},
           {"symbol", "The function, in StringIds", "nameId"},
           {"module", "The program or library, in StringIds", "moduleId"},
           {"stackDepth", "0 for the innermost frame", "depth"}},
          from,
          {"kernelMode", "unresolved", "specialEntry", "originalIP"}};
}

std::vector<Relation> GpuEventRelations() {
  return {
      {.name = "CUPTI_ACTIVITY_KIND_KERNEL",
       .description = "Kernels, of any vendor",
       .fields = OnStream({{"demangledName", "In StringIds"},
                           {"shortName", "The function's bare name, in StringIds"},
                           {"mangledName", "The same as demangledName"},
                           {"registersPerThread", "0 if it is not known"},
                           {"gridX", "Blocks"},
                           {"gridY", "Blocks"},
                           {"gridZ", "Blocks"},
                           {"blockX", "Threads"},
                           {"blockY", "Threads"},
                           {"blockZ", "Threads"},
                           {"staticSharedMemory", "Bytes a block"},
                           {"dynamicSharedMemory", "Bytes a block"},
                           {"localMemoryPerThread", "Bytes"},
                           {"graphNodeId", "Set if a graph launched it"},
                           {"wlInvocations", "Of a dispatch, if they are known"}}),
       .unknown = {"greenContextId", "launchType", "cacheConfig", "localMemoryTotal", "gridId",
                   "sharedMemoryExecuted", "graphId"},
       .indexes = {"correlationId", "start"},
       .event = {"start", "end", "correlationId", "wlInvocations", "graphNodeId"}},
      {.name = "CUPTI_ACTIVITY_KIND_MEMCPY",
       .description = "Copies",
       .fields = OnStream({{"bytes", "Its size"},
                           {"copyKind", "In ENUM_CUDA_MEMCPY_OPER"},
                           {"srcKind", "In ENUM_CUDA_MEM_KIND"},
                           {"dstKind", "In ENUM_CUDA_MEM_KIND"},
                           {"graphNodeId", "Set if a graph launched it"}}),
       .unknown = {"greenContextId", "srcDeviceId", "dstDeviceId", "migrationCause",
                   "virtualAddress"},
       .indexes = {"correlationId"},
       .event = {"start", "end", "correlationId", "bytes", "graphNodeId"}},
      {.name = "CUPTI_ACTIVITY_KIND_MEMSET",
       .description = "Memsets",
       .fields = OnStream({{"bytes", "Its size"},
                           {"memKind", "In ENUM_CUDA_MEM_KIND"},
                           {"graphNodeId", "Set if a graph launched it"}}),
       .unknown = {"greenContextId", "value"},
       .indexes = {"correlationId"},
       .event = {"start", "end", "correlationId", "bytes", "graphNodeId"}},
      {.name = "CUPTI_ACTIVITY_KIND_SYNCHRONIZATION",
       .description = "What calls waited for, with the calls' times",
       .fields = OnStream({{"syncType", "In ENUM_CUPTI_SYNC_TYPE"},
                           {"eventId", "4294967295 for none, as is streamId"},
                           {"wlStream", "The stream, or 0"},
                           {"wlEvent", "The event, or 0"}}),
       .unknown = {"greenContextId"},
       .event = {"start", "start", "correlationId", "wlStream", "wlEvent"}},
      {.name = "CUPTI_ACTIVITY_KIND_CUDA_EVENT",
       .description = "Events recorded in streams",
       .fields = {{"timestamp", "When the call began"},
                  {"deviceId", "In TARGET_INFO_GPU"},
                  {"contextId", "The context"},
                  {"streamId", "The stream"},
                  {"correlationId", "The call's"},
                  {"globalPid", "In PROCESSES"},
                  {"eventId", "The event"}},
       .event = {"timestamp", "timestamp", "correlationId", "streamId", "eventId"}},
  };
}

std::vector<Relation> GpuStateRelations() {
  return {
      {.name = "CUDA_GPU_MEMORY_USAGE_EVENTS",
       .description = "Allocations and releases",
       .fields = {{"start", "When it happened"},
                  {"globalPid", "In PROCESSES"},
                  {"deviceId", "In TARGET_INFO_GPU"},
                  {"contextId", "The context, or 0"},
                  {"address", "Where it lies"},
                  {"bytes", "Its size"},
                  {"memKind", "In ENUM_CUDA_MEM_KIND"},
                  {"memoryOperationType", "In ENUM_CUDA_DEV_MEM_EVENT_OPER"},
                  {"correlationId", "The call's"},
                  {"wlEnd", "When it was done"}},
       .unknown = {"pc", "name"},
       .event = {"start", "wlEnd", "correlationId", "bytes", "address"}},
      {.name = "GPU_METRICS",
       .description = "Readings of whole GPUs",
       .fields = {{"timestamp", "The end of the time that it is the mean of"},
                  {"typeId", "The GPU's id"},
                  {"metricId", "In TARGET_INFO_GPU_METRICS, with typeId"},
                  {"value", "In the unit that its name gives", "", kReal},
                  {"wlStart", "The start of that time"}},
       .unknown = {"rawTimestamp"},
       .event = {"wlStart", "timestamp", "", "value"}},
  };
}

std::vector<Relation> HostEventRelations() {
  return {
      {.name = "CUPTI_ACTIVITY_KIND_RUNTIME",
       .description = "Calls into the GPU's API",
       .fields = {{"start", "Nanoseconds from the recording's start"},
                  {"end", "Likewise"},
                  {"eventClass", "1 for CUDA's driver, else 0"},
                  {"globalTid", "The globalPid, plus the thread in the low 24 bits"},
                  {"correlationId", "Shared with its GPU work, and unique across processes"},
                  {"nameId", "In StringIds, without a suffix such as _v3020"},
                  {"returnValue", "Its return code"},
                  {"callchainId", "In CUDA_CALLCHAINS"},
                  {"wlOperator", "In operators"}},
       .indexes = {"correlationId", "globalTid, start"},
       .event = {"start", "end", "correlationId", "returnValue", "wlOperator"}},
      {.name = "NVTX_EVENTS",
       .description = "Ranges, marks and the names of their domains",
       .fields = {{"start", "Nanoseconds from the recording's start"},
                  {"end", "NULL for a mark"},
                  {"eventType", "34 mark, 59 push and pop, 60 start and end, 75 domain"},
                  {"category", "As the program gave it"},
                  {"color", "As ARGB"},
                  {"text", "Its name; NULL if that is over 4 KiB", "", kText},
                  {"globalTid", "Its thread"},
                  {"textId", "Its name, in StringIds"},
                  {"domainId", "0 for the default domain"},
                  {"uint64Value", "Its payload, if unsigned"},
                  {"int64Value", "Its payload, if signed"},
                  {"doubleValue", "Its payload, if real", "", kReal},
                  {"wlPayload", "The payload's bits"}},
       .unknown = {"rangeId", "endGlobalTid", "uint32Value", "int32Value", "floatValue",
                   "jsonTextId", "jsonText"},
       .indexes = {"globalTid, start"},
       .event = {"start", "end", "", "wlPayload"}},
      {.name = "OSRT_API",
       .description = "Blocking calls into the C library",
       .fields = {{"start", "Nanoseconds from the recording's start"},
                  {"end", "Likewise"},
                  {"eventClass", "27"},
                  {"globalTid", "Its thread"},
                  {"nameId", "In StringIds"},
                  {"callchainId", "In OSRT_CALLCHAINS; 0 for none"}},
       .unknown = {"returnValue", "nestingLevel"},
       .event = {"start", "end", "", "", "callchainId"}},
      {.name = "COMPOSITE_EVENTS",
       .description = "CPU samples",
       .fields = {{"id", "In SAMPLING_CALLCHAINS", "PRIMARY KEY"},
                  {"start", "When it was taken"},
                  {"threadState", "1, for running"},
                  {"globalTid", "Its thread"},
                  {"cpuCycles", "1"},
                  {"wlStart", "The start of the time that it stands for"},
                  {"wlCpuTime", "The nanoseconds of CPU time that it stands for"},
                  {"wlStack", "In stacks"}},
       .unknown = {"cpu"},
       .event = {"wlStart", "start", "", "wlCpuTime", "wlStack"}},
      {.name = "SCHED_EVENTS",
       .description = "When threads got and left a core",
       .fields = {{"start", "When it happened"},
                  {"cpu", "The core"},
                  {"isSchedIn", "1 if it got the core"},
                  {"globalTid", "The thread"}},
       .unknown = {"threadState", "threadBlock"}},
      CallChains("SAMPLING_CALLCHAINS", "The stacks of CPU samples", "e.id",
                 "COMPOSITE_EVENTS e JOIN WARPLINE_STACKS ON stack = wlStack"),
      CallChains("OSRT_CALLCHAINS", "The stacks of blocking calls", "stack",
                 "WARPLINE_STACKS WHERE stack IN (SELECT callchainId FROM OSRT_API)"),
      CallChains(
          "CUDA_CALLCHAINS", "The stacks of calls into the GPU's API", "stack",
          "WARPLINE_STACKS WHERE stack IN (SELECT callchainId FROM CUPTI_ACTIVITY_KIND_RUNTIME)"),
  };
}

std::vector<Relation> SessionRelations() {
  return {
      {"StringIds",
       "The texts that other tables refer to",
       {{"id", "The number", "PRIMARY KEY"}, {"value", "The text", "", kText}}},
      {"PROCESSES",
       "The recorded processes",
       {{"globalPid", "The pid, 24 bits up, under a number that tells equal pids apart"},
        {"pid", "As it saw itself"},
        {"name", "Its name", "", kText}}},
      {.name = "ThreadNames",
       .description = "The threads that have a name",
       .fields = {{"nameId", "In StringIds"}, {"globalTid", "The thread"}},
       .unknown = {"priority"}},
      {"MPI_RANKS",
       "The ranks of a distributed job",
       {{"globalTid", "The process's main thread"}, {"rank", "Its rank"}}},
      {.name = "TARGET_INFO_GPU",
       .description = "The GPUs",
       .fields = {{"id", "Its device number, or a count from 0 if those repeat", "PRIMARY KEY"},
                  {"name", "Its model", "", kText},
                  {"totalMemory", "Bytes"},
                  {"smCount", "Multiprocessors"},
                  {"uuid", "Without GPU- before it", "", kText},
                  {"cuDevice", "The same as id"},
                  {"computeMajor", "Of its compute capability"},
                  {"computeMinor", "Likewise"},
                  {"wlHost", "Its host", "", kText}},
       .unknown = {"vmId", "busLocation", "chipName", "l2CacheSize", "memoryBandwidth",
                   "clockRate"}},
      {"TARGET_INFO_CUDA_DEVICE",
       "The GPUs that each process used",
       {{"gpuId", "In TARGET_INFO_GPU"}, {"cudaId", "The same"}, {"pid", "The process"}}},
      {.name = "TARGET_INFO_CUDA_STREAM",
       .description = "The streams",
       .fields = {{"streamId", "The stream"}, {"processId", "A pid"}, {"contextId", "Its context"}},
       .unknown = {"hwId", "vmId", "priority", "flag"}},
      {.name = "TARGET_INFO_GPU_METRICS",
       .description = "What GPU_METRICS measures",
       .fields = {{"typeId", "The GPU's id"},
                  {"metricId", "The metric"},
                  {"metricName", "Warpline's title and unit, as in SM activity [%]", "", kText}},
       .unknown = {"sourceId", "typeName"}},
      {.name = "TARGET_INFO_SESSION_START_TIME",
       .description = "When the recording began, if that is known",
       .fields = {{"utcEpochNs", "Nanoseconds since 1970"}},
       .unknown = {"utcTime", "localTime"}},
      {.name = "ANALYSIS_DETAILS",
       .description = "How long the recording was, if it has an end",
       .fields = {{"duration", "Nanoseconds"},
                  {"startTime", "On the host's clock"},
                  {"stopTime", "Likewise"}},
       .unknown = {"globalVid"}},
      NamedValues("TARGET_INFO_SYSTEM_ENV", "The host's name and its driver's version"),
      NamedValues("META_DATA_CAPTURE", "The command and its directory"),
      NamedValues("META_DATA_EXPORT", "What wrote the file"),
      Enumeration("ENUM_CUDA_MEMCPY_OPER", "Kinds of copy"),
      Enumeration("ENUM_CUDA_MEM_KIND", "Kinds of memory"),
      Enumeration("ENUM_CUDA_DEV_MEM_EVENT_OPER", "Allocation and release"),
      Enumeration("ENUM_CUPTI_SYNC_TYPE", "Kinds of synchronisation"),
      Enumeration("ENUM_NSYS_EVENT_TYPE", "Kinds of NVTX event"),
      Enumeration("ENUM_NSYS_EVENT_CLASS", "Kinds of call"),
      Enumeration("ENUM_SAMPLING_THREAD_STATE", "The state of a sampled thread"),
  };
}

}  // namespace

std::vector<Relation> NsightRelations() {
  std::vector<Relation> all = GpuEventRelations();
  for (Relation& one : GpuStateRelations()) all.push_back(std::move(one));
  for (Relation& one : HostEventRelations()) all.push_back(std::move(one));
  for (Relation& one : SessionRelations()) all.push_back(std::move(one));
  return all;
}

}  // namespace warpline::server::sqlite
