// The tables and views of a SQLite export. They are the same for every report, and this one list
// makes the file, answers GetQuerySchema and checks docs/sql.md.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "warpline/v1/export.pb.h"

namespace warpline::server::sqlite {

constexpr const char* kInteger = "INTEGER";
constexpr const char* kReal = "REAL";
constexpr const char* kText = "TEXT";
// It keeps whatever it is given.
constexpr const char* kAnyType = "";

// Its rows are Metadata messages: all of a report but its events. It marks a file as Warpline's.
constexpr const char* kDescriptionTable = "WARPLINE_DESCRIPTION";
// The `wlTrack` of a row that only repeats what other rows say.
constexpr int kRepeatedRow = -1;

struct Field {
  const char* name;
  const char* description;
  // In a view, the expression. In a table, a constraint. Empty if it needs neither.
  std::string sql = {};
  const char* type = kInteger;
};

// The columns from which an event is imported again. One that is empty stands for 0.
struct EventColumns {
  std::string_view start = {};
  std::string_view end = {};
  std::string_view link = {};
  std::string_view value = {};
  std::string_view object = {};
};

struct Relation {
  const char* name;
  const char* description;
  // A table's rows are written in this order.
  std::vector<Field> fields;
  // Set for a view: what follows FROM.
  const char* from = nullptr;
  // Nsight Systems' further columns, which are always NULL here.
  std::vector<const char*> unknown = {};
  // Each is a list of columns.
  std::vector<const char*> indexes = {};
  // Set for a table of events, which then ends with the columns wlTrack and wlLabel.
  EventColumns event = {};
  bool nsight = false;

  bool holds_events() const { return !event.start.empty(); }
};

// In the order in which they are shown: views for people, Nsight Systems' tables, then the rest.
const std::vector<Relation>& Relations();
// The statements that create them, with the descriptions as comments.
std::string SchemaAsSql();
v1::QuerySchema DescribeSchema();

// The parts of Relations.
std::vector<Relation> FriendlyRelations();
std::vector<Relation> GraphicsRelations();
std::vector<Relation> MemoryRelations();
std::vector<Relation> NsightRelations();

}  // namespace warpline::server::sqlite
