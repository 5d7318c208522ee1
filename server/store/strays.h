#pragma once

#include "server/store/blob_store.h"
#include "server/store/holdings.h"

namespace warpline::server {

// Removes what crashes have left behind. Whatever was written in the last hour stays, as another
// server on the directory may be at work on it, so `holdings` must be younger than that.
void SweepStrays(const BlobStore& blobs, const Holdings& holdings);

}  // namespace warpline::server
