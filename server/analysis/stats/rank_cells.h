// In a merged report a pid does not say which process a row is about, so these come before it.
#pragma once

#include "server/analysis/stats/table.h"
#include "server/trace/whereabouts.h"

namespace warpline::server::stats {

inline void AddRankColumns(const Trace& trace, Table* table) {
  if (!IsMerged(trace)) return;
  table->AddColumn("Rank", "rank", v1::UNIT_ID);
  table->AddColumn("Host", "host", v1::UNIT_TEXT, 3);
}

inline void WriteRankCells(const Trace& trace, uint32_t process, Cells cells) {
  if (!IsMerged(trace)) return;
  const v1::Process& about = trace.processes[process];
  (about.has_rank() ? cells.Integer(about.rank()) : cells.Absent()).Text(about.host());
}

}  // namespace warpline::server::stats
