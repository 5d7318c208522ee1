#include "server/formats/sqlite/schema.h"

#include <array>

#include "common/text.h"

namespace warpline::server::sqlite {
namespace {

constexpr auto kExamples = std::to_array<std::pair<const char*, const char*>>({
    {"Kernels by total time", R"(SELECT name, count(*) AS launches, sum(duration_ns) AS total_ns,
       round(avg(duration_ns)) AS mean_ns
FROM kernels
GROUP BY name_id
ORDER BY total_ns DESC)"},
    {"GPU time launched in each range", R"(SELECT r.name, count(*) AS kernels,
       sum(k.duration_ns) AS gpu_ns
FROM ranges r
JOIN calls c ON c.thread = r.thread AND c.start_ns >= r.start_ns AND c.start_ns < r.end_ns
JOIN kernels k ON k.correlation = c.correlation
GROUP BY r.name
ORDER BY gpu_ns DESC)"},
    {"Longest gaps between kernels", R"(SELECT gpu, stream, start_ns, short_name AS next_kernel,
       start_ns - lag(end_ns) OVER (PARTITION BY track ORDER BY start_ns) AS gap_ns
FROM kernels
ORDER BY gap_ns DESC
LIMIT 20)"},
    {"Copy bandwidth", R"(SELECT name, source, destination, count(*) AS copies, sum(bytes) AS bytes,
       round(1.0 * sum(bytes) / sum(duration_ns), 2) AS gb_per_s
FROM copies
GROUP BY name, source, destination
ORDER BY bytes DESC)"},
    {"Slowest calls", R"(SELECT name, pid, tid, start_ns, duration_ns
FROM calls
ORDER BY duration_ns DESC
LIMIT 20)"},
    {"As written for Nsight Systems", R"(SELECT s.value AS name, count(*) AS launches,
       sum(k.end - k.start) AS total_ns
FROM CUPTI_ACTIVITY_KIND_KERNEL k
JOIN StringIds s ON s.id = k.shortName
GROUP BY k.shortName
ORDER BY total_ns DESC)"},
});

// What the views are made of, where Nsight Systems has no table for it.
std::vector<Relation> UnderlyingRelations() {
  return {
      {.name = "WARPLINE_EVENTS",
       .description = "Events of every other kind",
       .fields = {{"start", "When it began"},
                  {"end", "When it ended"},
                  {"link", "Shared by a call and all that it caused"},
                  {"value", "What report.proto says of its SliceKind", "", kAnyType},
                  {"object", "Likewise"},
                  {"kind", "Its SliceKind"},
                  {"globalTid", "Its thread"},
                  {"stack", "That of the backtrace with its link"}},
       .indexes = {"kind, globalTid, start"},
       .event = {"start", "end", "link", "value", "object"}},
      {.name = "WARPLINE_LABELS",
       .description = "What many events have in common",
       .fields = {{"id", "An event's wlLabel", "PRIMARY KEY"},
                  {"kind", "Such as kernel, copy, api or range", "", kText},
                  {"nameId", "In StringIds"},
                  {"domainId", "A range's domain, in StringIds"},
                  {"key", "A counter's short name", "", kText},
                  {"unit", "A counter's unit", "", kText},
                  {"collective", "A communication kernel's operation", "", kText},
                  {"collectiveGroup", "Its communicator", "", kText},
                  {"collectiveBytes", "Its message's size"},
                  {"pipeline", "In pipelines", "", kText},
                  {"pass", "A draw's render pass, or other work's innermost label", "", kText},
                  {"width", "Of a render pass's area"},
                  {"height", "Likewise"},
                  {"memKind", "Where an allocation lies, in ENUM_CUDA_MEM_KIND"},
                  {"allocator", "Who hands it out", "", kText},
                  {"cause", "Of a migration", "", kText},
                  {"freeBytes", "Of the GPU, after an allocation had failed"},
                  {"ownBytes", "What the process then held"},
                  {"othersBytes", "What other processes held"}}},
      {.name = "WARPLINE_STACKS",
       .description = "Each frame of each call stack",
       .fields = {{"stack", "The stack's id"},
                  {"depth", "0 for the innermost frame"},
                  {"nameId", "The function, in StringIds"},
                  {"moduleId", "The program or library, in StringIds"},
                  {"fileId", "The source file, in StringIds"},
                  {"line", "The line in it"}},
       .indexes = {"stack"}},
      {.name = "WARPLINE_METRICS",
       .description = "The rows of kernel_metrics",
       .fields = {{"measurement", "Shared by the metrics of one launch"},
                  {"nameId", "The kernel, in StringIds"},
                  {"pid", "Its process"},
                  {"gpu", "In gpus"},
                  {"launch", "Its place among the process's launches"},
                  {"metricId", "In StringIds"},
                  {"value", "NULL where the GPU gave none", "", kReal}}},
      {.name = "WARPLINE_INSTRUCTIONS",
       .description = "The rows of kernel_samples",
       .fields = {{"nameId", "The kernel, in StringIds"},
                  {"functionId", "In StringIds"},
                  {"address", "Bytes from the function's start"},
                  {"sassId", "In StringIds"},
                  {"fileId", "In StringIds"},
                  {"line", "The line in that file"},
                  {"reasonId", "In StringIds"},
                  {"samples", "How often"}}},
      {.name = kDescriptionTable,
       .description = "All but the events, for importing the file again",
       .fields = {{"piece", "A Metadata message of report.proto", "", "BLOB"}}},
  };
}

std::vector<Relation> AllRelations() {
  std::vector<Relation> all = FriendlyRelations();
  for (Relation& one : NsightRelations()) all.emplace_back(std::move(one)).nsight = true;
  for (Relation& one : UnderlyingRelations()) all.push_back(std::move(one));
  for (Relation& relation : all) {
    if (!relation.holds_events()) continue;
    relation.fields.push_back({"wlTrack", "In tracks; -1 if the row only repeats others"});
    relation.fields.push_back({"wlLabel", "In WARPLINE_LABELS"});
  }
  return all;
}

std::string CreationOf(const Relation& relation) {
  const bool is_view = relation.from != nullptr;
  std::vector<std::pair<std::string, std::string_view>> lines;
  for (const Field& field : relation.fields) {
    const std::string named = field.sql.empty() ? "" : field.sql + " AS ";
    lines.emplace_back(
        is_view ? named + field.name : Format("{} {} {}", field.name, field.type, field.sql),
        field.description);
  }
  for (const char* name : relation.unknown) {
    lines.emplace_back(is_view ? Format("NULL AS {}", name) : name, "Always NULL");
  }
  std::string sql = Format("CREATE {} {} {}  -- {}\n", is_view ? "VIEW" : "TABLE", relation.name,
                           is_view ? "AS SELECT" : "(", relation.description);
  for (const auto& line : lines) {
    sql +=
        Format("  {}{}  -- {}\n", Trim(line.first), &line == &lines.back() ? "" : ",", line.second);
  }
  sql += is_view ? Format("FROM {};\n", relation.from) : ");\n";
  for (size_t i = 0; i < relation.indexes.size(); ++i) {
    sql += Format("CREATE INDEX {0}_{1} ON {0} ({2});\n", relation.name, i, relation.indexes[i]);
  }
  return sql;
}

}  // namespace

const std::vector<Relation>& Relations() {
  static const std::vector<Relation> relations = AllRelations();
  return relations;
}

std::string SchemaAsSql() {
  std::string sql;
  for (const Relation& relation : Relations()) sql += CreationOf(relation);
  return sql;
}

v1::QuerySchema DescribeSchema() {
  v1::QuerySchema schema;
  for (const Relation& relation : Relations()) {
    v1::QuerySchema::Relation* table = schema.add_tables();
    table->set_name(relation.name);
    table->set_description(relation.description);
    table->set_nsight(relation.nsight);
    const auto add = [&](const char* name, const char* type, const char* description) {
      v1::QuerySchema::Field* column = table->add_columns();
      column->set_name(name);
      column->set_type(type);
      column->set_description(description);
    };
    for (const Field& field : relation.fields) add(field.name, field.type, field.description);
    for (const char* name : relation.unknown) add(name, kAnyType, "Always NULL");
  }
  for (const auto& [title, sql] : kExamples) {
    v1::QuerySchema::Example* example = schema.add_examples();
    example->set_title(title);
    example->set_sql(sql);
  }
  return schema;
}

}  // namespace warpline::server::sqlite
