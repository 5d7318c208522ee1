#pragma once

#include "cli/client.h"
#include "cli/commands/commands.h"

namespace warpline::cli {

// `import --merge`: stores the report, saves it if asked, and prints its summary.
Status ImportMerged(const ImportOptions& options, OutputFormat format);

}  // namespace warpline::cli
