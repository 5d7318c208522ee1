// Prints every event of a report as JSON, for tests that look deeper than the CLI does.

#include <iostream>

#include "common/json.h"
#include "common/text.h"
#include "server/trace/load.h"

namespace warpline {
namespace {

template <typename Items, typename ToJson>
std::string Array(const Items& items, ToJson to_json) {
  std::vector<std::string> values;
  values.reserve(items.size());
  for (const auto& item : items) values.push_back(to_json(item));
  return "[" + Join(values, ",") + "]";
}

int Dump(const char* path) {
  const Result<server::Trace> trace = server::LoadTrace(path);
  if (!trace.ok()) {
    std::cerr << trace.status().message() << '\n';
    return 1;
  }
  const auto slice = [](const Slice& s) {
    return Format("[{},{},{},{},{},{}]", s.label, s.start_ns, s.duration_ns, s.link, s.value,
                  s.object);
  };
  const auto track = [&](const server::Track& t) {
    return Format(R"({{"track":{},"slices":{}}})", MessageToJson(t.description),
                  Array(t.slices, slice));
  };
  std::vector<std::string> sources;
  for (const auto& [name, text] : trace->sources) {
    sources.push_back(JsonString(name) + ":" + JsonString(text));
  }
  std::cout << Format(R"({{"measurements":{},"samples":{},"sources":{{{}}},)",
                      Array(trace->measurements, MessageToJson),
                      Array(trace->samples, MessageToJson), Join(sources, ","));
  const auto stack = [](const server::Stack& s) { return Format("[{},{}]", s.frame, s.caller); };
  std::cout << Format(R"("frames":{},"stacks":{},)", Array(trace->frames, MessageToJson),
                      Array(trace->stacks, stack));
  std::cout << Format(R"("thread_counts":{},)", Array(trace->thread_counts, MessageToJson));
  const auto pipeline = [](const auto& entry) { return MessageToJson(entry.second); };
  const auto hash = [](const auto& entry) { return JsonString(entry.first); };
  std::cout << Format(R"("pipelines":{},"shader_hashes":{},"gpus":{},)",
                      Array(trace->pipelines, pipeline), Array(trace->shader_codes, hash),
                      Array(trace->gpus, MessageToJson));
  std::cout << Format(R"("strings":{},"labels":{},"processes":{},"tracks":{}}})",
                      Array(trace->strings, JsonString), Array(trace->labels, MessageToJson),
                      Array(trace->processes, MessageToJson), Array(trace->tracks, track));
  return 0;
}

}  // namespace
}  // namespace warpline

int main(int argc, char** argv) { return warpline::Dump(argc == 2 ? argv[1] : ""); }
