// The rules for the files that are sent with a run. The CLI, the server and the agent each apply
// them, and none relies on another.
//
// Files that name the same upload lie in it one after another, in the order of RunSpec.sent. An
// empty file needs no upload.
#pragma once

#include <cstdint>
#include <string>

#include "common/status.h"
#include "warpline/v1/run.pb.h"

namespace warpline {

constexpr int kMaxSentFiles = 1000;

// Each path is relative, leads nowhere but down, and is neither another's nor a folder of another.
Status CheckSentPaths(const v1::RunSpec& spec);
// The paths, the form of the hashes and uploads, and that the run asks for no other directory.
Status CheckSentFiles(const v1::RunSpec& spec);

// UINT64_MAX if the sum is larger.
uint64_t SentBytes(const v1::RunSpec& spec);
// Whether a host, named `host` in the message, takes the files under its limit of `max_bytes`.
Status CheckHostTakes(const v1::RunSpec& spec, const std::string& host, uint64_t max_bytes);

}  // namespace warpline
