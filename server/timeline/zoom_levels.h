#pragma once

#include "server/timeline/index_writer.h"
#include "server/timeline/lane.h"

namespace warpline::server {

// Writes a large lane's sums by bucket at a few widths, and returns its ZoomLevels. A lane's tree
// gives the same sums, but each bucket's edge then costs several cache misses; these lie in a row.
IndexSection AddZoomLevels(const Lane& lane, IndexWriter* out);

}  // namespace warpline::server
