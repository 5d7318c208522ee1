#pragma once

#include <string>

#include "common/status.h"
#include "server/formats/input.h"

namespace warpline::server {

// Replaces the file at `path`, which may come from anyone, with the report (.wlr) that it stands
// for. A plain report stays as it is. Working files lie beside it, and are gone on return.
// `file_name` is what the user calls the file; it names the report. The contents decide the format.
Status ConvertToReport(const std::string& path, const std::string& file_name,
                       const InputLimits& limits = {});
// Whether ConvertToReport has nothing to do.
bool IsPlainReport(const std::string& path);

// "run.pt.trace.json.gz" gives "run". Empty if nothing is left.
std::string ReportNameOf(std::string_view file_name);

}  // namespace warpline::server
